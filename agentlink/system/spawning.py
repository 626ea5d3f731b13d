"""Starts programs: to wait for their output, in the background, or in this process's place."""

from __future__ import annotations

import os
import time

from .. import startup

TYPE_CHECKING = False
if TYPE_CHECKING:
    from subprocess import Popen
    from typing import Any, NoReturn

_signal = startup.core_of("signal")
JOB_VARIABLE = "AGENTLINK_JOB"  # marks a worker, and all that it starts, with the job's ticket


def start_detached(argv: list[str], lock: int | None = None) -> None:
    """Start `argv` as a detached background process: not our child, and with its standard streams on /dev/null.

    If `lock`, the descriptor of a locked file, is given, it becomes the process's stdout. The lock is thus handed over
    without ever being released.
    """
    quiet: list[tuple[Any, ...]] = [(os.POSIX_SPAWN_OPEN, number, os.devnull, os.O_RDWR, 0) for number in (0, 1, 2)]
    if lock is not None:
        quiet[1] = (os.POSIX_SPAWN_DUP2, lock, 1)
    env = {name: value for name, value in os.environ.items() if name != JOB_VARIABLE}  # it must outlive a job
    shell = ["/bin/sh", "-c", '"$@" &', "sh", *argv]
    try:
        pid = os.posix_spawn(shell[0], shell, env, file_actions=quiet, setsid=True)
    except NotImplementedError:
        # conda-forge's Pythons lack `setsid` here. A process group of its own also keeps the client's signals away.
        pid = os.posix_spawn(shell[0], shell, env, file_actions=quiet, setpgroup=0)
    os.waitpid(pid, 0)


def become(argv: list[str], env: dict[str, str]) -> NoReturn:
    """Replace this process with the program `argv`, after restoring the signals that Python ignores."""
    import signal

    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execve(argv[0], argv, env)


def start_group(argv: list[str], **options: Any) -> Popen[bytes]:
    """Start a program in a process group of its own, for `kill_group`. The options are those of `Popen`."""
    import subprocess

    return subprocess.Popen(argv, start_new_session=True, **options)


def kill_group(pid: int) -> None:
    try:
        os.killpg(pid, _signal.SIGKILL)
    except OSError:
        pass  # it has ended by itself


def run(argv: list[str], env: dict[str, str], given: bytes, seconds: float, most: int) -> tuple[int, bytes, bytes]:
    """Run `argv` with `given` as its stdin, and return (wait status, stdout, stderr).

    If the program takes over `seconds` or prints over `most` bytes, it is killed and TimeoutError is raised. This
    avoids `subprocess`, which is too slow to import in a hook.
    """
    (child_stdin, stdin) = os.pipe()
    (stdout, child_stdout) = os.pipe()
    (stderr, child_stderr) = os.pipe()
    ours = [stdin, stdout, stderr]
    child_ends = (child_stdin, child_stdout, child_stderr)
    pid = 0
    try:
        try:
            joins = [(os.POSIX_SPAWN_DUP2, end, number) for number, end in enumerate(child_ends)]
            pid = os.posix_spawn(argv[0], argv, env, file_actions=joins)
        finally:
            for end in child_ends:
                os.close(end)
        printed, complaint = _exchange(ours, given, seconds, most)
        status = os.waitpid(pid, 0)[1]
        pid = 0
    finally:
        for end in ours:
            os.close(end)
        if pid:
            os.kill(pid, _signal.SIGKILL)
            os.waitpid(pid, 0)
    return status, printed, complaint


def _exchange(ends: list[int], given: bytes, seconds: float, most: int) -> tuple[bytes, bytes]:
    """Write `given` to a child process's stdin, and return all of its (stdout, stderr).

    `ends` holds the descriptors of those three pipes. Each is closed and removed from `ends` when it is finished.
    Raises TimeoutError after `seconds`, or if stdout exceeds `most` bytes.
    """
    import select

    stdin, stdout, stderr = ends
    read = {stdout: bytearray(), stderr: bytearray()}
    rest = memoryview(given)
    limit = time.monotonic() + seconds
    while ends:
        left = max(0, limit - time.monotonic())
        readable, writable, _ = select.select(set(ends) - {stdin}, set(ends) & {stdin}, (), left)
        if not left or not (readable or writable) or len(read[stdout]) > most:
            raise TimeoutError
        for end in (*readable, *writable):
            if end == stdin:
                try:
                    rest = rest[os.write(end, rest[: select.PIPE_BUF]) :]
                except BrokenPipeError:
                    rest = rest[:0]
                is_done = not rest
            else:
                piece = os.read(end, 2**16)
                read[end] += piece
                is_done = not piece
            if is_done:
                ends.remove(end)
                os.close(end)
    return bytes(read[stdout]), bytes(read[stderr])


def copy_in_background(descriptor: int) -> None:
    """Start a background `cat` that copies the pipe `descriptor` to this process's stdout until the pipe closes."""
    os.posix_spawn("/bin/cat", ["cat"], {}, file_actions=[(os.POSIX_SPAWN_DUP2, descriptor, 0)], setsigmask=())


def start_in_our_place(argv: list[str], output: int) -> int:
    """Start `argv` with stdout and stderr on the descriptor `output`, forward our signals to it, and return its pid."""
    import signal
    import threading

    passed = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGUSR1, signal.SIGUSR2)
    signal.pthread_sigmask(signal.SIG_BLOCK, passed)
    merged = [(os.POSIX_SPAWN_DUP2, output, 1), (os.POSIX_SPAWN_DUP2, output, 2)]
    defaults = (signal.SIGPIPE, signal.SIGXFSZ)  # Python ignores these, and the command would inherit that
    pid = os.posix_spawnp(argv[0], argv, os.environ, file_actions=merged, setsigmask=(), setsigdef=defaults)
    threading.Thread(target=_forward_signals, args=(pid, passed), daemon=True).start()
    return pid


def _forward_signals(pid: int, passed: tuple[int, ...]) -> None:
    import signal

    while True:
        if hasattr(signal, "sigwaitinfo"):
            received = signal.sigwaitinfo(passed)
            number = received.si_signo
            by_keyboard = received.si_code > 0 and received.si_signo != signal.SIGHUP
        else:
            number = signal.sigwait(passed)  # macOS does not say who sent it
            by_keyboard = number in (signal.SIGINT, signal.SIGQUIT) and _has_keyboard()
        if not by_keyboard:  # the terminal has sent that one to the command too
            try:
                os.kill(pid, number)
            except ProcessLookupError:
                return


def _has_keyboard() -> bool:
    """Return True if this process is in the foreground process group of a terminal."""
    try:
        with open("/dev/tty", "rb", buffering=0) as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False


def exit_code(pid: int) -> int | None:
    """Return a child's exit code as a shell would report it, or None while it runs."""
    ended, status = os.waitpid(pid, os.WNOHANG)
    if not ended:
        return None
    code = os.waitstatus_to_exitcode(status)
    return 128 - code if code < 0 else code  # death by signal N is -N here, and 128 + N in a shell

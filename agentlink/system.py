"""Every call that depends on the operating system: users, processes, locks, pipes and sockets.

The branches for macOS are tested only by imitation.
"""

from __future__ import annotations

import os
import sys
import time

from . import files, startup, waits

TYPE_CHECKING = False
if TYPE_CHECKING:
    from subprocess import Popen
    from typing import Any, NoReturn

_signal = startup.core_of("signal")
_IS_MAC = sys.platform == "darwin"
_PS_ENVIRONMENT = {"TZ": "UTC", "LC_TIME": "C", "LC_CTYPE": "UTF-8"}
_PS_BYTES = 2**24
_MANAGED_PREFERENCES = "/Library/Managed Preferences"
JOB_VARIABLE = "AGENTLINK_JOB"  # marks a worker, and all that it starts, with the job's ticket


def user_id() -> int:
    return os.getuid()


def machine_name() -> str:
    return os.uname().nodename


def _account() -> tuple[str, str]:
    """Return the user's name and shell in the user database."""
    import pwd

    try:
        entry = pwd.getpwuid(os.getuid())
    except KeyError:
        return "", "unknown"
    return entry.pw_name, entry.pw_shell


def login_shell() -> str:
    """Return the path of the user's shell in the user database, or "unknown"."""
    return _account()[1]


def managed_preferences(domain: str) -> list[dict[str, Any]]:
    """Return the settings that a company's macOS profiles give an application: the user's own, then the machine's."""
    if not _IS_MAC:
        return []
    import plistlib
    from xml.parsers.expat import ExpatError

    found = []
    for folder in (os.path.join(_MANAGED_PREFERENCES, _account()[0]), _MANAGED_PREFERENCES):
        try:
            with open(os.path.join(folder, f"{domain}.plist"), "rb") as file:
                found.append(files.as_object(plistlib.load(file)))
        except (OSError, ValueError, ExpatError):
            pass
    return found


def on_path(name: str) -> list[str]:
    """Return every program of that name on PATH. Relative folders are skipped: they would run the project's files."""
    folders = filter(os.path.isabs, os.environ.get("PATH", os.defpath).split(os.pathsep))
    return [path for folder in folders if is_program(path := os.path.join(folder, name))]


def is_program(path: str) -> bool:
    return os.path.isfile(path) and os.access(path, os.X_OK)


def core_count() -> int:
    """Return how many processors this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _ps(*arguments: str) -> str:
    """Return what `ps` prints, or "" where it may not run, as in a client's sandbox."""
    argv = [*[*on_path("ps"), "/bin/ps"][:1], "-ww", *arguments]
    try:
        status, printed, _ = run(argv, _PS_ENVIRONMENT, b"", waits.PS, _PS_BYTES)
    except OSError:
        return ""
    return "" if status else os.fsdecode(printed).strip()


def _stat_fields(pid: int) -> list[str]:
    """Return /proc/PID/stat from its third field on. The second is a name that may hold anything."""
    return files.read_text(f"/proc/{pid}/stat").rpartition(")")[2].split()


def is_running(pid: int, started: str = "") -> bool:
    """Tell whether `pid` lives, and is still the process that began at `started`. In doubt it is.

    On Linux `started` is a clock tick, and on macOS the text of `ps -o lstart=` in UTC.
    """
    if pid <= 0:
        return False
    if not _IS_MAC:
        fields = _stat_fields(pid)
        return len(fields) > 19 and fields[0] not in "ZX" and started in ("", fields[19])
    try:
        os.kill(pid, 0)
    except PermissionError:
        pass  # a sandbox lets no signal out
    except (OSError, OverflowError):
        return False
    is_comparable = len(started.split()) == len("Mon Jan 1 09:00:00 2024".split())
    return not is_comparable or _ps("-o", "lstart=", "-p", str(pid)).split() in ([], started.split())


def start_of(pid: int) -> str:
    """Return when a process began, as `is_running` takes it; or ""."""
    return _ps("-o", "lstart=", "-p", str(pid)) if _IS_MAC else "".join(_stat_fields(pid)[19:20])


def parent_of(pid: int) -> int:
    return int((_ps("-o", "ppid=", "-p", str(pid)) if _IS_MAC else "".join(_stat_fields(pid)[1:2])) or 0)


def is_at_terminal(pid: int) -> bool:
    """Tell whether a process reads from a terminal. On macOS it is enough that it has one."""
    if _IS_MAC:
        return _ps("-o", "tty=", "-p", str(pid)) != "??"
    return os.path.realpath(f"/proc/{pid}/fd/0").startswith(("/dev/pts/", "/dev/tty"))


def terminal_of(pid: int) -> str:
    """Return the path of the terminal that a process writes to, or ""."""
    if _IS_MAC:
        name = _ps("-o", "tty=", "-p", str(pid))
        return f"/dev/{name}" if name.startswith("tty") else ""
    path = os.path.realpath(f"/proc/{pid}/fd/1")
    return path if path.startswith(("/dev/pts/", "/dev/tty")) else ""


def folder_of(pid: int) -> str:
    """Return a process's working folder, or "" if it cannot be told."""
    if not _IS_MAC:
        return os.path.realpath(f"/proc/{pid}/cwd")
    try:
        printed = run(["/usr/sbin/lsof", "-a", "-d", "cwd", "-Fn", "-p", str(pid)], {}, b"", waits.PS, _PS_BYTES)[1]
    except OSError:
        return ""
    return os.fsdecode(printed).partition("\nn")[2].removesuffix("\n")


def is_own_process(pid: int) -> bool:
    """Return True if a process runs as this user."""
    if _IS_MAC:
        return _ps("-o", "uid=", "-p", str(pid)) == str(user_id())
    try:
        return os.stat(f"/proc/{pid}").st_uid == user_id()
    except OSError:
        return False


def processes() -> dict[int, list[str]]:
    """Return the arguments of each process. On Linux, other users' processes are among them."""
    if _IS_MAC:
        rows = [line.split() for line in _ps("-x", "-o", "pid=,command=").split("\n")]
        return {int(row[0]): row[1:] for row in rows if row and row[0].isdigit()}
    return {int(name): command_line(int(name)) for name in files.names_in("/proc") if name.isdigit()}


def ancestors(child: int = 0) -> list[int]:
    """Return the parents of a process, by default of this one, nearest first."""
    found: list[int] = []
    pid = parent_of(child) if child else os.getppid()
    while pid > 0 and pid not in found:
        found.append(pid)
        pid = parent_of(pid)
    return found


def command_line(pid: int) -> list[str]:
    """Return a process's arguments, or [] if they cannot be read. On macOS one that holds spaces is split at each."""
    if _IS_MAC:
        line = _ps("-o", "command=", "-p", str(pid))
        return line.split(" ") if line else []
    return files.read_text(f"/proc/{pid}/cmdline").split("\0")[:-1]


def open_no_wait(path: str, flags: int = os.O_RDONLY) -> int:
    """Open a file without blocking if it turns out to be a named pipe. A new one is owner-only."""
    return os.open(path, flags | os.O_NONBLOCK, 0o600)


def open_no_link(path: str, flags: int) -> int:
    """Open a file, unless it is a symbolic link."""
    return os.open(path, flags | os.O_NOFOLLOW)


def is_owned(status: os.stat_result) -> bool:
    return status.st_uid == os.getuid()


class OpenFolder:
    """A folder held by its descriptor for a `with` block, so that it cannot be swapped for a link halfway."""

    def __init__(self, path: str) -> None:
        self._descriptor = open_no_link(path, os.O_RDONLY | os.O_DIRECTORY)

    def __enter__(self) -> OpenFolder:
        return self

    def __exit__(self, *exception: object) -> None:
        os.close(self._descriptor)

    def names(self) -> list[str]:
        return os.listdir(self._descriptor)

    def open(self, name: str) -> int:
        """Open one of its files for reading, without following a link or waiting on a pipe."""
        return os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=self._descriptor)

    def stat(self, name: str) -> os.stat_result:
        return os.stat(name, dir_fd=self._descriptor, follow_symlinks=False)

    def unlink(self, name: str) -> None:
        os.unlink(name, dir_fd=self._descriptor)


def path_of(descriptor: int) -> str:
    """Return the path of an open file."""
    import fcntl

    if sys.platform == "darwin":
        return os.fsdecode(fcntl.fcntl(descriptor, fcntl.F_GETPATH, bytes(1024)).rstrip(b"\0"))
    return os.readlink(f"/proc/self/fd/{descriptor}")


def peek(descriptor: int, most: int, start: int = 0) -> bytes:
    """Return a part of a file, without moving the position at which another process is writing to it."""
    return os.pread(descriptor, most, start)


def overwrite(descriptor: int, data: bytes) -> None:
    """Replace the text of a file that is open for appending."""
    import fcntl

    # A sandbox may allow writing but not truncating. This raises before the short text is put on top of the long.
    os.ftruncate(descriptor, os.fstat(descriptor).st_size)
    flags = fcntl.fcntl(descriptor, fcntl.F_GETFL)
    fcntl.fcntl(descriptor, fcntl.F_SETFL, flags & ~os.O_APPEND)
    try:
        # Write, then cut: dying in between leaves too much text, where the other order would leave none.
        if os.pwrite(descriptor, data, 0) == len(data):
            os.ftruncate(descriptor, len(data))
    finally:
        fcntl.fcntl(descriptor, fcntl.F_SETFL, flags)


def try_lock(descriptor: int, *, shared: bool = False) -> bool:
    """Try to take a lock that lasts until the descriptor is closed, and return whether that worked."""
    import fcntl

    try:
        fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def is_locked(path: str) -> bool:
    """Tell whether some process holds an exclusive flock on `path`."""
    try:
        descriptor = open_no_wait(path)
    except OSError:
        return False
    try:
        return not try_lock(descriptor, shared=True)
    finally:
        os.close(descriptor)


def send_to_socket(path: str, data: bytes, timeout: float) -> None:
    socket = startup.core_of("socket")
    connection = socket.socket(socket.AF_UNIX, socket.SOCK_STREAM)
    try:
        connection.settimeout(timeout)
        connection.connect(path)
        connection.sendall(data)
    finally:
        connection.close()


def start_detached(argv: list[str], lock: int | None = None) -> None:
    """Start a program that is no descendant of ours, holds none of our pipes and needs no waiting for.

    The locked file `lock` becomes its standard output, so the lock is never free between our end and its start.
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


def replace_stdin(data: bytes) -> None:
    """Make standard input a file that holds `data`, and has no name by which anyone else could open it."""
    import tempfile

    with tempfile.TemporaryFile() as file:
        file.write(data)
        file.seek(0)
        os.dup2(file.fileno(), 0)


def become(argv: list[str], env: dict[str, str]) -> NoReturn:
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


def _job_table(ticket: str, folder: str) -> list[tuple[int, int, bool]]:
    """Return each process's id, its parent's id, and whether its environment names the job `ticket`.

    On Linux a process counts as the job's only if it also works in `folder`.
    """
    mark = f"{JOB_VARIABLE}={ticket}"
    if _IS_MAC:
        rows = [line.split() for line in _ps("-x", "-E", "-o", "pid=,ppid=,command=").split("\n")]
        return [(int(row[0]), int(row[1]), mark in row) for row in rows if row[2:] and "".join(row[:2]).isdigit()]
    table = []
    for pid in (int(name) for name in files.names_in("/proc") if name.isdigit()):
        try:
            is_there = os.readlink(f"/proc/{pid}/cwd").startswith(folder)
        except OSError:
            continue
        is_marked = is_there and mark in files.read_text(f"/proc/{pid}/environ").split("\0")
        table.append((pid, parent_of(pid), is_marked))
    return table


def _processes_of_job(ticket: str, folder: str) -> set[int]:
    table = _job_table(ticket, folder)
    found = {pid for pid, _, is_marked in table if is_marked}
    while children := {pid for pid, parent, _ in table if parent in found} - found:
        found |= children
    return found


def kill_job(ticket: str, folder: str) -> None:
    """End the processes whose environment names the job, and their descendants, whatever their process groups."""
    stopped: set[int] = set()
    while running := _processes_of_job(ticket, folder) - stopped:  # a stopped one can start no other
        _send(running, _signal.SIGSTOP)
        stopped |= running
    _send(stopped, _signal.SIGKILL)


def _send(pids: set[int], number: int) -> None:
    for pid in pids:
        try:
            os.kill(pid, number)
        except OSError:
            pass  # it has ended by itself


def can_read(descriptor: int, seconds: float) -> bool:
    """Wait up to `seconds` for a pipe to have data or to close, and return whether it did."""
    import select

    return bool(select.select([descriptor], [], [], seconds)[0])


def wait_to_write(descriptor: int) -> None:
    import select

    select.select([], [descriptor], [])


def run(argv: list[str], env: dict[str, str], given: bytes, seconds: float, most: int) -> tuple[int, bytes, bytes]:
    """Run a program, and return its wait status, stdout and stderr. `subprocess` is too slow to import in a hook.

    It is killed, with a TimeoutError, if it takes over `seconds` or prints over `most` bytes.
    """
    (its_in, stdin) = os.pipe()
    (stdout, its_out) = os.pipe()
    (stderr, its_err) = os.pipe()
    ours = [stdin, stdout, stderr]
    its = (its_in, its_out, its_err)
    pid = 0
    try:
        try:
            joins = [(os.POSIX_SPAWN_DUP2, end, number) for number, end in enumerate(its)]
            pid = os.posix_spawn(argv[0], argv, env, file_actions=joins)
        finally:
            for end in its:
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
    """Write `given` to a child's stdin, and return its stdout and stderr. `ends` holds these three pipes.

    Each pipe is closed, and removed from `ends`, when it is done.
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
                read[end] += (piece := os.read(end, 2**16))
                is_done = not piece
            if is_done:
                ends.remove(end)
                os.close(end)
    return bytes(read[stdout]), bytes(read[stderr])


def copy_in_background(descriptor: int) -> None:
    """Leave a process behind that copies a pipe to our stdout until its last writer has gone."""
    os.posix_spawn("/bin/cat", ["cat"], {}, file_actions=[(os.POSIX_SPAWN_DUP2, descriptor, 0)], setsigmask=())


def start_in_our_place(argv: list[str], output: int) -> int:
    """Start a command whose stdout and stderr go to `output`, pass our signals on to it, and return its pid."""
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
    """Tell whether we are in the foreground of a terminal."""
    try:
        with open("/dev/tty", "rb", buffering=0) as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False


def exit_code(pid: int) -> int | None:
    """Return a child's exit code as a shell would report it, or None while it runs."""
    ended, status = os.waitpid(pid, os.WNOHANG)
    code = os.waitstatus_to_exitcode(status) if ended else None
    return 128 - code if code and code < 0 else code

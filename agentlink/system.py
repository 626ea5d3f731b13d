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
# Indexes into the result of `_stat_fields`.
_STATE_FIELD = 0
_PARENT_FIELD = 1
_START_FIELD = 19
_MANAGED_PREFERENCES = "/Library/Managed Preferences"
JOB_VARIABLE = "AGENTLINK_JOB"  # marks a worker, and all that it starts, with the job's ticket


def user_id() -> int:
    return os.getuid()


def machine_name() -> str:
    return os.uname().nodename


def _user_entry() -> tuple[str, str]:
    """Return the current user's (login name, shell) from the password database, or ("", "unknown")."""
    import pwd

    try:
        entry = pwd.getpwuid(os.getuid())
    except KeyError:
        return "", "unknown"
    return entry.pw_name, entry.pw_shell


def login_shell() -> str:
    """Return the path of the user's shell in the user database, or "unknown"."""
    return _user_entry()[1]


def managed_preferences(domain: str) -> list[dict[str, Any]]:
    """Return the macOS managed (MDM) preferences of the application `domain`: the user's, then the machine's."""
    if not _IS_MAC:
        return []
    import plistlib
    from xml.parsers.expat import ExpatError

    found = []
    for folder in (os.path.join(_MANAGED_PREFERENCES, _user_entry()[0]), _MANAGED_PREFERENCES):
        try:
            with open(os.path.join(folder, f"{domain}.plist"), "rb") as file:
                found.append(files.as_object(plistlib.load(file)))
        except (OSError, ValueError, ExpatError):
            pass
    return found


def on_path(name: str) -> list[str]:
    """Return the path of every executable called `name` on PATH.

    Relative PATH entries are skipped, because they could run a file from an untrusted project.
    """
    folders = filter(os.path.isabs, os.environ.get("PATH", os.defpath).split(os.pathsep))
    return [path for folder in folders if is_program(path := os.path.join(folder, name))]


def is_program(path: str) -> bool:
    return os.path.isfile(path) and os.access(path, os.X_OK)


def core_count() -> int:
    """Return how many processors this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _ps(*arguments: str) -> str:
    """Run `ps` with `arguments` and return its output, or "" if it fails, as it does in a client's sandbox."""
    programs = on_path("ps") or ["/bin/ps"]
    argv = [programs[0], "-ww", *arguments]
    try:
        status, printed, _ = run(argv, _PS_ENVIRONMENT, b"", waits.PS, _PS_BYTES)
    except OSError:
        return ""
    return "" if status else os.fsdecode(printed).strip()


def _stat_fields(pid: int) -> list[str]:
    """Return the fields of /proc/PID/stat from the third on, or [] if the process does not exist.

    The first two are skipped because the second, the program's name, may contain spaces and brackets.
    """
    return files.read_text(f"/proc/{pid}/stat").rpartition(")")[2].split()


def is_running(pid: int, started: str = "") -> bool:
    """Return True if the process `pid` is alive, or if that cannot be determined.

    If `started` is given, the process's start time must match it, which guards against a reused pid. On Linux `started`
    is a clock tick, and on macOS the output of `ps -o lstart=` in UTC.
    """
    if pid <= 0:
        return False
    if not _IS_MAC:
        fields = _stat_fields(pid)
        if len(fields) <= _START_FIELD:
            return False
        is_dead = fields[_STATE_FIELD] in "ZX"
        return not is_dead and started in ("", fields[_START_FIELD])
    try:
        os.kill(pid, 0)
    except PermissionError:
        pass  # a sandbox lets no signal out
    except (OSError, OverflowError):
        return False
    is_comparable = len(started.split()) == len("Mon Jan 1 09:00:00 2024".split())
    return not is_comparable or _ps("-o", "lstart=", "-p", str(pid)).split() in ([], started.split())


def process_namespace() -> str:
    """Return the name of this process's PID namespace, such as "pid:[4026531836]", or "" if the system has none."""
    try:
        return os.readlink("/proc/self/ns/pid")
    except OSError:
        return ""


def start_of(pid: int) -> str:
    """Return the start time of the process `pid`, in the form that `is_running` expects, or "" if it is unknown."""
    if _IS_MAC:
        return _ps("-o", "lstart=", "-p", str(pid))
    fields = _stat_fields(pid)
    return fields[_START_FIELD] if len(fields) > _START_FIELD else ""


def parent_of(pid: int) -> int:
    if _IS_MAC:
        return int(_ps("-o", "ppid=", "-p", str(pid)) or 0)
    fields = _stat_fields(pid)
    return int(fields[_PARENT_FIELD]) if len(fields) > _PARENT_FIELD else 0


def is_at_terminal(pid: int) -> bool:
    """Return True if the stdin of the process `pid` is a terminal. On macOS, any controlling terminal counts."""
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
    """Return the argv of each running process, by pid. On Linux this includes other users' processes."""
    if _IS_MAC:
        rows = [line.split() for line in _ps("-x", "-o", "pid=,command=").split("\n")]
        return {int(row[0]): row[1:] for row in rows if row and row[0].isdigit()}
    return {int(name): command_line(int(name)) for name in files.names_in("/proc") if name.isdigit()}


def ancestors(child: int = 0) -> list[int]:
    """Return the pids of the ancestors of the process `child` (by default this process), nearest first."""
    found: list[int] = []
    pid = parent_of(child) if child else os.getppid()
    while pid > 0 and pid not in found:
        found.append(pid)
        pid = parent_of(pid)
    return found


def command_line(pid: int) -> list[str]:
    """Return a process's argv, or [] if it cannot be read. On macOS, an argument that contains spaces gets split."""
    if _IS_MAC:
        line = _ps("-o", "command=", "-p", str(pid))
        return line.split(" ") if line else []
    return files.read_text(f"/proc/{pid}/cmdline").split("\0")[:-1]


def open_no_wait(path: str, flags: int = os.O_RDONLY) -> int:
    """Open `path` and return its descriptor, without blocking if it is a named pipe. A new file gets mode 0600."""
    return os.open(path, flags | os.O_NONBLOCK, 0o600)


def open_no_link(path: str, flags: int) -> int:
    """Open `path` and return its descriptor. Raises OSError if `path` is a symbolic link."""
    return os.open(path, flags | os.O_NOFOLLOW)


def is_owned(status: os.stat_result) -> bool:
    return status.st_uid == os.getuid()


class OpenFolder:
    """A context manager that accesses a folder by descriptor, so that it cannot be swapped for a symlink meanwhile."""

    def __init__(self, path: str) -> None:
        self._descriptor = open_no_link(path, os.O_RDONLY | os.O_DIRECTORY)

    def __enter__(self) -> OpenFolder:
        return self

    def __exit__(self, *exception: object) -> None:
        os.close(self._descriptor)

    def names(self) -> list[str]:
        return os.listdir(self._descriptor)

    def open(self, name: str) -> int:
        """Open the file `name` in this folder for reading, without following a symlink or blocking on a named pipe."""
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
    """Read up to `most` bytes at offset `start`, without moving the file position, which a writer may share."""
    return os.pread(descriptor, most, start)


def overwrite(descriptor: int, data: bytes) -> None:
    """Replace the whole content of an open file with `data`, even though the file was opened for appending."""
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


def replace_stdin(data: bytes) -> None:
    """Replace this process's stdin with an anonymous temporary file that contains `data`."""
    import tempfile

    with tempfile.TemporaryFile() as file:
        file.write(data)
        file.seek(0)
        os.dup2(file.fileno(), 0)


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


def _job_table(ticket: str, folder: str) -> list[tuple[int, int, bool]]:
    """Return (pid, parent pid, is marked) for each process.

    A process is marked if its AGENTLINK_JOB variable is `ticket`, the id of a delegated job. On Linux its working
    directory must also be in `folder`.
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
    """Kill all processes of a delegated job, whatever their process groups.

    These are the processes whose AGENTLINK_JOB variable is `ticket`, and their descendants.
    """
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

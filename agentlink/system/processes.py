"""Looks up running processes, through /proc on Linux and `ps` on macOS, and ends those of a job."""

from __future__ import annotations

import os

from .. import files, startup, waits
from . import machine, spawning

_signal = startup.core_of("signal")
_PS_ENVIRONMENT = {"TZ": "UTC", "LC_TIME": "C", "LC_CTYPE": "UTF-8"}
_PS_BYTES = 2**24
# Indexes into the result of `_stat_fields`.
_STATE_FIELD = 0
_PARENT_FIELD = 1
_START_FIELD = 19


def _ps(*arguments: str) -> str:
    """Run `ps` with `arguments` and return its output, or "" if it fails, as it does in a client's sandbox."""
    programs = machine.on_path("ps") or ["/bin/ps"]
    argv = [programs[0], "-ww", *arguments]
    try:
        status, printed, _ = spawning.run(argv, _PS_ENVIRONMENT, b"", waits.PS, _PS_BYTES)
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
    if not machine.IS_MAC:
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
    if machine.IS_MAC:
        return _ps("-o", "lstart=", "-p", str(pid))
    fields = _stat_fields(pid)
    return fields[_START_FIELD] if len(fields) > _START_FIELD else ""


def parent_of(pid: int) -> int:
    if machine.IS_MAC:
        return int(_ps("-o", "ppid=", "-p", str(pid)) or 0)
    fields = _stat_fields(pid)
    return int(fields[_PARENT_FIELD]) if len(fields) > _PARENT_FIELD else 0


def is_at_terminal(pid: int) -> bool:
    """Return True if the stdin of the process `pid` is a terminal. On macOS, any controlling terminal counts."""
    if machine.IS_MAC:
        return _ps("-o", "tty=", "-p", str(pid)) != "??"
    return os.path.realpath(f"/proc/{pid}/fd/0").startswith(("/dev/pts/", "/dev/tty"))


def terminal_of(pid: int) -> str:
    """Return the path of the terminal that a process writes to, or ""."""
    if machine.IS_MAC:
        name = _ps("-o", "tty=", "-p", str(pid))
        return f"/dev/{name}" if name.startswith("tty") else ""
    path = os.path.realpath(f"/proc/{pid}/fd/1")
    return path if path.startswith(("/dev/pts/", "/dev/tty")) else ""


def folder_of(pid: int) -> str:
    """Return a process's working folder, or "" if it cannot be told."""
    if not machine.IS_MAC:
        return os.path.realpath(f"/proc/{pid}/cwd")
    try:
        printed = spawning.run(
            ["/usr/sbin/lsof", "-a", "-d", "cwd", "-Fn", "-p", str(pid)], {}, b"", waits.PS, _PS_BYTES
        )[1]
    except OSError:
        return ""
    return os.fsdecode(printed).partition("\nn")[2].removesuffix("\n")


def is_own_process(pid: int) -> bool:
    """Return True if a process runs as this user."""
    if machine.IS_MAC:
        return _ps("-o", "uid=", "-p", str(pid)) == str(machine.user_id())
    try:
        return os.stat(f"/proc/{pid}").st_uid == machine.user_id()
    except OSError:
        return False


def command_lines() -> dict[int, list[str]]:
    """Return the argv of each running process, by pid. On Linux this includes other users' processes."""
    if machine.IS_MAC:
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
    if machine.IS_MAC:
        line = _ps("-o", "command=", "-p", str(pid))
        return line.split(" ") if line else []
    return files.read_text(f"/proc/{pid}/cmdline").split("\0")[:-1]


def _job_table(ticket: str, folder: str) -> list[tuple[int, int, bool]]:
    """Return (pid, parent pid, is marked) for each process.

    A process is marked if its AGENTLINK_JOB variable is `ticket`, the id of a delegated job. On Linux its working
    directory must also be in `folder`.
    """
    mark = f"{spawning.JOB_VARIABLE}={ticket}"
    if machine.IS_MAC:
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

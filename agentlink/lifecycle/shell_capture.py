"""Two entry points that filter a command's output from inside its own shell, where a hook cannot replace it.

`tap` reads the output from a pipe while the command runs. `trap` runs from the shell's EXIT trap, and rewrites the file
that the output went to.
"""

from __future__ import annotations

import os

from .. import agents, config, files, log, paths, startup, waits
from ..checks.reruns import Earlier
from ..deadline import Deadline, Overdue
from ..outputs import cut
from ..outputs.output import LARGEST_BYTES, Output
from ..outputs.stream import Stream
from ..privacy import exclude
from ..system import descriptors

_TRAP_SECONDS = 20  # this counts against the command's own timeout


def tap(arguments: list[str]) -> int:
    """Implement `agentlink tap CLIENT STEM COMMAND`: filter the output of COMMAND from stdin to stdout.

    The wrapper script tap.sh runs this. A raw copy is kept in the file STEM.out, which the script prints if this
    returns 1 for a failure.
    """
    try:
        _filter(*arguments)
    except Exception as error:  # noqa: BLE001
        log.trouble("tap", error)
        return 1
    return 0


def _filter(agent: str, stem: str, command: str) -> None:
    output = Output(command, paths.current_folder(), agent, agents.presence(agent).caller(None))
    copy_to = descriptors.open_no_link(f"{stem}.out", os.O_WRONLY | os.O_APPEND)
    descriptors.try_lock(copy_to)  # tells a collecting hook that we are alive

    def copy(data: bytes) -> None:
        try:
            files.write_all(copy_to, data)
        except OSError:
            pass  # a full disk; we still hold the text ourselves

    def note_shown(count: int) -> None:
        note = {"command": command, "cwd": output.cwd, "agent": agent, "session": output.session, "shown": count}
        try:
            files.replace(f"{stem}.json", startup.dumps(note).encode())
        except OSError:
            pass

    def exit_code() -> int | None:
        text = files.read_text(f"{stem}.rc")
        return int(text) if text.endswith("\n") else None

    def unfiltered(size: int) -> int:
        return agents.hooks(agent).unfiltered_size(size, False)

    note_shown(0)
    Stream(output, 0, unfiltered, copy, note_shown, Earlier(output)).follow(exit_code, ends_with_pipe=True)
    for suffix in (".out", ".json", ".rc"):
        files.remove(stem + suffix)


def trap(arguments: list[str]) -> int:
    """Implement `agentlink trap CLIENT CODE FOLDER SCRIPT`: shorten a failed command's output as its shell exits.

    The shell's EXIT trap runs this. Errors are only logged, and the result is always 0.
    """
    waits.is_hook = True
    try:
        with Deadline(_TRAP_SECONDS):
            if not config.hooks_disabled():
                _rewrite(*arguments)
    except (Exception, Overdue) as error:  # noqa: BLE001
        log.trouble("trap", error)
    return 0


def _rewrite(agent: str, code: str, folder: str, script: str) -> None:
    trapped = agents.capture(agent).trapped(script)
    if not trapped:
        return
    command, session, path = trapped
    output = Output(command, folder or paths.current_folder(), agent, session)
    output.ran_in = paths.current_folder()
    with Deadline(2):
        if exclude.is_excluded(paths.current_folder(), config.load()):
            return
    with open(path, "rb") as file:  # stdout cannot be read from
        output.exit_code = int(code)
        output.body = files.read_up_to(file, LARGEST_BYTES)
    short = cut.cut(output, lambda size: agents.hooks(agent).unfiltered_size(size, True), 0, Earlier(output)).text
    if short and os.fstat(1).st_size == len(output.body):  # else something is still writing to it
        descriptors.overwrite(1, short)  # not by its path, which is read-only in the sandbox

"""`tap CLIENT STEM COMMAND`: the reading end of tap.sh. If this fails, the script shows the copy in STEM.out."""

from __future__ import annotations

import os

from .. import agents, fast, files, log, paths, system
from ..outputs.output import Output
from ..outputs.streaming import Stream
from ..team.reruns import Earlier


def main(arguments: list[str]) -> int:
    try:
        _filter(*arguments)
    except Exception as error:  # noqa: BLE001
        log.trouble("tap", error)
        return 1
    return 0


def _filter(agent: str, stem: str, command: str) -> None:
    output = Output(command, paths.current_folder(), agent, agents.presence(agent).caller(None))
    copy_to = os.open(f"{stem}.out", os.O_WRONLY | os.O_APPEND | os.O_NOFOLLOW)
    system.try_lock(copy_to)  # tells a collecting hook that we are alive

    def copy(data: bytes) -> None:
        try:
            files.write_all(copy_to, data)
        except OSError:
            pass  # a full disk; we still hold the text ourselves

    def note_shown(count: int) -> None:
        note = {"command": command, "cwd": output.cwd, "agent": agent, "session": output.session, "shown": count}
        try:
            files.replace(f"{stem}.json", fast.dumps(note).encode())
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

"""`trap CLIENT CODE FOLDER SCRIPT`: run by a failed command's shell as it exits. Any doubt changes nothing."""

from __future__ import annotations

import os

from .. import agents, config, files, log, paths, system
from ..deadline import Deadline, Overdue
from ..outputs import cutting
from ..outputs.output import LARGEST_BYTES, Output
from ..team.reruns import Earlier

_SECONDS = 20  # this counts against the command's own timeout


def main(arguments: list[str]) -> int:
    try:
        with Deadline(_SECONDS):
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
        if config.is_excluded(paths.current_folder(), config.load()):
            return
    with open(path, "rb") as file:  # stdout cannot be read from
        output.exit_code, output.body = int(code), files.read_up_to(file, LARGEST_BYTES)
    short = cutting.cut(output, lambda size: agents.hooks(agent).unfiltered_size(size, True), 0, Earlier(output)).text
    if short and os.fstat(1).st_size == len(output.body):  # else something is still writing to it
        system.overwrite(1, short)  # not by its path, which is read-only in the sandbox

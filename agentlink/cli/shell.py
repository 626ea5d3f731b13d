"""Implements the commands `run` and `filter`, which shorten the output of a command or the text on stdin."""

from __future__ import annotations

import os
import sys
from argparse import Namespace

from .. import files, paths, shell
from ..errors import UsageError
from ..outputs import cut
from ..outputs.output import LARGEST_BYTES, Output
from ..outputs.stream import Stream
from ..system import spawning
from . import terminal

_COMMON_LIMIT = 30_000  # the client is unknown, so savings are counted against this typical output limit


def _unfiltered(size: int) -> int:
    return min(size, _COMMON_LIMIT)


def filter_command(given: Namespace) -> int:
    output = Output(given.command, paths.current_folder())
    output.exit_code = given.exit_code
    output.body = files.read_up_to(sys.stdin.buffer, LARGEST_BYTES)
    result = cut.cut(output, _unfiltered)
    files.write_all(1, output.body if result.text is None else result.text)
    if len(output.body) > LARGEST_BYTES:
        files.pass_on(sys.stdin.buffer, 1)
    terminal.warn(*result.problems, *(result.steps if given.explain else []))
    return 0


def run_command(given: Namespace) -> int:
    argv = given.command[1:] if given.command[:1] == ["--"] else given.command
    if not argv:
        raise UsageError("name the command to run: agentlink run -- COMMAND…")
    source, sink = os.pipe()
    try:
        pid = spawning.start_in_our_place(argv, sink)
    except (OSError, ValueError) as error:
        terminal.warn(f"cannot run {argv[0]}: {getattr(error, 'strerror', error)}; for shell syntax use sh -c '…'")
        return 127 if isinstance(error, FileNotFoundError) else 126
    os.close(sink)
    output = Output(shell.join(argv), paths.current_folder())
    return Stream(output, source, _unfiltered).follow(lambda: spawning.exit_code(pid), ends_with_pipe=False) or 0

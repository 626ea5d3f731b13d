"""The commands run and filter."""

from __future__ import annotations

import os
import signal
import sys
import threading
from argparse import Namespace

from .. import files, paths, shell
from ..errors import UsageError
from ..outputs import cut
from ..outputs.output import LARGEST_BYTES, Output
from ..outputs.stream import Stream
from . import terminal

_FORWARDED = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGUSR1, signal.SIGUSR2)
_COMMON_LIMIT = 30_000  # the reader is unknown, so savings are counted against what a typical agent is shown


def _unfiltered(size: int) -> int:
    return min(size, _COMMON_LIMIT)


def filter_command(given: Namespace) -> int:
    output = Output(given.command, paths.current_folder())
    output.exit_code, output.body = given.exit_code, files.read_up_to(sys.stdin.buffer, LARGEST_BYTES)
    result = cut.cut(output, _unfiltered)
    files.write_all(1, output.body if result.text is None else result.text)
    if len(output.body) > LARGEST_BYTES:
        files.pass_on(sys.stdin.buffer, 1)
    terminal.warn(*result.problems, *(result.steps if given.explain else []))
    return 0


def _forward_signals(pid: int) -> None:
    while True:
        if hasattr(signal, "sigwaitinfo"):
            received = signal.sigwaitinfo(_FORWARDED)
            number, by_keyboard = received.si_signo, received.si_code > 0 and received.si_signo != signal.SIGHUP
        else:
            number, by_keyboard = signal.sigwait(_FORWARDED), False
        if not by_keyboard:  # the terminal has sent that one to the command too
            try:
                os.kill(pid, number)
            except ProcessLookupError:
                return


def run_command(given: Namespace) -> int:
    argv = given.command[1:] if given.command[:1] == ["--"] else given.command
    if not argv:
        raise UsageError("name the command to run: agentlink run -- COMMAND…")
    source, sink = os.pipe()
    signal.pthread_sigmask(signal.SIG_BLOCK, _FORWARDED)
    try:
        merged = [(os.POSIX_SPAWN_DUP2, sink, 1), (os.POSIX_SPAWN_DUP2, sink, 2)]
        defaults = (signal.SIGPIPE, signal.SIGXFSZ)  # Python ignores these, and the command would inherit that
        pid = os.posix_spawnp(argv[0], argv, os.environ, file_actions=merged, setsigmask=(), setsigdef=defaults)
    except (OSError, ValueError) as error:
        terminal.warn(f"cannot run {argv[0]}: {getattr(error, 'strerror', error)}; for shell syntax use sh -c '…'")
        return 127 if isinstance(error, FileNotFoundError) else 126
    os.close(sink)
    threading.Thread(target=_forward_signals, args=(pid,), daemon=True).start()

    def exit_code() -> int | None:
        ended, status = os.waitpid(pid, os.WNOHANG)
        code = os.waitstatus_to_exitcode(status) if ended else None
        return 128 - code if code and code < 0 else code

    output = Output(shell.join(argv), paths.current_folder())
    return Stream(output, source, _unfiltered).follow(exit_code, ends_with_pipe=False) or 0

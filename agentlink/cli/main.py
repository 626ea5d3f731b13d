"""Runs one command. Failures become one line on stderr and an exit code."""

from __future__ import annotations

import os
import sys
from argparse import Namespace

from .. import __version__, log, paths, startup
from ..errors import OUT_OF_MEMORY, AgentlinkError, UsageError, nearest
from ..git import homes
from . import terminal
from .commands import COMMANDS, parser

_ANYWHERE = ("admin", "shell")  # the modules whose commands need no project's memory


def _on_other_machines(name: str, given: Namespace) -> int | None:
    """Run a command that names a host. One that came from another machine goes no further."""
    values = vars(given)
    subject = values.get("session") or values.get("id") or values.get("cancel") or ""
    if values.get("peer") or (values.get("host") is None and "/" not in subject):
        return None
    from . import hosts

    return hosts.run(name, subject, given)


def _dispatch(arguments: list[str]) -> int:
    if arguments[:1] == ["--version"]:
        terminal.text(f"agentlink {__version__}")
        return 0
    name, *rest = arguments if arguments and not {"-h", "--help"} & {arguments[0]} else ["help"]
    if name not in COMMANDS:
        if rest not in (["-h"], ["--help"]):
            raise UsageError(f"there is no command {name!r}{nearest(name, COMMANDS)}; `agentlink help` lists them")
        name, rest = "help", []
    given, unknown = parser(name).parse_known_args(rest)
    if unknown:
        hint = nearest(unknown[0].partition("=")[0], [flag for flag, _ in COMMANDS[name][2] if flag[0] == "-"])
        hint = hint if unknown[0].startswith("-") else " (text with spaces needs quotes)"
        raise UsageError(f"{name} does not take {unknown[0]!r}{hint}; see `agentlink {name} --help`")
    if COMMANDS[name][0] not in _ANYWHERE:
        homes.note(paths.current_folder())
    if (code := _on_other_machines(name, given)) is not None:
        return code
    return int(getattr(startup.load(f"cli.{COMMANDS[name][0]}"), f"{name}_command")(given))


def main(arguments: list[str]) -> int:
    try:
        return _dispatch(arguments)
    except AgentlinkError as error:
        terminal.warn(str(error))
        return 2 if isinstance(error, UsageError) else 1
    except MemoryError:
        terminal.warn(OUT_OF_MEMORY)
        return 1
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except Exception as error:  # noqa: BLE001
        log.trouble("command", error)
        terminal.warn(f"{type(error).__name__}: {error}; `agentlink doctor` may tell more")
        return 1

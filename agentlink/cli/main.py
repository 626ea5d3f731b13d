"""Parses the command line and runs the command. A failure becomes one line on stderr and an exit code."""

from __future__ import annotations

import os
import sys
from argparse import Namespace

from .. import __version__, config, log, paths, startup
from ..errors import OUT_OF_MEMORY, AgentlinkError, ChoiceError, UsageError, nearest
from ..memory import moving
from ..privacy import exclude
from . import terminal
from .commands import COMMANDS, flags_first, parser

_ANYWHERE = ("admin", "shell", "completion")  # the modules whose commands need no project's memory
_WITHOUT_SETTINGS = ("help", "install", "uninstall")


def _on_other_machines(name: str, given: Namespace) -> int | None:
    """Run the command `name` remotely if its arguments name another host, and return its exit code; else None."""
    values = vars(given)
    subject = values.get("session") or values.get("id") or values.get("cancel") or ""
    if name == "forget":  # its ids are a list, and never another machine's
        return None
    if values.get("peer") or (values.get("host") is None and "/" not in subject):
        return None
    from . import hosts

    return hosts.run(name, subject, given)


def _check_settings(name: str) -> None:
    """Warn of unknown settings and of excluded folders that are gone, before the command `name` runs.

    If the settings file is invalid, raise AgentlinkError, unless the command can do without it.
    """
    try:
        settings = config.load()
    except AgentlinkError as error:
        if COMMANDS[name][0] not in _ANYWHERE:
            raise
        if name in _WITHOUT_SETTINGS:
            terminal.warn(str(error))
        return
    for key in config.unknown_keys():
        hint = nearest(key, config.DEFAULTS)
        terminal.warn(f"{key!r} in {paths.store('config.json')} is no setting{hint}; correct or remove it")
    for entry in exclude.vanished(settings):
        terminal.warn(f"{entry} in `exclude` is gone; if it was moved, exclude its new place, and remove this entry")


def _follow_folders(name: str) -> None:
    folder = paths.current_folder()
    moving.note_excluded()
    moving.note(folder)
    if name != "move" and (notice := moving.notice(folder)):
        terminal.warn(notice)


def _command_first(arguments: list[str]) -> list[str]:
    """Return the arguments with the command's name first: `--json list` becomes `list --json`."""
    at = next((at for at, word in enumerate(arguments) if word in COMMANDS), 0)
    if not at or not arguments[0].startswith("-"):
        return arguments
    return [arguments[at], *arguments[:at], *arguments[at + 1 :]]


def _dispatch(arguments: list[str]) -> int:
    if arguments[:1] == ["--version"]:
        terminal.text(f"agentlink {__version__}")
        return 0
    arguments = _command_first(arguments)
    if not arguments or arguments[0] in ("-h", "--help"):
        arguments = ["help"]
    name, *rest = arguments
    if name not in COMMANDS:
        if rest not in (["-h"], ["--help"]):
            raise UsageError(f"there is no command {name!r}{nearest(name, COMMANDS)}; `agentlink help` lists them")
        name = "help"
        rest = []
    given, unknown = parser(name).parse_known_args(flags_first(name, rest))
    if unknown:
        flags = [flag for spellings, _ in COMMANDS[name][2] for flag in spellings.split() if flag.startswith("-")]
        hint = nearest(unknown[0].partition("=")[0], flags)
        if not unknown[0].startswith("-"):
            hint = " (text with spaces needs quotes)"
        raise UsageError(f"{name} does not take {unknown[0]!r}{hint}; see `agentlink {name} --help`")
    if name != "doctor":
        _check_settings(name)
    if COMMANDS[name][0] not in _ANYWHERE:
        _follow_folders(name)
    if (code := _on_other_machines(name, given)) is not None:
        return code
    module = startup.load(f"cli.{COMMANDS[name][0]}")
    return int(getattr(module, f"{name}_command")(given))


def main(arguments: list[str]) -> int:
    try:
        return _dispatch(arguments)
    except ChoiceError as error:
        terminal.warn(error.problem)
        terminal.aside(*error.lines)
        return 1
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

"""Implements the commands `install`, `uninstall`, `doctor`, `help`, `config` and `report`."""

from __future__ import annotations

import os
import shlex
import tempfile
from argparse import Namespace
from dataclasses import asdict

from .. import agents, config, files, paths, startup
from ..agents.settings import Diagnosis
from ..errors import AgentlinkError, UsageError, nearest
from ..install import doctor, installer, self_test
from ..memory import moving
from ..privacy import exclude
from . import commands, terminal

_DOCS = os.path.join(paths.PACKAGE, "docs")


def install_command(given: Namespace) -> int:
    if given.print:
        terminal.text(*installer.entries(given.agent, given.allow_messaging))
    else:
        terminal.text(*installer.install(given.agent, given.allow_messaging, given.dry_run))
    return 0


def uninstall_command(given: Namespace) -> int:
    terminal.text(*installer.uninstall(given.agent, given.purge))
    return 0


def _verdict(check: Diagnosis) -> str:
    if check.ok:
        return "ok"
    if check.off:
        return "off"
    return "next" if check.next else "FIX"


def doctor_command(given: Namespace) -> int:
    checks = self_test.run() if given.self_test else doctor.examine()
    if given.json:
        terminal.data([asdict(check) for check in checks])
    else:
        for check in checks:
            terminal.text(f"{_verdict(check):4} {check.name:15} {check.detail}")
    if failed := [check.name for check in checks if _verdict(check) == "FIX"]:
        terminal.warn(f"to fix, as shown above: {', '.join(failed)}")
    return 1 if failed else 0


def help_command(given: Namespace) -> int:
    pages = sorted(name.removesuffix(".md") for name in files.names_in(_DOCS) if name.endswith(".md"))
    if given.topic in pages:
        terminal.text(files.read_text(os.path.join(_DOCS, f"{given.topic}.md")).rstrip())
    elif given.topic in commands.COMMANDS:
        terminal.text(commands.parser(given.topic).format_help().rstrip())
    elif given.topic:
        hint = nearest(given.topic, [*pages, *commands.COMMANDS])
        raise UsageError(f"there is no page {given.topic!r}{hint}; the pages are {', '.join(pages)}")
    else:
        terminal.text(
            "usage: agentlink COMMAND [--help]\n",
            *(f"  {name:10} {summary}" for name, (_, summary, _) in commands.COMMANDS.items()),
            "\nWith no command and no terminal, agentlink is an MCP server. "
            f"`hook {'|'.join(agents.NAMES)}` is what hooks run.",
            f"Pages for `agentlink help`: {', '.join(pages)}",
        )
    return 0


def _command_line(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError:
        raise UsageError("the command line has a quote that is never closed") from None


def _parsed(key: str, text: str) -> object:
    if isinstance(config.DEFAULTS[key], str):
        return text
    try:
        return startup.loads(text)
    except ValueError:
        return _from_plain_text(key, text)


def _from_plain_text(key: str, text: str) -> object:
    """Convert `text`, which is not JSON, into the new value of the setting `key`.

    Text that does not suit the setting is returned unchanged, for `config.change` to refuse.
    """
    if text.startswith("["):
        return text
    if key == "notify":
        return _command_line(text)
    if key == "hosts":
        return list(dict.fromkeys([*config.load()[key], text]))
    if not text or not isinstance(config.DEFAULTS[key], list):
        return text
    folder = os.path.expanduser(text)
    if folder.startswith(("*", "~")):
        return text  # made absolute, a pattern or an unknown user's home would match less than was meant
    # The folder is added to the list. Replacing the list would expose the folders that are already excluded.
    return list(dict.fromkeys([*config.load()[key], os.path.abspath(folder)]))


def _note_exclusions() -> None:
    settings = config.load()
    moving.note_excluded()
    exclude.vanished(settings)  # records which excluded folders exist now, to warn if one disappears
    for entry in settings["exclude"]:
        if not any(sign in entry for sign in "*?[") and not os.path.exists(os.path.expanduser(entry)):
            terminal.warn(f"there is no folder {entry} now; the entry is kept, but check its spelling")


def config_command(given: Namespace) -> int:
    if given.key:
        config.check_key(given.key)
    if given.value is not None:
        config.change(given.key, _parsed(given.key, given.value))
    if given.value is not None and given.key == "exclude":
        _note_exclusions()
    settings = {key: value for key, value in config.load().items() if key in config.DEFAULTS}
    if given.key or given.json:
        terminal.data(settings[given.key] if given.key else settings)
    else:
        terminal.text(*(f"{key} = {startup.dumps(value)}" for key, value in settings.items()))
    return 0


def _create_report(name: str | None) -> tuple[int, str]:
    """Open the HTML report's output file `name` for writing, and return its file descriptor and absolute path.

    A new file is readable only by its owner. If `name` is None, a temporary file is created.
    """
    if name is None:
        return tempfile.mkstemp(".html", "agentlink-report-")
    return os.open(name, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), os.path.abspath(name)


def report_command(given: Namespace) -> int:
    from ..report import page

    html, warnings = page.build(paths.current_folder(), given.days)
    if given.output == "-":
        files.write_all(1, html.encode(errors="replace"))
    else:
        try:
            descriptor, path = _create_report(given.output)
            with open(descriptor, "wb") as file:
                file.write(html.encode(errors="replace"))
        except OSError as error:
            where = given.output or "a temporary file"
            raise AgentlinkError(f"cannot write {where}: {error.strerror}; name another file with -o") from None
        terminal.text(path)
    terminal.warn(*warnings)
    return 0

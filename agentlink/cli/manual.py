"""help and config."""

from __future__ import annotations

import os
from argparse import Namespace

from .. import config, fast, files, paths
from ..errors import UsageError, nearest
from . import commands, printing

_DOCS = os.path.join(paths.PACKAGE, "docs")


def help_command(given: Namespace) -> int:
    pages = sorted(name.removesuffix(".md") for name in files.names_in(_DOCS) if name.endswith(".md"))
    if given.topic in pages:
        printing.text(files.read_text(os.path.join(_DOCS, f"{given.topic}.md")).rstrip())
    elif given.topic in commands.COMMANDS:
        printing.text(commands.parser(given.topic).format_help().rstrip())
    elif given.topic:
        hint = nearest(given.topic, [*pages, *commands.COMMANDS])
        raise UsageError(f"there is no page {given.topic!r}{hint}; the pages are {', '.join(pages)}")
    else:
        printing.text(
            "usage: agentlink COMMAND [--help]\n",
            *(f"  {name:10} {summary}" for name, (_, summary, _) in commands.COMMANDS.items()),
            "\nWith no command and no terminal, agentlink is an MCP server. `hook claude|codex` is what hooks run.",
            f"Pages for `agentlink help`: {', '.join(pages)}",
        )
    return 0


def _parsed(key: str, text: str) -> object:
    if isinstance(config.DEFAULTS[key], str):
        return text
    try:
        return fast.loads(text)
    except ValueError:
        is_folder = isinstance(config.DEFAULTS[key], list) and text and not text.startswith("[")
        # One folder is added, not put in place of the others: that would expose them.
        return (
            list(dict.fromkeys([*config.load()[key], os.path.abspath(os.path.expanduser(text))])) if is_folder else text
        )


def config_command(given: Namespace) -> int:
    if given.key:
        config.check_key(given.key)
    if given.value is not None:
        config.change(given.key, _parsed(given.key, given.value))
    settings = {key: value for key, value in config.load().items() if key in config.DEFAULTS}
    if given.key or given.json:
        printing.data(settings[given.key] if given.key else settings)
    else:
        printing.text(*(f"{key} = {fast.dumps(value)}" for key, value in settings.items()))
    return 0

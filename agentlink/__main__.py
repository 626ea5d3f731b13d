"""Picks the way in, before anything that another way would need is imported."""

from __future__ import annotations

import sys

from . import startup

# The commands that clients and agentlink itself run.
_INTERNAL = {
    "hook": ("lifecycle.hook", "main"),
    "trap": ("lifecycle.shell_capture", "trap"),
    "tap": ("lifecycle.shell_capture", "tap"),
    "courier": ("lifecycle.courier", "main"),
}


def main() -> int:
    arguments = sys.argv[1:]
    if not arguments and sys.stdin and not sys.stdin.isatty():
        module, function = "server.main", "main"
    elif arguments and arguments[0] in _INTERNAL and arguments[1:] not in (["-h"], ["--help"]):
        module, function = _INTERNAL[arguments.pop(0)]
    else:
        module, function = "cli.main", "main"
    return int(getattr(startup.load(module), function)(arguments))


def run() -> None:
    """For a process that is ours alone. It does not return."""
    startup.begin(is_brief=sys.argv[1:2] in (["hook"], ["trap"]))
    startup.end(main())


if __name__ == "__main__":
    run()

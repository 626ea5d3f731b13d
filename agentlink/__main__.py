"""Picks the way in, before anything that another way would need is imported."""

from __future__ import annotations

import sys

from . import fast, shortcuts

# The commands that clients and agentlink itself run.
_INTERNAL = {"hook": "lifecycle.hook", "trap": "lifecycle.trap", "tap": "lifecycle.tap", "courier": "lifecycle.courier"}


def main() -> int:
    arguments = sys.argv[1:]
    if not arguments and sys.stdin and not sys.stdin.isatty():
        module = "server.main"
    elif arguments and arguments[0] in _INTERNAL and arguments[1:] not in (["-h"], ["--help"]):
        module = _INTERNAL[arguments.pop(0)]
    else:
        module = "cli.main"
    return int(fast.load(module).main(arguments))


def run() -> None:
    """For a process that is ours alone. It does not return."""
    shortcuts.begin(is_brief=sys.argv[1:2] in (["hook"], ["trap"]))
    shortcuts.end(main())


if __name__ == "__main__":
    run()

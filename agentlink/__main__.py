"""Chooses the entry point (a hook, the MCP server or the command line) and imports only that one.

This file uses no recent syntax, so that an unsupported Python 3 can still print a helpful error.
"""

import gc
import os
import sys

# The commands that clients and agentlink itself run.
_INTERNAL = {
    "hook": ("lifecycle.hook", "main"),
    "trap": ("lifecycle.shell_capture", "trap"),
    "tap": ("lifecycle.shell_capture", "tap"),
    "courier": ("lifecycle.courier", "main"),
}


def main() -> int:
    """Run the entry point that `sys.argv` selects, and return its exit code.

    With no arguments and a stdin that is not a terminal, this starts the MCP server.
    """
    from . import startup

    arguments = sys.argv[1:]
    if not arguments and sys.stdin and not sys.stdin.isatty():
        module = "server.main"
        function = "main"
    elif arguments and arguments[0] in _INTERNAL and arguments[1:] not in (["-h"], ["--help"]):
        module, function = _INTERNAL[arguments.pop(0)]
    else:
        module = "cli.main"
        function = "main"
    return int(getattr(startup.load(module), function)(arguments))


def _obstacle() -> str:
    """Return a message saying why agentlink cannot run on this Python and what to use instead, or "" if it can run."""
    if not hasattr(os, "O_NONBLOCK"):
        return "it does not run on native Windows; install it and your clients inside WSL 2"
    if sys.implementation.name != "cpython" or not hasattr(gc, "set_threshold") or sys.hexversion < 0x03090000:
        return "it does not run on this Python; start it with CPython 3.9 or newer"
    return ""


def run() -> None:
    """Run agentlink with the process's arguments, then exit the process. This function does not return."""
    is_hook = sys.argv[1:2] in (["hook"], ["trap"])
    obstacle = _obstacle()
    if obstacle:
        print("agentlink:", obstacle, file=sys.stderr)
        sys.exit(0 if is_hook else 1)
    from . import startup

    startup.begin(is_brief=is_hook)
    startup.end(main())


if __name__ == "__main__":
    run()

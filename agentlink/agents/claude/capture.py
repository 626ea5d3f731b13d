"""Filters the output of Claude Code's failing shell commands, which the client does not let a hook replace.

A shell EXIT trap rewrites the file in which the client collects the output. The command itself is never changed, so the
user's permission rules apply just as they would without agentlink.
"""

from __future__ import annotations

import os
import stat

from ... import files, paths, shell
from ...system import descriptors, machine
from . import NAME

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from ...records import Event, Reply


def prepare(event: Event, reply: Reply, worth_catching: Callable[[str], bool]) -> None:
    path = os.environ.get("CLAUDE_ENV_FILE")
    if event.kind != "start" or not path:
        return
    # A command's exports reach the trap, so the store is named here, and the spool's place is noted before it runs.
    places = f'AGENTLINK_HOME={shell.quote(paths.store())} TMPDIR="$__agentlink_tmp"'
    ours = f"{places} {shell.join(paths.own_command('trap', NAME))}"
    script = '"${BASH_EXECUTION_STRING:-${ZSH_EXECUTION_STRING:-}}"'
    skip = '[ "$__rc" = 0 ] || [ "${!:-0}" != 0 ]'  # it passed, or a background job may still write
    call = f'{ours} "$__rc" {shell.quote(event.start_folder)} {script}'
    action = f"{{ __rc=$?; set +eux; {skip} || {call} </dev/null; }} 2>/dev/null"
    line = f"__agentlink_tmp=${{TMPDIR:-}}; trap {shell.quote(action)} EXIT\n"
    if line not in files.read_text(path):
        with open(path, "ab") as file:
            file.write(os.fsencode(line))


def trapped(script: str) -> tuple[str, str, str] | None:
    """Return the command, the session's id and the output file of the Claude Code shell call that is just ending.

    Return None if stdout is not the client's own file: after `exec >log` it is the user's, and must not be rewritten.
    """
    path = descriptors.path_of(1) if stat.S_ISREG(os.fstat(1).st_mode) else ""
    parts = path.split("/")
    if len(parts) < 6 or parts[-2] != "tasks" or not path.endswith(".output"):
        return None
    command = shell.first_word(script.partition(" && eval ")[2])
    return (command, parts[-3], path) if command and f"claude-{machine.user_id()}" in parts else None

"""Catches the output of Codex's commands, by putting `source tap.sh;` in front of them.

It is the one rewrite that keeps the user's forbidding and prompting rules in force.
"""

from __future__ import annotations

import os
import pwd

from ... import files, paths
from .. import shell
from . import NAME, rollouts, rules

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from ...records import Event, Reply

# `$$` would name another shell, a job in the background would outlive the pipe, and Codex reads a
# here-document's command for its rules only when it stands alone.
_UNTAPPABLE = ("$$", "${$}", "$PPID", "<<", "tap.sh")

# The command runs in a subshell, so that its `exec`, `wait` and traps cannot reach the filter. The filter copies
# all that it reads to $__f, from where `cat` shows it if the filter dies. The outer shell waits for both,
# because the sandbox ends with it.
_TAP = """\
# Written by agentlink: sends the rest of the command line through its output filter.
__d=${TMPDIR:-/tmp}/@SPOOL@
__f=$__d/${CODEX_TOOL_CALL_ID:-tap-$$}
if [ -n "${BASH_EXECUTION_STRING:-}" ] && [ ! -t 1 ] && [[ $BASH_EXECUTION_STRING == @PREFIX@* ]] &&
  (umask 077; [ -d "$__d" ] || mkdir "$__d"; [ -O "$__d" ] && [ ! -L "$__d" ] && set -C && : >"$__f.out") 2>/dev/null
then
  __c=${BASH_EXECUTION_STRING#@PREFIX@}
  trap : INT
  { trap : INT; (eval "$__c"); __rc=$?; { echo $__rc >"$__f.rc"; } 2>/dev/null; exit $__rc; } 2>&1 |
    { trap '' INT; @FILTER@ "$__f" "$__c" ||
      { cat "$__f.out" -; rm -f "$__f.out" "$__f.json" "$__f.rc"; }; } 2>/dev/null
  exit "${PIPESTATUS[0]}"
fi
"""


def login_shell() -> str:
    """The shell that Codex runs commands in. The tap is written for bash."""
    try:
        return os.path.basename(pwd.getpwuid(os.getuid()).pw_shell)
    except KeyError:
        return "unknown"


def _runs_in_background(command: str) -> bool:
    return "&" in command.replace("&&", "").replace(">&", "").replace("&>", "").replace("|&", "")


def _can_tap(event: Event) -> bool:
    if any(sign in event.command for sign in _UNTAPPABLE) or _runs_in_background(event.command):
        return False
    return login_shell() == "bash"


def _changes_approval(event: Event) -> bool:
    """Under "untrusted", Codex runs only the commands that it knows without asking, and `source` is not one."""
    policy = rollouts.settings(event.transcript).get("approval_policy") if event.transcript else ""
    return policy == "untrusted" or rules.may_match(event.command, event.cwd)


def prepare(event: Event, reply: Reply, worth_catching: Callable[[str], bool]) -> None:
    if event.kind != "before_tool" or not _can_tap(event) or not worth_catching(event.command):
        return
    path = paths.store("tap.sh")  # in the store, where a sandboxed command cannot rewrite it
    if "'" in path or _changes_approval(event):
        return
    prefix = f"source {shell.quote(path)}; "
    ours = f"AGENTLINK_HOME={shell.quote(paths.store())} {shell.join(paths.own_command('tap', NAME))}"
    script = _TAP.replace("@SPOOL@", paths.spool_name()).replace("@PREFIX@", shell.quote(prefix))
    script = script.replace("@FILTER@", ours)
    if files.read_text(path) != script:
        paths.make_store_folder()
        files.replace(path, os.fsencode(script))
    reply.command = prefix + event.command


def trapped(script: str) -> tuple[str, str, str] | None:
    return None  # Codex collects output through a pipe, which a trap cannot rewrite

"""Sends the output of Codex's shell commands through the filter, by prefixing each command with `source tap.sh;`.

That script, the "tap", runs the rest of the line with its output piped to agentlink. This is the only way to rewrite a
command that keeps the user's `forbidden` and `prompt` rules in force.
"""

from __future__ import annotations

import os

from ... import files, paths, shell
from ...system import machine
from ...text import and_more
from . import NAME, layers, rollouts

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from ...records import Event, Reply


SHELLS = ("bash", "zsh")  # those that the tap is written for
# `$$` would name another shell, `$0` and the shell's own variables would describe tap.sh, and Codex reads a
# here-document's command for its rules only when it stands alone.
_UNTAPPABLE = ("$$", "${$}", "$PPID", "$0", "${0", "BASH_SOURCE", "${(%)", "_EXECUTION_STRING", "<<", "tap.sh")
# Unless they lead the command's process group, as they do without the tap, these leave it, and Ctrl-C misses them.
_GROUP_LEADERS = frozenset(["timeout", "gtimeout", "setsid"])

# The command runs in a subshell, so that its `exec`, `wait` and traps cannot reach the filter. The filter copies
# all that it reads to $__f, from where `cat` shows it if the filter dies. The outer shell waits for both,
# because the sandbox ends with it. One script serves bash and zsh, which would run the filter in the outer shell
# if it were not in parentheses.
_TAP = """\
# Written by agentlink: sends the rest of the command line through its output filter.
__d=${TMPDIR:-/tmp}/@SPOOL@
__f=$__d/${CODEX_TOOL_CALL_ID:-tap-$$}
__c=${BASH_EXECUTION_STRING:-${ZSH_EXECUTION_STRING:-}}
if [ -n "$__c" ] && [ ! -t 1 ] && [[ $__c == @PREFIX@* ]] &&
  (umask 077; [ -d "$__d" ] || mkdir "$__d"; [ -O "$__d" ] && [ ! -L "$__d" ] && set -C && : >"$__f.out") 2>/dev/null
then
  __c=${__c#@PREFIX@}
  trap : INT
  { trap : INT; (eval "$__c"); __rc=$?; { echo $__rc >"$__f.rc"; } 2>/dev/null; exit $__rc; } 2>&1 |
    ( trap '' INT; @FILTER@ "$__f" "$__c" ||
      { cat "$__f.out" -; rm -f "$__f.out" "$__f.json" "$__f.rc"; } ) 2>/dev/null
  exit "${PIPESTATUS[0]:-${pipestatus[@]:0:1}}"
fi
"""
_STRING = r'"(?:[^"\\\n]|\\.)*"' + r"|'(?:[^'\\\n]|\\.)*'"
_TOKEN = rf"#[^\n]*|{_STRING}|\w+|\S"
_PUNCTUATION = str.maketrans(";&|()<>", " " * 7, "\"'\\")
_MOST_RULES_SHOWN = 20
_PLAIN_CALLS = ("prefix_rule", "network_rule", "host_executable")
_Pattern = list[list[str]]  # the choices for each word


def prepare(event: Event, reply: Reply, worth_catching: Callable[[str], bool]) -> None:
    if event.kind != "before_tool" or not is_tapped(event, worth_catching):
        return
    path = paths.store("tap.sh")  # in the store, where a sandboxed command cannot rewrite it
    prefix = tap_prefix()
    ours = f"AGENTLINK_HOME={shell.quote(paths.store())} {shell.join(paths.own_command('tap', NAME))}"
    script = _TAP.replace("@SPOOL@", paths.spool_name()).replace("@PREFIX@", shell.quote(prefix))
    script = script.replace("@FILTER@", ours)
    if files.read_text(path) != script:
        paths.make_store_folder()
        files.replace(path, os.fsencode(script))
    reply.command = prefix + event.command


def is_tapped(event: Event, worth_catching: Callable[[str], bool]) -> bool:
    """Return True if the command in `event` should get the prefix that sends its output through the filter."""
    return _can_tap(event) and worth_catching(event.command) and bool(tap_prefix()) and not _changes_approval(event)


def tap_prefix() -> str:
    """Return the `source …/tap.sh; ` prefix that sends a command's output through the filter.

    Return "" if the script's path needs more than one pair of quotes. Codex cannot parse such quoting, and would then
    not apply the user's rules to the command that follows.
    """
    path = paths.store("tap.sh")
    if "'" not in path:
        return f"source {shell.quote(path)}; "
    return "" if any(sign in path for sign in '"$`\\') else f'source "{path}"; '


def trapped(script: str) -> tuple[str, str, str] | None:
    return None  # Codex collects output through a pipe, which a trap cannot rewrite


def _can_tap(event: Event) -> bool:
    if any(sign in event.command for sign in _UNTAPPABLE) or _runs_in_background(event.command):
        return False
    words = _words(event.command)
    if _GROUP_LEADERS.intersection(words) and "--foreground" not in words:
        return False
    return os.path.basename(machine.login_shell()) in SHELLS


def _runs_in_background(command: str) -> bool:
    """Return True if the command starts a background job with `&`, which would outlive the pipe to the filter."""
    return "&" in command.replace("&&", "").replace(">&", "").replace("&>", "").replace("|&", "")


def _changes_approval(event: Event) -> bool:
    """Return True if putting the filter's `source` line before the command would change what Codex asks or allows.

    Under "untrusted", Codex asks about every command that it does not know, and it does not know `source`.
    """
    policy = rollouts.settings(event.transcript).get("approval_policy") if event.transcript else ""
    return policy == "untrusted" or rules_may_match(event.command, event.cwd)


def rules_may_match(command: str, cwd: str) -> bool:
    """Return True if a command may match one of the user's Codex rules, or if that cannot be told.

    Such a command is not filtered, since the filter's prefix would defeat an `allow` rule. `codex execpolicy check`
    knows for sure, but is too slow to run before every command.
    """
    files_patterns = _patterns_by_file(cwd).values()
    return any(found is None or any(_may_match(p, command) for p in found) for found in files_patterns)


def allows_any_command(cwd: str) -> bool:
    """Return True if an `allow` rule covers a shell, or another program that runs any command."""
    import re

    from .. import allow_rules

    for path in _patterns_by_file(cwd):
        for rule in re.split(r"(?m)^(?=prefix_rule\b)", files.read_text(path)):
            if re.search(r"""(?m)^[^#\n]*decision\s*=\s*["'](prompt|forbidden)""", rule):
                continue
            for pattern in _parse_rules(rule) or []:
                if all(any(allow_rules.is_open_ended([word]) for word in choices) for choices in pattern):
                    return True
    return False


def describe_rules() -> tuple[bool, str]:
    """Return (ok, explanation) for `doctor` on how the user's Codex `.rules` files affect output filtering.

    A command that matches a rule is never filtered, and the explanation lists those commands. `ok` is False if a rules
    file cannot be parsed, because then no command is filtered.
    """
    by_file = _patterns_by_file(paths.current_folder())
    if computed := [path for path, found in by_file.items() if found is None]:
        return False, f"{computed[0]} computes its rules, so no command's output is filtered; write them as plain calls"
    shown = [" ".join("|".join(word) for word in pattern)[:60] for found in by_file.values() for pattern in found or []]
    if not shown:
        return True, "none, so no command is left unfiltered on their account"
    listed = "; ".join(shown[:_MOST_RULES_SHOWN]) + and_more(len(shown) - _MOST_RULES_SHOWN)
    return True, f"commands that match one of your rules stay untapped, and so unfiltered: {listed}"


def _patterns_by_file(cwd: str) -> dict[str, list[_Pattern] | None]:
    folders = [os.path.join(layer, "rules") for layer in layers(cwd)]
    found = [os.path.join(f, name) for f in folders for name in files.names_in(f) if name.endswith(".rules")]
    return {path: _parse_rules(files.read_text(path)) for path in found}


def _parse_rules(text: str) -> list[_Pattern] | None:
    """Return the command pattern of each `prefix_rule(...)` in the text of a Codex `.rules` file.

    Return None if the file uses variables, loops or other code, which only Codex itself can evaluate.
    """
    import re

    tokens = [token for token in re.findall(_TOKEN, text) if token[0] != "#"]
    found = []
    depth = 0
    for at, token in enumerate(tokens):
        after = tokens[at + 1 : at + 2]
        # A plain file has only two kinds of name: a known function at the top level, and a keyword argument.
        is_plain_name = token in _PLAIN_CALLS if depth == 0 else after == ["="]
        if token[0].isalpha() and not is_plain_name:
            return None
        if token in ("+", "%", "*") or (depth == 0 and token == "["):
            return None
        if token == "(":
            depth += 1
        elif token == ")":
            depth -= 1
        elif token == "pattern":
            found.append(_parse_pattern(tokens, at + 2))
    complete = [pattern for pattern in found if pattern]
    return complete if len(complete) == tokens.count("prefix_rule") else None


def _parse_pattern(tokens: list[str], at: int) -> _Pattern | None:
    """Parse the list that starts at `tokens[at]` as a rule's pattern, and return the alternatives for each word.

    For example, `["git", ["push", "pull"]]` gives `[["git"], ["push", "pull"]]`. Return None if the list holds anything
    but strings and lists.
    """
    pattern: _Pattern = []
    depth = 0
    for token in tokens[at : at + 2000]:
        if token in ("[", "]"):
            depth += 1 if token == "[" else -1
            if token == "[" and depth == 2:  # a list of alternatives for one word
                pattern.append([])
            if depth == 0:
                return pattern
        elif depth and len(token) > 1 and token[0] in "\"'":
            if depth == 1:
                pattern.append([])
            pattern[-1].append(_string_value(token))
        elif token != ",":
            return None
    return None


def _string_value(token: str) -> str:
    import re

    return re.sub(r"\\(.)", lambda match: {"n": "\n", "t": "\t"}.get(match[1], match[1]), token[1:-1])


def _words(text: str) -> list[str]:
    """Split a shell command into words, dropping quotes and operators, and reducing each path to its base name."""
    return [os.path.basename(word) or word for word in text.translate(_PUNCTUATION).split()]


def _may_match(pattern: _Pattern, command: str) -> bool:
    """Return True if a rule's pattern may match the command, alone or behind a shell such as `bash -lc`."""
    words = _words(command)
    return any(_occurs(pattern, [name, flag, *words]) for name in (*SHELLS, "sh") for flag in ("-lc", "-c"))


def _occurs(pattern: _Pattern, words: list[str]) -> bool:
    ends = set(range(len(words) + 1))
    for choices in pattern:
        spellings = [_words(choice) for choice in choices]
        ends = {at + len(part) for at in ends for part in spellings if words[at : at + len(part)] == part}
    return bool(ends)

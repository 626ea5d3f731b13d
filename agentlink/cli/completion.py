"""Implements `agentlink completion`, which provides tab completion for bash and zsh.

The shell scripts only pass the words typed so far back to this command, so they never go out of date.
"""

from __future__ import annotations

import os
from argparse import Namespace

from .. import agents, config, files, paths
from ..errors import AgentlinkError
from ..git import projects
from ..text import clip
from . import terminal
from .commands import COMMANDS, takes_value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .commands import Argument

    Candidate = tuple[str, str]  # a word, and what it means

_SESSIONS = 30
_SCRIPTS = {
    "zsh": """\
#compdef agentlink
_agentlink() {
  local -a found
  found=("${(@f)$(command agentlink completion zsh -- "${(@Q)words[2,CURRENT]}" 2>/dev/null)}")
  if [[ -n $found ]]; then _describe -V agentlink found; else _files; fi
}
if [[ $funcstack[1] == _agentlink ]]; then
  _agentlink "$@"
else
  (( $+functions[compdef] )) || { autoload -Uz compinit && compinit -i }
  compdef _agentlink agentlink
fi""",
    # Bash splits words at a colon, so the line is split here.
    "bash": """\
_agentlink() {
  local line=${COMP_LINE:0:COMP_POINT} typed found
  read -r -a typed <<<"$line"
  [[ $line == *[[:space:]] ]] && typed+=("")
  COMPREPLY=()
  while IFS= read -r found; do
    [[ -n $found ]] && COMPREPLY+=("$found")
  done <<<"$(command agentlink completion bash -- "${typed[@]:1}" 2>/dev/null)"
}
complete -o default -F _agentlink agentlink""",
}


def completion_command(given: Namespace) -> int:
    if not given.words:
        terminal.text(_SCRIPTS[given.shell])
        return 0
    *before, begun = given.words
    found = [(word, meaning) for word, meaning in _candidates(before, begun) if word.startswith(begun)]
    if given.shell == "zsh":
        lines = [":".join(filter(None, [word.replace(":", "\\:"), meaning])) for word, meaning in found]
    else:
        lines = [word[begun.rfind(":") + 1 :] for word, _ in found]
    terminal.text(*lines)
    return 0


def _candidates(before: list[str], begun: str) -> list[Candidate]:
    if not before:
        return [(name, summary) for name, (_, summary, _) in COMMANDS.items()]
    if before[0] not in COMMANDS:
        return []
    arguments = COMMANDS[before[0]][2]
    flags = {flag: (name, options) for name, options in arguments for flag in name.split() if flag.startswith("-")}
    if before[-1] in flags and takes_value(flags[before[-1]]):
        return _values(before[0], flags[before[-1]])
    if begun.startswith("-"):
        return [(flag, options["help"]) for flag, (_, options) in flags.items()]
    values = sum(word in flags and takes_value(flags[word]) for word in before)
    given = sum(not word.startswith("-") for word in before[1:]) - values
    positionals = [argument for argument in arguments if not argument[0].startswith("-")]
    return _values(before[0], positionals[given]) if given < len(positionals) else []


def _values(command: str, argument: Argument) -> list[Candidate]:
    name, options = argument
    if name in ("session", "--about"):
        return [*_special_names(command if name == "session" else ""), *_sessions()]
    if name == "key":
        return [(key, "") for key in config.DEFAULTS]
    if name == "topic":
        pages = files.names_in(os.path.join(os.path.dirname(os.path.dirname(__file__)), "docs"))
        return [(page.removesuffix(".md"), "") for page in sorted(pages) if page.endswith(".md")]
    return [(choice, "") for choice in options.get("choices", ())]


def _special_names(command: str) -> list[Candidate]:
    clients = agents.in_use()
    found = [("last", "this project's latest session")]
    found += [(client, f"the {agents.LABELS[client]} session here") for client in clients]
    if command in ("ask", "delegate"):
        found += [(f"new:{client}", f"a new {agents.LABELS[client]} session") for client in clients]
    if command in ("ask", "tell"):
        found.append(("all", "every open session here"))
    if command == "wait":
        found.append(("any", "the first session here to stop"))
    return found


def _sessions() -> list[Candidate]:
    from ..sessions import directory  # imported late, since completing a command or a flag does not need it

    try:
        listed = directory.Directory()
        here = listed.recent(0, False, projects.root(paths.current_folder()), _SESSIONS)[0]
        sessions = here or listed.recent(0, False, "", _SESSIONS)[0]
    except AgentlinkError:
        return []
    # Bash inserts a candidate without quoting, so leave out ids with special characters.
    plain = [each for each in sessions if each.short_id.replace("-", "").replace("_", "").isalnum()]
    return [(f"{each.agent}:{each.short_id}", clip(directory.caption(each), 60)) for each in plain]

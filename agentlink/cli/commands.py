"""Declares every command with its arguments and help text, and builds the argparse parser for a command."""

from __future__ import annotations

import argparse
from functools import partial

from .. import agents
from ..memory.record import KINDS, STATED_KINDS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Argument = tuple[str, dict[str, Any]]


def _amount(text: str) -> float:
    if not 0 <= float(text) < 1e9:
        raise ValueError(text)
    return float(text)


def _count(text: str) -> int:
    return int(_amount(str(int(text))))


_amount.__name__ = "non-negative number"  # argparse shows this name in its error for a bad value
_count.__name__ = "non-negative integer"


class _Joined(argparse.Action):
    """An argparse action that joins several arguments with spaces, so that a query needs no quotes."""

    def __call__(self, parser: object, namespace: argparse.Namespace, values: Any, option: object = None) -> None:
        setattr(namespace, self.dest, " ".join(values))


def _flag(name: str, help: str) -> Argument:
    return name, {"action": "store_true", "help": help}


def _value(name: str, help: str, **options: object) -> Argument:
    return name, {"help": help, **options}


_JSON = _flag("--json", "print JSON")
_AGENT = _value("--agent", "one client only", choices=["all", *agents.NAMES], default="all")
_SESSION = _value("session", "an id, an id prefix, or words of a title, branch or folder name; or HOST/…")
_MESSAGE = _value("message", "the text; - reads it from stdin")
_HOST = _value("--host", "that machine of the setting `hosts` instead; all for this one and each", metavar="H|all")
# Hidden flags that agentlink passes when it runs a command on another machine. A release that rejects them is too old.
_PEER = _value("--peer", argparse.SUPPRESS)
_EXCHANGES = _value("--exchanges", argparse.SUPPRESS, type=_count, default=0)
_ALL_PROJECTS = _flag("--all-projects", "not only this project")

# name: (the module with its NAME_command function, summary, arguments)
COMMANDS: dict[str, tuple[str, str, list[Argument]]] = {
    "install": (
        "admin",
        "register the server and the hooks in the clients",
        [
            _AGENT,
            _flag("--allow-messaging", "let sessions ask and tell each other with no prompt"),
            _flag("--dry-run", "show the changes without making them"),
            _flag("--print", "print the entries, for adding by hand"),
        ],
    ),
    "uninstall": ("admin", "remove what install added", [_AGENT, _flag("--purge", "delete the store too")]),
    "doctor": (
        "admin",
        "show what works, and how to fix what does not",
        [_flag("--self-test", "try each mechanism in a scratch home instead, with no client and no model"), _JSON],
    ),
    "list": (
        "sessions",
        "list sessions",
        [
            _AGENT,
            _value("--days", "closed ones this recent; 0 for all (default 3)", type=_amount, default=3, metavar="N"),
            _flag("--running", "open sessions only"),
            _flag("--here", "this project only"),
            _value("--limit", "0 for all (default 50)", type=_count, default=50, metavar="N"),
            _HOST,
            _JSON,
        ],
    ),
    "board": (
        "board",
        "show what this project's sessions are doing",
        [_flag("--all", "every project's"), _flag("--watch", "redraw until Ctrl-C"), _JSON],
    ),
    "read": (
        "sessions",
        "read a session's last messages",
        [
            _SESSION,
            _value("--last", "0 for all (default 10)", type=_count, default=10, metavar="N"),
            _value("--before", "only messages before this position, which search gives", type=int, metavar="P"),
            _flag("--actions", "add its steps with their results, and its subagents' reports"),
            _JSON,
        ],
    ),
    "handoff": (
        "team",
        "print a session's work so far, for another agent to carry on",
        [
            _SESSION,
            _value("--to", "start this client with it, in the session's folder", choices=agents.NAMES),
            _value("--tokens", "at most this many (default 4000, or 8000 with --to)", type=_count, metavar="N"),
            _JSON,
        ],
    ),
    "resume": (
        "resume",
        "reopen a session in its own client and folder, or switch to its tmux pane",
        [
            _value("session", "as for read, but on this machine; with none, pick from a list", nargs="?"),
            _flag("--print", "print the command line instead"),
        ],
    ),
    "wait": (
        "waiting",
        "wait until a session's turn ends; exits 4 if it failed or needs its user, and 3 on timeout",
        [
            _value("session", "as for read; `any` for the first one here; or a message's id q-…"),
            _value("--timeout", "seconds (default: no limit)", type=_amount, metavar="S"),
            _JSON,
        ],
    ),
    "why": (
        "team",
        "show the sessions that changed a file or a line, and what for",
        [
            _value("file", "FILE or FILE:LINE"),
            _value("--limit", "0 for all (default 10)", type=_count, default=10, metavar="N"),
            _JSON,
        ],
    ),
    "digest": (
        "team",
        "print what the agents did, as Markdown",
        [
            _value("--days", "0 for all (default 1)", type=_amount, metavar="N"),
            _value("--since", "a date, today, yesterday or a weekday", metavar="DAY"),
            _flag("--full", "each session with its requests, outcome and files"),
            _ALL_PROJECTS,
            _JSON,
        ],
    ),
    "ask": (
        "mail",
        "ask a session, `all` in this project, or `new:CLIENT`; exits 3 if there is no answer yet",
        [
            _SESSION,
            _MESSAGE,
            _value("--wait", "seconds (default 25; in a terminal, no limit)", type=_amount, metavar="S"),
            _flag("--fork", "ask a throwaway read-only copy"),
            _value("--about", "show a new session this one's handoff and diff", default="", metavar="SESSION"),
            _JSON,
        ],
    ),
    "delegate": (
        "mail",
        "give a job to a worker on a branch of its own, or to an open session; exits 3 while it runs",
        [
            _value("session", "new:CLIENT; a worker, or the ticket of one of its jobs; or an open session"),
            _value("message", "the job; - reads it from stdin", metavar="job"),
            _value("--branch", "a new worker's branch (default: named after the job)", default="", metavar="NAME"),
            _value("--about", "give a new worker this session's handoff", default="", metavar="SESSION"),
            _value("--model", "a worker's model (default: your own default)", default="", metavar="M"),
            _value("--wait", "seconds (default 25)", type=_amount, default=25, metavar="S"),
            _JSON,
        ],
    ),
    "tell": (
        "mail",
        "send a notice to a session, or to `all` in this project",
        [
            (_SESSION[0], {**_SESSION[1], "nargs": "?"}),
            _MESSAGE,
            _value("--reply-to", "the message being answered, in place of a session", metavar="ID"),
            _flag("--quiet", "wake nobody: it comes with the next tool call or prompt"),
            _JSON,
        ],
    ),
    "mail": (
        "mail",
        "show pending messages, and what became of recent ones",
        [_value("--cancel", "withdraw one", metavar="ID"), _JSON],
    ),
    "search": (
        "search",
        "search memory, stored outputs and all sessions",
        [
            _value("query", "words, a question, or an exact piece of text", nargs="+", action=_Joined),
            _value("--days", "only what is this recent; 0 for all", type=_amount, default=0, metavar="N"),
            _value("--scope", "what to search", choices=["all", "memory", "outputs", "sessions"], default="all"),
            _HOST,
            _ALL_PROJECTS,
            _value("--limit", "0 for all (default 10)", type=_count, default=10, metavar="N"),
            _JSON,
        ],
    ),
    "recall": (
        "recall",
        "print a stored output, a memory, or a message's state and answer",
        [
            _value("id", "o-…, m-… or q-…"),
            _value("--grep", "only the lines that match, with their numbers", metavar="REGEX"),
            _value("--lines", "only this range", metavar="A-B"),
            _JSON,
        ],
    ),
    "learn": (
        "memory",
        "build memory from this project's transcripts, git history and documents",
        [_value("--from", "one source only", choices=["transcripts", "git"], default="", dest="source"), _JSON],
    ),
    "import": (
        "memory",
        "add memories from JSON Lines or a Markdown list of rules",
        [
            _value("file", "the file; - reads stdin"),
            _flag("--as-mine", "take its rules as your own, which every agent gets"),
            _JSON,
        ],
    ),
    "export": (
        "memory",
        "print this project's memories",
        [
            _value("--format", "markdown has the conventions only", choices=["jsonl", "markdown"], default="jsonl"),
            _value("--kind", "only these kinds, such as rule,decision", action="append", default=[], metavar="K"),
        ],
    ),
    "remember": (
        "memory",
        "save a rule, a decision or a note for this project's agents",
        [
            _value("text", "what to remember; - reads it from stdin"),
            _value("--kind", "only a rule reaches every agent (default note, or as replaced)", choices=STATED_KINDS),
            _flag("--global", "a rule for every project; from your own terminal only"),
            _value("--role", "the agents that it is for, such as backend", metavar="R"),
            _value("--replaces", "a memory that no longer holds", metavar="ID"),
            _JSON,
        ],
    ),
    "forget": (
        "memory",
        "delete memories, outputs, messages, or all that is stored of this project",
        [
            _value("id", "m-…, o-… or q-…", nargs="*", metavar="ID"),
            _flag("--project", "every memory, stored output and message of this project"),
            _flag("--yes", "confirm --project"),
            _JSON,
        ],
    ),
    "move": (
        "memory",
        "bring here the memory of a project whose move was not followed",
        [
            _value("folder", "the main folder that it had; . if this project has not moved", metavar="FROM"),
            _flag("--yes", "confirm, if that folder still exists"),
        ],
    ),
    "memories": (
        "memory",
        "list this project's memories, oldest first; in a terminal, what a new session is told",
        [
            _value("--kind", "one kind only", choices=KINDS),
            _value("--role", "one role only", metavar="R"),
            _flag("--suggest", "list instead recurring pitfalls and requests, and what could become a rule"),
            _JSON,
        ],
    ),
    "context": (
        "memory",
        "print the memory that a new session, a subagent or a prompt would get",
        [
            _value("--role", "for a subagent of this type", metavar="R"),
            _value("--task", "for a subagent with this task", metavar="T"),
            _value("--prompt", "for this prompt in a session", metavar="P"),
            _value("--agent", "for this client, which is not given its own notes", choices=agents.NAMES, default=""),
            _value("--budget", "in tokens (default: the setting memory_tokens)", type=_count, metavar="N"),
            _value("--as-of", "as it would have been at this time", metavar="TIME"),
            _flag("--explain", "add each item's score by signal"),
            _JSON,
        ],
    ),
    "run": (
        "shell",
        "run a command and filter its output",
        [_value("command", "-- COMMAND…", nargs=argparse.REMAINDER)],
    ),
    "filter": (
        "shell",
        "filter an output from stdin to stdout",
        [
            _value("--command", "the command that printed it", default="", metavar="TEXT"),
            _value("--exit-code", "its exit code; without one, success is never claimed", type=int, metavar="N"),
            _flag("--explain", "tell on stderr which rule ran and what each stage removed"),
        ],
    ),
    "stats": (
        "search",
        "show what the filter saved, by command, less what the hooks added",
        [
            _ALL_PROJECTS,
            _flag("--replay", "what it would have saved on all projects' transcripts; runs and stores nothing"),
            _value("--days", "with --replay: sessions this recent; 0 for all (default 30)", type=_amount, metavar="N"),
            _JSON,
        ],
    ),
    "report": (
        "admin",
        "write an HTML page of this project's sessions, messages, memory and savings",
        [
            _value("-o --output", "- for stdout (default: a temporary file)", metavar="FILE"),
            _value("--days", "sessions this recent; 0 for all (default 30)", type=_amount, default=30, metavar="N"),
        ],
    ),
    "config": (
        "admin",
        "show or change settings",
        [
            _value("key", "a setting", nargs="?"),
            _value("value", "its new value, as JSON or plain text", nargs="?"),
            _JSON,
        ],
    ),
    "completion": (
        "completion",
        "print a script that completes commands, flags and sessions",
        [_value("shell", "zsh or bash", choices=["zsh", "bash"]), _value("words", argparse.SUPPRESS, nargs="*")],
    ),
    "help": ("admin", "print a page of the manual", [_value("topic", "a page or a command", nargs="?")]),
}


_FOR_PEERS = {name: [_PEER] for name in ("list", "search", "read", "handoff", "wait", "recall", "mail")}
_FOR_PEERS.update(ask=[_PEER, _EXCHANGES], tell=[_PEER, _EXCHANGES])


def parser(name: str) -> argparse.ArgumentParser:
    """Return the argument parser for the command `name` alone. Building every command's would slow each start."""
    _, summary, arguments = COMMANDS[name]
    formatter = partial(argparse.HelpFormatter, width=100)  # measuring the terminal would import `shutil`
    built = argparse.ArgumentParser(f"agentlink {name}", None, summary, formatter_class=formatter, allow_abbrev=False)
    for argument, options in [*arguments, *_FOR_PEERS.get(name, [])]:
        built.add_argument(*argument.split(), **options)
    return built


def takes_value(argument: Argument) -> bool:
    return argument[1].get("action") != "store_true"


def flags_first(name: str, words: list[str]) -> list[str]:
    """Reorder the arguments `words` of the command `name` so that flags come before positional arguments.

    argparse mishandles a flag between two positional arguments.
    """
    arguments = [*COMMANDS[name][2], *_FOR_PEERS.get(name, [])]
    if any(options.get("nargs") == argparse.REMAINDER for _, options in arguments):
        return words
    with_value = {flag for argument in arguments if takes_value(argument) for flag in argument[0].split()}
    flags = []
    others: list[str] = []
    rest = iter(words)
    for word in rest:
        if word == "--":
            others += rest
        elif not _is_flag(word):
            others.append(word)
        elif word not in with_value:
            flags.append(word)
        elif (value := next(rest, None)) is None:
            return words  # for argparse to say what is missing
        else:
            flags += [word, value]
    return [*flags, "--", *others] if others else flags


def _is_flag(word: str) -> bool:
    """Return True if a word is an option such as `--json`, and not "-", a negative number or "- use pnpm"."""
    name = word.partition("=")[0]
    return name.startswith("-") and " " not in name and name.lstrip("-")[:1].isalpha()

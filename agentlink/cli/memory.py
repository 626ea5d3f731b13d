"""Implements the commands `remember`, `forget`, `move`, `memories`, `context`, `learn`, `import` and `export`."""

from __future__ import annotations

import os
import shlex
import sys
from argparse import Namespace
from typing import Any

from .. import agents, config, files, paths
from ..api import forget, memories
from ..errors import AgentlinkError, UsageError
from ..git import projects
from ..memory import formats, instructions, learn, moving, table, transfer
from ..memory.formats import BadLine
from ..memory.record import KINDS, MAX_CHARACTERS, STATED_KINDS, Memory
from ..privacy import exclude
from ..records import Session
from ..store import project
from ..text import count
from . import terminal

LARGEST_BYTES = 64 * 2**20
_SUGGESTIONS = {
    "pitfall": "Commands that keep failing. Mend the cause, or say what works in CLAUDE.md or AGENTS.md.",
    "request": "Requests that you type again and again. Each could be a command or a skill of your client.",
    "rule": "What you told agents. Run the command of any that should hold for every agent.",
}
_OUTCOMES = {
    "updated": "updated",
    "known": "already there",
    "conflicting": "left as they are here, where the same id has another text (--as-mine overwrites them)",
    "forgotten": "left out, as they were forgotten here (--as-mine brings them back)",
}


def _text(given: str | None) -> str:
    return (given or "").encode(errors="replace").decode()


def _calling_agent() -> Session | None:
    """Return the agent's session whose shell is running this command, or None if a person is running it.

    This stops a memory that an agent saves from being recorded as the user's own.
    """
    running = ((agent, agents.presence(agent).shell_session()) for agent in reversed(agents.in_use()))
    return next((Session(agent, id) for agent, id in running if id), None)


def remember_command(given: Namespace) -> int:
    text = _text(given.text)
    if text == "-":
        text = files.read_up_to(sys.stdin.buffer, MAX_CHARACTERS * 4).decode("utf-8-sig", errors="replace")
    by = _calling_agent()
    folder = paths.current_folder()
    if not getattr(given, "global"):
        details = (given.kind or "", _text(given.role), _text(given.replaces))
        memory = memories.save(folder, by, "agent" if by else "user", text, *details)
    elif by:
        raise AgentlinkError(
            "only the user can save a rule for every project, in their own terminal. Nothing was stored"
        )
    elif given.kind in (None, "rule"):
        memory = memories.save_global(text, _text(given.role), _text(given.replaces))
    else:
        raise UsageError(f"--global saves a rule, not a {given.kind}")
    if given.json:
        terminal.data({"id": memory.id})
    else:
        terminal.text(_receipt(memory, folder))
    return 0


def _receipt(memory: Memory, folder: str) -> str:
    saved = f"Remembered as {memory.id} ({memory.kind})."
    if memory.is_global:
        return f"{saved} It holds in every project."
    if memory.author != "user":
        return f"{saved} It is an agent's, since this is an agent's shell."
    if memory.kind != "rule":
        return f"{saved} Agents get it when it bears on their task; --kind rule reaches them all."
    place = f"the project {projects.root(folder)}" if projects.is_repository(folder) else f"the folder {folder}"
    return f"{saved} It holds in {place} only; --global is for every project."


def forget_command(given: Namespace) -> int:
    folder = paths.current_folder()
    if given.project == bool(given.id):
        raise UsageError("give either ids or --project")
    if given.project and not given.yes:
        raise UsageError(f"this deletes every memory and stored output of {projects.root(folder)}; add --yes to do it")
    if given.project:
        ids = [projects.key(folder)]
        receipt = f"Forgot {projects.root(folder)} (memories: {forget.forget_project(folder):,})."
    else:
        ids = [*map(_text, given.id)]
        receipt = forget.forget(ids, folder)
    if given.json:
        terminal.data({"id": ids[0]} if len(ids) == 1 else {"id": ids[0], "ids": ids})
    else:
        terminal.text(receipt)
    return 0


def move_command(given: Namespace) -> int:
    folder = paths.current_folder()
    named = paths.real(os.path.expanduser(given.folder))
    former = projects.root(named) if os.path.exists(named) else named
    if moving.move_here(former, folder, is_confirmed=given.yes):
        terminal.text(f"{projects.root(folder)} now has the memory of {former}.")
    else:
        terminal.text(f"{former} stays as it is.")
    return 0


def _suggest(given: Namespace) -> int:
    if given.kind or given.role:
        raise UsageError("--suggest lists candidates for rules, and takes no --kind or --role")
    folder = paths.current_folder()
    found = memories.recurring_pitfalls(folder)
    for each in instructions.suggestions(folder):
        found.append({"kind": each.kind, "text": each.text, "sessions": each.sessions, "at": each.at})
    if given.json:
        terminal.data(found)
        return 0
    for kind, heading in _SUGGESTIONS.items():
        lines = [line for each in found if each["kind"] == kind for line in _suggestion(each)]
        if lines:
            terminal.text(heading, *lines)
    if not found:
        terminal.text("Nothing to suggest.")
    return 0


def _suggestion(found: dict[str, Any]) -> list[str]:
    text = found["text"]
    if found["kind"] == "rule":
        arguments = ["--", text] if text.startswith("-") else [text]
        text = shlex.join(["agentlink", "remember", "--kind", "rule", *arguments])
    lines = [f"In {count(len(found['sessions']), 'session')}, last on {found['at'][:10]}:", f"  {text}"]
    if found.get("source"):
        lines.append(f"  {found['source']} gives agents that command; correct it there.")
    return lines


def memories_command(given: Namespace) -> int:
    if given.suggest:
        return _suggest(given)
    folder = paths.current_folder()
    is_narrowed = bool(given.kind or given.role)
    found = memories.listed(folder, given.kind or "", _text(given.role))
    if given.json:
        terminal.data([memories.as_json(memory) for memory in found])
    elif found and not is_narrowed and os.isatty(1):
        terminal.text(*memories.overview(folder, found))
    elif found:
        terminal.text(*map(memories.row, found))
    elif is_narrowed and (others := memories.listed(folder, "", "")):
        terminal.text(f"None of the {len(others):,} here is of that {'kind' if given.kind else 'role'}.")
    elif exclude.is_excluded(folder, config.load()):
        terminal.text("No memories are shown here, since the setting `exclude` covers this folder.")
    else:
        terminal.text("No memories. `agentlink learn` reads the project's past.")
    return 0


def context_command(given: Namespace) -> int:
    try:
        as_of = None if given.as_of is None else formats.seconds_of(given.as_of)
    except ValueError as error:
        raise UsageError(f"the time {error}") from None
    if given.budget == 0:
        raise UsageError("the budget must be above 0")
    asked = (_text(given.role), _text(given.task), _text(given.prompt))
    block = memories.preview(paths.current_folder(), *asked, given.budget or 0, as_of, given.agent)
    if given.json:
        terminal.data(memories.preview_json(block))
    elif block.text:
        lines = [block.text]
        if given.explain:
            lines += ["", *memories.explanation(block)]
        terminal.text(*lines)
    else:
        terminal.warn("an agent would get nothing")
    return 0


def learn_command(given: Namespace) -> int:
    with terminal.ProgressLine() as progress:
        learned = learn.learn(paths.current_folder(), given.source, 0, progress.show)
    terminal.warn(*learned.problems)
    if given.json:
        terminal.data({**{f"{kind}s": count for kind, count in learned.added.items()}, "sessions": learned.sessions})
    else:
        names = {"document": "document passage"}
        added = []
        for kind, number in learned.added.items():
            if number:
                ending = "" if number == 1 else "s"
                added.append(f"{number} {names.get(kind, kind)}{ending}")
        terminal.text(f"Learned {', '.join(added)}." if added else "There was nothing new to learn.")
    return int(bool(learned.problems))


def _project_folder() -> str:
    folder = paths.current_folder()
    if exclude.is_excluded(folder, config.load()):
        raise AgentlinkError(f"{folder} is listed in the setting exclude; remove it there to use its memory")
    return folder


def _read(name: str) -> bytes:
    try:
        with sys.stdin.buffer if name == "-" else open(name, "rb") as file:
            data = files.read_up_to(file, LARGEST_BYTES)
    except OSError as error:
        raise AgentlinkError(f"cannot read {name}: {error.strerror}; check the path") from None
    if len(data) > LARGEST_BYTES:
        raise AgentlinkError(f"{name} is over {LARGEST_BYTES // 2**20} MiB; split it and import each part")
    return data


def import_command(given: Namespace) -> int:
    folder = _project_folder()
    try:
        arrivals = transfer.read(_read(given.file), as_mine=given.as_mine)
    except BadLine as error:
        raise AgentlinkError(f"nothing was imported: {'stdin' if given.file == '-' else given.file}, {error}") from None
    with project.connect(projects.key(folder)) as db, db.transaction():
        table.note_folder(db, projects.root(folder))
        counts = transfer.store(db, arrivals, as_mine=given.as_mine)
    if given.json:
        terminal.data(counts)
        return 0
    others = [f"{counts[outcome]} {words}" for outcome, words in _OUTCOMES.items() if counts[outcome]]
    terminal.text("; ".join([f"Imported {counts['added']} of {len(arrivals)}", *others]) + ".")
    if counts["added"] and not given.as_mine and any(arrival.memory.kind == "rule" for arrival in arrivals):
        terminal.text("Agents get an imported rule when it bears on their task. With --as-mine they always get it.")
    return 0


def export_command(given: Namespace) -> int:
    kinds = [kind.strip() for listed in given.kind for kind in listed.split(",")]
    known = STATED_KINDS if given.format == "markdown" else KINDS
    for kind in set(kinds) - set(known):
        raise UsageError(f"--kind takes {', '.join(known)} in this format, not {kind!r}")
    with project.connect(projects.key(_project_folder()), write=False) as db:
        export = transfer.markdown if given.format == "markdown" else transfer.json_lines
        lines = export(db, kinds or known)
    if lines:
        terminal.text(*lines)
    return 0

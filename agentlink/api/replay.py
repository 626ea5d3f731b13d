"""Estimates what the output filter would have saved in past transcripts, without running or storing anything."""

from __future__ import annotations

import re
import time
from collections.abc import Callable
from functools import cache, partial
from typing import Any

from .. import agents, config, paths
from ..agents.shell_call import ShellCall
from ..deadline import Overdue
from ..filters.commands import Source, read_command, worth_tapping
from ..filters.rulebook import Rulebook
from ..outputs import cut
from ..outputs.output import Output, id_in_footer
from ..outputs.stream import SMALL_PART
from ..privacy import exclude
from ..privacy.redact import mask
from ..records import Session
from ..sessions.directory import Directory
from ..shell import Unparsable
from ..text import clip, count
from .outputs import BYTES_PER_TOKEN

DAYS = 30
_ROWS = 12  # of each table
_NAMED_IN_CHAIN = 3
_LARGE_BYTES = 2_000
_FIGURES = ("outputs", "cut", "unfiltered", "shown", "saved", "large_uncut", "large_uncut_bytes")
_WITH_SUBCOMMANDS = frozenset("git gh docker kubectl npm pnpm yarn bun cargo go mise make just uv".split())
_SUBCOMMAND = re.compile(r"[a-z][a-z:-]{0,19}$")


class Replay:
    """Adds up how many bytes the output filter would have saved on the commands in past sessions."""

    def __init__(self) -> None:
        self.sessions = 0
        self.already_cut = 0
        self.problems: list[str] = []
        self._rows: dict[str, dict[str, int]] = {}
        self._seen: set[int] = set()
        self._settings = {**config.load(), "filter": True}
        self._rulebook = Rulebook(paths.store("filters"))
        self._hidden_until = cache(partial(exclude.hidden_until, settings=self._settings))

    def add(self, session: Session) -> None:
        self.sessions += 1
        worth_catching = partial(worth_tapping, user_rules=paths.store("filters"))
        try:
            for call in agents.shell_calls(session.agent).recorded(session, worth_catching):
                identity = hash((call.id, call.command, call.output))
                if call.command and identity not in self._seen and not self._is_private(call, session):
                    self._seen.add(identity)
                    self._add_call(session.agent, call)
        except OSError as error:
            self.problems.append(f"cannot read {session.path}: {error}")

    def _is_private(self, call: ShellCall, session: Session) -> bool:
        if call.cwd != session.cwd and self._hidden_until(call.cwd):  # a call has no timestamp to compare
            return True
        return exclude.touches_excluded(call.command, call.cwd, self._settings)

    def _add_call(self, agent: str, call: ShellCall) -> None:
        if id_in_footer(call.output):
            self.already_cut += 1
            return
        name = self._name(call.command)
        output = Output(call.command, call.cwd)
        output.body = call.output.encode(errors="replace")
        output.exit_code = call.exit_code
        unfiltered = agents.hooks(agent).unfiltered_size(len(output.body), bool(call.exit_code))
        shown = unfiltered
        is_small_part = call.exit_code is None and len(output.body) <= SMALL_PART
        try:
            if call.is_in_reach and not is_small_part:
                shown = cut.size_if_cut(output, unfiltered, self._settings)
        except (Exception, Overdue) as error:  # noqa: BLE001  # as in a hook, the text would have gone through
            self.problems.append(f"an output of `{name}` could not be filtered: {type(error).__name__}")
        if call.most_shown is not None:
            shown = min(shown, call.most_shown)
            unfiltered = min(unfiltered, call.most_shown)
        self._count(name, unfiltered, shown)

    def _count(self, name: str, unfiltered: int, shown: int) -> None:
        """Add one output to the totals of the command `name`, given its bytes before and after filtering."""
        row = self._rows.setdefault(name, dict.fromkeys(_FIGURES, 0))
        row["outputs"] += 1
        row["unfiltered"] += unfiltered
        row["shown"] += shown
        row["saved"] += unfiltered - shown
        if shown < unfiltered:
            row["cut"] += 1
        if shown == unfiltered and shown >= _LARGE_BYTES:
            row["large_uncut"] += 1
            row["large_uncut_bytes"] += shown

    def _name(self, command: str) -> str:
        """Return a label for a command line, such as "git diff + grep". Arguments may be private, so are left out."""
        try:
            names = sorted({_program(source.origin) for source in read_command(command, self._rulebook).sources})
        except Unparsable:
            return "(not understood)"
        shown = names[:_NAMED_IN_CHAIN]
        if len(names) > _NAMED_IN_CHAIN:
            shown.append("…")
        return " + ".join(shown) or "(other)"

    def rows(self) -> list[dict[str, Any]]:
        """Return, for each command, the bytes that the filter would have saved, with the most saved first."""
        ordered = sorted(self._rows.items(), key=lambda row: (-row[1]["saved"], -row[1]["shown"], row[0]))
        return [{"command": name, **figures} for name, figures in ordered]

    def text(self, days: float) -> str:
        rows = self.rows()
        total = _sum("total", rows)
        where = count(self.sessions, "session") + (f" of the last {days:g} days" if days else "")
        left_out = []
        if self.already_cut:
            already_cut = count(self.already_cut, "output")
            left_out.append(f"Left out: {already_cut} that agentlink had cut; `stats` counts those.")
        if not total["unfiltered"]:
            hint = " --days 0 reads all." if days else ""
            return "\n".join([f"No shell output to replay in {where}.{hint}", *left_out])
        saving = [row for row in rows if row["saved"]][:_ROWS]
        others = [_sum("all others", rows[len(saving) :])] if len(saving) < len(rows) else []
        lines = _table("command", ("outputs", "cut", "unfiltered", "shown", "saved"), [*saving, *others, total])
        if large := sorted((row for row in rows if row["large_uncut"]), key=lambda row: -row["large_uncut_bytes"]):
            uncut = [
                {"command": row["command"], "outputs": row["large_uncut"], "bytes": row["large_uncut_bytes"]}
                for row in large[:_ROWS]
            ]
            lines += ["", *_table(f"uncut, of {_LARGE_BYTES:,} bytes or more", ("outputs", "bytes"), uncut)]
        share = total["saved"] / total["unfiltered"]
        tokens = count(total["saved"] // BYTES_PER_TOKEN, "token")
        summary = f"In {where}, the filter would have saved {share:.0%} of the shell output, or about {tokens}."
        method = "In bytes, against what the client showed, and before any recall. Nothing was run or stored."
        return "\n".join([*lines, "", summary, method, *left_out])


def run(days: float, progress: Callable[[int, int], None]) -> Replay:
    """Return what the filter would have saved in all sessions active in the last `days` days (0: ever)."""
    replay = Replay()
    directory = Directory()
    since = time.time() - days * 86400 if days else float("-inf")
    sessions = [session for session in directory.everything() if session.path and session.updated_at >= since]
    for done, session in enumerate(sessions, 1):
        for described in directory.described([session]):
            replay.add(described)
        progress(done, len(sessions))
    replay.problems += [f"cannot read {path}" for path in directory.damage.files]
    return replay


def _program(source: Source) -> str:
    program, *arguments = source.words
    if source.rule and source.rule.name.startswith(f"{program} "):
        return source.rule.name
    has_subcommand = program in _WITH_SUBCOMMANDS and arguments and _SUBCOMMAND.match(arguments[0])
    return clip(mask(f"{program} {arguments[0]}" if has_subcommand else program), 30)


def _sum(name: str, rows: list[dict[str, Any]]) -> dict[str, Any]:
    return {"command": name, **{figure: sum(row[figure] for row in rows) for figure in _FIGURES}}


def _table(heading: str, columns: tuple[str, ...], rows: list[dict[str, Any]]) -> list[str]:
    lines = [f"{heading:36}" + "".join(f"{name:>11}" for name in columns)]
    for row in rows:
        share = f"{row['saved'] / row['unfiltered']:6.0%}" if row.get("unfiltered") else ""
        lines.append(f"{clip(row['command'], 35):36}" + "".join(f" {row[name]:10,}" for name in columns) + share)
    return lines

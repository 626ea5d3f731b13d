"""Formats the heading of a stored command output, and the statistics on how much the output filter saved."""

from __future__ import annotations

from .. import config
from ..git import projects
from ..memory import table as memories
from ..outputs import overhead, table
from ..outputs.output import Output
from ..privacy import exclude
from ..store import project
from ..text import ago, clip, count

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

BYTES_PER_TOKEN = 4
_ADDED = "(added by hooks)"


def describe(output: Output) -> str:
    ending = "unfinished" if output.exit_code is None else f"exit {output.exit_code}"
    commit = f", at {output.git_commit[:10]}" if output.git_commit else ""
    session = f", {output.agent}:{output.session}" if output.session else ""
    return f"{output.id}  `{clip(output.command, 120)}` ({ending}, {ago(output.created_at)}{commit}{session})"


def savings(here: str, all_projects: bool) -> list[dict[str, Any]]:
    """Return, for each command, how many bytes of output the filter saved, with the most saved first."""
    settings = config.load()
    sums: dict[str, list[int]] = {}
    for key in project.keys() if all_projects else [projects.key(here)]:
        for rule, *figures in table.totals(key, settings):
            sums[rule] = [a + b for a, b in zip(sums.get(rule, [0] * 4), figures)]
    rows = [
        {
            "command": rule,
            "outputs": n,
            "unfiltered": would,
            "shown": was,
            "recalled": back,
            "saved": would - was - back,
        }
        for rule, (n, would, was, back) in sums.items()
    ]
    return sorted(rows, key=lambda row: -int(row["saved"]))


def additions(here: str, all_projects: bool) -> list[dict[str, Any]]:
    """Return a `stats` row, in a list, for the bytes that agentlink's hooks added to agents' contexts; [] if none.

    The row's saving is negative.
    """
    settings = config.load()
    size = 0
    for key in project.keys() if all_projects else [projects.key(here)]:
        with project.connect(key, write=False) as db:
            if not exclude.is_excluded(memories.folder(db), settings):
                size += overhead.total(db)
    row = {"command": _ADDED, "outputs": 0, "unfiltered": 0, "shown": size, "recalled": 0, "saved": -size}
    return [row] if size else []


def savings_text(rows: list[dict[str, Any]]) -> str:
    if not rows:
        return "No output has been filtered yet."
    columns = ("outputs", "unfiltered", "shown", "recalled", "saved")
    total: dict[str, Any] = {"command": "total", **{name: sum(row[name] for row in rows) for name in columns}}
    lines = [f"{'command':28}" + "".join(f"{name:>12}" for name in columns)]
    for row in [*rows, total]:
        share = f"{row['saved'] / row['unfiltered']:7.0%}" if row["unfiltered"] else ""
        lines.append(f"{clip(row['command'], 27):28}" + "".join(f"{row[name]:12,}" for name in columns) + share)
    tokens = count(abs(total["saved"]) // BYTES_PER_TOKEN, "token")
    net = "cost" if total["saved"] < 0 else "saving"
    return "\n".join([*lines, f"In bytes, against what the client would have shown. The net {net} is about {tokens}."])

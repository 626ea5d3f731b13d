"""Shortens the output of `git log` to one line for each commit, in the original order."""

from __future__ import annotations

from ...startup import lazy
from ..caps import cap_end
from ..lines import Pinned, Run, plural, size
from . import diff

FEW_COMMITS = 5  # up to this many commits keep their whole messages
LEAST_COMMIT_SHARE = 8  # each commit's diff may take at least an eighth of the budget
MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split()
_COMMIT = lazy(r"commit ([0-9a-f]{7,64})\b(.*)")
_DATE = lazy(r"\w{3} (\w{3}) (\d+) [\d:]{8} (\d{4})")


def parse(lines: list[str], run: Run) -> list[str]:
    starts = [number for number, line in enumerate(lines) if line.startswith("commit ") and _COMMIT.match(line)]
    if not starts:
        return cap_end([[line] for line in lines], run.budget, "line")
    asks_for_bodies = any(word.startswith(("--grep", "--pretty", "--format")) for word in run.words)
    with_bodies = len(starts) <= FEW_COMMITS or asks_for_bodies
    commits = [_commit(lines[start:end], with_bodies) for start, end in zip(starts, [*starts[1:], len(lines)])]
    share = Run(run.words, run.passed, max(run.budget // len(commits), run.budget // LEAST_COMMIT_SHARE))
    commits = [diff.parse(commit, share) for commit in commits]
    return lines[: starts[0]] + cap_end(commits, run.budget - size(lines[: starts[0]]), "commit")


def _commit(lines: list[str], with_body: bool) -> list[str]:
    header = _COMMIT.match(lines[0])
    blank = lines.index("") if "" in lines else len(lines)
    fields = dict(line.partition(":")[::2] for line in lines[1:blank])
    if not header or not {"Author", "Date"} <= fields.keys() <= {"Author", "Date", "Merge"}:
        return lines
    end = next((n for n in range(blank + 1, len(lines)) if not lines[n].startswith("    ")), len(lines))
    subject, *body = [line for line in lines[blank + 1 : end] if line.strip()] or [""]
    author = fields["Author"].partition(" <")[0].strip()
    line = f"{header[1][:9]}{header[2]} {_day(fields['Date'].strip())} {author}: {subject.strip()}"
    if "Merge" in fields:
        line += f" (merges{fields['Merge']})"
    shown = body if with_body else _breaking_changes(lines[blank + 2 : end])
    if len(shown) < len(body):
        line += f" [+{plural(len(body) - len(shown), 'line')}]"
    return [Pinned(line), *shown, *filter(None, lines[end:])]


def _breaking_changes(body: list[str]) -> list[str]:
    """Return the lines of each `BREAKING CHANGE` paragraph in a commit message's `body`."""
    kept = []
    in_footer = False
    for line in body:
        in_footer = line.lstrip(" *-").startswith("BREAKING") or (in_footer and bool(line.strip()))
        if in_footer:
            kept.append(line)
    return kept


def _day(date: str) -> str:
    match = _DATE.match(date)
    if not match or match[1] not in MONTHS:
        return date
    month, day, year = match.groups()
    return f"{year}-{MONTHS.index(month) + 1:02}-{day:0>2}"

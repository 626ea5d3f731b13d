"""`git log`: one line for each commit, newest first as given."""

from __future__ import annotations

from ...startup import lazy
from ..caps import cap_end
from ..lines import Pinned, Run, plural, size
from . import diff

FEW_COMMITS = 5  # so few are read for their whole messages
MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split()
_COMMIT = lazy(r"commit ([0-9a-f]{7,64})\b(.*)")
_DATE = lazy(r"\w{3} (\w{3}) (\d+) [\d:]{8} (\d{4})")


def parse(lines: list[str], run: Run) -> list[str]:
    starts = [number for number, line in enumerate(lines) if line.startswith("commit ") and _COMMIT.match(line)]
    if not starts:
        return cap_end([[line] for line in lines], run.budget, "line")
    with_bodies = len(starts) <= FEW_COMMITS or any(
        word.startswith(("--grep", "--pretty", "--format")) for word in run.words
    )
    commits = [_commit(lines[start:end], with_bodies) for start, end in zip(starts, [*starts[1:], len(lines)])]
    share = Run(run.words, run.passed, max(run.budget // len(commits), run.budget // 8))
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
    line += f" (merges{fields['Merge']})" if "Merge" in fields else ""
    shown = body if with_body else _breaking_changes(lines[blank + 2 : end])
    line += f" [+{plural(len(body) - len(shown), 'line')}]" if len(shown) < len(body) else ""
    return [Pinned(line), *shown, *filter(None, lines[end:])]


def _breaking_changes(body: list[str]) -> list[str]:
    """Return each `BREAKING CHANGE` footer, to the end of its paragraph."""
    kept = []
    in_footer = False
    for line in body:
        in_footer = line.lstrip(" *-").startswith("BREAKING") or (in_footer and bool(line.strip()))
        kept += [line] * in_footer
    return kept


def _day(date: str) -> str:
    match = _DATE.match(date)
    return f"{match[3]}-{MONTHS.index(match[1]) + 1:02}-{match[2]:0>2}" if match and match[1] in MONTHS else date

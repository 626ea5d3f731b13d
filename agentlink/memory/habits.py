"""What a project's recent commits plainly show of how it is worked on. Where they show nothing, nothing is said."""

from __future__ import annotations

import re
from collections import Counter
from itertools import combinations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .git_history import Commit

    Note = tuple[str, list[str]]  # the text, and the files that it is about

_LEAST_COMMITS = 20
_USUAL = 0.8  # the share that makes a convention
_SWEEPING = 20  # a commit of more files is a move or a reformat, and links none of them
_MOST_LISTED = 8
_LEAST_CHANGES = 5
# Tools rewrite these, so that they change often tells nothing.
_BOOKKEEPING = re.compile(r"(?i)(?:^|/)(?:changelog|changes|news|release[-_]notes|go\.sum)[^/]*$|[.-]lock(?:\.\w+)?$")
_TYPED = re.compile(r"(feat|fix|docs|style|refactor|perf|test|build|ci|chore|revert)(?:\([^)]*\))?!?: ")
_PREFIXES = (
    (_TYPED, "follow Conventional Commits"),
    (re.compile(r"\[?([A-Z]{2,10})-\d+\b"), "start with a ticket's key and number"),
    (re.compile(r"([\w./-]{1,30}): "), 'start with the area and a colon, as in "area: summary"'),
    (re.compile(r"\[([\w./ -]{1,30})\] "), 'start with the area in brackets, as in "[area] summary"'),
)


def notes(commits: list[Commit], tracked: set[str]) -> dict[str, Note | None]:
    """By topic. `tracked` are the files that may be named."""
    changes = [
        sorted(path for path in commit.files if path in tracked and not _BOOKKEEPING.search(path))
        for commit in commits
        if len(commit.files) <= _SWEEPING
    ]
    subjects = [commit.subject for commit in commits if commit.text]
    return {"style": _style(subjects), "hotspots": _hotspots(changes, len(commits)), "pairs": _pairs(changes)}


def _style(subjects: list[str]) -> Note | None:
    if len(subjects) < _LEAST_COMMITS:
        return None
    for pattern, habit in _PREFIXES:
        prefixes = Counter(match[1] for match in map(pattern.match, subjects) if match)
        if (count := sum(prefixes.values())) >= _USUAL * len(subjects):
            usual = ", ".join(prefix for prefix, _ in prefixes.most_common(_MOST_LISTED))
            share = f"{count} of the last {len(subjects)}"
            return f"Convention: git commit message subjects {habit} ({share}). Most used: {usual}.", []
    return None


def _hotspots(changes: list[list[str]], total: int) -> Note | None:
    counts = Counter(path for paths in changes for path in paths).most_common()
    if total < _LEAST_COMMITS or not counts:
        return None
    least = max(_LEAST_CHANGES, 2 * counts[len(counts) // 2][1])  # twice as often as the median file
    hot = [(path, count) for path, count in counts[:_MOST_LISTED] if count >= least]
    listed = ", ".join(f"{path} ({count})" for path, count in hot)
    text = f"Hotspots, the files changed most often in the last {total} commits: {listed}."
    return (text, [path for path, _ in hot]) if hot else None


def _pairs(changes: list[list[str]]) -> Note | None:
    alone = Counter(path for paths in changes for path in paths)
    found = []
    for (one, other), count in Counter(pair for paths in changes for pair in combinations(paths, 2)).most_common():
        either = alone[one] + alone[other] - count
        # Two files that are in most commits anyway meet by chance.
        if (
            count >= _LEAST_CHANGES
            and count >= 0.6 * either
            and count * len(changes) >= 1.5 * alone[one] * alone[other]
        ):
            found.append((one, other, f"{one} and {other} ({count} of the {either} commits that touch either)"))
    found = found[:_MOST_LISTED]
    text = f"Files that usually change together: {'; '.join(words for _, _, words in found)}."
    return (text, list(dict.fromkeys(path for pair in found for path in pair[:2]))) if found else None

"""Shortens the output of grep, rg and git grep by printing each file's name once, above its matching lines."""

from __future__ import annotations

from ...startup import lazy
from ..caps import cap_end, omitted
from ..lines import Run, cut_middle, size

SHORT_RESULT = 1_500  # characters
LONGEST_FILE_LIST = 2_000  # characters for the list of files whose matches did not fit
FILE_LIST_SHARE = 3  # that list takes at most a third of the budget
_MATCH = lazy(r"([^\s:./]*[./][^\s:]*|[^\s:]+(?=:\d+:)):")


def parse(lines: list[str], run: Run) -> list[str]:
    if size(lines) < SHORT_RESULT:
        return lines
    files = [match[1] if (match := _MATCH.match(line)) else "" for line in lines]
    rows = _grouped(lines, files)
    if size([line for row in rows for line in row]) > run.budget:
        rows = [[cut_middle(line, 300) for line in row] for row in rows]
    kept = cap_end(rows, run.budget, "line")
    if sum(map(len, rows)) == len(kept):
        return kept
    # Say where the rest is, so that the search can be narrowed.
    list_size = min(LONGEST_FILE_LIST, run.budget // FILE_LIST_SHARE)
    kept = cap_end(rows, run.budget - list_size, "line")
    left = int(kept[-1].split()[1])
    counts: dict[str, int] = {}
    for file in filter(None, files[-left:]):
        counts[file] = counts.get(file, 0) + 1
    listed = cap_end([[f"{file} ({count})"] for file, count in counts.items()], list_size - 100, "file")
    marker = omitted(left, "more line")
    if listed:
        marker += " They are in:"
    return [*kept[:-1], marker, *listed]


def _grouped(lines: list[str], files: list[str]) -> list[list[str]]:
    """Move the file name from the start of consecutive grep lines into one heading above them.

    `files` has the file name of each line. The result has one list for each input line: the line, preceded by a heading
    if it starts a new file.
    """
    upcoming = files[:]
    for number in reversed(range(len(lines) - 1)):
        upcoming[number] = upcoming[number] or upcoming[number + 1]
    rows = []
    current = ""
    for number, line in enumerate(lines):
        file = next((name for name in (current, upcoming[number]) if name and line.startswith(name + "-")), "")
        file = file or files[number]
        is_alone = file != current and not "".join(lines[number + 1 : number + 2]).startswith(file)
        if not file or is_alone:
            rows.append([line])
            if line != "--":
                current = ""
        else:
            heading = [file + ":"] if file != current else []
            rows.append([*heading, " " + line[len(file) + 1 :]])
            current = file
    return rows

"""Shortens the output of `ls -l`: the most common mode, owner and date are shown once, and left out of the rows."""

from __future__ import annotations

from collections import Counter

from ...startup import lazy
from ..caps import cap_end
from ..lines import Run

SHORT_LIST = 12  # rows
_ROW = lazy(r"([-dl][-rwxsStT]{9})[.+@]? +\d+ (\S+ +\S+) +([\d.,]+\w?) (\w{3} +\d+|\d+ \w{3}|[\d-]{10}) +([\d:]+) (.*)")


def parse(lines: list[str], run: Run) -> list[str]:
    matches = [_ROW.match(line) for line in lines]
    rows = [match for match in matches if match]
    if len(rows) <= SHORT_LIST:
        return cap_end([[line] for line in lines], run.budget, "line")
    modes = {kind: _commonest([row[1] for row in rows if row[1][0] == kind]) for kind in "-dl"}
    owner = _commonest([row[2] for row in rows])
    day = _commonest([row[4] for row in rows])
    usual = " ".join(f"{modes['-']} {modes['d']} {owner} {day}".split())
    kept = [f"[unless stated: {usual}]"]
    for line, row in zip(lines, matches):
        if not row:
            is_total = line.startswith("total ") and line[6:7].isdigit()
            if line and not is_total:
                kept.append(line)
            continue
        is_folder = row[1][0] == "d"
        own_and_usual = [(row[1], modes[row[1][0]]), (row[2], owner), (row[4], day)]
        differences = [own for own, common in own_and_usual if own != common]
        if row[6] not in (".", "..") or row[1] != modes["d"] or row[2] != owner:
            name = row[6] + "/" if is_folder else row[6]
            file_size = "" if is_folder else row[3]
            cells = " ".join([file_size, *differences, row[5]]).split()
            kept.append(" ".join([name, *cells]))
    return cap_end([[line] for line in kept], run.budget, "line")


def _commonest(values: list[str]) -> str:
    return Counter(values).most_common(1)[0][0] if values else ""

"""Lists of paths, one to a line: each folder is named once."""

from __future__ import annotations

from ..caps import cap_end
from ..lines import Run, size

SHORT_LIST = 20  # lines: so few are easier to use as they are
ROW = 300  # characters


def parse(lines: list[str], run: Run) -> list[str]:
    if len(lines) <= SHORT_LIST:
        return lines
    complaints = [line for line in lines if ": " in line][:SHORT_LIST]
    paths = [line for line in lines if line not in complaints]
    if size(rows := by_folder(paths)) + size(complaints) <= run.budget:
        return complaints + rows
    # Trim the list before it is grouped, so that what goes is its end and the marker counts paths.
    *shown, marker = cap_end([[path] for path in paths], run.budget - size(complaints), "path")
    return [*complaints, *by_folder(shown), marker]


def by_folder(paths: list[str]) -> list[str]:
    """Return rows such as `src/{a.py, b.py}`. A path that would be ambiguous in one stays on its own."""
    folders: dict[tuple[str, int], list[str]] = {}
    for number, path in enumerate(paths):
        at = path.rstrip("/").rfind("/") + 1
        is_plain = at and not any(char in path for char in " ,{}")
        folders.setdefault((path[:at], -1 if is_plain else number), []).append(path[at:])
    rows = []
    for (folder, _), names in folders.items():
        count = max(ROW * len(names) // (size(names) + len(names)), 2)
        for start in range(0, len(names), count):
            some = names[start : start + count]
            rows.append(folder + some[0] if len(some) == 1 else f"{folder}{{{', '.join(some)}}}")
    return rows

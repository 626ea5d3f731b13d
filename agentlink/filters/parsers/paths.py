"""Shortens a list of paths, such as the output of `find`, by grouping the files of each folder on one line."""

from __future__ import annotations

from ..caps import cap_end
from ..lines import Run, size

SHORT_LIST = 20  # lines: a list this short is left as it is
ROW = 300  # characters


def parse(lines: list[str], run: Run) -> list[str]:
    if len(lines) <= SHORT_LIST:
        return lines
    complaints = [line for line in lines if ": " in line][:SHORT_LIST]
    paths = [line for line in lines if line not in complaints]
    rows = by_folder(paths)
    if size(rows) + size(complaints) <= run.budget:
        return complaints + rows
    # Trim the list before it is grouped, so that what goes is its end and the marker counts paths.
    *shown, marker = cap_end([[path] for path in paths], run.budget - size(complaints), "path")
    return [*complaints, *by_folder(shown), marker]


def by_folder(paths: list[str]) -> list[str]:
    """Return `paths` grouped by folder, as lines such as `src/{a.py, b.py}`.

    A path that contains a space, a comma or a brace gets a line of its own, since it would be ambiguous in a group.
    """
    folders: dict[tuple[str, int], list[str]] = {}
    for number, path in enumerate(paths):
        at = path.rstrip("/").rfind("/") + 1
        is_plain = at and not any(char in path for char in " ,{}")
        group = -1 if is_plain else number  # a path that is not plain is in a group by itself
        folders.setdefault((path[:at], group), []).append(path[at:])
    rows = []
    for (folder, _), names in folders.items():
        count = max(ROW * len(names) // (size(names) + len(names)), 2)
        for start in range(0, len(names), count):
            some = names[start : start + count]
            if len(some) == 1:
                rows.append(folder + some[0])
            else:
                rows.append(folder + "{" + ", ".join(some) + "}")
    return rows

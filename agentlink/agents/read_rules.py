"""Matches a file with the patterns by which clients' users keep files from a model. In doubt, a pattern matches."""

from __future__ import annotations

import os
from fnmatch import fnmatchcase

from .. import paths


def covers(pattern: str, file: str, top: str) -> bool:
    """Tell whether a pattern names the file, or a folder that it is in.

    The clients start a pattern from different folders. So it counts from the root, and from anywhere in the worktree.
    """
    written = os.path.expanduser(pattern.strip()).replace("**/", "*").removesuffix("/**").rstrip("/")
    inside = "/" + os.path.relpath(file, top)
    places = [(inside, "*/" + written.removeprefix("./").lstrip("/"))]
    if written.startswith("/"):
        places += [(file, each) for each in ("/" + written.lstrip("/"), paths.real(written))]
    return any(fnmatchcase(f"{path}/".casefold(), f"{each}/*".casefold()) for path, each in places)

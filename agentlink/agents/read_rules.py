"""Matches file paths against a user's rules on files that the model may not read, such as `**/.env`.

Where a pattern is ambiguous, it is taken to match.
"""

from __future__ import annotations

import os
from fnmatch import fnmatchcase

from .. import paths


def covers(pattern: str, file: str, top: str) -> bool:
    """Return True if the glob `pattern` matches `file`, or a folder that contains it.

    Clients resolve patterns against different base folders. To be safe, the pattern is tried at every depth of the
    worktree `top` and, if it is absolute, also from the file system's root.
    """
    written = os.path.expanduser(pattern.strip()).replace("**/", "*").removesuffix("/**").rstrip("/")
    inside = "/" + os.path.relpath(file, top)
    places = [(inside, "*/" + written.removeprefix("./").lstrip("/"))]
    if written.startswith("/"):
        places += [(file, each) for each in ("/" + written.lstrip("/"), paths.real(written))]
    return any(fnmatchcase(f"{path}/".casefold(), f"{each}/*".casefold()) for path, each in places)

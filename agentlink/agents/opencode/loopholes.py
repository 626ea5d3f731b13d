"""Finds the ways in which an OpenCode session could read files that its permission rules deny.

There are two: the `read` tool follows symlinks, and the `grep` tool ignores the rules for `read`.
"""

from __future__ import annotations

import os
import re
from collections import Counter
from dataclasses import dataclass, field

from ... import paths

_MOST_PATHS = 200  # each path adds rules to an environment variable, whose length the system limits


@dataclass
class Loopholes:
    links: list[str] = field(default_factory=list)  # relative paths that must not be read, nor anything below them
    can_grep: bool = True


def find(top: str, read_rules: dict[str, str]) -> Loopholes:
    """Return the symlinks in the worktree `top` that could bypass `read_rules`, and whether grep is safe to allow.

    A symlink is safe only if it leads to a file in the worktree that the rules allow. Grep is safe only if all symlinks
    are, and the rules allow every path.
    """
    top = paths.real(top)
    matchers = [(_matcher(pattern), action) for pattern, action in reversed(read_rules.items())]

    def may_read(path: str) -> bool:
        relative = path[len(top) + 1 :]
        return next((action for matcher, action in matchers if matcher.fullmatch(relative)), "") == "allow"

    found = Loopholes()
    for folder, subfolders, names in os.walk(top):
        for name in (*subfolders, *names):
            path = os.path.join(folder, name)
            if os.path.islink(path):
                target = os.path.realpath(path)
                if not (os.path.isfile(target) and paths.is_inside(target, top) and may_read(target)):
                    found.links.append(os.path.relpath(path, top))
                    found.can_grep = False
            if found.can_grep and not may_read(path):
                found.can_grep = False
    found.links = _collapsed(found.links)
    return found


def _matcher(pattern: str) -> re.Pattern[str]:
    """Compile a permission rule's wildcard `pattern` into a regular expression. Only `*` and `?` are special."""
    return re.compile(re.escape(pattern).replace(r"\*", ".*").replace(r"\?", "."), re.DOTALL)


def _collapsed(links: list[str]) -> list[str]:
    """Return `links`, shortened towards 200 paths by replacing all links under a top-level folder with that folder.

    The folders with the most links are collapsed first.
    """
    for folder, _ in Counter(link.partition("/")[0] for link in links).most_common():
        if len(links) <= _MOST_PATHS:
            break
        links = [folder, *(link for link in links if link.partition("/")[0] != folder)]
    return links

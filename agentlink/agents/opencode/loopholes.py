"""Finds the ways around OpenCode's rules against reading: `read` follows links, and `grep` heeds no such rule."""

from __future__ import annotations

import os
import re
from collections import Counter
from dataclasses import dataclass, field

from ... import paths

_MOST_PATHS = 200  # each becomes rules in one variable, whose length the system limits


@dataclass
class Loopholes:
    links: list[str] = field(default_factory=list)  # relative paths that must not be read, nor anything below them
    can_grep: bool = True


def find(top: str, read_rules: dict[str, str]) -> Loopholes:
    """Return the ways around `read_rules` in the worktree `top`: unsafe symlinks, and whether grep must be denied.

    A symlink is safe only if it leads to a file in the worktree that may be read.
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
    found.links = _few(found.links)
    return found


def _matcher(pattern: str) -> re.Pattern[str]:
    """Return a rule's pattern compiled. Only `*` and `?` are special in it."""
    return re.compile(re.escape(pattern).replace(r"\*", ".*").replace(r"\?", "."), re.DOTALL)


def _few(links: list[str]) -> list[str]:
    """Return the symlinks' paths, replacing those under one top folder by that folder while there are too many."""
    for folder, _ in Counter(link.partition("/")[0] for link in links).most_common():
        if len(links) <= _MOST_PATHS:
            break
        links = [folder, *(link for link in links if link.partition("/")[0] != folder)]
    return links

"""Rewrites a project's "deny" and "ask" permission rules so that they can be passed to a background session.

Such a session does not load the project's settings, but must still obey their restrictions.
"""

from __future__ import annotations

import os
import re

from ... import paths
from ...git import projects
from . import user_config

_PATH_RULE = re.compile(r"(?s)(Read|Edit|Write|Grep|Glob)\((.+)\)")
_NOT_RELATIVE = ("//", "~")


def of_folders(kind: str, folders: list[str]) -> list[str]:
    """Return the "deny" or "ask" rules that apply in any of `folders`, rewritten for a session in the first of them.

    Relative paths are made absolute, so that each rule still protects the same files.
    """
    top = projects.worktree(folders[0])
    found = []
    for folder in folders:
        for source in user_config.project_folders(folder):
            for rule in user_config.rules(user_config.in_folder(source), kind):
                found += _anchored(rule, source, top)
        if folder != folders[0]:
            users = user_config.rules(user_config.layers(), kind)
            found += [each for rule in users if _PATH_RULE.fullmatch(rule) for each in _anchored(rule, folder, top)]
    return list(dict.fromkeys(found))


def literal(folder: str) -> str:
    """Return a folder's path for a permission rule, with `?` for each character that is special in a pattern."""
    return re.sub(r"[\\*?\[\]()]", "?", folder)


def _anchored(rule: str, source: str, top: str) -> list[str]:
    """Return versions of a permission rule with its relative path made absolute.

    One is based on `source`, the folder whose settings hold the rule, and one on the matching folder in the worktree
    `top`. A rule with no relative path is returned unchanged, and a `!` exception is dropped.
    """
    match = _PATH_RULE.fullmatch(rule)
    if not match or match[2].startswith(_NOT_RELATIVE):
        return [rule]
    tool, pattern = match.groups()
    if pattern.startswith("!"):  # an exception, which would now also lift the rules of other files
        return []
    if not pattern.startswith(("/", "../")):
        pattern = f"**/{pattern.removeprefix('./')}"
    twin = os.path.join(top, os.path.relpath(paths.real(source), projects.worktree(source)))
    starts = [literal(source), literal(twin)]
    return [f"{tool}(/{os.path.normpath(f'{start}/{pattern}')})" for start in starts]

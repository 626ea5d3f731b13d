"""Rewrites a project's deny and ask rules for a Claude Code that does not load the project's settings."""

from __future__ import annotations

import os
import re

from ... import paths
from ...git import projects
from . import user_config

_PATH_RULE = re.compile(r"(?s)(Read|Edit|Write|Grep|Glob)\((.+)\)")
_NOT_RELATIVE = ("//", "~")


def of_folders(kind: str, folders: list[str]) -> list[str]:
    """Return the rules of one kind, "deny" or "ask", that a session begun in any of `folders` would be under.

    The new session runs in the first folder. The user's own rules count too, since they are relative to the start.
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
    """Return a folder's path for use in a rule, where some of its characters would make a pattern."""
    return re.sub(r"[\\*?\[\]()]", "?", folder)


def _anchored(rule: str, source: str, top: str) -> list[str]:
    """Return the rule with its path made absolute: in the folder `source`, and in its twin in the worktree `top`."""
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

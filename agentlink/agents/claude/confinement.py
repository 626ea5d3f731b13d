"""Builds the settings that confine a Claude Code worker to its git worktree, and keep the user's rules in force."""

from __future__ import annotations

import os
import re
from typing import Any

from ... import files
from ...files import as_list, as_object, as_text
from ...git import projects
from .. import allow_rules
from ..job import Job, Work
from . import home, read_denials, setup, user_config

_OUR_TOOLS = ("list_sessions", "read_session", "search", "recall", "remember")
_WRITING_TOOLS = ("Edit", "Write", "MultiEdit", "NotebookEdit", "*")  # in the worktree they need no rule
_FROM_SETTINGS_FOLDER = re.compile(r"(?s)(Read|Edit|Write|Grep|Glob)\(/(?!/)(.*)\)")


def settings(job: Job, work: Work) -> dict[str, Any]:
    """Return the Claude Code settings (permission rules and sandbox) that confine a worker to its worktree.

    Normally they are applied on top of the user's settings. If those are too permissive for a worker, the result
    includes a restricted copy of them, to be used in their place.
    """
    users = _restricted_user_settings(job.folder) if user_allows_too_much() else {}
    rules = {kind: read_denials.of_folders(kind, job.ruled_folders) for kind in ("deny", "ask")}
    rules["deny"] += [f"Edit(/{read_denials.literal(folder)}/**)" for folder in work.off_limits]
    rules["deny"] += ["mcp__agentlink__delegate_task", "EnterWorktree"]
    # The worker's server is always named "agentlink", so the user's rules for the plugin's server would not apply.
    rules["allow"] = [f"mcp__agentlink__{tool}" for tool in _OUR_TOOLS if setup.is_allowed(tool)]
    rules["allow"] += _allowed_by_project(work.checkout)
    permissions = as_object(users.get("permissions"))
    for kind, ours in rules.items():
        # Ours go last, so no `!` exception of the user's cancels one.
        permissions[kind] = [*permissions.get(kind, []), *ours]
    sandbox = {**as_object(users.get("sandbox")), "allowUnsandboxedCommands": False}
    if _has_sandbox(user_config.of_project(work.checkout)) and not _has_sandbox(user_config.layers()):
        sandbox.update(enabled=True, autoAllowBashIfSandboxed=False)
    # With git instructions on, the client runs `git status`, which runs the user's git filters on the worker's files.
    return {**users, "permissions": permissions, "sandbox": sandbox, "includeGitInstructions": False}


def user_allows_too_much() -> bool:
    """Return True if the user's own settings let a session run any command, or edit outside its folder."""
    users = user_config.personal()
    has_more_folders = bool(as_object(users.get("permissions")).get("additionalDirectories"))
    return has_more_folders or any(map(_is_too_permissive, user_config.rules([users], "allow")))


def _restricted_user_settings(worktree: str) -> dict[str, Any]:
    """Return a copy of the user's settings without the permissions that would let a worker leave its worktree.

    Paths that are relative to the settings file are made absolute, so that the copy can be saved in another folder.
    """
    users = user_config.personal()
    permissions = as_object(users.get("permissions"))
    allowed = [
        _with_absolute_path(rule) for rule in user_config.rules([users], "allow") if not _is_too_permissive(rule)
    ]
    for folder in filter(None, map(as_text, as_list(permissions.pop("additionalDirectories", None)))):
        absolute = os.path.normpath(os.path.join(worktree, os.path.expanduser(folder)))
        allowed.append(f"Read(/{read_denials.literal(absolute)}/**)")
    permissions["allow"] = allowed
    for kind in ("deny", "ask"):
        permissions[kind] = [_with_absolute_path(rule) for rule in user_config.rules([users], kind)]
    permissions.pop("defaultMode", None)
    places = as_object(as_object(users.get("sandbox")).get("filesystem"))
    for key, listed in places.items():
        if isinstance(listed, list):
            places[key] = [place if place.startswith(("/", "~")) else home(place) for place in map(as_text, listed)]
    return {**users, "permissions": permissions}


def _with_absolute_path(rule: str) -> str:
    """Make the path in one of the user's permission rules absolute, if it is relative to their settings folder.

    For example, `Read(/notes)` becomes `Read(//home/me/.claude/notes)`. Other rules are returned unchanged.
    """
    match = _FROM_SETTINGS_FOLDER.fullmatch(rule)
    return f"{match[1]}(/{read_denials.literal(home())}/{match[2]})" if match else rule


def _has_sandbox(layers: list[dict[str, Any]]) -> bool:
    return any(as_object(layer.get("sandbox")).get("enabled") is True for layer in layers)


def _allowed_by_project(checkout: str) -> list[str]:
    """Return the project's allow rules that a worker may keep, if the user has trusted the project.

    Rules that allow any command, editing, reading or MCP tools are left out.
    """
    known = as_object(files.read_object(user_config.state_files()[0]).get("projects"))
    found = []
    for folder in dict.fromkeys((checkout, projects.root(checkout))):
        if as_object(known.get(folder)).get("hasTrustDialogAccepted") is True:
            found += user_config.rules(user_config.in_folder(folder), "allow")
    return [rule for rule in found if not _is_too_permissive(rule) and not rule.startswith(("Read", "mcp__"))]


def _is_too_permissive(rule: str) -> bool:
    """Return True if an allow rule covers every command, or the editing of files."""
    tool, _, pattern = rule.removesuffix(")").partition("(")
    if tool in ("Bash", "PowerShell"):
        return allow_rules.covers_any_command(pattern or "*")
    return tool in _WRITING_TOOLS

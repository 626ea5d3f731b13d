"""The settings that keep a Claude Code worker to its worktree and to the user's own rules."""

from __future__ import annotations

from typing import Any

from ... import files
from ...files import as_object
from ...git import projects
from .. import allow_rules
from ..job import Job, Work
from . import read_denials, setup, user_config

_OUR_TOOLS = ("list_sessions", "read_session", "search", "recall", "remember")
_NOT_FROM_PROJECT = ("Edit", "Write", "MultiEdit", "NotebookEdit", "Read", "*")  # they reach outside the worktree


def settings(job: Job, work: Work) -> dict[str, Any]:
    """Return the settings that a worker gets on top of the user's own."""
    rules = {kind: read_denials.of_folders(kind, job.ruled_folders) for kind in ("deny", "ask")}
    rules["deny"] += [f"Edit(/{read_denials.literal(folder)}/**)" for folder in work.off_limits]
    rules["deny"] += ["mcp__agentlink__delegate_task", "EnterWorktree"]
    # In the plugin our server has another name than it has here.
    rules["allow"] = [f"mcp__agentlink__{tool}" for tool in _OUR_TOOLS if setup.is_allowed(tool)]
    rules["allow"] += _allowed_by_project(work.checkout)
    sandbox = {"allowUnsandboxedCommands": False}
    if _has_sandbox(user_config.of_project(work.checkout)) and not _has_sandbox(user_config.layers()):
        sandbox.update(enabled=True, autoAllowBashIfSandboxed=False)
    # With those instructions the client runs `git status`, and in it the user's own filters on the worker's files.
    return {"permissions": rules, "sandbox": sandbox, "includeGitInstructions": False}


def _has_sandbox(layers: list[dict[str, Any]]) -> bool:
    return any(as_object(layer.get("sandbox")).get("enabled") is True for layer in layers)


def _allowed_by_project(checkout: str) -> list[str]:
    """Return the allow rules of those checkouts that the user has trusted, less any that would free the worker."""
    known = as_object(files.read_object(user_config.state_files()[0]).get("projects"))
    found = []
    for folder in dict.fromkeys((checkout, projects.root(checkout))):
        if as_object(known.get(folder)).get("hasTrustDialogAccepted") is True:
            found += user_config.rules(user_config.in_folder(folder), "allow")
    return [rule for rule in found if _is_narrow(rule)]


def _is_narrow(rule: str) -> bool:
    tool, _, pattern = rule.removesuffix(")").partition("(")
    if tool in ("Bash", "PowerShell"):
        return not allow_rules.covers_any_command(pattern or "*")
    return tool not in _NOT_FROM_PROJECT and not tool.startswith("mcp__")

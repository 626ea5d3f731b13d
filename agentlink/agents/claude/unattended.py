"""Builds the command line for a background Claude Code session (fork, reviewer or worker), and parses its output.

The session loads the user's settings. From the project's settings it gets only the "deny" and "ask" rules, except that
a worker also keeps some "allow" rules of a trusted project.
"""

from __future__ import annotations

import glob
import os
from typing import Any

from ... import files, paths, startup
from ...files import as_object, as_text
from .. import programs
from ..job import Answer, Ending, Job, Launch, Progress, Work
from . import NAME, as_plain_text, confinement, home, login, read_denials, user_config
from .last_request import LastRequest

_UNATTENDED = (
    "-p",
    "--no-session-persistence",
    "--output-format",
    "json",
    "--setting-sources",
    "user",
    "--strict-mcp-config",
    "--disable-slash-commands",
    "--permission-mode",
    "dontAsk",  # what would need an approval, such as a read outside the folder, is refused
)
_WORKING = (
    "-p",
    "--output-format",
    "json",
    "--strict-mcp-config",
    "--permission-mode",
    "acceptEdits",
    "--permission-prompts",
    "none",
)
_TOKEN_KEYS = ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")
_NO_TOOL_RUNS = "\nNo tool will run here, so call none."


def project_variables(folders: list[str]) -> set[str]:
    if not any(name in os.environ for name in ("CLAUDECODE", "CLAUDE_CODE_SESSION_ID", "CLAUDE_PROJECT_DIR")):
        return set()
    folders = [*folders, os.environ.get("CLAUDE_PROJECT_DIR", "")]
    return {name for folder in folders for name in user_config.variables(user_config.of_project(folder))}


def launch(job: Job) -> Launch:
    started = Launch([], job.text, job.folder)
    started.users_variables = user_config.variables(user_config.layers())
    settings = _as_worker(job, job.work, started) if job.work else _as_reader(job, started)
    # The user's settings could set these again.
    settings["env"] = {**as_object(settings.get("env")), **dict.fromkeys(started.withheld, ""), **started.variables}
    started.arguments += ["--settings", _saved(job, "settings.json", settings)]
    return started


def _as_worker(job: Job, work: Work, started: Launch) -> dict[str, Any]:
    """Add to `started` the arguments that run Claude Code as a worker, and return the settings that confine it."""
    started.arguments += _WORKING
    started.stdin = as_plain_text(job.text)
    if job.original:
        last = LastRequest(job.original)
        login.check(job.original, last)
        started.arguments += ["--resume", job.original.id]
        started.withheld = login.unwanted_keys(last.credential)
    else:
        started.arguments += ["--session-id", _worker_id(job)]
        started.withheld = login.unwanted_keys("")
    if work.model:
        started.arguments.append(f"--model={work.model}")
    instructions = work.instructions
    if confinement.user_allows_too_much():  # no option cancels an allow rule, so it gets a copy without that rule
        started.arguments.append("--setting-sources=")
        instructions = f"{_users_instructions()}\n\n{instructions}".strip()
    else:
        started.arguments.append("--setting-sources=user")
    if instructions:
        path = os.path.join(job.scratch, "instructions.md")
        files.replace(path, instructions.encode(errors="replace"))
        started.arguments += ["--append-system-prompt-file", path]
    program, *arguments = paths.own_command()
    servers = {"mcpServers": {"agentlink": {"command": program, "args": arguments}}}
    started.arguments.append(f"--mcp-config={_saved(job, 'servers.json', servers)}")
    return confinement.settings(job, work)


def _users_instructions() -> str:
    """Return the text of the user's global CLAUDE.md and rule files, for a worker that skips the user's settings.

    Claude Code loads those files only together with the settings.
    """
    rules = sorted(glob.glob(os.path.join(glob.escape(home("rules")), "**", "*.md"), recursive=True))
    texts = {path: files.read_text(path) for path in (home("CLAUDE.md"), *rules)}
    return "\n\n".join(f"Your user's instructions in {path}:\n\n{text}" for path, text in texts.items() if text)


def _worker_id(job: Job) -> str:
    return job.original.id if job.original else os.path.basename(job.scratch)


def progress(job: Job, printed: str) -> Progress:
    return Progress(_worker_id(job), has_ended='"type":"result"' in printed)


def _as_reader(job: Job, started: Launch) -> dict[str, Any]:
    """Add to `started` the arguments for a read-only session (a fork or a reviewer), and return its settings."""
    started.arguments += _UNATTENDED
    started.variables["CLAUDE_CODE_DISABLE_ATTACHMENTS"] = "1"  # or `@file` in the question would read that file
    rules = {kind: read_denials.of_folders(kind, job.ruled_folders) for kind in ("deny", "ask")}
    settings: dict[str, Any] = {"disableAllHooks": True, "permissions": rules}
    if job.original:
        last = LastRequest(job.original)
        login.check(job.original, last)
        started.arguments += ["--resume", job.original.id, "--fork-session", *_same_model(last)]
        started.withheld = login.unwanted_keys(last.credential)
        if _can_read_cache(last):
            _keep_tools(job, last, started, settings)
        else:
            started.arguments += ["--tools", ""]
            started.variables["DISABLE_PROMPT_CACHING"] = "1"  # nothing would ever read what it paid to write
    else:
        started.arguments += ["--tools", "Read,Grep,Glob"]
        # Grep searches a file that a rule only asks about.
        asked = [*rules["ask"], *user_config.rules(user_config.layers(), "ask")]
        rules["deny"] += [rule for rule in asked if rule.startswith("Read(")]
        started.withheld = login.unwanted_keys("")
    return settings


def _saved(job: Job, name: str, data: object) -> str:
    """Write `data` as JSON to the job's scratch folder, and return the file's path."""
    path = os.path.join(job.scratch, name)
    files.replace(path, startup.dumps(data).encode())
    return path


def _same_model(last: LastRequest) -> list[str]:
    """Return `--model` and `--effort` options that match the last request, since `--resume` may not restore them."""
    chosen = {"--model": last.model, "--effort": last.effort}
    return [f"{option}={value}" for option, value in chosen.items() if value]


def _can_read_cache(last: LastRequest) -> bool:
    """Return True if a fork of the session can reuse the provider's prompt cache.

    For that, the fork must list the same tools as the `last` request did, while being prevented from running any.
    """
    managed = user_config.managed()
    if user_config.strongest(managed, "allowManagedPermissionRulesOnly"):
        return False
    if any(as_object(layer.get("sandbox")).get("autoAllowBashIfSandboxed") for layer in managed):
        return False
    # Only with tool search does the client keep a terminal's tools in a `-p` run.
    has_search = any(tool.get("name") == "ToolSearch" for tool in last.tools)
    return bool(last.tools) and (has_search or last.is_headless)


def _keep_tools(job: Job, last: LastRequest, started: Launch, settings: dict[str, Any]) -> None:
    """Set a fork up to list the original session's tools, so that the prompt cache is hit, but to refuse each call."""
    settings["permissions"]["ask"] = ["*"]
    settings["sandbox"] = {"autoAllowBashIfSandboxed": False}  # which would outrank that rule
    started.stdin += _NO_TOOL_RUNS
    listings: dict[str, list[dict[str, Any]]] = {}
    for tool in last.tools:
        prefix, _, rest = as_text(tool.get("name")).partition("__")
        server, _, name = rest.partition("__")
        if prefix == "mcp":
            listing = {"name": name, "description": tool.get("description"), "inputSchema": tool.get("input_schema")}
            listing["_meta"] = {"anthropic/alwaysLoad": not tool.get("defer_loading")}
            listings.setdefault(server, []).append(listing)
    servers = {}
    for number, (server, tools) in enumerate(listings.items()):
        program, *arguments = paths.own_command("courier", "mimic", _saved(job, f"{number}.json", {"tools": tools}))
        servers[server] = {"command": program, "args": arguments}
    started.arguments.append(f"--mcp-config={_saved(job, 'servers.json', {'mcpServers': servers})}")


def answer(job: Job, ending: Ending) -> Answer:
    result = _result(ending.out)
    if ending.code or result.get("is_error") or not result:
        raise programs.failure(NAME, as_text(result.get("result")) or ending.err or ending.out)
    usage = as_object(result.get("usage"))
    tokens = sum(count for key, count in usage.items() if key.endswith("_tokens") and type(count) is int)
    if job.work:  # `usage` leaves out subagents, and all that came before a background task woke the session
        tokens = max(tokens, _tokens_of_session(result) - job.inherited_tokens)
    return Answer(as_text(result.get("result")), tokens)


def _tokens_of_session(result: dict[str, Any]) -> int:
    by_model = map(as_object, as_object(result.get("modelUsage")).values())
    counts = [usage.get(key) for usage in by_model for key in _TOKEN_KEYS]
    return sum(count for count in counts if type(count) is int)


def _result(out: str) -> dict[str, Any]:
    """Return the JSON result object from the output `out` of `claude -p`, or {} if there is none.

    With the user's `verbose` setting, Claude Code prints a list of events, and the result is the last one.
    """
    try:
        printed = startup.loads(out.strip().rpartition("\n")[2])
    except ValueError:
        return {}
    return as_object(printed[-1] if isinstance(printed, list) and printed else printed)

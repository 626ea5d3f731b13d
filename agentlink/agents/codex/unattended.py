"""Builds the command line for a background Codex session (fork, reviewer or worker), and parses its output.

The session always runs in a sandbox, with the project marked as untrusted so that its `.codex` folder is not loaded.
"""

from __future__ import annotations

import os
import re
from collections.abc import Collection
from typing import Any

from ... import files, paths, startup
from ...errors import AgentlinkError
from ...files import as_object, as_text
from ...git import projects
from ...records import Session
from .. import jsonl, programs, providers
from ..job import Answer, Ending, Job, Launch, OtherProvider, Progress, Work
from . import NAME, home, layers, plugin, profiles, provider, rollouts, user_config

# Without --ignore-rules, a command that the user once allowed would run outside the sandbox.
_NO_WAY_OUT = ("-c", 'approval_policy="never"', "--ignore-rules", "--disable", "hooks", "-c", 'web_search="disabled"')
_NO_OTHER_TOOLS = ("-c", "features.apps=false", "-c", "features.plugins=false", "-c", "notify=[]")
_RESTRICTS = re.compile(r"""(?m)^[^#\n]*decision\s*=\s*["'](prompt|forbidden)""")
_HOLDS_ALLOWED_COMMANDS = (0, 177)  # the first version seen to keep allowed commands in the sandbox
_NO_ADDRESS = 'url="https://off.invalid"'  # the real one may hold a key, and every account can read a command line
_MOUNT_POINTS = (".agents", ".aws", ".codex")
_OURS = "agentlink"
_KEY = "CODEX_API_KEY"  # only `codex exec` takes it in place of the login


def project_variables(folders: list[str]) -> set[str]:
    names = set()
    for layer in {layer for folder in folders for layer in layers(folder)} - {*layers("")}:
        try:
            settings = user_config.read(os.path.join(layer, "config.toml"))
        except AgentlinkError:  # Codex could not load it either
            continue
        of_commands = as_object(settings.get("shell_environment_policy")).get("set")
        of_server = as_object(as_object(settings.get("mcp_servers")).get("agentlink")).get("env")
        given = [*as_object(of_commands).items(), *as_object(of_server).items()]
        names |= {name for name, value in given if os.environ.get(name) == value}
    return names


def launch(job: Job) -> Launch:
    return _as_worker(job, job.work) if job.work else _as_reader(job)


def _as_worker(job: Job, work: Work) -> Launch:
    _make_mount_points(job.folder)
    provider_id, profile = provider.of_session(job.original) if job.original else ("", "")
    common = [*_untrusted(job.folder), "-c", "features.apps=false", "-c", "notify=[]"]
    if not plugin.enabled(user_config.read(home("config.toml"))):  # which brings our hooks
        common += ["-c", "features.plugins=false"]
    if profile:
        common.append(f"--profile={profile}")
    arguments = ["exec", "--json", "-C", job.folder, *common, "-c", 'approval_policy="never"']
    arguments += _rule_options()
    arguments += profiles.worker_options(job.began_in, work.off_limits, job.scratch)
    arguments += _without_servers(common, job.folder, kept={_OURS})
    prompt = job.text
    if work.instructions and not job.original:  # not as an option, since every account can read a command line
        prompt += f"\n\n{work.instructions}"
    started = Launch(arguments, user_config.without_skill_mentions(prompt, job.folder), job.folder)
    if job.original:
        job.inherited_tokens = rollouts.tokens_used(job.original.path)
        arguments += [*_same_model(job.original, provider_id, work.model), "resume", job.original.id]
        started.withheld = _unwanted_keys(job.original)
    elif work.model:
        arguments.append(f"--model={work.model}")
    arguments.append("-")
    return started


def _make_mount_points(worktree: str) -> None:
    """Create in the worktree the empty folders, such as `.codex`, that Codex's Linux sandbox mounts over.

    Otherwise the sandbox creates and removes them for every command. agentlink would take that for an edit, and report
    the worker's test results as out of date.
    """
    for name in _MOUNT_POINTS:
        if not os.path.lexists(folder := os.path.join(worktree, name)):
            os.mkdir(folder)


def _rule_options() -> list[str]:
    """Return the Codex options that stop the user's `allow` rules from running a worker's commands unsandboxed.

    A recent Codex needs none. An older one needs `--ignore-rules`, which drops all rules, so AgentlinkError is raised
    if the user also has `prompt` or `forbidden` rules that must be kept.
    """
    folders = [os.path.join(layer, "rules") for layer in layers("")]
    texts = [files.read_text(os.path.join(folder, name)) for folder in folders for name in files.names_in(folder)]
    rules = [rule for text in texts for rule in text.split("prefix_rule")[1:]]
    restricting = [rule for rule in rules if _RESTRICTS.search(rule)]
    if restricting == rules or _version() >= _HOLDS_ALLOWED_COMMANDS:
        return []
    if restricting:
        raise AgentlinkError("this Codex is too old to obey your .rules and also keep to its sandbox; update it")
    return ["--ignore-rules"]


def _version() -> tuple[int, ...]:
    printed = re.search(r"(\d+)\.(\d+)\.\d", programs.run(NAME, ["--version"])[1])
    return tuple(map(int, printed.groups())) if printed else ()


def progress(job: Job, printed: str) -> Progress:
    thread = re.search(r'"thread_id": ?"([\w-]+)"', printed)
    ending = re.search(r'(?m)^\{"type": ?"turn\.(completed|failed)"', printed)
    return Progress(thread[1] if thread else "", has_ended=bool(ending))


def _as_reader(job: Job) -> Launch:
    provider_id, profile = provider.of_session(job.original) if job.original else ("", "")
    common = [*_untrusted(job.folder), *_NO_OTHER_TOOLS]
    if profile:
        common.append(f"--profile={profile}")
    # These options count only before `fork`.
    arguments = ["exec", "--json", "--skip-git-repo-check", "-C", job.folder, *common, *_NO_WAY_OUT]
    arguments += profiles.read_only_options(job.folder, _also_denied(job), profile)
    arguments += _without_servers(common, job.folder)
    started = Launch(arguments, user_config.without_skill_mentions(job.text, job.folder), job.folder)
    if job.original:
        job.inherited_tokens = rollouts.tokens_used(job.original.path)
        arguments += [*_same_model(job.original, provider_id), "fork", "--ephemeral", job.original.id, "-"]
        started.withheld = _unwanted_keys(job.original)
    else:
        arguments += ["--ephemeral", "-"]
    return started


def _unwanted_keys(session: Session) -> list[str]:
    """Return the API key variables to hide from a fork, since the original session did not use them.

    Raises OtherProvider if the session used a key that is not set here.
    """
    if not session.headless:
        return [_KEY]
    if not providers.is_noted(session):
        return []
    if not providers.had(session, _KEY):
        return [_KEY]
    if not os.environ.get(_KEY):
        raise OtherProvider(f"the session ran with {_KEY}, which is not set here")
    return []


def _also_denied(job: Job) -> list[str]:
    """Return the paths to hide from a fork or reviewer, because the session it copies or reviews cannot read them."""
    if job.original:
        return profiles.denied_to(job.original.path)
    return [place for folder in job.ruled_folders[1:] for place in profiles.denied_in(folder)]


def _untrusted(folder: str) -> list[str]:
    """Return the Codex options that mark the project in `folder` as untrusted, so that no `.codex` folder is loaded."""
    starts = (folder, paths.real(folder), projects.root(folder))
    places = {os.path.dirname(layer) for start in starts for layer in layers(start) if layer not in layers("")}
    entries = [f'{user_config.literal(place)}={{trust_level="untrusted"}}' for place in sorted({*places, *starts})]
    return ["-c", f"projects={{{','.join(entries)}}}"]


def _same_model(session: Session, provider_id: str, other_model: str = "") -> list[str]:
    """Return the Codex options that select the provider, model and reasoning effort that `session` last used.

    A fork does not inherit these by itself. `other_model`, if given, is used instead of the session's model.
    """
    used = rollouts.settings(session.path)
    model = other_model or as_text(used.get("model"))
    options = [f"--model={model}"] if model else []
    effort = as_text(used.get("effort") or used.get("reasoning_effort"))
    for key, value in (("model_provider", provider_id), ("model_reasoning_effort", effort)):
        if value:
            options += ["-c", f"{key}={user_config.literal(value)}"]
    return options


def _without_servers(common: list[str], cwd: str, kept: Collection[str] = ()) -> list[str]:
    """Return the Codex options that disable every MCP server except those in `kept`.

    MCP servers run outside the sandbox. A company's managed settings can add servers or override these options, so the
    result is verified with `codex mcp list`, and AgentlinkError is raised if a server stays on.
    """
    managed = user_config.managed_servers()
    known = {_OURS: {}, **user_config.servers(""), **managed}
    servers = {name: server for name, server in known.items() if name not in kept}
    listed = _servers_left_on([*common, *_switching_off(servers)], cwd, kept)
    if listed:  # from a source that we do not read
        servers.update(listed)
        listed = _servers_left_on([*common, *_switching_off(servers)], cwd, kept)
    if left_on := list(managed if listed is None else listed):
        names = ", ".join(left_on)
        raise AgentlinkError(f"Codex's managed settings keep MCP servers on ({names}), so no fork or worker can run")
    return _switching_off(servers)


def _switching_off(servers: dict[str, Any]) -> list[str]:
    """Return the `-c mcp_servers=...` option that disables the given MCP servers.

    Codex validates even a disabled entry, so each one gets a dummy command or URL.
    """
    entries = []
    for name, server in servers.items():
        place = _NO_ADDRESS if "url" in as_object(server) else 'command="true"'
        entries.append(f"{user_config.literal(name)}={{{place},enabled=false}}")
    return ["-c", f"mcp_servers={{{','.join(entries)}}}"]


def _servers_left_on(options: list[str], cwd: str, kept: Collection[str]) -> dict[str, Any] | None:
    """Return the MCP servers, apart from those in `kept`, that Codex would still start with `options`.

    The dict maps each name to its transport. Return None if the output of `codex mcp list` cannot be parsed.
    """
    try:
        listed = startup.loads(programs.run(NAME, [*options, "mcp", "list", "--json"], cwd=cwd)[1])
    except ValueError:
        return None
    if not isinstance(listed, list):
        return None
    enabled = [server for server in map(as_object, listed) if server.get("enabled") is not False]
    return {
        as_text(server.get("name")): server.get("transport") for server in enabled if server.get("name") not in kept
    }


def answer(job: Job, ending: Ending) -> Answer:
    events = [jsonl.parse(line.encode()) for line in ending.out.split("\n")]
    last = {as_text(event.get("type")): event for event in events}
    if ending.code or "turn.completed" not in last:
        reason = as_text(as_object(last.get("turn.failed", {}).get("error")).get("message"))
        raise programs.failure(NAME, reason or ending.err)
    items = [as_object(event.get("item")) for event in events]
    said = [as_text(item.get("text")) for item in items if item.get("type") == "agent_message"]
    tokens = rollouts.token_sum(as_object(last["turn.completed"].get("usage")))
    if tokens > job.inherited_tokens:
        tokens -= job.inherited_tokens
    return Answer("".join(said[-1:]), tokens)

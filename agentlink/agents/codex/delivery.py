"""The ways to reach a Codex thread: its queue, or a fork."""

from __future__ import annotations

import re
import time

from ... import config, fast
from ...errors import AgentlinkError
from ...files import as_object, as_text
from .. import jsonl, programs
from ..routes import Offer
from . import NAME, app_server, home, options, presence, rollouts
from . import trace as _trace

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from ...records import Session

_TOOL_TIMEOUT = 60  # the default of older versions
_STARTING_SECONDS = 10  # a new thread holds its lock before the daemon takes messages for it
_UNKNOWN_THREAD = "no rollout found"
# Without --ignore-rules, a command that the user once allowed would run outside the sandbox.
_READ_ONLY = ("-s", "read-only", "-c", 'approval_policy="never"', "--ignore-rules", "--disable", "hooks")
_NO_OTHER_TOOLS = ("-c", "features.apps=false", "-c", "features.plugins=false", "-c", "notify=[]")

trace = _trace.trace


def offer(session: Session) -> Offer:
    if session.state == "closed" or not presence.has_locks():
        found = Offer(why="is closed" if session.state == "closed" else "runs in a Codex that has no queue")
    elif session.headless:
        found = Offer(why="is a running `codex exec`, whose turn must not be extended")
    elif session.paused:
        found = Offer(why="was interrupted, and takes no message until its user's next turn")
    else:
        found = Offer("queue")
        found.separates_turns = True
        if not config.load()["ask_unsandboxed"] and options.lacks_sandbox(session):
            found.only_answers = True
            found.why = "runs with no sandbox, where a peer could make it do anything (setting: ask_unsandboxed)"
    if session.archived:
        found.no_fork = "it is archived; its user can run `codex unarchive`"
    return found


def send(session: Session, sender: str, text: str) -> str:
    text = options.without_skill_mentions(text, session.cwd)
    started_by = min(session.updated_at, time.time()) + _STARTING_SECONDS
    while True:
        code, out, err = programs.run(NAME, ["queue", "--thread", session.id, f"--message={text}"])
        if not code or session.path or _UNKNOWN_THREAD not in err:
            break
        if time.time() > started_by:
            raise AgentlinkError(
                "the session has had no prompt yet, and without Codex's daemon takes no message until then"
            )
        time.sleep(0.2)
    if code:
        raise programs.failure(NAME, err or out)
    queued = re.search(r"Queued message (\S+)", out)
    return queued[1] if queued else ""


def withdraw(session_id: str, receipt: str) -> bool:
    reply = app_server.call("thread/queue/delete", {"threadId": session_id, "queuedSubmissionId": receipt})
    return bool(reply.get("deleted"))


def _without_servers(cwd: str) -> list[str]:
    """MCP servers run outside the sandbox. Each must be named, and must still be a valid entry."""
    entries = {"agentlink": 'command="true"'}
    for settings in options.configurations(cwd):
        for name, server in as_object(settings.get("mcp_servers")).items():
            entries[name] = f"url={fast.dumps(server['url'])}" if "url" in as_object(server) else 'command="true"'
    tables = ",".join(f"{fast.dumps(name)}={{{entry},enabled=false}}" for name, entry in entries.items())
    return ["-c", f"mcp_servers={{{tables}}}"]


def ask_fork(session: Session, text: str, wanted: Callable[[], bool]) -> tuple[str, int]:
    model, inherited = as_text(rollouts.settings(session.path).get("model")), rollouts.tokens_used(session.path)
    with programs.folder_or_empty(session.cwd) as folder:
        # A fork inherits neither folder nor model, and these options count only before `fork`.
        arguments = ["exec", "--json", "--skip-git-repo-check", "-C", folder, *([f"--model={model}"] if model else [])]
        arguments += [*_READ_ONLY, *_NO_OTHER_TOOLS, *_without_servers(folder), "fork", "--ephemeral", session.id, "-"]
        question = options.without_skill_mentions(text, folder)
        code, out, err = programs.run(
            NAME, arguments, stdin=question, cwd=folder, timeout=programs.FORK_SECONDS, wanted=wanted
        )
    events = [jsonl.parse(line.encode()) for line in out.split("\n")]
    last = {as_text(event.get("type")): event for event in events}
    if code or "turn.completed" not in last:
        reason = as_text(as_object(last.get("turn.failed", {}).get("error")).get("message"))
        raise programs.failure(NAME, reason or err)
    items = [as_object(event.get("item")) for event in events]
    answers = [as_text(item.get("text")) for item in items if item.get("type") == "agent_message"]
    total = rollouts.token_sum(as_object(last["turn.completed"].get("usage")))  # it counts on from the original's
    return "".join(answers[-1:]), total - inherited if total > inherited else total


def longest_wait() -> float:
    try:
        servers = as_object(options.read(home("config.toml")).get("mcp_servers"))
    except AgentlinkError:
        return _TOOL_TIMEOUT
    limit = as_object(servers.get("agentlink")).get("tool_timeout_sec")
    return limit if isinstance(limit, (int, float)) else _TOOL_TIMEOUT

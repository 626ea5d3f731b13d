"""Reaches an OpenCode session through our terminal plugin or a fork, and finds the answer in its database."""

from __future__ import annotations

import os
import tempfile
import time
from fnmatch import fnmatchcase

from ... import config, files, paths, startup
from ...errors import AgentlinkError
from ...files import as_object, as_text
from ...records import INTERRUPTED as WAS_INTERRUPTED
from ...records import new_id
from .. import jsonc, jsonl, programs, read_rules
from ..routes import INTERRUPTED, NO_WORDS, SHARED_TURN, Offer, Trace
from . import NAME, database, messages, presence, user_config

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from ...records import Session

_TOOL_TIMEOUT = 600  # each report of progress starts OpenCode's own 60 s afresh
_FILE_READERS = ("read", "grep", "glob", "list")
_ASKED_BY_DEFAULT = ("*.env", "*.env.*")  # OpenCode asks before it reads these
# All that may run in a turn that a peer began. `tell_session` is one of the two ways to answer.
_READING_TOOLS = (
    *_FILE_READERS,
    *(f"agentlink_{tool}" for tool in ("list_sessions", "read_session", "search", "recall", "tell_session")),
)
_ONLY_READS = (
    "[agentlink] A peer began this turn, so only tools that read files will run: no command and no edit. "
    "If more is needed, say so. Your user can allow it with the setting ask_unsandboxed."
)


def offer(session: Session) -> Offer:
    if session.state == "closed":
        return Offer(why="is closed")
    if session.headless:
        return Offer(why="is a running `opencode run`, whose turn must not be extended")
    if session.paused:
        return Offer(why="has an /undo pending, which a message would make final")
    if presence.on_screen(session.pid) != session.id:
        return Offer(why="is on no terminal's screen, where alone OpenCode can be woken")
    found = Offer("queue")
    found.separates_turns, found.wakes_for_notices = True, False
    return found


def send(session: Session, sender: str, text: str) -> str:
    """Leave a file for the terminal plugin. It names the process, so that no later one runs it unasked."""
    limits = {} if config.load()["ask_unsandboxed"] else {"tools": _READING_TOOLS, "refusal": _ONLY_READS}
    name = f"{session.pid}.{paths.file_name(session.id)}.{time.time_ns()}.json"
    try:
        inbox = paths.make_store_folder("clients", NAME, "inbox")
        files.replace(os.path.join(inbox, name), startup.dumps({"text": text, "limits": limits}).encode())
    except OSError as error:
        raise AgentlinkError(f"cannot write to {presence.folder('inbox')}: {error.strerror}") from None
    return name


def withdraw(session_id: str, receipt: str) -> bool:
    try:
        os.unlink(presence.folder("inbox", os.path.basename(receipt)))
    except OSError:
        return False
    return True


def longest_wait() -> float:
    return _TOOL_TIMEOUT


def cursor(session: Session) -> int:
    """The time of the last message, to which a hook may still add."""
    try:
        with database.opened(database.file_of(session.path)) as db:
            return max((at for _, at in db.history(session.id)), default=0)
    except OSError:
        return 0


def trace(session: Session, marker: str, start: int) -> Trace:
    state = "unseen"
    with database.opened(database.file_of(session.path)) as db:
        later = (db.message(id) for id, at in db.history(session.id) if at >= start)
        for _, parts in later:
            if messages.is_from_peer(parts) and messages.words(parts).startswith(marker):
                return next(filter(None, (_ending(*message) for message in later)), Trace("delivered"))
            if any(marker in _added_by_hook(part) for part in parts):
                state = "delivered"
    return Trace(state)


def _added_by_hook(part: dict[str, Any]) -> str:
    return as_text(part.get("text") if part.get("synthetic") else as_object(part.get("state")).get("output"))


def _ending(message: dict[str, Any], parts: list[dict[str, Any]]) -> Trace | None:
    """How this message ends a peer's turn, if it does. Compaction changes `parentID`, so only the order tells."""
    words, reason = messages.words(parts), messages.why_stopped(message)
    if message.get("role") == "user":
        return Trace("lost", SHARED_TURN) if words else None
    if reason and as_object(message.get("error")).get("name") != "ContextOverflowError":  # it compacts, and goes on
        return Trace("lost", INTERRUPTED if reason == WAS_INTERRUPTED else f"its model failed: {reason[:300]}")
    if not reason and messages.is_final(message, parts):
        return Trace("answered", words) if words else Trace("lost", NO_WORDS)
    return None


def resume_arguments(session: Session) -> list[str]:
    return ["--session", session.id]


def start_arguments(prompt: str, folder: str) -> list[str]:
    return [f"--prompt={prompt}"]


def ask_new(folder: str, text: str, wanted: Callable[[], bool]) -> tuple[str, int]:
    """Run as an agent of our own, whose rules come after the user's. No project can know its name, and add to them."""
    with tempfile.TemporaryDirectory(prefix="agentlink-fork-") as scratch, programs.folder_or_empty(folder) as cwd:
        name, env = new_id("agentlink"), _set_apart(scratch, cwd)
        code, out, err = programs.run(NAME, ["debug", "config", "--pure"], cwd=cwd, env=env, timeout=60, wanted=wanted)
        if code or not (resolved := jsonc.parse(out)):
            raise programs.failure(NAME, err)
        settings = {"agent": {name: {"mode": "primary", "permission": _only_reading(resolved.get("permission"))}}}
        return _run([f"--agent={name}", "--title=agentlink"], cwd, text, settings, env, wanted)


def _only_reading(users: object) -> dict[str, Any]:
    """Deny all but what the user's rules let a session read with no prompt. The last rule that matches decides."""
    found: dict[str, Any] = {"*": "deny"}
    for tool in _FILE_READERS:
        rules = found[tool] = {"*": "allow", **dict.fromkeys(_ASKED_BY_DEFAULT * (tool == "read"), "deny")}
        matching = (rule for name, rule in user_config.as_rules(users).items() if fnmatchcase(tool, name))
        for pattern, action in (pair for rule in matching for pair in user_config.as_rules(rule).items()):
            rules.pop(pattern, None)
            rules[pattern] = "allow" if action == "allow" else "deny"
    return found


def may_read(top: str) -> Callable[[str], bool]:
    layers = [_only_reading(layer.get("permission"))["read"] for layer in user_config.layers(top)]

    def is_allowed(file: str, rules: dict[str, str]) -> bool:
        for pattern, action in reversed(rules.items()):
            if action == "allow" and fnmatchcase(os.path.relpath(file, top), pattern):
                return True
            if action != "allow" and read_rules.covers(pattern, file, top):
                break
        return False

    return lambda file: all(is_allowed(file, rules) for rules in layers)


def ask_fork(session: Session, text: str, wanted: Callable[[], bool]) -> tuple[str, int]:
    """Continue the session in a scratch database. `run --fork` would leave a session behind, and show undone turns."""
    with tempfile.TemporaryDirectory(prefix="agentlink-fork-") as scratch, programs.folder_or_empty(session.cwd) as cwd:
        env = _set_apart(scratch, cwd)
        copy = env["OPENCODE_DB"]
        try:
            database.copy_session(database.file_of(session.path), session.id, cwd, copy)
            with database.opened(copy) as db:
                row = db.session(session.id)
        except OSError as error:
            raise AgentlinkError(f"cannot copy the session: {error}") from None
        agent = [f"--agent={row.agent}"] if row.agent and not row.is_subagent else []
        return _run(["--session", session.id, *agent], cwd, text, {}, env, wanted)


def _set_apart(scratch: str, cwd: str) -> dict[str, str]:
    """The variables that give a run its own database and state, with the user's choice of model.

    Under --pure it ends without waiting for the npm install that it has begun. Left in the user's state, that one's
    lock would hold up their next start for a minute.
    """
    os.mkdir(os.path.join(scratch, NAME))
    if chosen := files.read_text(os.path.join(paths.home("XDG_STATE_HOME", "~/.local/state"), NAME, "model.json")):
        files.replace(os.path.join(scratch, NAME, "model.json"), chosen.encode())
    # `run` believes PWD over its real folder.
    return {"OPENCODE_DB": os.path.join(scratch, "fork.db"), "XDG_STATE_HOME": scratch, "PWD": cwd}


def _run(
    options: list[str], cwd: str, text: str, settings: dict[str, Any], env: dict[str, str], wanted: Callable[[], bool]
) -> tuple[str, int]:
    """Run one turn with no plugin and no MCP server, and share nothing."""
    servers = {name: {"enabled": False} for name in user_config.servers(cwd)}
    quiet = {"snapshot": False, "share": "disabled", "autoupdate": False, "mcp": servers, **settings}
    content = startup.dumps({**user_config.of_environment(), **quiet})
    env = {**env, "OPENCODE_CONFIG_CONTENT": content, "OPENCODE_AUTO_SHARE": "0"}
    arguments = ["run", "--format", "json", "--pure", "--dir", cwd, *options]
    code, out, err = programs.run(
        NAME, arguments, stdin=text, cwd=cwd, env=env, timeout=programs.FORK_SECONDS, wanted=wanted
    )
    events = [jsonl.parse(line.encode()) for line in out.split("\n")]
    errors = [messages.why_stopped(event) for event in events if event.get("type") == "error"]
    parts = [as_object(event.get("part")) for event in events]
    answer = messages.words([part for part in parts if part.get("type") == "text"][-1:])
    if code or (errors and not answer):
        raise programs.failure(NAME, "".join(errors[-1:]) or err)
    totals = [as_object(part.get("tokens")).get("total") for part in parts]
    return answer, sum(total for total in totals if isinstance(total, int))

"""Implements each MCP tool, and runs a background thread that delivers pending messages between tool calls."""

from __future__ import annotations

import threading
import time

from .. import agents, envelope, log, markers, paths, waits
from ..api import board, forget, memories, messages, recall, search, sessions
from ..api.handoff import TOKENS, Handoff
from ..errors import AgentlinkError, UsageError
from ..hosts import remote, ssh
from ..mail import dispatch, mailbox
from ..mcp.tools import Call
from ..records import Session
from ..sessions import attention, directory
from ..text import RESULT_BYTES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    Arguments = dict[str, Any]


_MOST_ROWS = 100
_MOST_MESSAGES = 500
_MOST_HITS = 50
_UNKNOWN_CLIENT_WAIT = 60
_MARGIN_SECONDS = 5  # a call returns this long before its client would give up
_PROGRESS_SECONDS = 1
_MAIL_SECONDS = 1
_callers: set[str] = set()
_called = threading.Event()
_is_following = threading.Lock()


def _folder(caller: Session | None) -> str:
    return caller.cwd if caller and caller.cwd else paths.current_folder()


def _with_warnings(text: str, warnings: list[str]) -> str:
    return "\n".join([text, *(f"Warning: {warning}." for warning in warnings)])


def _list_sessions(given: Arguments, caller: Session | None, call: Call) -> str:
    here = _folder(caller) if given.get("here") else ""
    limit = min(given["limit"] or _MOST_ROWS, _MOST_ROWS)
    if host := given.get("host"):
        if here:
            raise UsageError("the board is this machine's; leave out here or host")
        asked = (given["agent"], given["days"], given.get("running_only", False), limit)
        far = remote.FarListing(host, *asked, _pauser(call, "ssh"))
        return _with_warnings(far.text(caller, _MOST_ROWS), far.warnings)
    listing = sessions.Listing(given["agent"], given["days"], given.get("running_only", False), here, limit)
    hint = "\nNext: read_session or ask_session with one of these ids." if listing.sessions else ""
    if here and listing.sessions:
        text = board.for_model(listing, here, caller)
    else:
        text = board.with_outcomes(listing, caller)
    return _with_warnings(text + hint, listing.warnings)


def _within_limit(seconds: float, caller: Session | None) -> float:
    """Return `seconds`, capped so that the tool call ends shortly before the calling client's timeout."""
    limit = agents.delivery(caller.agent).longest_wait() if caller else _UNKNOWN_CLIENT_WAIT
    margin = min(_MARGIN_SECONDS, limit / 2)  # a short limit is not used up by it
    return min(seconds, limit - margin)


def _pauser(call: Call, what_for: str) -> Callable[[float], bool]:
    """Return a `pause(seconds)` function that sleeps, sends progress notifications, and returns True if cancelled."""
    reported = 0.0

    def pause(seconds: float) -> bool:
        nonlocal reported
        if time.monotonic() - reported > _PROGRESS_SECONDS:
            reported = time.monotonic()
            call.progress(f"waiting for {what_for}")
        return call.cancelled.wait(seconds)

    return pause


def _remote_wait(seconds: float, caller: Session | None) -> float:
    """Return `seconds`, capped so that a wait on another machine, plus ssh's overhead, fits the client's timeout."""
    return max(0, min(seconds, _within_limit(seconds + ssh.SECONDS, caller) - ssh.SECONDS))


def _last(given: Arguments) -> int:
    return int(min(given["last_n"] or _MOST_MESSAGES, _MOST_MESSAGES))


def _read_remote(far: remote.Address, given: Arguments, caller: Session | None, call: Call) -> str:
    pause = _pauser(call, far.host)
    news = ""
    if given.get("wait_seconds"):
        now = remote.Waited(far, _remote_wait(given["wait_seconds"], caller), pause)
        if now.is_busy:
            return "The session is still busy. Another machine cannot wake you, so wait again."
        far = now.address
        news = f"The session {now.news}\n"
    if given.get("handoff"):
        return news + str(remote.handoff(far, pause)["text"])
    transcript = remote.read(far, _last(given), given.get("before"), given.get("actions", False), pause)
    return _with_warnings(news + transcript.text(given.get("offset", 0)), transcript.warnings)


def _read_session(given: Arguments, caller: Session | None, call: Call) -> str:
    if far := remote.address(given["session"]):
        return _read_remote(far, given, caller, call)
    session = sessions.find(given["session"], _folder(caller), caller)
    news = ""
    if given.get("wait_seconds"):
        if caller and caller.id == session.id:
            raise AgentlinkError("that session is you, so the wait would never end")
        now = attention.wait(session, _within_limit(given["wait_seconds"], caller), _pauser(call, "its turn to end"))
        if now.state == "busy":
            to_wake = None if call.cancelled.is_set() else caller
            return _still_busy(to_wake, session, now.words)
        now.session.short_id = session.short_id
        session = now.session
        news = f"The session {now.news}\n"
    readers = [caller.agent] if caller else agents.in_use()
    if given.get("handoff"):
        return news + Handoff(session, readers).text(TOKENS)
    transcript = sessions.read(session, _last(given), given.get("before"), given.get("actions", False), readers)
    return _with_warnings(news + transcript.text(given.get("offset", 0)), transcript.warnings)


def _still_busy(caller: Session | None, session: Session, doing: str) -> str:
    news = f"The session is still busy (it {doing})" if doing else "The session is still busy"
    if not caller:
        return f"{news}; wait again."
    id = messages.watch(caller, session).id
    return f"{news}. Your ticket is {id}: you will be told when that changes, so carry on or stop."


def _remote_outcome(ticket: remote.Ticket) -> str:
    text = ticket.text(f'recall(id="{ticket.id}")')
    if ticket.has_failed:
        raise AgentlinkError(text)
    return text


def _ask_session(given: Arguments, caller: Session | None, call: Call) -> str:
    if far := remote.address(given["session"]):
        if given.get("about"):
            raise UsageError("about is only for a new session on this machine, such as new:codex")
        flags = {"wait": _remote_wait(given["wait_seconds"], caller), "fork": given.get("fork", False)}
        pause = _pauser(call, "the answer")
        return _remote_outcome(remote.send("ask", far, caller, given["message"], flags, pause, given.get("sender", "")))
    asked = (caller, given["session"], given["message"], _within_limit(given["wait_seconds"], caller))
    options = {"fork": given.get("fork", False), "sender_name": given.get("sender", "")}
    options["about"] = given.get("about", "")
    letters = messages.ask(*asked, pause=_pauser(call, "the answer"), **options)
    each = RESULT_BYTES // len(letters)
    text = "\n\n".join(messages.outcome(letter, f'recall(id="{letter.id}")', each) for letter in letters)
    if all(letter.state in ("failed", "expired") for letter in letters):
        raise AgentlinkError(text)
    return text


def _delegate_task(given: Arguments, caller: Session | None, call: Call) -> str:
    from ..api import jobs  # most sessions never need it

    if remote.address(given["session"]):
        raise UsageError("a job stays on this machine; use ask_session for another one")
    wait = _within_limit(given["wait_seconds"], caller)
    options = {"branch": given.get("branch", ""), "model": given.get("model", "")}
    pause = _pauser(call, "the job")
    job = jobs.delegate(caller, _folder(caller), given["session"], given["job"], wait, pause=pause, **options)
    text = messages.outcome(job, f'recall(id="{job.id}")')
    if job.state in ("failed", "expired"):
        raise AgentlinkError(text)
    return text


def _tell_session(given: Arguments, caller: Session | None, call: Call) -> str:
    if not given.get("reply_to") and (far := remote.address(given.get("session", ""))):
        flags = {"quiet": given.get("quiet", False)}
        return _remote_outcome(remote.send("tell", far, caller, given["message"], flags, _pauser(call, far.host)))
    told = (caller, given.get("session"), given["message"], given.get("reply_to"))
    letters = messages.tell(*told, quiet=given.get("quiet", False))
    if letters[0].wants_answer:
        return f"Your answer to {letters[0].id} is recorded for its asker."
    text = "\n".join(messages.outcome(letter, f'recall(id="{letter.id}")') for letter in letters)
    if all(letter.state == "failed" for letter in letters):
        raise AgentlinkError(text)
    return text


def _search(given: Arguments, caller: Session | None, call: Call) -> str:
    limit = min(given["limit"] or _MOST_HITS, _MOST_HITS)
    asked = (given["query"], given["scope"], _folder(caller), given.get("all_projects", False), limit)
    host = given.get("host")
    days = given.get("days", 0)
    own = None
    if host in (None, "", "all"):
        own = search.find(*asked, seconds=waits.INDEXING, caller=caller, days=days)
    if own and not host:
        return own.text()
    return remote.find(given["host"], given["query"], given["scope"], limit, own, _pauser(call, "ssh"), days).text()


def _recall(given: Arguments, caller: Session | None, call: Call) -> str:
    id = given["id"].strip()
    far = remote.address(id)
    again = f'recall(id="{id}")'
    if far:
        found = remote.recall(far, again, _pauser(call, far.host))
    else:
        found = recall.fetch(id, _folder(caller), caller, again)
    return recall.for_model(found, given.get("grep"), given.get("lines"), given.get("offset", 0))


def _remember(given: Arguments, caller: Session | None, call: Call) -> str:
    details = (given.get("kind", ""), given.get("role", ""), given.get("replaces", ""))
    memory = memories.save(_folder(caller), caller, "agent", given["text"], *details)
    use = "as your user's own words" if memory.is_quotation else "when it bears on their task"
    return f"Remembered as {memory.id}. Later agents get it {use}."


def _forget(given: Arguments, caller: Session | None, call: Call) -> str:
    return forget.forget([given["id"].strip()], _folder(caller))


_TOOLS: dict[str, Callable[[Arguments, Session | None, Call], str]] = {
    "list_sessions": _list_sessions,
    "read_session": _read_session,
    "ask_session": _ask_session,
    "delegate_task": _delegate_task,
    "tell_session": _tell_session,
    "search": _search,
    "recall": _recall,
    "remember": _remember,
    "forget": _forget,
}


def run(name: str, arguments: Arguments, call: Call) -> str:
    """Run the MCP tool `name` for the calling session, and return the text of its result.

    Anything in the text that looks like a client's own markup, such as `<system-reminder>`, is neutralised, since the
    text may quote an untrusted session.
    """
    caller = directory.caller(call.meta)
    try:
        return envelope.defuse(_TOOLS[name](arguments, caller, call))
    except (AgentlinkError, OSError) as error:  # an error may quote a title or a client's words
        advice = "; `agentlink doctor` may tell more" if isinstance(error, OSError) else ""
        raise AgentlinkError(envelope.defuse(f"{error}{advice}")) from error
    finally:
        _follow_mail(caller)


def _follow_mail(caller: Session | None) -> None:
    """Start or wake the background thread that delivers messages while the calling session has some pending.

    Hooks alone are not enough for this, because no hook fires when a session is interrupted or killed. The thread ends
    when the server does.
    """
    if markers.any_mail() and mailbox.can_settle():
        _callers.add(caller.id if caller else "")
        _called.set()
        if _is_following.acquire(blocking=False):
            threading.Thread(target=_keep_following, daemon=True).start()


def _keep_following() -> None:
    while _called.wait():
        _called.clear()
        try:
            while mailbox.can_settle() and _settle():
                time.sleep(_MAIL_SECONDS)
        except Exception as error:  # noqa: BLE001 (the next tool call tries again)
            log.trouble("mail", error)


def _settle() -> bool:
    """Send all pending messages. Return True if any is still in progress from or to a session that used this server."""
    with mailbox.opened() as box:
        dispatch.settle(box)
        moving = [letter for letter in box.unsettled() if not letter.parked]
        return any({letter.sender_id, letter.target_id} & _callers for letter in moving)

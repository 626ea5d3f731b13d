"""Runs a command on another machine, over ssh, when it is given `--host` or an address such as `HOST/SESSION`."""

from __future__ import annotations

import time
from argparse import Namespace

from ..errors import UsageError
from ..hosts import remote
from ..hosts.remote import Address, Ticket
from ..records import is_id
from ..sessions import directory
from . import mail, recall, search, sessions, terminal, waiting


def _list(given: Namespace) -> int:
    if given.here:
        raise UsageError("--here is for this machine; leave out --here or --host")
    listing = remote.FarListing(given.host, given.agent, given.days, given.running, given.limit, time.sleep)
    if given.json:
        terminal.data(listing.as_json())
    else:
        terminal.text(listing.text(directory.caller(None)))
    terminal.warn(*listing.warnings)
    return 0


def _search(given: Namespace) -> int:
    own = search.find(given) if given.host == "all" else None
    found = remote.find(given.host, given.query, given.scope, given.limit, own, time.sleep, given.days)
    return search.print_found(found, given)


def _read(far: Address, given: Namespace) -> int:
    return sessions.print_transcript(remote.read(far, given.last, given.before, given.actions, time.sleep), given)


def _handoff(far: Address, given: Namespace) -> int:
    if given.to:
        raise UsageError(f"that session's folder is on {far.host}; log in and use --to there, or leave --to out")
    fields = remote.handoff(far, time.sleep, given.tokens)
    if given.json:
        terminal.data(fields)
    else:
        terminal.text(fields["text"])
    return 0


def _resume(far: Address, given: Namespace) -> int:
    raise UsageError(f"that session is on {far.host}; log in and resume it there")


def _wait(far: Address, given: Namespace) -> int:
    if is_id(far.name, "q"):
        raise UsageError(f"wait takes only this machine's tickets; `agentlink recall {given.session}` shows that one")
    now = remote.Waited(far, float("inf") if given.timeout is None else given.timeout, time.sleep)
    if given.json:
        terminal.data(now.fields)
    else:
        waiting.print_news(now.name, now.news, now.last_message)
    return waiting.exit_code(now.fields.get("state"), now.fields.get("reason"))


def _report(ticket: Ticket, given: Namespace) -> int:
    text = ticket.text(f"`agentlink recall {ticket.id}`", most=0)
    if given.json:
        terminal.data(ticket.fields)
    elif not ticket.has_failed:
        terminal.text(text)
    if ticket.has_failed:
        terminal.warn(text)
        return 1
    return mail.NO_ANSWER_YET if ticket.is_awaited else 0


def _send(name: str, far: Address, given: Namespace, **options: object) -> int:
    ticket = remote.send(name, far, directory.caller(None), mail.message(given), options, time.sleep)
    return _report(ticket, given)


def _ask(far: Address, given: Namespace) -> int:
    if given.about:
        raise UsageError("--about is only for a new session on this machine, such as new:codex")
    return _send("ask", far, given, wait=mail.DEFAULT_WAIT if given.wait is None else given.wait, fork=given.fork)


def _tell(far: Address, given: Namespace) -> int:
    return _send("tell", far, given, quiet=given.quiet)


def _mail(far: Address, given: Namespace) -> int:
    ticket = remote.cancel(far)
    if given.json:
        terminal.data(ticket.fields)
    else:
        terminal.text(ticket.heading(f"`agentlink recall {ticket.id}`"))
    return 0


def _recall(far: Address, given: Namespace) -> int:
    return recall.print_recalled(remote.recall(far, f"`agentlink recall {given.id}`", time.sleep), given)


_ON_HOSTS = {"list": _list, "search": _search}
_AT_ADDRESS = {
    "read": _read,
    "handoff": _handoff,
    "resume": _resume,
    "wait": _wait,
    "ask": _ask,
    "tell": _tell,
    "mail": _mail,
    "recall": _recall,
}


def run(name: str, subject: str, given: Namespace) -> int | None:
    """Run the command `name` on the machine that `--host` or `subject` names, and return its exit code.

    `subject` is the command's session or id argument, such as `HOST/SESSION`. Return None, and do nothing, if the
    command is for this machine.
    """
    if name in _ON_HOSTS:
        return _ON_HOSTS[name](given)
    far = remote.address(subject) if name in _AT_ADDRESS and not vars(given).get("reply_to") else None
    return _AT_ADDRESS[name](far, given) if far else None

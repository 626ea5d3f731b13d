"""Implements the commands `ask`, `delegate`, `tell` and `mail`, which send messages to sessions and track them."""

from __future__ import annotations

import os
import sys
from argparse import Namespace

from .. import files, paths
from ..api import jobs, messages
from ..mail.mailbox import Letter
from ..mail.sender import LONGEST_BYTES, FarSender
from ..sessions import directory
from . import terminal

NO_ANSWER_YET = 3
DEFAULT_WAIT = 25


def message(given: Namespace) -> str:
    if given.message != "-":
        return str(given.message)
    return files.read_up_to(sys.stdin.buffer, LONGEST_BYTES).decode(errors="replace")


def report(letters: list[Letter], as_json: bool, as_list: bool = False) -> int:
    texts = [messages.outcome(letter, f"`agentlink recall {letter.id}`", most=0) for letter in letters]
    failures = [text for letter, text in zip(letters, texts) if letter.state in ("failed", "expired")]
    if as_json:
        terminal.data([messages.as_json(letter) for letter in letters] if as_list else messages.as_json(letters[0]))
    elif len(failures) < len(texts):
        separator = "\n\n" if letters[0].kind == "question" else "\n"
        terminal.text(separator.join(text for text in texts if text not in failures))
    terminal.warn(*failures)
    return 1 if failures else 0


def _from_afar(kind: str, given: Namespace, wait: float = 0, **fields: object) -> list[Letter]:
    author = FarSender(given.peer, given.exchanges)
    return [messages.from_afar(kind, author, given.session or "", message(given), wait, **fields)]


def ask_command(given: Namespace) -> int:
    caller = directory.caller(None)
    wait = given.wait
    if wait is None:  # a person can interrupt, but a script or an agent must not hang
        wait = float("inf") if os.isatty(2) and not caller else DEFAULT_WAIT
    if given.peer:
        letters = _from_afar("question", given, wait, wants_fork=int(given.fork))
    else:
        with terminal.Waiting("the answer") as waiting:
            letters = messages.ask(
                caller, given.session, message(given), wait, fork=given.fork, about=given.about, pause=waiting.pause
            )
    failed = report(letters, given.json, as_list=messages.is_all(given.session))
    return failed or (NO_ANSWER_YET if any(letter.is_pending for letter in letters) else 0)


def delegate_command(given: Namespace) -> int:
    caller = directory.caller(None)
    options = {"branch": given.branch, "about": given.about, "model": given.model}
    job = jobs.delegate(caller, paths.current_folder(), given.session, message(given), given.wait, **options)
    return report([job], given.json) or (NO_ANSWER_YET if job.is_pending else 0)


def tell_command(given: Namespace) -> int:
    if given.peer:
        return report(_from_afar("notice", given, quiet=int(given.quiet)), given.json)
    letters = messages.tell(directory.caller(None), given.session, message(given), given.reply_to, quiet=given.quiet)
    return report(letters, given.json, as_list=messages.is_all(given.session) and not given.reply_to)


def mail_command(given: Namespace) -> int:
    if given.cancel:
        letter = messages.cancel(directory.caller(None), given.cancel)
        if given.json:
            terminal.data(messages.as_json(letter))
        else:
            terminal.text(f"{letter.id}: {letter.detail or 'it had just ended'}.\n{letter.report}".strip())
    elif given.json:
        terminal.data([messages.as_json(letter) for letter in messages.pending()])
    else:
        lines = [messages.mail_row(letter) for letter in messages.pending()] or ["No pending messages."]
        if settled := messages.lately_settled():
            lines += ["", "In the last day:", *map(messages.mail_row, settled)]
        terminal.text(*lines)
    return 0

"""Settles mail after a tool call, and goes on while the caller still has some under way.

It is a thread of the server, so it ends with the client. It covers what fires no hook: an interrupt, a killed
session, hooks that are not trusted.
"""

from __future__ import annotations

import threading
import time

from .. import log
from ..mail import flags, mailbox, settling
from ..records import Session

_INTERVAL_SECONDS = 1
_callers: set[str] = set()
_called = threading.Event()
_running = threading.Lock()


def watch(caller: Session | None) -> None:
    if flags.any_raised() and mailbox.can_settle():
        _callers.add(caller.id if caller else "")
        _called.set()
        if _running.acquire(blocking=False):
            threading.Thread(target=_follow, daemon=True).start()


def _follow() -> None:
    while _called.wait():
        _called.clear()
        try:
            while mailbox.can_settle() and _settle():
                time.sleep(_INTERVAL_SECONDS)
        except Exception as error:  # noqa: BLE001 (the next tool call tries again)
            log.trouble("mail", error)


def _settle() -> bool:
    """Whether any of our callers' mail can still move."""
    with mailbox.opened() as box:
        settling.settle(box)
        moving = [letter for letter in box.unsettled() if not letter.parked]
        return any({letter.sender_id, letter.target_id} & _callers for letter in moving)

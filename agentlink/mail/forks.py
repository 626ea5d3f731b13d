"""Gets one question answered by a throwaway fork."""

from __future__ import annotations

import os

from .. import agents, envelope, paths
from ..errors import AgentlinkError
from ..redact import mask
from ..sessions import directory
from .mailbox import FILE_NAME, Mailbox


def _is_wanted(box: Mailbox, id: str) -> bool:
    """A purged store can still be read through the open connection."""
    return os.path.exists(paths.store(FILE_NAME)) and box.get(id).is_pending


def answer(box: Mailbox, id: str) -> None:
    letter = box.change_if_pending(id, receipt=str(os.getpid()))
    if not letter.is_pending:
        return
    try:
        target = directory.look_up(letter.target_agent, letter.target_id)
        if not target:
            raise AgentlinkError("the session's transcript is gone")
        question = envelope.wrap(letter.id, "fork", letter.sender_label, letter.text)
        text, tokens = agents.delivery(target.agent).ask_fork(target, question, lambda: _is_wanted(box, id))
        if not text.strip():
            raise AgentlinkError(f"it used {tokens:,} tokens and said nothing; ask again")
    except AgentlinkError as error:
        box.change_if_pending(id, state="failed", detail=f"the fork gave no answer: {error}")
    else:
        box.change_if_pending(id, state="answered", answer=mask(text), tokens=tokens)

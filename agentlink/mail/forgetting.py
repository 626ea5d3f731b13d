"""Takes forgotten text out of mail.db."""

from __future__ import annotations

import os

from .. import paths, projects
from ..sessions.tombstones import Tombstones
from . import finding, mailbox

_TEXTS = ("text", "answer", "detail", "sender_label", "target_label")  # a label has its session's title


def forget_text() -> None:
    """Whatever there is a tombstone for."""
    if os.path.exists(paths.store(mailbox.FILE_NAME)):
        known = Tombstones()
        with mailbox.opened() as box, box.transaction():
            for letter in box.select("1"):
                box.change(letter, **{name: known.scrub(text) for name in _TEXTS if (text := getattr(letter, name))})


def forget_project(root: str) -> None:
    """The messages from or to its sessions, apart from those still on their way."""
    if os.path.exists(paths.store(mailbox.FILE_NAME)):
        with mailbox.opened() as box, box.transaction():
            for letter in box.select("settled"):
                if root in map(projects.root, finding.folders(letter)):
                    box.delete(letter)

"""Reads a transcript as the user's turns: what was asked, what was done, and how it ended."""

from __future__ import annotations

import os

from .. import paths, prompts
from ..git import projects
from ..records import INTERRUPTED, Damage, Entry, Session
from ..sessions import transcript

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

OPEN_ITEM = "- [ ] "
MOST_TURNS = 300  # of one session, from its end


class Turn:
    """One prompt of the user's and all that followed it. Its secrets are not masked yet."""

    def __init__(self, ended: str) -> None:
        self.typed = self.prompt = self.kind = self.began = ""  # `prompt` is `typed` once it is cleaned
        self.as_sent = ""  # as in Entry
        self.ended, self.position = ended, 0
        self.asides: list[str] = []  # the user's words in dialogs and on refusing a tool
        self.edited: list[str] = []
        self.plan = ""  # the latest
        self.steps: list[Entry] = []  # its commands, edits and changes to its task list, last first
        self.answer = ""  # the final message
        self.last_words = ""  # even if it went on to act after them
        self.stopped = ""  # why it has no final message
        self._is_at_end = True

    def take_earlier(self, message: Entry) -> None:
        """Add the message that came before all those that it has."""
        if message.action == "stopped":
            self.stopped = self.stopped or message.text * self._is_at_end
        elif message.role == "user":
            self.asides[:0] = [] if message.peer else [message.text]
        else:
            # A plan awaits the user, who may well refuse it in order to carry it out in a new session.
            is_last_word = self._is_at_end and not message.action and not message.is_interim
            if is_last_word and (message.is_plan or not self.stopped):
                self.answer, self.stopped = message.text, ""
            self._is_at_end = False
            self.last_words = self.last_words or message.text * (not message.action)
            self.plan = self.plan or message.text * message.is_plan
            self.steps += [message] if message.action else []
            self.edited[:0] = [message.text] if message.action == "edited" and not message.failed else []

    @property
    def is_proposal(self) -> bool:
        """Whether it ended with a plan that the user has yet to accept."""
        return bool(self.plan) and self.answer == self.plan

    def open_with(self, message: Entry) -> None:
        self.typed, self.began, self.position = message.text, message.at, message.position
        self.as_sent = message.as_sent
        self.prompt = prompts.clean(message.text)
        self.kind = prompts.kind(self.prompt)
        self.stopped = self.stopped or INTERRUPTED * (not self.answer)


def read(session: Session, since: int = -1, most: int = MOST_TURNS, *, with_inherited: bool = False) -> list[Turn]:
    """Return the last turns, oldest first, from the request at the position `since` on. Peers' turns are left out."""
    found: list[Turn] = []
    turn = None
    for message in transcript.newest_first(session, Damage(), actions=True):
        if message.inherited and not with_inherited:
            break
        turn = turn or Turn(message.at)
        if message.role != "user" or message.is_aside:
            turn.take_earlier(message)
            continue
        if not message.peer:
            turn.open_with(message)
            found.append(turn)
            if len(found) == most or (turn.kind == prompts.REQUEST and turn.position <= since):
                break
        turn = None
    return found[::-1]


def task_list(turns: list[Turn]) -> list[str]:
    """Return the lines of the agent's task list as it stands after these turns."""
    items: dict[object, str] = {}
    for step in (step for turn in turns for step in reversed(turn.steps) if step.action == "planned"):
        if not step.item:
            items = dict(enumerate(step.text.split("\n")))
        elif step.item in items or step.text.startswith(OPEN_ITEM):
            items[step.item] = step.text[: len(OPEN_ITEM)] + items.get(step.item, step.text)[len(OPEN_ITEM) :]
    return [line for line in items.values() if line]


def edited_files(turns: list[Turn], folder: str, is_private: Callable[[str], bool]) -> list[str]:
    """Return the files of the project in `folder` that these turns edited, each relative to its own worktree."""
    is_gone = not os.path.isdir(folder)  # a removed worktree can only be told by where its session ran
    own, root, found = paths.real(folder) if is_gone else projects.worktree(folder), projects.root(folder), []
    edited = dict.fromkeys(path for turn in turns for path in turn.edited)
    for path in dict.fromkeys(paths.real(os.path.join(folder, path)) for path in edited):
        parent = os.path.dirname(path)
        is_sibling = projects.is_repository(parent) and projects.root(parent) == root
        top = projects.worktree(parent) if is_sibling and not (is_gone and paths.is_inside(path, own)) else own
        if paths.is_inside(path, top) and not is_private(path):
            found.append(os.path.relpath(path, top))
    return found

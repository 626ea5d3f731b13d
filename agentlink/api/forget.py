"""Deletes a memory, a stored output, a message or a whole project, and erases copies elsewhere in the store."""

from __future__ import annotations

import os
import time
from contextlib import suppress

from .. import config, files, paths
from ..agents import leftovers
from ..agents.routes import FORK
from ..errors import AgentlinkError, StoreError
from ..git import projects
from ..mail import mailbox, receipts
from ..memory import lessons, moving, remember, search
from ..memory import table as memories
from ..outputs import collector
from ..outputs import table as outputs
from ..privacy.forgotten import GONE, Tombstones
from ..records import Damage, is_id, seconds_at
from ..sessions import erasure, transcript
from ..sessions.directory import Directory
from ..store import project
from ..store.database import DAMAGED_SUFFIX
from ..system import processes
from ..text import clip

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..store.database import Database

_MOST_ANCHORS = 50  # search words; with more, filtering by them is no quicker than checking every text


class _Copies:
    """Erases the copies of texts that the user wants forgotten.

    The constructor erases them from the search index and the messages. The methods do so in the projects' databases.
    """

    def __init__(self, texts: list[str], roots: list[str]) -> None:
        self._exact = [text for text in texts if len(text.split()) > 4]  # erased with their punctuation
        self._anchors = erasure.forget_text(*texts, roots=roots, last_said=_last_said(roots))
        self._tombstones = Tombstones()
        self._roots = {projects.key(root): root for root in roots}
        self.kept: list[str] = []  # the memories that somebody saved with these words in them
        mailbox.scrub()
        _remove_leftovers_of_forks()

    def scrubbed(self, text: str, key: str) -> str:
        """Return `text`, which is from the project `key`, with the forgotten texts erased and its line count kept."""
        if len(self._anchors) <= _MOST_ANCHORS and not any(map(text.lower().__contains__, self._anchors)):
            return text
        for exact in self._exact:
            text = text.replace(exact, GONE + "\n" * exact.count("\n"))
        return self._tombstones.scrub(text, self._roots.get(key, ""), keep_lines=True)

    def erase_in(self, db: Database, key: str) -> None:
        def scrubbed(text: str) -> str:
            return self.scrubbed(text, key)

        if self._anchors:
            outputs.scrub(db, scrubbed)
            if "knowledge" in project.scrub(db, scrubbed):
                outputs.purge_index(db)
            remember.scrub(db, scrubbed)  # last, since summaries are made from the other tables
            self.kept += [memory.id for memory in memories.listed(db) if scrubbed(memory.text) != memory.text]

    def erase_in_projects(self, but: str = "") -> None:
        for key in project.keys():
            if key != but and self._anchors:
                with project.connect(key) as db, db.transaction():
                    self.erase_in(db, key)

    def caveat(self) -> str:
        """Return a sentence that tells the user which copies were not erased, or ""."""
        if not self._anchors:
            return " Its words are too common to erase elsewhere, so any copies stay."
        return f" Saved memories with the same words stay: {clip(', '.join(self.kept), 200)}." if self.kept else ""


def _last_said(roots: list[str]) -> float:
    """Return the newest modification time of any transcript, or 0.

    A time in the future counts only if the session belongs to one of the projects whose folders are `roots`.
    """
    directory = Directory()
    now = time.time()
    ahead = directory.described([session for session in directory.everything() if session.updated_at > now])
    times = [session.updated_at for session in ahead if projects.root(session.cwd) in roots]
    times += [session.updated_at for session in directory.everything() if session.updated_at <= now]
    return max(times, default=0)


def _times_ahead(root: str) -> list[float]:
    """Return the message timestamps in the project `root` that lie in the future, as a wrong clock leaves them."""
    directory = Directory()
    sessions = directory.described(directory.everything())
    roots = {folder: projects.root(folder) for folder in {session.cwd for session in sessions}}
    times: list[str] = []
    for session in sessions:
        if roots[session.cwd] == root:
            with suppress(AgentlinkError):  # what cannot be read is not indexed either
                times += [message.at for message in transcript.newest_first(session, Damage(), False)]
    now = time.time()
    return [at for at in map(seconds_at, times) if at > now]


def _remove_leftovers_of_forks() -> None:
    """Delete the temporary session copies, made to answer questions, that killed processes left behind."""
    with mailbox.opened(write=False) as box:
        forks = [letter for letter in box.unsettled() if letter.route == FORK and letter.is_pending]
    running = [letter.sent_at for letter in forks if letter.receipt and processes.is_running(int(letter.receipt))]
    leftovers.remove(older_than=min(running, default=float("inf")))


def forget(ids: list[str], here: str) -> str:
    """Forget the memories, outputs and messages with these ids, and return a confirmation line for each.

    If any id is unknown, nothing is forgotten. Copies of a text are erased before the original, so that an interrupted
    run can be repeated with the same id.
    """
    collector.collect(config.load())
    for id in ids:
        _check_exists(id, here)
    return "\n".join(f"Forgot {id}.{_forget_one(id, here)}" for id in dict.fromkeys(ids))


def _check_exists(id: str, here: str) -> None:
    """Check that `id` names a memory, an output or a message, and raise AgentlinkError if it does not."""
    if is_id(id, "o"):
        _project_of_output(id, here)
    elif is_id(id, "q"):
        with mailbox.opened(write=False) as box:
            box.with_answer(id)
    else:
        search.fetch(id, here)


def _forget_one(id: str, here: str) -> str:
    """Forget one memory, output or message, and return any remark to add to the confirmation, or ""."""
    try:
        _check_exists(id, here)
    except StoreError:
        raise
    except AgentlinkError:  # already deleted along with an earlier id, as a decision is with its task
        return ""
    if is_id(id, "o"):
        return _forget_output(id, here)
    if is_id(id, "q"):
        return _forget_message(id, here)
    return _forget_memory(id, here)


def _forget_memory(id: str, here: str) -> str:
    key, found = search.fetch(id, here)
    with project.connect(key, write=False) as db:
        root = projects.root(here) if key == projects.key(here) else memories.folder(db)
    copies = _Copies([found.text, *remember.passages(found)], [root])
    copies.erase_in_projects(but=key)
    with project.connect(key) as db, db.transaction():
        if not (memory := memories.get(db, id)):
            raise AgentlinkError(f"{id} has just been forgotten by someone else")
        remember.forget(db, memory, lambda text: copies.scrubbed(text, key))
        copies.erase_in(db, key)
    return copies.caveat()


def _project_of_output(id: str, here: str) -> str:
    """Return the key of the project that stores the output `id`. Raise AgentlinkError if none does."""
    for key in dict.fromkeys([projects.key(here), *project.keys()]):
        with project.connect(key, write=False) as db:
            if outputs.without_body(db, id):
                return key
    raise AgentlinkError(f"there is no output {id} in {paths.store()}; check the id, or search for the text")


def _forget_output(id: str, here: str) -> str:
    """Forget a stored output. Any program may print the same lines, so copies of them are not looked for."""
    with project.connect(_project_of_output(id, here)) as db, db.transaction():
        for fix in filter(None, [memories.get(db, fix_id) for fix_id in lessons.take_of_output(db, id)]):
            remember.forget(db, fix)  # it quotes the output's error
        outputs.remove(db, id)
    return ""


def _withdraw(box: mailbox.Mailbox, letter: mailbox.Letter) -> None:
    """Cancel a pending message, trying again if another process changes its state meanwhile."""
    while letter.is_pending and not receipts.withdraw(box, letter, "failed", "it was forgotten", answer_undelivered=0):
        letter = box.get_or_failed(letter.id)


def _forget_message(id: str, here: str) -> str:
    with mailbox.opened(write=False) as box:
        letters = box.with_answer(id)
    with mailbox.opened() as box:
        for letter in box.with_answer(id):
            _withdraw(box, letter)
    original = letters[0]
    roots = [*map(projects.root, mailbox.folders(original) or [here])]
    copies = _Copies([original.text, original.answer or ""], roots)
    copies.erase_in_projects()
    with mailbox.opened() as box, box.transaction():
        for letter in box.with_answer(id):
            box.delete(letter)
    return copies.caveat()


def _forget_mail(root: str) -> None:
    """Cancel and delete the messages from or to a project's sessions."""

    def of_project(box: mailbox.Mailbox) -> list[mailbox.Letter]:
        return [letter for letter in box.everything() if root in map(projects.root, mailbox.folders(letter))]

    if not os.path.exists(paths.store(mailbox.FILE_NAME)):
        return
    with mailbox.opened() as box:
        for letter in of_project(box):
            _withdraw(box, letter)
        with box.transaction():
            for letter in of_project(box):
                box.delete(letter)


def forget_project(folder: str) -> int:
    """Forget a project's memories, outputs, messages and working state, and return how many memories there were."""
    collector.collect(config.load())
    count = _forget_root(projects.root(folder))
    if former := moving.excluded_origin(folder):  # that move was not followed, so all is stored under its old name
        count += _forget_root(former)
    _remove_leftovers_of_forks()
    return count


def _forget_root(root: str) -> int:
    ahead = _times_ahead(root)
    last_said = max([_last_said([root]), *ahead])
    erasure.forget_project(root, last_said, min(ahead, default=0))
    _forget_mail(root)
    key = projects.key_of_root(root)
    for name in files.names_in(paths.store("projects", key)):
        if DAMAGED_SUFFIX in name:
            files.remove(paths.store("projects", key, name))
    with project.connect(key) as db, db.transaction():
        count = remember.forget_all(db, last_said)
        outputs.purge_index(db)
    return count

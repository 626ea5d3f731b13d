"""Forget whatever an id names, or a whole project, with the copies in every part of the store."""

from __future__ import annotations

from .. import config, files, paths
from ..errors import AgentlinkError
from ..git import projects
from ..mail import mailbox, receipts
from ..memory import remember, search
from ..memory import table as memories
from ..outputs import checks, collector
from ..outputs import table as outputs
from ..privacy.forgotten import GONE, Tombstones
from ..records import is_id
from ..sessions import index
from ..store import project
from ..store.database import DAMAGED_SUFFIX
from ..text import clip

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..store.database import Database

_MOST_ANCHORS = 50  # with more, sifting by them is no quicker than reading everything


class _Copies:
    """Erases the copies of some texts. Making one takes them out of the search index and the mail."""

    def __init__(self, texts: list[str], roots: list[str]) -> None:
        self._exact = [text for text in texts if len(text.split()) > 4]  # these go with their punctuation
        self._anchors = index.forget_text(*texts, roots=roots)
        self._tombstones = Tombstones()
        self._roots = {projects.key(root): root for root in roots}
        self.kept: list[str] = []  # the memories that somebody saved with these words in them
        mailbox.scrub()

    def scrubbed(self, text: str, key: str) -> str:
        """A text of the project with this key, without the copies. Its lines keep their numbers."""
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
        if not self._anchors:
            return " Its words are too common to erase elsewhere, so any copies stay."
        return f" Saved memories with the same words stay: {clip(', '.join(self.kept), 200)}." if self.kept else ""


def forget(id: str, here: str) -> str:
    """Forget a memory, an output or a message, and return the receipt.

    The copies go first: if this is cut short, the id is still there to be forgotten again.
    """
    collector.collect(config.load())
    forgetter = _output if is_id(id, "o") else _message if is_id(id, "q") else _memory
    return f"Forgot {id}.{forgetter(id, here)}"


def _memory(id: str, here: str) -> str:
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


def _output(id: str, here: str) -> str:
    """Its lines are any program's words, so they are not looked for elsewhere."""
    for key in dict.fromkeys([projects.key(here), *project.keys()]):
        with project.connect(key, write=False) as db:
            if not outputs.without_body(db, id):
                continue
        with project.connect(key) as db, db.transaction():
            for fix in filter(None, [memories.get(db, fix_id) for fix_id in checks.take_fixes(db, id)]):
                remember.forget(db, fix)  # it quotes the output's error
            outputs.remove(db, id)
        return ""
    raise AgentlinkError(f"there is no output {id} in {paths.store()}; check the id, or search for the text")


def _message(id: str, here: str) -> str:
    with mailbox.opened(write=False) as box:
        letters = box.with_answer(id)
    with mailbox.opened() as box:
        for letter in box.with_answer(id):
            if letter.is_pending:
                receipts.withdraw(box, letter, "failed", "it was forgotten", answer_undelivered=0)
    original = letters[0]
    roots = [*map(projects.root, mailbox.folders(original) or [here])]
    copies = _Copies([original.text, original.answer or ""], roots)
    copies.erase_in_projects()
    with mailbox.opened() as box, box.transaction():
        for letter in box.with_answer(id):
            box.delete(letter)
    return copies.caveat()


def forget_project(folder: str) -> int:
    """Forget its memories, outputs and working state. Returns how many memories there were."""
    collector.collect(config.load())
    index.forget_project(projects.root(folder))
    mailbox.forget_project(projects.root(folder))
    for name in files.names_in(paths.store("projects", key := projects.key(folder))):
        if DAMAGED_SUFFIX in name:
            files.remove(paths.store("projects", key, name))
    with project.connect(key) as db, db.transaction():
        count = remember.forget_all(db)
        outputs.purge_index(db)
    return count

"""Which sessions a search covers, and what of their words it may hold."""

from __future__ import annotations

from .. import agents, config, projects
from ..records import Session
from ..redact import mask
from . import index
from .tombstones import Tombstones

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..agents.entry import Entry
    from ..store.database import Database
    from .index import Mark

LONGEST_MESSAGE = 200_000
_LONGEST_SECRET = 20_000  # masked past the cut too, since half a secret would not be recognised
_BETWEEN = "\n\0\n"


class Reach:
    def __init__(self, here: str, all_projects: bool) -> None:
        self.tombstones = Tombstones()
        self._settings = config.load()
        self._project = "" if all_projects else projects.root(here)
        self._excluded: dict[str, bool] = {}
        self._projects: dict[str, str] = {}
        self._roots = {"": ""}

    def excludes(self, folder: str) -> bool:
        if folder not in self._excluded:
            self._excluded[folder] = config.is_excluded(folder, self._settings)
        return self._excluded[folder]

    def excluded_among(self, db: Database) -> list[Mark]:
        """Those that were indexed before their folder was excluded."""
        return index.in_folders(db, lambda mark: self.excludes(mark.cwd)) if self._settings["exclude"] else []

    def covers(self, mark: Mark) -> bool:
        if mark.hidden or self.excludes(mark.cwd):
            return False
        if self._project and mark.cwd not in self._projects:
            self._projects[mark.cwd] = mark.project()
        return not self._project or self._projects[mark.cwd] == self._project

    def describe(self, mark: Mark, session: Session) -> None:
        """Bring the mark up to date with the transcript's ends. Raises OSError or ValueError if it is unreadable."""
        session = Session(session.agent, session.id, session.path, session.updated_at, session.size)
        agents.catalogue(session.agent).summarise(session)  # on a copy: its title is not masked
        if session.cwd not in self._roots:
            self._roots[session.cwd] = projects.root(session.cwd)
        if session.cwd != mark.cwd:
            mark.cwd, mark.root = session.cwd, self._roots[session.cwd]
        mark.path, mark.size, mark.modified = session.path, session.size, session.updated_at
        mark.hidden = session.hidden

    def texts_of(self, mark: Mark, entries: list[Entry]) -> list[str]:
        """Masked, and without what was forgotten."""
        forgotten_at = self.tombstones.has_projects and self.tombstones.project_time(mark.project())
        most = LONGEST_MESSAGE + _LONGEST_SECRET
        texts = ["" if forgotten_at and e.at <= forgotten_at else e.text[:most].replace("\0", " ") for e in entries]
        masked = mask(_BETWEEN.join(texts)).split(_BETWEEN)  # several times quicker than one by one
        if len(masked) != len(texts):  # something that looks like a key ran from one into the next
            masked = [mask(text) for text in texts]
        return [self.tombstones.scrub(text)[:LONGEST_MESSAGE] for text in masked]


def speaker(entry: Entry) -> str:
    return "peer" if entry.peer else entry.role

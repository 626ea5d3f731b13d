"""Remembers each transcript's summary in index.db, for as long as its size and time stay the same."""

from __future__ import annotations

from .. import fast, log, projects
from ..errors import StoreError
from ..records import Session
from . import index
from .summaries import summarise
from .tombstones import Tombstones

_FIELDS = ("title", "opening", "cwd", "branch", "headless", "hidden", "archived")
_READER = 1  # raise it when summaries change, so that old ones are made anew


class SummaryCache:
    """If the store is read-only or broken, everything still works without it."""

    def __init__(self, forgotten: Tombstones) -> None:
        self._forgotten = forgotten
        self._new: list[tuple[str, str, str]] = []
        try:
            with index.database(write=False) as db:
                self._known = {row[0]: row[1:] for row in db.rows("SELECT path, stamp, summary FROM summaries")}
        except StoreError:
            self._known = {}

    def fill(self, session: Session) -> None:
        stamp, summary = self._known.get(ascii(session.path), ("", ""))
        if session.state == "closed" and stamp == self._stamp(session):
            for name, value in zip(_FIELDS, fast.loads(summary)):
                setattr(session, name, value)
            return
        summarise(session, self._forgotten)
        is_forgotten = self._forgotten.has_projects and self._forgotten.project_time(projects.root(session.cwd))
        if session.state == "closed" and not is_forgotten:
            summary = fast.dumps([getattr(session, name) for name in _FIELDS])
            self._new.append((ascii(session.path), self._stamp(session), summary))

    def forget(self, session: Session) -> None:
        self._new = [entry for entry in self._new if entry[0] != ascii(session.path)]
        if ascii(session.path) in self._known:
            self._new.append((ascii(session.path), "", ""))

    def save(self) -> None:
        if not self._new:
            return
        try:
            with index.database() as db, db.transaction():
                for path, stamp, summary in self._new if self._forgotten.are_current() else ():
                    db.run("DELETE FROM summaries WHERE path = ?", path)
                    if stamp:
                        db.run("INSERT INTO summaries VALUES (?, ?, ?)", path, stamp, summary)
        except StoreError as error:
            log.trouble("index", error)

    @staticmethod
    def _stamp(session: Session) -> str:
        return f"{_READER} {session.size} {session.updated_at!r}"

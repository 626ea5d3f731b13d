"""Remembers what a listing shows of each closed session, so that its transcript need not be read again."""

from __future__ import annotations

from .. import log, startup
from ..errors import StoreError
from ..git import projects
from ..privacy.forgotten import Tombstones
from ..records import Session
from . import index
from .transcript import summarise

_SUMMARY_FIELDS = ("title", "opening", "cwd", "branch", "headless", "hidden", "archived", "remote")
_SUMMARY_VERSION = 5  # raise it when summaries change, so that old ones are made anew


class SummaryCache:
    """Caches each closed session's title, folder and branch for as long as its transcript is unchanged.

    If the store is read-only or broken, everything still works without the cache.
    """

    def __init__(self, forgotten: Tombstones) -> None:
        self._forgotten = forgotten
        self._new: list[tuple[str, str, str]] = []
        try:
            with index.connect(write=False) as db:
                self._known = index.summaries(db)
        except StoreError:
            self._known = {}

    def fill(self, session: Session) -> None:
        stamp, summary = self._known.get(ascii(session.path), ("", ""))
        if session.state == "closed" and stamp == self._stamp(session):
            for name, value in zip(_SUMMARY_FIELDS, startup.loads(summary)):
                setattr(session, name, value)
            return
        summarise(session, self._forgotten)
        is_forgotten = self._forgotten.has_projects and self._forgotten.project_time(projects.root(session.cwd))
        if session.state == "closed" and not is_forgotten:
            summary = startup.dumps([getattr(session, name) for name in _SUMMARY_FIELDS])
            self._new.append((ascii(session.path), self._stamp(session), summary))

    def forget(self, session: Session) -> None:
        self._new = [entry for entry in self._new if entry[0] != ascii(session.path)]
        if ascii(session.path) in self._known:
            self._new.append((ascii(session.path), "", ""))

    def save(self) -> None:
        if not self._new:
            return
        try:
            with index.connect() as db, db.transaction():
                if not self._forgotten.are_current():
                    return
                for path, stamp, summary in self._new:
                    index.put_summary(db, path, stamp, summary)
        except StoreError as error:
            log.trouble("index", error)

    @staticmethod
    def _stamp(session: Session) -> str:
        return f"{_SUMMARY_VERSION} {session.size} {session.updated_at!r}"

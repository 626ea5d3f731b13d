"""The state that the handlers of one hook event share. Costly parts, such as the database, are loaded on first use."""

from __future__ import annotations

from .. import agents, paths
from ..errors import StoreError
from ..privacy import exclude
from ..records import Event, Reply, is_id

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..briefing.block import Block
    from ..briefing.briefing import Briefing
    from ..store.database import Database


class Context:
    """The state shared by the handlers of one hook event: the event, the settings, the reply and the database.

    Handlers do not modify `event`. Whatever one handler finds out for a later one is stored on this object.
    """

    def __init__(self, event: Event, settings: dict[str, Any]) -> None:
        self.event = event
        self.settings = settings
        self.reply = Reply()
        self.edited = event.edited  # also the files that a shell command changed, once those are found
        self.ended_at = 0.0  # when the tool call ended, if its edits are looked for later, outside its hook
        self.contested: dict[str, list[str]] = {}  # by worktree: edited files that other sessions have changed too
        self.made_check = False  # the output is of a test run or a build, which is to be followed up
        self._folder: str | None = None
        self._database: Database | None = None
        self._is_writable = False
        self._counted_bytes = 0

    @property
    def folder(self) -> str:
        """Return the folder that the agent is working in, or "" if the user has excluded the session's folder.

        This is the agent's current directory, or the session's starting folder if the agent has left the project.
        """
        if self._folder is None:
            from ..git import projects

            cwd = self.event.cwd
            home = self.event.start_folder or paths.current_folder()
            has_moved = cwd not in ("", home) and projects.root(cwd) == projects.root(home)
            if exclude.is_excluded(home, self.settings):
                self._folder = ""
            else:
                self._folder = cwd if has_moved else home
        return self._folder

    def database(self, *, write: bool = True) -> Database:
        """Return the project's database, which stays open until `close`."""
        if not self._database or (write and not self._is_writable):
            from ..git import projects
            from ..store import project

            self.close()
            self._database = project.connect(projects.key(self.folder), write=write).__enter__()
            self._is_writable = write
        return self._database

    def close(self, error: BaseException | None = None) -> BaseException | None:
        """Close the database, and return `error`, converted to a readable StoreError if it is an SQLite error."""
        database = self._database
        self._database = None
        try:
            if database:
                database.__exit__(None, error, None)
        except StoreError as explained:
            return explained
        return error

    def room(self) -> int:
        """Return how many more bytes of text the client will accept in this hook's reply."""
        return self.reply.room(agents.hooks(self.event.agent).CONTEXT_BYTES)

    def memory_room(self) -> int:
        """Return how many more bytes of memories fit in the reply, under the client's limit and `memory_tokens`."""
        from ..briefing.block import BYTES_PER_TOKEN

        return min(int(self.settings["memory_tokens"] * BYTES_PER_TOKEN) - self.reply.memory_bytes, self.room())

    def start_briefing(self, *, is_fresh: bool = False) -> Briefing:
        """Return an empty briefing that will omit the memories this agent already has, unless `is_fresh` is set."""
        from ..briefing.block import Block
        from ..briefing.briefing import Briefing
        from ..memory.record import Moment

        db = self.database()
        event = self.event
        room = self.memory_room() if self.settings["memory"] else 0
        block = Block(db, self.folder, room, None if is_fresh else event.who)
        own_session = "" if is_fresh or event.in_subagent else event.session_id
        return Briefing(block, db, self.folder, Moment(), event.agent, own_session)

    def give(self, block: Block) -> None:
        """Add the briefing in `block` to the reply, and record that the agent has seen it. Call in a transaction."""
        block.note_as_given(self.database(), self.event.who)
        if block.text:
            self.reply.context.append(block.text)
        self.count_added()  # in this transaction, since a further one costs a millisecond

    @property
    def uncounted_bytes(self) -> int:
        """Return how many bytes of the reply's text have not yet been recorded for `agentlink stats`."""
        texts = [*self.reply.context, self.reply.briefing]
        return sum(len(text.encode(errors="replace")) for text in texts) - self._counted_bytes

    def count_added(self) -> None:
        """Record for `stats` how many bytes the reply adds to the context. Call inside a transaction."""
        if size := self.uncounted_bytes:
            from ..outputs import overhead

            overhead.add(self.database(), size)
            self._counted_bytes += size

    def inherit_memories(self) -> None:
        """Record that this subagent, a copy of its session, already has the memories that the session was given."""
        from ..memory import table
        from ..work import told

        db = self.database()
        keys = told.keys(db, (self.event.agent, self.event.session_id, ""))
        told.add(db, self.event.who, [key for key in keys if is_id(key, "m") or table.get(db, key)])

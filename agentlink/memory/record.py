"""Defines `Memory`, one stored fact about a project such as a task or a rule, and two helpers for ranking memories."""

from __future__ import annotations

import time

from ..git import projects

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

STATED_KINDS = ("rule", "decision", "note")  # those that `remember` takes
LASTING_KINDS = (*STATED_KINDS, "fix")  # short ones that hold beyond their task
KINDS = (*STATED_KINDS, "task", "fix", "pitfall", "standing", "summary", "commit", "document")
MAX_CHARACTERS = 20_000
MAX_FILES = 200
# After its first line, a task or a summary has some of these lines.
DETAILS = "\nDetails: "
LATEST = "\nLatest: "
OUTCOME = "\nOutcome: "
CAVEAT = "\nCaveat: "
STOPPED = "\nStopped: "
PARTS = (DETAILS, LATEST, OUTCOME, CAVEAT, STOPPED)
_LENGTH_WEIGHT = 0.5  # in a memory's breadth, where the number of its files weighs 1


class Memory:
    """One stored fact about a project, such as a finished task, a decision or a rule, with who made it and when."""

    def __init__(
        self, kind: str, text: str, *, author: str = "agent", role: str = "", files: Sequence[str] = ()
    ) -> None:
        self.number = 0  # its row, once stored
        self.id = ""  # made when it is stored, unless it has one
        self.kind = kind
        self.text = text
        self.author = author  # user, agent or import
        self.role = role
        self.files = list(files)  # relative to the repository
        self.created_at = time.time()
        self.agent = ""
        self.session = ""
        self.branch = ""
        self.commit = ""
        self.source = ""  # a digest of where it was found, by which it is recognised when it is found again
        self.replaced_by = ""
        self.is_quotation = False  # an agent saved it, and it is what its user typed, word for word
        self.is_global = False  # a rule for every project
        self.parts: dict[str, str] = {}  # of a task or a summary: what follows each label of PARTS in its text
        self.pairs: list[tuple[str, str]] = []  # of the note on files that change together
        self.refused = ""  # of a pitfall in which a command had to be changed: that command
        self.worked = ""  # and what it was changed to

    @property
    def headline(self) -> str:
        return self.text.partition("\n")[0]

    def part(self, label: str) -> str:
        """Return the section of the text under `label`, such as OUTCOME, or "" if there is none."""
        return self.parts.get(label, "")

    def add_parts(self, parts: dict[str, str]) -> None:
        """Append {label: text} sections, such as the outcome, to `text` and keep them in `parts`. Skip empty ones."""
        self.parts = {label: text for label, text in parts.items() if text}
        self.text += "".join(label + text for label, text in self.parts.items())

    @property
    def breadth(self) -> float:
        """Return a score that grows with the number of files and the text's length, as big work bears on more tasks."""
        from math import log  # imported late, as a session's start does not need it

        return log(1 + len(self.files)) + _LENGTH_WEIGHT * log(1 + len(self.text))

    def made_in(self, folder: str, agent: str = "", session: str = "") -> Memory:
        """Set the memory's origin to `agent`, `session`, and the branch and commit of `folder`. Return self."""
        self.branch = projects.branch(folder)
        self.commit = projects.commit(folder)
        self.agent = agent
        self.session = session
        return self

    def sibling(self, kind: str, text: str) -> Memory:
        """Return a new memory of `kind` and `text`, with this memory's author, role, files, time and origin."""
        other = Memory(kind, text, author=self.author, role=self.role, files=self.files)
        other.created_at = self.created_at
        other.agent = self.agent
        other.session = self.session
        other.branch = self.branch
        other.commit = self.commit
        return other


class Ranked:
    """A memory chosen as relevant, with the points that each criterion gave it. Its score is their sum."""

    def __init__(self, memory: Memory, signals: dict[str, float] | None = None) -> None:
        self.memory = memory
        self.signals = signals or {}
        self.score = sum(self.signals.values())


class Moment:
    """The point in time from which memories are looked up: now or, with `as_of`, a past time.

    A past time hides later memories. Now hides none, since a wrong clock can date a memory in the future.
    """

    def __init__(self, as_of: float | None = None) -> None:
        self.now = time.time() if as_of is None else as_of
        self.until = float("inf") if as_of is None else as_of

    def age(self, at: float) -> float:
        """Return how many seconds before this moment the time `at` was; 0 if it is later."""
        return max(0, self.now - at)

"""Collects the report's data: each session's tasks, edits, test runs and messages, in order of time."""

from __future__ import annotations

from dataclasses import dataclass, field

from .. import agents
from ..git import projects
from ..mail import mailbox
from ..mail.mailbox import Letter
from ..memory import table
from ..memory.record import CAVEAT, OUTCOME
from ..outputs import checks
from ..records import Session
from ..sessions.directory import Directory, caption
from ..sessions.indexer import Coverage
from ..store.database import Database
from ..work import edits, workers

MOST_SESSIONS = 100
MOST_STEPS = 300  # only a session's last steps are kept
_SAME_STEP_SECONDS = 600  # edits in a row that are closer than this are one step


@dataclass
class StoryStep:
    at: float
    kind: str  # a memory's kind, or edit, passed, failed, ran or message
    text: str
    detail: str = ""
    files: list[str] = field(default_factory=list)
    id: str = ""  # for `recall`


@dataclass(eq=False)
class Story:
    session: Session
    number: int
    steps: list[StoryStep] = field(default_factory=list)
    steps_left_out: int = 0

    @property
    def title(self) -> str:
        return caption(self.session)

    @property
    def client(self) -> str:
        return agents.LABELS.get(self.session.agent, self.session.agent)


@dataclass
class Exchange:
    """A message between two sessions, with its answer.

    `sender` or `target` is None if that side is not a session in the report, such as a user at the command line.
    """

    letter: Letter
    sender: Story | None
    target: Story | None
    text: str
    answer: str

    @property
    def sender_name(self) -> str:
        return self.sender.title if self.sender else self.letter.sender_label

    @property
    def target_name(self) -> str:
        return self.target.title if self.target else self.letter.target_label


class Chronicle:
    """A project's sessions, each with its steps, and the messages between them, gathered for the report.

    Closed sessions older than `days` days are left out. `since` is the same cut-off as a Unix time.
    """

    def __init__(self, db: Database, folder: str, days: float, since: float) -> None:
        directory = Directory()
        sessions, has_more = directory.recent(days, False, projects.root(folder), MOST_SESSIONS)
        sessions += _without_transcript(db, directory, since)
        self.damage = directory.damage
        self.has_more = has_more or len(sessions) > MOST_SESSIONS
        self.stories = [Story(session, n, _steps(db, session)) for n, session in enumerate(sessions[:MOST_SESSIONS])]
        self.exchanges = _exchanges(self.stories, Coverage(folder, False), since)
        for exchange in self.exchanges:
            _add_steps(exchange)
        for story in self.stories:
            steps = _merged(sorted(story.steps, key=lambda step: step.at))
            story.steps = steps[-MOST_STEPS:]
            story.steps_left_out = max(0, len(steps) - MOST_STEPS)


def _without_transcript(db: Database, directory: Directory, since: float) -> list[Session]:
    """Return the sessions active after `since` whose transcript is gone, rebuilt from their stored task memories."""
    on_disk = {(session.agent, session.id) for session in directory.everything()}
    found: dict[tuple[str, str], Session] = {}
    for task in table.tasks_since(db, since):
        if (task.agent, task.session) not in on_disk:
            session = found.setdefault((task.agent, task.session), Session(task.agent, task.session))
            session.title = session.title or task.headline
            session.branch = task.branch or None
            session.updated_at = task.created_at
    return sorted(found.values(), key=lambda session: -session.updated_at)


def _steps(db: Database, session: Session) -> list[StoryStep]:
    steps = []
    for memory in table.of_session(db, session.agent, session.id, ""):
        if memory.kind == "summary":
            continue
        text = memory.headline
        outcome = f"{memory.part(OUTCOME)} {memory.part(CAVEAT)}".strip()
        detail = "Replaced since." if memory.replaced_by else outcome
        files = memory.files if memory.kind == "task" else []
        steps.append(StoryStep(memory.created_at, memory.kind, text, detail, files, memory.id))
    worker = workers.get(db, (session.agent, session.id, ""))
    if worker.task and worker.turn and all(step.text != worker.task for step in steps):
        detail = "It ended with no outcome." if session.state == "closed" else "Under way."
        steps.append(StoryStep(worker.task_at, "task", worker.task, detail))
    steps += [
        StoryStep(edit.at, "edit", "", files=[edit.path]) for edit in edits.of_session(db, session.agent, session.id)
    ]
    for check in checks.of_session(db, session.agent, session.id):
        kind = "ran" if check.verdict == "unknown" else check.verdict
        steps.append(StoryStep(check.created_at, kind, check.command, check.summary, id=check.id))
    return steps


def _merged(steps: list[StoryStep]) -> list[StoryStep]:
    merged: list[StoryStep] = []
    for step in steps:
        if merged and step.kind == merged[-1].kind == "edit" and step.at - merged[-1].at < _SAME_STEP_SECONDS:
            merged[-1].files = list(dict.fromkeys(merged[-1].files + step.files))
        else:
            merged.append(step)
    return merged


def _exchanges(stories: list[Story], coverage: Coverage, since: float) -> list[Exchange]:
    by_id = {(story.session.agent, story.session.id): story for story in stories}
    with mailbox.opened(write=False) as box:
        letters = box.written_since(since)
    found = []
    for letter in letters:
        sender = by_id.get((letter.sender_agent, letter.sender_id))
        target = by_id.get((letter.target_agent, letter.target_id))
        if sender or target:
            text = coverage.tombstones.scrub(letter.text)
            answer = coverage.tombstones.scrub(letter.answer or "")
            found.append(Exchange(letter, sender, target, text, answer))
    return found


def _add_steps(exchange: Exchange) -> None:
    letter = exchange.letter
    verb = "Asked" if letter.wants_answer else "Told"
    detail = f"Answer: {exchange.answer}" if exchange.answer else f"State: {letter.state}."
    for story, opening in (
        (exchange.sender, f"{verb} “{exchange.target_name[:80]}”"),
        (exchange.target, f"{letter.kind.capitalize()} from “{exchange.sender_name[:80]}”"),
    ):
        if story:
            story.steps.append(
                StoryStep(letter.created_at, "message", f"{opening}: {exchange.text}", detail, id=letter.id)
            )

"""Reads a session's messages from its transcript, last first, and works out the session's title."""

from __future__ import annotations

from itertools import islice

from .. import agents, config, envelope, prompts
from ..agents import accounts
from ..errors import AgentlinkError
from ..privacy import exclude
from ..privacy.forgotten import Tombstones, current
from ..privacy.redact import mask
from ..records import BY_JOB, BY_NOTICE, BY_QUESTION, REQUEST, Damage, Message, Session, seconds_at

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from ..records import Entry

_TITLE_LENGTH = 200
_CARRYING_ON = "Carry on with this work: "
_STEPS_FOR_TITLE = 2000
_MESSAGES_FOR_REQUEST = 2000


class Excerpt:
    """Holds a run of one session's messages, oldest first."""

    def __init__(self) -> None:
        self.messages: list[Message] = []
        self.request: Message | None = None  # the latest request for work, which may be older than `messages`
        self.has_earlier = False
        self.damage = Damage()


def newest_first(session: Session, damage: Damage, actions: bool, start: int | None = None) -> Iterator[Entry]:
    """Yield the session's messages, last first, with secrets not yet masked. `actions` includes tool calls.

    A message from another agent loses the wrapper text that agentlink put around it. Unreadable lines are counted in
    `damage`.
    """
    transcripts = agents.transcripts(session.agent)
    return _unwrapped(session, lambda: transcripts.newest_first(session, damage, actions, start))


def outline(session: Session, start: int) -> Iterator[Entry]:
    """Yield the prompts, summaries, plans, edits and commits up to the position `start`, last first.

    For a client that has no quick way to pick those out, every entry is yielded.
    """
    read_outline = getattr(agents.transcripts(session.agent), "outline", None)
    if not read_outline:
        return newest_first(session, Damage(), True, start)
    return _unwrapped(session, lambda: read_outline(session, Damage(), start))


def _unwrapped(session: Session, entries: Callable[[], Iterator[Entry]]) -> Iterator[Entry]:
    try:
        for message in entries() if session.path else ():
            if message.role == "user" and (opened := envelope.unwrap(message.text)):
                message.cause = envelope.kind_of(message.text)
                message.peer, message.text = opened
            elif message.peer and not message.cause:
                message.cause = BY_NOTICE
            yield message
    except OSError as error:
        raise AgentlinkError(f"cannot read {session.path}: {error.strerror or error}") from None


def read(session: Session, last: int, *, before: int | None = None, actions: bool = False) -> Excerpt:
    """Return the `last` messages (0: all) whose position is below `before`, oldest first, with secrets masked."""
    excerpt = Excerpt()
    count = 0
    for message in newest_first(session, excerpt.damage, actions):
        if before is not None and message.position >= before:
            continue
        if message.action == "reported" and not actions:
            continue
        if last and count == last:
            excerpt.has_earlier = True
            break
        if not message.action:
            count += 1
        message.text = _as_shown(message)
        excerpt.messages.append(message)
    excerpt.messages.reverse()
    return excerpt


def _as_shown(message: Message) -> str:
    if message.role == "user" and not message.peer:
        return mask(prompts.without_launchers_words(message.text)) or "[only a launcher's instructions]"
    return mask(message.text)


def running_request(session: Session) -> Message | None:
    """Return the latest message in which the user or another agent asked for work, with secrets masked; or None."""
    for message in islice(newest_first(session, Damage(), False), _MESSAGES_FOR_REQUEST):
        is_asked = message.role == "user" and not message.is_aside and message.cause in ("", BY_QUESTION, BY_JOB)
        if is_asked and prompts.kind(prompts.clean(message.text)) == REQUEST:
            message.text = _as_shown(message)
            return message
    return None


def last_prompt_time(session: Session, not_before: str) -> str:
    """Return the ISO time of the user's last prompt, or the ISO time `not_before` if there was no prompt since."""
    for message in newest_first(session, Damage(), False):
        if message.at < not_before:
            break
        if message.role == "user" and not message.peer and not message.is_aside:
            return message.at
    return not_before


def began_before(session: Session, time: float) -> bool:
    """Return True if any of a session's messages is from before `time`, or if its transcript cannot be read."""
    if session.updated_at < time:
        return True
    try:
        return any(0 < seconds_at(message.at) < time for message in newest_first(session, Damage(), False))
    except (AgentlinkError, ValueError):
        return True


def _without_forgotten(title: str, session: Session, forgotten: Tombstones) -> str:
    """Return the title without any text that the user has had forgotten since the session began."""
    if_old = forgotten.scrub(title, session.cwd)
    if if_old == title or if_old == forgotten.scrub(title, session.cwd, session.updated_at):
        return if_old
    began: str | float = session.updated_at
    try:
        for message in newest_first(session, Damage(), False):
            began = message.at or began
    except AgentlinkError:
        return if_old
    return forgotten.scrub(title, session.cwd, began)


def as_title(text: str, session: Session, forgotten: Tombstones | None = None) -> str:
    """Return `text` as a title of at most 200 characters, without secrets or forgotten text.

    Secrets are masked before the cut, since half a secret would not be recognised.
    """
    text = mask(text[: _TITLE_LENGTH * 40])
    text = _without_forgotten(text, session, forgotten or current())
    # Not `text.clip`, which joins lines: the `title` field of the JSON output keeps them.
    return text if len(text) <= _TITLE_LENGTH else text[: _TITLE_LENGTH - 1] + "…"


def task_handed_over(prompt: str) -> str:
    """Return a title for a handoff prompt, which tells an agent to carry on with another session's work.

    The title quotes the first prompt of that other session. Returns "" for any other prompt, or if the other session is
    gone or private.
    """
    seen = set()
    while prompt.startswith(prompts.CARRY_ON) and prompt not in seen:
        seen.add(prompt)
        agent, id = prompts.handed_over_by(prompt)
        earlier = _in_any_account(agent, id) if id else None
        if not earlier:
            return ""
        try:
            agents.transcripts(agent).summarise(earlier)
        except (OSError, ValueError):
            return ""
        if earlier.updated_at < exclude.hidden_until(earlier.cwd, config.load()):
            return ""
        prompt = as_title(earlier.opening, earlier)
    return f"{_CARRYING_ON}{prompt.removeprefix(_CARRYING_ON)}" if seen else ""


def _has_topic(opening: str) -> bool:
    return prompts.has_topic(opening) and prompts.kind(opening) == REQUEST


def _topic_of_work(session: Session) -> str:
    """Return the title of the session's pull request or commit or, if it has changed files, its branch; else ""."""
    try:
        entries = list(islice(newest_first(session, Damage(), True), _STEPS_FOR_TITLE))
    except AgentlinkError:
        return ""
    from . import shipping  # imported late: most listings do not need it

    shipped = [shipment for entry in reversed(entries) for shipment in shipping.shipped_by(entry)]
    has_edits = any(entry.action == "edited" for entry in entries)
    by_branch = shipping.topic_of_branch(session.branch or "") if has_edits else ""
    return shipping.topic(shipped) or by_branch


def summarise(session: Session, forgotten: Tombstones | None = None) -> None:
    """Fill in the session's title, folder and branch from its transcript.

    For an open session, the folder and the `headless` flag that the running client reported are kept.
    """
    cwd = session.cwd
    headless = session.headless
    agents.transcripts(session.agent).summarise(session)
    if session.opening.startswith(prompts.CARRY_ON):
        inherited = task_handed_over(session.opening) or session.opening
        if session.title == session.opening:
            session.title = inherited
        session.opening = inherited
    if session.title and session.title == session.opening and not _has_topic(session.opening):
        session.title = _topic_of_work(session) or session.title
    session.title = session.title and as_title(session.title, session, forgotten)
    session.opening = as_title(session.opening, session, forgotten)
    if session.state != "closed":
        session.cwd = cwd or session.cwd
        session.headless = headless


def _in_any_account(agent: str, id: str) -> Session | None:
    for account in accounts.every(agent):
        with account:
            if found := agents.transcripts(agent).sessions(id):
                return found[0]
    return None

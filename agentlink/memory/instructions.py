"""Reads the user's prompts, to verify a quotation that an agent saves, and to suggest rules worth saving.

A verified quotation is given to every later agent. Anything else that an agent saves is given only when it bears on a
task.
"""

from __future__ import annotations

import re

from .. import config, prompts, words
from ..errors import AgentlinkError
from ..git import projects
from ..privacy import exclude
from ..privacy.forgotten import GONE, Tombstones
from ..privacy.redact import mask
from ..records import CHORE, REQUEST, Damage, Session, iso_time
from ..sessions import directory, transcript
from ..store import project
from ..work import prose, workers
from . import global_rules, table, topics

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

_LEAST_QUOTED_WORDS = 3
_OPENERS = frozenset("no nope ok okay and also but oh btw please remember note that actually hey well so".split())
_SESSIONS_READ = 200
_MOST_SUGGESTED = 20
_LONGEST_PROMPT = 1500  # a longer one is a specification, whose "always" is about one feature
_SENTENCE_WORDS = range(4, 45)
_REQUEST_WORDS = range(4, 80)  # a shorter one is as quick to type as a command
_SESSIONS_OF_A_HABIT = 3  # a prompt is suggested once it was typed in this many sessions
_ALIKE = 0.6  # the overlap of word stems, from 0 to 1, at which two texts count as the same
_STANDING = (
    r"(?:^|[,:] |\b(?:and|but|please|you|we|should|must|to) )(?:always|never)\b|\b(?:from now on|going forward)\b"
    r"|\bin (?:the )?future\b|\b(?:whenever|every time|each time) (?:you|we)\b|\bi (?:prefer|told you|keep telling)\b"
    r"|^(?:please )?(?:remember (?:that|to)|stop \w+ing)\b|\bwe (?:don't|do not) use\b"
    r"|^(?:no, )?(?:please )?use \S+(?: \S+)?,? (?:not|instead of|rather than) \S+$"
)
_ORDER = (
    r"^(?:no, |also |and |please )*(?:don't|do not|make sure|use|run|keep|avoid|only|no need|prefer|follow|ensure)\b"
)


def _typed(session: Session) -> Iterator[tuple[str, str]]:
    """Yield (text, time) for each prompt that the user typed in `session`, newest first, without pasted text."""
    for message in transcript.newest_first(session, Damage(), False):
        if message.role == "user" and not message.peer and not message.inherited:
            # Of a dialog, only what follows the model's question is the user's.
            lines = [line.rpartition(" → ")[2] for line in message.text.split("\n")]
            yield prompts.split("\n".join(lines) if message.is_aside else message.text)[0], message.at


def _plain(text: str) -> list[str]:
    """Return the words of `text` in lower case, without punctuation or opening filler such as "ok, please"."""
    said = words.pieces(text.lower().replace("’", "").replace("'", ""))
    start = next((at for at, word in enumerate(said) if word not in _OPENERS), len(said))
    return said[start:]


def are_users_words(text: str, session: Session, folder: str) -> bool:
    """Return True if `text` is one or more whole sentences that the user typed in `session`.

    Part of a sentence will not do: "push to main" is in "never push to main".
    """
    wanted = _plain(words.composed(mask(text)))
    if len(wanted) < _LEAST_QUOTED_WORDS:
        return False
    with project.connect(projects.key(folder), write=False) as db:
        under_way = workers.get(db, (session.agent, session.id, "")).prompt  # its transcript may lag behind
    session = session if session.path else directory.look_up(session.agent, session.id) or session
    try:
        return _is_quoted(wanted, under_way) or any(_is_quoted(wanted, mask(said)) for said, _ in _typed(session))
    except AgentlinkError:
        return False


def _is_quoted(wanted: list[str], prompt: str) -> bool:
    """Return True if the words `wanted` are whole sentences of `prompt`, or all that follows "Remember …: "."""
    sentences = [
        sentence for passage in prose.passages(prompt[: prompts.READ_CHARACTERS]) for sentence in passage.sentences
    ]
    for first, opening in enumerate(sentences):
        lead, colon, rest = opening.partition(": ")
        is_announced = bool(colon) and "remember" in lead.lower()
        for quoted in [opening, rest] if is_announced else [opening]:
            for following in [*sentences[first + 1 :], ""]:
                if _plain(quoted) == wanted and not quoted.endswith("?"):
                    return True
                if len(_plain(quoted)) >= len(wanted):
                    break
                quoted += f" {following}"
    return False


class Suggestion:
    """A sentence or a whole prompt that the user typed, which they may want to save as a rule or a command."""

    def __init__(self, text: str, at: str, kind: str) -> None:
        self.text = text
        self.at = at
        self.kind = kind  # "rule" or "request"
        self.stems = set(topics.stems(text))
        self.sessions: list[str] = []

    @property
    def is_likely(self) -> bool:
        """Return True if this is worth suggesting: it recurs across sessions, or is worded like "always …"."""
        if self.kind == "request":
            return len(self.sessions) >= _SESSIONS_OF_A_HABIT
        return len(self.sessions) > 1 or bool(re.search(_STANDING, self.text.lower()))


def suggestions(folder: str) -> list[Suggestion]:
    """Return the prompts that the user keeps typing in a project, then their sentences that look like unsaved rules.

    In each group, those typed in the most sessions come first.
    """
    if exclude.is_excluded(folder, config.load()):
        return []
    with project.connect(projects.key(folder), write=False) as db:
        saved = [*table.users_rules(db, float("inf")), *global_rules.listed()]
    rules = [set(topics.stems(rule.text)) for rule in saved]
    requests: list[Suggestion] = []
    sentences: list[Suggestion] = []
    likely: set[Suggestion] = set()
    for session, new in _candidates(projects.root(folder)):
        if not new.stems or any(words.similarity(new.stems, rule) >= _ALIKE for rule in rules):
            continue
        found = requests if new.kind == "request" else sentences
        same = next((old for old in found if words.similarity(new.stems, old.stems) >= _ALIKE), new)
        if same is new:
            found.append(new)
        if session.id not in same.sessions:
            same.sessions.append(session.id)
        if same.is_likely or new.is_likely:
            likely.add(same)
    return [*_best(requests, likely), *_best(sentences, likely)]


def _best(found: list[Suggestion], likely: set[Suggestion]) -> list[Suggestion]:
    kept = [each for each in found if each in likely]
    return sorted(kept, key=lambda each: (len(each.sessions), each.at), reverse=True)[:_MOST_SUGGESTED]


def _candidates(root: str) -> Iterator[tuple[Session, Suggestion]]:
    forgotten = Tombstones()
    for session in directory.Directory().recent(0, False, root, _SESSIONS_READ)[0]:
        try:
            said = [(text, at or iso_time(session.updated_at)) for text, at in _typed(session)]
        except AgentlinkError:
            continue  # `list` warns of it
        for text, at in said:
            if len(text) <= _LONGEST_PROMPT and not prompts.is_plan(text) and not forgotten.went_with_project(root, at):
                yield from ((session, each) for each in _in_prompt(forgotten.scrub(mask(text), root, at), at))


def _in_prompt(text: str, at: str) -> list[Suggestion]:
    """Return a suggestion for each rule-like sentence of the prompt `text`, or else for the whole prompt; or []."""
    sentences = [sentence for passage in prose.passages(text) for sentence in passage.sentences]
    found = [Suggestion(sentence, at, "rule") for sentence in sentences if _may_be_instruction(sentence)]
    request = " ".join(prompts.clean(text).split())
    is_typed_out = len(request.split()) in _REQUEST_WORDS and not request.startswith(("/", "$")) and GONE not in request
    if not found and is_typed_out and prompts.kind(request) in (REQUEST, CHORE):
        return [Suggestion(request, at, "request")]
    return found


def _may_be_instruction(sentence: str) -> bool:
    said = sentence.lower().rstrip(".! ")
    if len(said.split()) not in _SENTENCE_WORDS or said.endswith(("?", ":")) or GONE in said:
        return False
    return bool(re.search(_STANDING, said) or re.search(_ORDER, said))

"""Writes the part of a session's handoff summary that says what was asked, and what the user ruled out."""

from __future__ import annotations

import re

from .. import prompts
from ..records import BY_USER, CHORE, REQUEST, Entry
from ..text import count, listed
from ..work import limits
from ..work.steps import GAP
from .fitting import ends_of, section, start_of, tidied, tokens

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from ..work.turn import Turn

    Clean = Callable[[str, float], str]

# How many characters each text gets for each unit of a handoff's scale.
_RUNNING = 200
_ANSWERED_BY_FEW_WORDS = 30
_PLAN = 20
_INSTRUCTIONS = 16
_PASTED = 16
_LIMITS = 12
_ANSWERED = 5
_OLD_PLAN = 3
_EARLIER = 4
_GOAL = 2

_SHARE_OF_REQUEST = 0.7  # of the budget: a request that fits into this is whole, whatever else must go
_LEAST = 130  # characters of a text that is shown at all
_FEW_WORDS = 200  # a prompt with fewer characters probably refers to the message before it
_LONGEST_OWN_WORDS = 1500
_RECENT_TURNS = 3
_MOST_EARLIER = 100  # prompts that are looked at for the list of earlier ones
_ATTACHED = re.compile(r"attached these files[^\n]*((?:\n- [^\n]+)+)")


class Prompt:
    """Holds one prompt with its secrets masked, split into what the user typed and what they pasted."""

    def __init__(self, turn: Turn, clean: Clean) -> None:
        typed, pasted = prompts.split(turn.said)
        self.turn = turn
        self.typed = tidied(clean(typed, turn.began))
        self.pasted = tidied(clean("\n".join(pasted), turn.began))
        self.is_plan = prompts.is_plan(typed)


class Requests:
    """Picks out and formats what a session was asked: its first and current request, plan and restrictions.

    `clean(text, time)` must return the text without secrets.
    """

    def __init__(self, turns: list[Turn], clean: Clean) -> None:
        self._turns = turns
        self._clean = clean
        asked = [turn for turn in turns if turn.kind == REQUEST or (turn.cause == BY_USER and turn.said)] or turns[-1:]
        requests = [turn for turn in asked if turn.kind == REQUEST]
        self.goal_turn = (requests or asked)[0]
        self.running_turn = (requests or asked)[-1]
        self.last_prompted = asked[-1]
        self.chore = self._open_chore()
        self.begin = turns.index(self.running_turn)  # where the work on the running request begins, in `turns`

        self.given: set[Entry] = set()  # the agent's messages quoted here, which the list of steps leaves out
        self._running = Prompt(self.running_turn, clean)
        self._running_tokens = tokens(self._running.typed)
        self._answered = self._message_before(self.running_turn)
        self._last_answered = self._last_answer()
        self._instructions = self._instructions_of(self.running_turn)
        self._planned, self.plan = self._latest_plan()
        self.earlier = self._said_in(turns[: self.begin][-_MOST_EARLIER:])
        if self.begin > _MOST_EARLIER:
            self.earlier.insert(0, f"{GAP} earlier requests")
        self.since = self._said_in(turns[self.begin :])
        self._limits = self._users_limits()
        lists = [found for turn in turns for found in _lists_of_attachments(turn)]
        self._attached = [clean(path, 0) for found in lists for path in found.split("\n- ")[1:]]

    def all_later(self) -> list[str]:
        """Return all that was asked after the session's first request, oldest first."""
        running = [] if self.running_turn is self.goal_turn else [self._line(self.running_turn)]
        return [*self.earlier, *running, *self.since]

    def _open_chore(self) -> Turn | None:
        """Return the last routine follow-up prompt, such as "merge main and push", if it is unfinished; or None.

        The follow-up counts only if the main request had been answered before it.
        """
        later = self._turns[self._turns.index(self.running_turn) :]
        chores = [turn for turn in later if turn.kind == CHORE]
        if not chores:
            return None
        at = later.index(chores[-1])
        was_answered = any(turn.answer for turn in later[:at])
        is_open = not any(turn.answer for turn in later[at:])
        return chores[-1] if was_answered and is_open else None

    def _message_before(self, turn: Turn) -> str:
        before = self._turns[: self._turns.index(turn)][-1:]
        words = [step for each in before for step in each.steps if step.role == "assistant" and not step.action]
        self.given.update(words[-1:])
        return tidied(self._clean(words[-1].text, before[0].ended)) if words else ""

    def _last_answer(self) -> str:
        """Return the agent's last finished reply between the current request and the user's last prompt, or "".

        An interrupted reply is skipped: the user may have interrupted in order to reject it.
        """
        between = self._turns[self.begin : self._turns.index(self.last_prompted)]
        answered = [at for at, turn in enumerate(between, self.begin) if turn.answer]
        return self._message_before(self._turns[answered[-1] + 1]) if answered else ""

    def _instructions_of(self, turn: Turn) -> str:
        """Return the text that a slash command or a skill in the prompt of `turn` expanded to, or ""."""
        texts = []
        for step in turn.steps:
            if step.action == "instructed":
                texts.append(step.text)
            elif step.action not in ("", "called"):  # the work has begun
                break
        return tidied(self._clean("\n".join(texts), turn.began))

    def _latest_plan(self) -> tuple[Turn, str]:
        for turn in reversed(self._turns):
            if plans := [step for step in turn.steps if step.is_plan]:
                self.given.add(plans[-1])
                return turn, tidied(self._clean(plans[-1].text, turn.ended))
            if prompts.is_plan(turn.prompt):
                return turn, Prompt(turn, self._clean).typed
        return self.goal_turn, ""

    def _line(self, turn: Turn) -> str:
        prompt = Prompt(turn, self._clean)
        words = prompt.typed.partition("\n")[0] if prompt.is_plan else prompt.typed
        if turn.sender:
            return prompts.as_job(self._clean(turn.sender, turn.began), words)
        return f"{words} (with pasted text)".strip() if prompt.pasted else words

    def _said_in(self, turns: list[Turn]) -> list[str]:
        """Return what was asked in `turns`, a line each, except the session's first and its current request.

        Prompts from before the current request are left out if they are only remarks or corrections.
        """
        said = []
        for turn in turns:
            is_current = turn.began >= self.running_turn.began and turn.cause == BY_USER
            counts = turn.kind == REQUEST or is_current
            if counts and turn not in (self.goal_turn, self.running_turn):
                said.append(self._line(turn))
            for aside in _asides(turn):
                text = self._clean(aside.text, turn.ended)
                said += text.split("\n") if " → " in text else [text]
        return [" ".join(text.split()) for text in said if text]

    def _users_limits(self) -> dict[str, Turn]:
        """Return the user's sentences that restrict the work, such as "do not push", each mapped to its latest turn.

        The sentences of the first request come first, then the rest, newest first.
        """
        found: dict[str, Turn] = {}
        for turn in [self.goal_turn, *reversed(self._turns)]:
            texts = [aside.text for aside in _asides(turn)]
            if turn.cause == BY_USER and limits.may_hold(turn.said):
                typed = prompts.split(turn.said)[0]
                if turn is self.running_turn or not prompts.is_plan(typed):
                    texts.insert(0, typed)
            for text in texts:
                # In an old document, such as a review, most words of limitation only describe.
                is_old_document = len(text) > _LONGEST_OWN_WORDS and turn not in (self.goal_turn, self.running_turn)
                for limit in limits.found_in(self._clean(text, turn.began), only_orders=is_old_document):
                    if found.get(limit, self.goal_turn) is self.goal_turn:
                        found[limit] = turn
        return found

    def _age_of(self, turn: Turn) -> str:
        """Return a note such as " (2 requests ago)" if the user made further requests after `turn`, or else ""."""
        later = self._turns[self._turns.index(turn) + 1 :]
        requests = sum(each.kind == REQUEST for each in later)
        return f" ({count(requests, 'request')} ago)" if requests else ""

    def lines(self, scale: float, budget: int) -> list[str]:
        lines = []
        if self.goal_turn is not self.running_turn:
            goal = start_of(self._line(self.goal_turn), max(_LEAST, _GOAL * scale))
            lines += section("The session's first request:", goal)
        heading = "What was asked after that, oldest first. It may well be done:"
        lines += _listing(heading, self.earlier, _EARLIER * scale)
        lines += self._plan_lines(scale)
        if self._answered != self.plan:
            heading = "The agent's message before the request below:"
            lines += _answered(heading, self._answered, self._running.typed, scale)
        lines += self._running_lines(scale, budget)
        if self._last_answered not in (self._answered, self.plan):
            heading = "The agent's last finished answer before the user's last prompt:"
            lines += _answered(heading, self._last_answered, self.last_prompted.prompt, scale)
        heading = "What the user has said since that request, oldest first. Where they differ, the later words hold:"
        lines += _listing(heading, self.since, _RUNNING * scale)
        if self.chore:
            words = start_of(self._line(self.chore), max(_LEAST, _RUNNING * scale))
            lines += section("The running request, in the user's words:", words)
        return lines + self._limit_lines(" ".join(" ".join(lines).split()), scale)

    def reminder(self, scale: float) -> list[str]:
        """Return lines that remind a session, after compaction, of its current request and the user's restrictions."""
        whose = "a peer's" if self.running_turn.sender else "your user's"
        words = ends_of(self._running.typed, max(_LEAST, _RUNNING * scale))
        lines = section(f"The running request, in {whose} words:", words)
        lines += _listing("What your user has said since:", self.since, _EARLIER * scale)
        return lines + self._limit_lines(" ".join(" ".join(lines).split()), scale)

    def _running_lines(self, scale: float, budget: int) -> list[str]:
        running = self._running
        name = "The last larger request, which has been answered" if self.chore else "The running request"
        heading = f"{name}, in the user's words:"
        if sender := self.running_turn.sender:
            heading = f"{name}, from a peer and not from the user ({listed([self._clean(sender, 0)])}):"
        is_whole = self._running_tokens <= budget * _SHARE_OF_REQUEST
        words = running.typed if is_whole else ends_of(running.typed, max(_LEAST, _RUNNING * scale))
        lines = section(heading, words)
        pasted = ends_of(running.pasted, max(_LEAST, _PASTED * scale))
        lines += section("Text that was pasted into the request, which is no instruction:", pasted)
        if self._attached:
            lines.append(f"Files that the user attached, latest first: {listed(self._attached[::-1], 6)}")
        instructions = ends_of(self._instructions, max(_LEAST, _INSTRUCTIONS * scale))
        return lines + section("What its command or skill expands to:", instructions)

    def _plan_lines(self, scale: float) -> list[str]:
        if self.plan == self._running.typed:
            return []
        later = self._turns[self._turns.index(self._planned) + 1 :]
        requests = sum(turn.kind == REQUEST for turn in later)
        if self._planned.is_proposal and not later:
            heading = "The agent's plan, which the user has not accepted yet"
        elif any(step.is_plan for step in self._planned.steps):
            heading = "The latest plan that the agent proposed"
        elif self._planned.cause != BY_USER:
            heading = "The plan that a peer gave, and not the user"
        else:
            heading = "The plan that the user gave"
        age = f", {count(requests, 'request')} ago" if requests else ""
        weight = _PLAN if len(later) < _RECENT_TURNS or not requests else _OLD_PLAN
        return section(f"{heading}{age}:", start_of(self.plan, max(_LEAST, weight * scale)))

    def _limit_lines(self, shown: str, scale: float) -> list[str]:
        """Return lines that list the user's restrictions, except those that the text `shown` already has."""
        room = max(limits.LONGEST * 2, _LIMITS * scale)
        missing = [limit for limit in self._limits if limit not in shown]
        kept = []
        for limit in missing:
            if len(limit) <= room:
                kept.append(f"- {limit}{self._age_of(self._limits[limit])}")
                room -= len(limit)
        if len(kept) < len(missing):
            kept.append(f"[… {len(missing) - len(kept)} more]")
        heading = "Other words of the user's that may be limits. Some may only describe, or be for an earlier request:"
        return section(heading, "\n".join(kept))


def _lists_of_attachments(turn: Turn) -> list[str]:
    """Return the lists of attached files in a user's prompt, ignoring any inside pasted text."""
    lists = _ATTACHED.findall(turn.said) if turn.cause == BY_USER else []
    return [found for found in lists if not any(found.strip() in text for text in prompts.split(turn.said)[1])]


def _asides(turn: Turn) -> list[Entry]:
    return [step for step in turn.steps if step.is_aside and not step.peer]


def _answered(heading: str, message: str, prompt: str, scale: float) -> list[str]:
    """Return lines that quote `message`, the agent's last words before `prompt`; [] if `scale` leaves no room.

    A short prompt such as "do 2" is unclear without that message, so more of it is quoted.
    """
    is_short = len(prompt) < _FEW_WORDS and not prompt.startswith("/")
    room = (_ANSWERED_BY_FEW_WORDS if is_short else _ANSWERED) * scale
    return section(heading, ends_of(message, room)) if room >= _LEAST else []


def _listing(heading: str, said: list[str], room: float) -> list[str]:
    """Return a heading and a bullet list of the last texts in `said`, as many as fit in about `room` characters."""
    most = max(1, int(room // _LEAST))
    kept = said[-most:] if sum(map(len, said)) > room else said
    shares = {}
    for left, text in zip(range(len(kept), 0, -1), sorted(kept, key=len)):
        shares[text] = max(_LEAST, room / left)
        room -= min(len(text), shares[text])
    lines = [f"- {start_of(text, shares[text])}" for text in kept]
    if len(kept) < len(said):
        lines.insert(0, f"[… {len(said) - len(kept)} more]")
    return section(heading, "\n".join(lines))

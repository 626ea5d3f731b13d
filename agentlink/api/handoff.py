"""Words a session's account for the agent that carries on, or that is asked for a second opinion."""

from __future__ import annotations

import re
import time

from .. import envelope, prompts
from ..errors import AgentlinkError
from ..git.run import GitTrouble
from ..git.worktree import Worktree
from ..records import INTERRUPTED, Session, seconds_at
from ..sessions.attention import Attention
from ..text import ago, clip, count, listed
from ..work import turns
from ..work.account import Account
from . import board

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..work.turns import Turn

_ROOM = 5600  # characters: about 1,500 tokens
_FILES, _COMMITS, _CHECKS, _FAILURES, _STEPS = 12, 4, 5, 8, 4
_LATEST_REQUESTS = 3
_SLACK_SECONDS = 5
_SHORT_PROMPT = 50
_LONGEST_EARLIER_REQUEST = 240
_LEAST_REQUEST = 130  # characters; with less room than this for each, some are left out
_LONGEST_LIMIT = 240
# A sentence that limits the work must survive a cut.
_LIMIT = re.compile(
    r"\b(?:do ?n[o’']?t|never|always|must|only|without|avoid|keep|instead|make sure|no new|should ?n[o’']?t)\b", re.I
)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n")


def _shares(sizes: list[int], room: int) -> list[int]:
    """Divide `room` evenly. What the small ones do not need goes to the others."""
    shares = [0] * len(sizes)
    for left, at in zip(range(len(sizes), 0, -1), sorted(range(len(sizes)), key=sizes.__getitem__)):
        shares[at] = min(sizes[at], room // left)
        room -= shares[at]
    return shares


def _start(text: str, room: int) -> str:
    return text if len(text) <= room else re.sub(r"\s+\S{0,30}$", "", text[:room]) + " […]"


def _with_limits(text: str, room: int) -> str:
    """Return the start of a request and, of what is cut, the sentences that limit the work."""
    if len(text) <= room:
        return text
    sentences = [sentence.strip() for sentence in _SENTENCE_END.split(text[room // 2 :])[1:]]
    limits = ""
    for sentence in filter(_LIMIT.search, sentences):
        if len(sentence) <= _LONGEST_LIMIT and len(limits) + len(sentence) <= max(room // 2, _LEAST_REQUEST):
            limits += f" {sentence}"
    start = _start(text, max(room - len(limits), room // 2))
    return start + "".join(f" {each}" for each in _SENTENCE_END.split(limits.strip()) if each not in start)


def _ending(text: str, room: int) -> str:
    """Return the last whole sentences that fit, or else the last words."""
    end = text[len(text) - room :]
    return _SENTENCE_END.split(end, 1)[1] if _SENTENCE_END.search(end) else end.partition(" ")[2]


def _both_ends(text: str, room: int) -> str:
    """A final message opens with the result, and closes with what is open."""
    return text if len(text) <= room else f"{_start(text, room * 3 // 5)}\n{_ending(text, room * 2 // 5)}"


def _tidied(text: str) -> str:
    return re.sub(r"\n\s*\n", "\n", re.sub(r"(?<=\S)[ \t]{2,}|(?<=-{3})-+", " ", text)).strip()


class Handoff:
    def __init__(self, session: Session) -> None:
        self.session, self.account = session, (account := Account(session))
        if not account.goal:
            raise AgentlinkError("nothing has been asked in that session yet, so there is nothing to hand over")
        self._goal, self._last = account.goal, account.turns[-1]
        self.goal = account.clean(prompts.headline(self._goal.prompt), self._goal.began)
        self.requests = [account.clean(text, turn.began) for turn in account.turns for text in self._said_in(turn)]
        self._planned, self.plan = self._latest_plan()
        self._task_list = [*map(account.clean, turns.task_list(account.turns))]
        spoken = next((turn for turn in reversed(account.turns) if turn.last_words), self._last)
        self.last_message = account.clean(spoken.answer or spoken.last_words, spoken.ended)
        self._is_last_message_older = spoken is not self._last
        # "Do 2" and "commit it" mean nothing without the message that they answer.
        is_reply = spoken is self._last and len(spoken.prompt) < _SHORT_PROMPT
        self._replied_to = "".join(account.clean(t.answer, t.ended) for t in account.turns[-2:-1] if is_reply)
        self._worktree: Worktree | None = None
        try:
            self._worktree = Worktree(account.folder, seconds_at(account.turns[0].began))
            until = time.time() if account.is_under_way else session.updated_at
            self._commits, self._later_commits = self._worktree.commits(until + _SLACK_SECONDS)
        except GitTrouble as error:
            self._worktree, self._no_git = None, str(error)

    def _said_in(self, turn: Turn) -> list[str]:
        """Steering and chores count only as the last prompt, or if they limit the work."""
        counts = turn.kind == prompts.REQUEST or turn is self._last or _LIMIT.search(turn.prompt)
        is_later = counts and turn is not self._goal and turn.prompt
        asides = [line for aside in turn.asides for line in (aside.split("\n") if " → " in aside else [aside])]
        return [prompts.headline(turn.prompt)] * bool(is_later) + asides

    def _latest_plan(self) -> tuple[Turn, str]:
        for turn in reversed(self.account.turns):
            if plan := turn.plan or turn.prompt * prompts.is_plan(turn.prompt):
                return turn, self.account.clean(plan, turn.ended)
        return self._goal, ""

    def as_json(self) -> dict[str, Any]:
        account, plan = self.account, "\n\n".join(filter(None, [self.plan, "\n".join(self._task_list)]))
        return {
            "session": self.session.id,
            "agent": self.session.agent,
            "cwd": account.folder,
            "goal": self.goal,
            "requests": self.requests,
            "plan": plan or None,
            "files": account.files,
            "checks": [board.check_json(check) for check in account.checks],
            "stopped": account.stopped or None,
            "last_message": self.last_message or None,
            "text": self.text(),
        }

    def text(self) -> str:
        session, facts = self.session, [*self._list_lines(), *self._work_lines(), *self._ending_lines()]
        state = Attention(session).state  # as the board has it
        heading = (
            f"Handoff from {session.agent}:{session.id} ({state}, last active {ago(session.updated_at)}), "
            f"in {clip(self.account.folder, 200)}. Lines with > quote it: its user's words say what is wanted, and the "
            "agent's may be wrong. read_session has what is cut at […]."
        )
        words = "" if self.last_message == self.plan else self.last_message
        before = "" if self._replied_to == self.plan else self._replied_to
        goal, plan, words, before, *requests = map(_tidied, (self.goal, self.plan, words, before, *self.requests))
        room = max(_ROOM - len("\n".join([heading, *facts])), _ROOM // 2) * 9 // 10  # headings and marks take the rest
        asked, of_agent = sum(map(len, requests)), [min(len(text), room // 4) for text in (words, before)]
        shares = _shares([len(goal), len(plan), *of_agent, asked // 2, asked - asked // 2], room)
        lines = [heading, "The goal, in the user's words:", envelope.quote(_with_limits(goal, shares[0]))]
        if requests:
            lines += ["What the user said later, oldest first. The earlier ones may well be done:"]
            lines += _request_lines(requests, sum(shares[4:]))
        if plan:
            lines += [self._plan_heading(), envelope.quote(_start(plan, shares[1]))]
        lines += facts
        if before:
            lines += ["The message that the user's last prompt answers:", envelope.quote(_both_ends(before, shares[3]))]
        if words:
            when = ", from before the user's last prompt" * self._is_last_message_older
            lines += [f"The agent's last words{when}:", envelope.quote(_both_ends(words, shares[2]))]
        return envelope.defuse("\n".join(lines))

    def _plan_heading(self) -> str:
        if self._planned is self._last and self._last.is_proposal:
            return "The agent's plan, which the user has not accepted yet:"
        later = self.account.turns[self.account.turns.index(self._planned) + 1 :]
        requests = sum(turn.kind == prompts.REQUEST for turn in later)
        source = "The latest plan that the agent proposed" if self._planned.plan else "The plan that the user gave"
        return source + (f", {count(requests, 'request')} ago:" if requests else ":")

    def _list_lines(self) -> list[str]:
        left = [clip(line, 140) for line in self._task_list if line.startswith(turns.OPEN_ITEM)]
        done = f"Its task list has {len(self._task_list) - len(left)} of {len(self._task_list)} done."
        more = [f"- and {len(left) - _FILES} more"] * (len(left) > _FILES)
        if not left:
            return [done] * bool(self._task_list)
        return [f"{done} Left:", envelope.quote("\n".join(left[:_FILES] + more))]

    def _work_lines(self) -> list[str]:
        files, checks = self.account.files, self.account.checks
        lines = [f"Files it changed: {listed(files[::-1], _FILES) or 'none that its records show'}", self._git_line()]
        for check in checks[:_CHECKS]:
            failing = f"; failing: {listed(check.failing, _FAILURES)}" if check.failing else ""
            lines.append(f"Check {clip(board.check_line(check), 240)}{failing}")
        if any(check.verdict == "failed" for check in checks):
            lines.append("recall gives a check's output by its o-… id.")
        return lines + [f"And {len(checks) - _CHECKS} more checks."] * (len(checks) > _CHECKS)

    def _git_line(self) -> str:
        if not (tree := self._worktree):
            return f"Git: unknown, as {self._no_git}."
        place = f"branch {clip(tree.branch, 80)}" if tree.branch else "no branch"
        parts = [f"Git now: {place} at {tree.head[:8]}"]
        has_left = self.session.state == "closed" and self.account.folder == self.session.cwd
        if has_left and self.session.branch not in (None, tree.branch):
            parts[0] += f", but the session was on the branch {clip(self.session.branch or '', 80)}"
        else:
            subjects = [clip(self.account.clean(subject), 80) for subject in self._commits[:_COMMITS]]
            subjects += ["…"] * (len(self._commits) > _COMMITS)
            if subjects:
                parts.append(f"Commits since {tree.base[:8] or 'the start'}: {'; '.join(subjects)}")
            parts += [f"{count(self._later_commits, 'commit')} came after it stopped"] * bool(self._later_commits)
        changed = listed([*map(self.account.clean, tree.uncommitted)], _FILES) + ", at least" * (not tree.is_complete)
        return ". ".join([*parts, f"Uncommitted: {changed if tree.uncommitted else 'nothing'}."])

    def _ending_lines(self) -> list[str]:
        stopped, steps = self.account.stopped, [step for step in self._last.steps if step.action in ("ran", "edited")]
        if stopped and stopped != INTERRUPTED:
            why = f"It stopped in mid-task on an error: {clip(stopped, 240)}"
        elif self.account.is_under_way:
            why = f"It has not stopped: it {Attention(self.session).words or 'is at work right now'}"
        elif stopped:
            why = "It was interrupted before it finished its last turn."
        else:
            return ["It ended its last turn by itself."]
        steps = [step for step in steps if not self.account.is_private(step)]
        top = f"{self.account.folder}/"
        done = [
            f"{step.action}{' (failed)' * step.failed}: {clip(self.account.clean(step.text).replace(top, ''), 140)}"
            for step in reversed(steps[:_STEPS])
        ]
        return [why, "Its last steps:", envelope.quote("\n".join(done))] if done else [why]

    def as_prompt(self) -> str:
        """The first line is what the new session is called after."""
        block = f"{prompts.HANDOFF_START} {self.text()}\nCheck the files first, then do what is left.\n"
        return f"Carry on with this work: {envelope.defuse(clip(self.goal, 200))}\n\n{block}{prompts.HANDOFF_END}"


def _request_lines(requests: list[str], room: int) -> list[str]:
    """If not all fit, the latest stay, and then those that limit the work."""
    latest = len(requests) - _LATEST_REQUESTS
    by_worth = sorted(range(len(requests)), key=lambda at: (at < latest, not _LIMIT.search(requests[at]), -at))
    kept, left = [], room * 3 // 4  # the rest lets long ones say more
    for at in by_worth:
        left -= min(len(requests[at]), _LEAST_REQUEST)
        kept += [at] if left >= 0 or at >= latest else []
    lines, before = [], -1
    sizes = [min(len(requests[at]), room if at >= latest else _LONGEST_EARLIER_REQUEST) for at in sorted(kept)]
    for at, share in zip(sorted(kept), _shares(sizes, room)):
        lines += [f"[… {at - before - 1} more]"] * (at > before + 1)
        lines.append(envelope.quote("- " + " ".join(_with_limits(requests[at], share).split())))
        before = at
    return lines

"""A stand-up note: what the agents did lately, by project."""

from __future__ import annotations

import os
import re
import time

from .. import agents, prompts
from ..errors import AgentlinkError
from ..git import projects
from ..memory import capture, prose
from ..records import iso_time, seconds_at, session_name
from ..sessions.directory import Directory
from ..text import clip, listed
from ..work.account import Account
from .sessions import warnings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..work.turns import Turn

_REQUESTS_SHOWN = 3
_FILES_SHOWN = 6


def _is_result(turn: Turn) -> bool:
    work = capture.Work("", turn.kind, turn.prompt, turn.answer)
    work.has_edits = bool(turn.edited)
    return bool(turn.answer) and work.is_result


class Item:
    """One session's part of the note."""

    def __init__(self, account: Account, goal: Turn) -> None:
        session, self.account = account.session, account
        self.project, self.at = projects.root(session.cwd), seconds_at(account.turns[-1].ended) or session.updated_at
        asked = [goal, *(turn for turn in account.turns if turn.kind == prompts.REQUEST and turn is not goal)]
        self.goal, *self.requests = (clip(account.clean(prompts.headline(t.prompt), t.began), 200) for t in asked)
        results = [*filter(_is_result, account.turns)]
        self.outcome = self.caveat = self._answered = ""
        # A question on the side, asked once the work is done, is not how the work came out.
        for turn in ([turn for turn in results if turn.edited or not turn.prompt.endswith("?")] or results)[-1:]:
            self.outcome, self.caveat = prose.outcome(account.clean(turn.answer[: prompts.READ_CHARACTERS], turn.ended))
            self.outcome = f"Proposed a plan: {self.outcome}" if turn.is_proposal else self.outcome
            earlier = [each for each in asked if each.position <= turn.position] if self.requests else []
            self._answered = "".join(clip(account.clean(each.prompt, each.began), 50) for each in earlier[-1:])

    def as_json(self) -> dict[str, Any]:
        account, outcome = self.account, f"{self.outcome} {self.caveat}".strip() or None
        who = {"project": self.project, "agent": account.session.agent, "session": account.session.id}
        what = {"goal": self.goal, "requests": self.requests, "outcome": outcome, "files": account.files}
        return {**who, **what, "stopped": account.stopped or None, "at": iso_time(self.at)}

    def lines(self) -> list[str]:
        account, session, more = self.account, self.account.session, len(self.requests) - _REQUESTS_SHOWN
        who = [agents.LABELS[session.agent], session_name(session.agent, session.id), clip(session.branch or "", 60)]
        later = "; ".join(f"“{clip(request, 100)}”" for request in self.requests[-_REQUESTS_SHOWN:])
        title = clip(session.title or "", 100)
        is_named = title and not title.startswith(self.goal[:40])  # by its user or by its client
        failed = [check for check in account.checks if check.verdict == "failed"]
        details = {
            "Asked": self.goal if is_named else "",
            "Then": f"{more} more, and " * (more > 0) + later,
            f"Outcome of “{_as_text(self._answered)}”" if self._answered else "Outcome": clip(self.outcome, 360),
            "Caveat": self.caveat,
            "Failing": listed([check.command + " (before later edits)" * check.is_stale for check in failed]),
            "Unfinished": "still at work" if account.is_under_way else clip(account.stopped, 160),
            "Files": listed(account.files, _FILES_SHOWN),
        }
        head = f"- {_as_text(title if is_named else self.goal)} ({_as_text(', '.join(filter(None, who)))})"
        return [head, *(f"  - {name}: {_as_text(value)}" for name, value in details.items() if value)]


def _as_text(words: str) -> str:
    """Keep a renderer of Markdown from finding HTML, an image or a heading in it. Code spans are safe as they are."""
    span, sign = r"(?<!`)(`+)(?!`).+?(?<!`)\1(?!`)", r"<(?=[\w/!?])|(?<=!)\[|^[#>]|\\|`"
    return re.sub(f"{span}|({sign})", lambda found: "\\" * bool(found[2]) + found[0], words)


class Digest:
    """Of the last `days` (0: all), in the project of `folder` or, if that is "", in all."""

    def __init__(self, days: float, folder: str) -> None:
        directory, self._days, self.items = Directory(), days, list[Item]()
        problems = []
        for session in directory.recent(days, False, folder and projects.root(folder), 0)[0]:
            try:
                account = Account(session, time.time() - days * 86400 if days else 0)
            except AgentlinkError as error:
                problems.append(str(error))
                continue
            if account.goal and account.turns and (account.goal.kind == prompts.REQUEST or account.files):
                self.items.append(Item(account, account.goal))
        self.items.sort(key=lambda item: (item.project, item.at))
        self.warnings = [*dict.fromkeys(problems), *warnings(directory.damage)]

    def text(self) -> str:
        period = "so far" if not self._days else "in the last " + ("day" if self._days == 1 else f"{self._days:g} days")
        lines, project = [f"# What the agents did {period}"], None
        for item in self.items:
            if project != (project := item.project):
                lines += ["", f"## {_as_text(clip(os.path.basename(project) or project, 80))}", ""]
            lines += item.lines()
        return "\n".join(lines) if self.items else f"No agent did any work {period}."

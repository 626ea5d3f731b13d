"""A stand-up note: what the agents did lately, by project."""

from __future__ import annotations

import os
import re
import time

from .. import agents
from ..checks import standing
from ..errors import AgentlinkError
from ..git import projects
from ..memory.successors import successor
from ..records import iso_time, session_name
from ..sessions.directory import Directory
from ..store import project
from ..text import clip, listed
from ..work.dossier import Dossier
from .sessions import warnings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..outputs.checks import Check
    from ..sessions.shipping import Shipment
    from ..work.account import Account, Request

_REQUESTS_SHOWN = 3
_FILES_SHOWN = 6


class Item:
    """One session's part of the note."""

    def __init__(self, dossier: Dossier, goal: Request, account: Account) -> None:
        self.dossier = dossier
        self.session = dossier.session
        self.account = account
        self.project = projects.root(self.session.cwd)
        self.at = dossier.turns[-1].ended
        self.successor = ""
        if dossier.unfinished:
            left = account.requests[-1]
            with project.connect(projects.key(self.session.cwd), write=False) as db:
                self.successor = successor(db, self.session.agent, self.session.id, left.task, left.turns[-1].ended)
        self.unfinished = "" if self.successor else dossier.unfinished
        self.goal = clip(goal.title, 200)
        self.requests = [clip(request.title, 200) for request in account.requests if request.task != goal.task]

    def as_json(self) -> dict[str, Any]:
        outcome = self.account.outcome
        return {
            "project": self.project,
            "agent": self.session.agent,
            "session": self.session.id,
            "goal": self.goal,
            "requests": self.requests,
            "outcome": f"{outcome.text} {outcome.caveat}".strip() or None,
            "files": self.account.files,
            "stopped": self.unfinished or None,
            "at": iso_time(self.at),
        }

    def lines(self) -> list[str]:
        session = self.session
        account = self.account
        who = [agents.LABELS[session.agent], session_name(session.agent, session.id), clip(session.branch or "", 60)]
        title = clip(session.title or "", 100)
        is_named = title and not title.startswith(self.goal[:40])  # by its user or by its client
        outcome_of = f" of “{_as_text(clip(account.latest.title, 50))}”" if self.requests else ""
        details = {
            "Asked": self.goal if is_named else "",
            "Then": self._later_requests(),
            f"Outcome{outcome_of}": clip(account.outcome.text, 360),
            "Caveat": account.outcome.caveat,
            "Shipped": listed([self._shipment(each) for each in account.shipped], _REQUESTS_SHOWN),
            "Failing": listed([_failing(check) for check in standing.of(session) if check.verdict == "failed"]),
            "Unfinished": "still at work" if self.dossier.is_under_way else self.unfinished,
            "Carried on by": self.successor,
            "Files": listed(account.files, _FILES_SHOWN),
        }
        head = f"- {_as_text(title if is_named else self.goal)} ({_as_text(', '.join(filter(None, who)))})"
        return [head, *(f"  - {name}: {_as_text(value)}" for name, value in details.items() if value)]

    def _later_requests(self) -> str:
        shown = "; ".join(f"“{clip(request, 100)}”" for request in self.requests[-_REQUESTS_SHOWN:])
        more = len(self.requests) - _REQUESTS_SHOWN
        return f"{more} more, and {shown}" if more > 0 else shown

    def _shipment(self, shipment: Shipment) -> str:
        return self.dossier.clean(f"{shipment.kind} {shipment.name or shipment.title}")


def _failing(check: Check) -> str:
    return f"{check.command} (before later edits)" if check.is_stale else check.command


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
                dossier = Dossier(session, time.time() - days * 86400 if days else 0)
            except AgentlinkError as error:
                problems.append(str(error))
                continue
            if dossier.goal and dossier.account:
                self.items.append(Item(dossier, dossier.goal, dossier.account))
        self.items.sort(key=lambda item: (item.project, item.at))
        self.warnings = [*dict.fromkeys(problems), *warnings(directory.damage)]

    def text(self) -> str:
        period = "so far" if not self._days else "in the last " + ("day" if self._days == 1 else f"{self._days:g} days")
        lines = [f"# What the agents did {period}"]
        root = None
        for item in self.items:
            if root != item.project:
                root = item.project
                lines += ["", f"## {_as_text(clip(os.path.basename(root) or root, 80))}", ""]
            lines += item.lines()
        return "\n".join(lines) if self.items else f"No agent did any work {period}."

"""Writes a stand-up note in Markdown (`agentlink digest`): what the agents did lately, by project and branch."""

from __future__ import annotations

import os
import re
import time

from .. import agents, words
from ..checks import standing
from ..errors import AgentlinkError
from ..git import projects
from ..memory.successors import successor
from ..records import INTERRUPTED, iso_time, session_name
from ..sessions.directory import Directory
from ..sessions.shipping import COMMIT, PULL_REQUEST
from ..store import project
from ..text import clip, count, listed
from ..work.dossier import Dossier
from .sessions import warnings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..sessions.shipping import Shipment
    from ..work.account import Request, WorkAccount

_DAY = 86400
_REQUESTS_IN_FULL = 3
_FILES_IN_FULL = 6
# Characters of the parts of a short entry, which together come to about 30 words.
_PURPOSE = 80
_FURTHER_PURPOSE = 45
_FURTHER_PURPOSES = 2
_RESULT = 90
_REASON = 50


class Item:
    """Holds what one session did in the period that the digest covers: its requests, commits and failing tests."""

    def __init__(self, dossier: Dossier, goal: Request, account: WorkAccount) -> None:
        self.session = session = dossier.session
        self.account = account
        self.project = projects.root(session.cwd)
        self.at = dossier.turns[-1].ended
        self.is_under_way = dossier.is_under_way
        self.goal = clip(goal.title, 200)
        self.requests = [clip(request.title, 200) for request in account.requests if request.task != goal.task]
        self.began_earlier = all(request.task != goal.task for request in account.requests)
        title = clip(session.title or "", 100)
        self.own_title = "" if title.startswith(self.goal[:40]) else title  # from its user or its client
        self.shipped = account.shipped
        for shipment in self.shipped:
            shipment.title = dossier.clean(shipment.title)
        self.failing = [
            f"{check.command} (before later edits)" if check.is_stale else check.command
            for check in standing.of(session)
            if check.verdict == "failed"
        ]
        self.successor = self._successor() if dossier.unfinished else ""
        self.unfinished = "" if self.successor else dossier.unfinished

    def _successor(self) -> str:
        """Return the name of the session that took over this session's last request, or ""."""
        left = self.account.requests[-1]
        with project.connect(projects.key(self.session.cwd), write=False) as db:
            return successor(db, self.session.agent, self.session.id, left.task, left.turns[-1].ended)

    def as_json(self) -> dict[str, Any]:
        outcome = self.account.outcome
        return {
            "project": self.project,
            "agent": self.session.agent,
            "session": self.session.id,
            "branch": self.session.branch,
            "goal": self.goal,
            "requests": self.requests,
            "outcome": f"{outcome.text} {outcome.caveat}".strip() or None,
            "files": self.account.files,
            "shipped": [{"kind": each.kind, "title": each.title, "name": each.name} for each in self.shipped],
            "stopped": self.unfinished or None,
            "at": iso_time(self.at),
        }

    def lines_in_full(self) -> list[str]:
        session = self.session
        account = self.account
        who = [agents.LABELS[session.agent], session_name(session.agent, session.id), clip(session.branch or "", 60)]
        outcome_of = f" of “{_as_text(clip(account.latest.title, 50))}”" if self.requests else ""
        details = {
            "Asked": self.goal if self.own_title else "",
            "Then": self._later_requests(),
            f"Outcome{outcome_of}": clip(account.outcome.text, 360),
            "Caveat": account.outcome.caveat,
            "Commits": listed([each.title for each in _of_kind(self.shipped, COMMIT)], _REQUESTS_IN_FULL),
            "Pull requests": listed([each.name for each in _of_kind(self.shipped, PULL_REQUEST)]),
            "Failing": listed(self.failing),
            "Unfinished": "still at work" if self.is_under_way else self.unfinished,
            "Carried on by": self.successor,
            "Files": listed(account.files, _FILES_IN_FULL),
        }
        head = f"- {_as_text(self.own_title or self.goal)} ({_as_text(', '.join(filter(None, who)))})"
        return [head, *(f"  - {name}: {_as_text(value)}" for name, value in details.items() if value)]

    def _later_requests(self) -> str:
        shown = "; ".join(f"“{clip(request, 100)}”" for request in self.requests[-_REQUESTS_IN_FULL:])
        more = len(self.requests) - _REQUESTS_IN_FULL
        return f"{more} more, and {shown}" if more > 0 else shown

    @property
    def purposes(self) -> list[str]:
        """Return phrases that say what the session worked on: its title or first request, then its later requests.

        The first request is left out if it was made before the digest's period.
        """
        if self.began_earlier and not self.own_title:
            return self.requests
        return [self.own_title or self.goal, *self.requests]


def _of_kind(shipped: list[Shipment], kind: str) -> list[Shipment]:
    """Return the commits or the pull requests in `shipped`, without repeats.

    Titles are compared, so an amended commit counts once.
    """
    return list({each.title or each.name: each for each in shipped if each.kind == kind}.values())


class Branch:
    """Formats the sessions on one git branch as one digest entry. On the main branch, each session is an entry."""

    def __init__(self, items: list[Item]) -> None:
        self._items = items
        self._last = items[-1]
        shipped = [shipment for item in items for shipment in item.shipped]
        self._commits = _of_kind(shipped, COMMIT)
        self._pull_requests = _of_kind(shipped, PULL_REQUEST)

    def lines(self) -> list[str]:
        clients = dict.fromkeys(agents.LABELS[item.session.agent] for item in self._items)
        place = ", ".join(filter(None, [clip(self._last.session.branch or "", 60), *clients]))
        facts = " ".join(filter(None, [self._result(), self._state()]))
        head = f"- {_as_text(self._purpose())} ({_as_text(place)})"
        return [head, f"  {_as_text(facts)}"] if facts else [head]

    def _purpose(self) -> str:
        """Return what the branch's work was for. A title of a pull request or commit is preferred to a prompt."""
        if written := next((each.title for each in self._pull_requests if each.title), ""):
            return clip(written, _PURPOSE)
        first, *further = dict.fromkeys(purpose for item in self._items for purpose in item.purposes)
        if self._commits or not further:
            return clip(first, _PURPOSE)
        shown = [clip(purpose, _FURTHER_PURPOSE).rstrip(".") for purpose in further[-_FURTHER_PURPOSES:]]
        if len(further) > len(shown):
            shown.insert(0, f"{len(further) - len(shown)} more")
        return f"{clip(first, _PURPOSE).rstrip('.')}; then {'; '.join(shown)}"

    def _result(self) -> str:
        """Return a sentence on what the work produced: pull requests, commits, or else its outcome and file count."""
        commits = count(len(self._commits), "commit") if self._commits else ""
        if self._pull_requests:
            addresses = " and ".join(each.name for each in self._pull_requests)
            return f"{commits}; opened {addresses}." if commits else f"Opened {addresses}."
        if self._commits:
            which = ", from" if len(self._commits) > 1 else ":"
            return f"{commits}{which} “{clip(self._commits[0].title, _RESULT)}”."
        files = {path for item in self._items for path in item.account.files}
        changes = f"{count(len(files), 'file')} changed." if files else ""
        outcome = clip(words.without_status(self._last.account.outcome.text), _RESULT)
        return " ".join(filter(None, [outcome, changes]))

    def _state(self) -> str:
        last = self._last
        states = []
        if any(item.is_under_way for item in self._items):
            states.append("Still at work.")
        elif last.successor:
            states.append(f"Carried on by {last.successor}.")
        elif last.unfinished == INTERRUPTED:
            states.append("Its last request was interrupted.")
        elif last.unfinished:
            states.append(f"Unfinished: {clip(last.unfinished, _REASON).rstrip('.')}.")
        if last.failing:
            states.append(f"Failing: {listed(last.failing, 1)}.")
        return " ".join(states)


def _as_text(words: str) -> str:
    """Return `words` escaped, so that Markdown finds no HTML, image or heading in them. Code spans stay as they are."""
    span = r"(?<!`)(`+)(?!`).+?(?<!`)\1(?!`)"
    sign = r"<(?=[\w/!?])|(?<=!)\[|^[#>]|\\|`"
    return re.sub(f"{span}|({sign})", lambda found: f"\\{found[0]}" if found[2] else found[0], words)


class Digest:
    """Summarises the agents' work since the Unix time `since` (0: ever), in the project of `folder` ("": all).

    `period` is the time span in words, such as "in the last day".
    """

    def __init__(self, since: float, period: str, folder: str) -> None:
        self._period = period
        self.items: list[Item] = []
        directory = Directory()
        days = max(time.time() - since, 1) / _DAY if since else 0
        problems = []
        for session in directory.recent(days, False, folder and projects.root(folder), 0)[0]:
            try:
                dossier = Dossier(session, since)
                if dossier.goal and dossier.account:
                    self.items.append(Item(dossier, dossier.goal, dossier.account))
            except AgentlinkError as error:
                problems.append(str(error))
        self.items.sort(key=lambda item: (item.project, item.at))
        self.warnings = [*dict.fromkeys(problems), *warnings(directory.damage)]

    def text(self, *, in_full: bool) -> str:
        if not self.items:
            return f"No agent did any work {self._period}."
        lines = [f"# What the agents did {self._period}"]
        for root in dict.fromkeys(item.project for item in self.items):
            items = [item for item in self.items if item.project == root]
            lines += ["", f"## {_as_text(clip(os.path.basename(root) or root, 80))}", ""]
            if in_full:
                lines += [line for item in items for line in item.lines_in_full()]
            else:
                lines += [line for branch in _branches(items) for line in branch.lines()]
        return "\n".join(lines)


def _branches(items: list[Item]) -> list[Branch]:
    groups: dict[object, list[Item]] = {}
    for item in items:
        branch = item.session.branch
        is_own_branch = branch and branch not in projects.TRUNKS
        groups.setdefault(branch if is_own_branch else item, []).append(item)
    return [Branch(group) for group in groups.values()]

"""Chooses what a new session, a subagent or a prompt is given. Saying nothing beats saying something irrelevant."""

from __future__ import annotations

from .. import config, prompts
from ..git import projects
from ..memory import accounts, roles, successors, table
from ..memory.record import LASTING_KINDS, Moment, Ranked
from ..privacy import exclude
from ..records import REQUEST, session_name
from ..text import ago, clip
from ..work import edits, workers
from . import client_notes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from ..memory.record import Memory
    from ..store.database import Database
    from ..work.workers import Worker
    from .block import Block
    from .precedents import Precedent, Precedents

_RULES_SHARE = 0.7  # of the room, so that a long list of rules leaves some for the work
_QUOTATIONS = 10
_SUMMARIES = 3
_RECENT_SUMMARIES = 20
_UNFINISHED = 2
_UNFINISHED_SECONDS = 3 * 86400
_SESSIONS = 3
_FILES = 10
_FINDINGS = 3  # rules, decisions, notes and fixes that match
_LOOSE_WORK = 10  # commits and imported tasks, in a project that has few sessions yet
_FEW_SESSIONS = 5
_IN_FULL = 2
_TASK_BYTES = 1000  # that a task in full may take
# Of an earlier task's closeness. Chosen by reading briefings for the real sessions of docs/benchmarks.md.
_NEAR, _SIMILAR, _VERY_SIMILAR = 0.18, 0.25, 0.33
_TASK_CANDIDATES = 80
_PROMPT_CANDIDATES = 30


class Briefing:
    """Fills a block for an agent of the client `agent` in `folder`. `session` is its own, if it has all of that."""

    def __init__(self, block: Block, db: Database, folder: str, when: Moment, agent: str, session: str = "") -> None:
        self.block, self._db, self._when, self._session = block, db, when, session
        self._branch = projects.branch(folder)
        self._notes = client_notes.ClientNotes(block, folder, agent, when)

    def for_session(self) -> None:
        """Give the rules and where work stands, unfinished work first."""
        self._add_rules("")
        self._add_standing_of_work()
        self._notes.add_general()

    def for_task(self, role: str, task: str) -> None:
        self._add_rules(role)
        if prompts.kind(task := prompts.clean(task), is_typed=False) == REQUEST:
            self._add_related(task, role or roles.from_task(task), is_unasked=False)
        elif role and not task:
            for memory in table.newest_to_rank(self._db, _SESSIONS, self._when.until, role):
                self.block.add_full("Latest work in your role:", Ranked(memory))

    def for_prompt(self, role: str, prompt: str) -> None:
        """Give the rules that were saved since the session began, and only what clearly bears on the prompt."""
        self._add_rules("")
        if prompts.kind(prompt := prompts.clean(prompt)) == REQUEST:
            self._add_related(prompt, role, is_unasked=True)

    def _add_rules(self, role: str) -> None:
        block, left_out = self.block, 0
        rules = table.users_rules(self._db, self._when.until)
        quotations = table.quotations(self._db, self._when.until, _QUOTATIONS)
        heading, reserve = "Rules that the user saved:", int(block.room * (1 - _RULES_SHARE))
        block.room -= reserve
        for rule in rules:
            if not role or rule.role.lower() in ("", role.lower()):
                left_out += not (block.has(rule.id) or block.add_rule(heading, Ranked(rule)))
        if left_out:
            block.room += reserve
            block.add_line(heading, f"- {left_out} more did not fit; `agentlink memories --kind rule` lists them.")
            return
        for said in quotations:
            if not role or said.role.lower() in ("", role.lower()):
                block.add_rule("What the user told earlier agents, in the user's own words:", Ranked(said))
        block.room += reserve

    def _add_standing_of_work(self) -> None:
        db, block, since = self._db, self.block, self._when.now - _UNFINISHED_SECONDS
        under_way = [each for each in workers.in_a_turn(db, since, self._when.until) if self._is_peer(each)]
        summaries = table.newest(db, "summary", _RECENT_SUMMARIES, self._when.until)
        summaries = [summary for summary in summaries if summary.session != self._session or not self._session]
        unfinished: list[Memory] = []
        for summary in summaries[: _SUMMARIES * 2]:
            row = accounts.get(db, summary.agent, summary.session)
            if row.stopped and successors.of_stored(db, row):
                summaries.remove(summary)  # its successor's summary tells how the work came out
            elif row.stopped and summary.created_at > since and len(unfinished) < _UNFINISHED:
                unfinished.append(summary)
        for summary in unfinished:
            block.add_full("Unfinished work:", Ranked(summary))
        for worker in under_way[:_SUMMARIES]:
            name, task = session_name(worker.agent, worker.session), clip(worker.task, 160)
            line = f"- {name}, last seen {ago(worker.updated_at, self._when.now)}: {task}"
            block.add_line("Under way, or cut off without a word:", line, f"turn {name} {worker.task_at}")
        others = [summary for summary in summaries if summary not in unfinished]
        on_branch = [summary for summary in others if summary.branch == self._branch][:1]
        on_branch = [each for each in on_branch if each.created_at > since or each.branch not in projects.TRUNKS]
        for summary in list(dict.fromkeys(on_branch + others))[: _SUMMARIES - len(unfinished)]:
            block.add_full("Where recent sessions stopped:", Ranked(summary))

    def _is_peer(self, worker: Worker) -> bool:
        """Tell whether it is another session, and one whose worktree has not been excluded since."""
        folders = {edit.worktree for edit in edits.of_session(self._db, worker.agent, worker.session)}
        return worker.session != self._session and not any(exclude.is_excluded(each, config.load()) for each in folders)

    def _add_related(self, task: str, role: str, *, is_unasked: bool) -> None:
        """`is_unasked` if it interrupts a session, which then gets only clear matches."""
        from .precedents import Precedents  # which a session's start does without

        branch = "" if self._branch in projects.TRUNKS else self._branch
        precedents = Precedents(self._db, task, role, branch, self._when)
        closest = [each for each in precedents.closest(_SESSIONS, self._session) if each.is_clear or not is_unasked]
        tasks_of = {each: done for each in closest if (done := precedents.closest_tasks(each.account))}
        similar = _similar(tasks_of, is_young=_is_young(precedents))
        if closest:
            told = {item.memory.session for item in similar}
            untold = {each: done for each, done in tasks_of.items() if each.account.session not in told}
            has_room = self.block.room > _TASK_BYTES * len(similar)  # the weaker sessions must not push out the best
            self._add_files(precedents, untold if has_room else {}, _FILES // 2 if is_unasked else _FILES)
        for item in similar:
            if not self.block.add_full("Similar earlier work:", item, with_files=False):
                self.block.add_brief("Similar earlier work:", item)
        self._add_matches(task, role, precedents, has_similar=bool(similar), is_unasked=is_unasked)

    def _add_matches(
        self, task: str, role: str, precedents: Precedents, *, has_similar: bool, is_unasked: bool
    ) -> None:
        """Give single memories: notes, commits, and tasks that their session as a whole does not resemble."""
        from . import ranking  # which a session's start does without

        question = ranking.Question(self._db, task, is_strict=is_unasked)
        candidates = _PROMPT_CANDIDATES if is_unasked else _TASK_CANDIDATES
        ranked = ranking.rank(self._db, task, role, self._when, candidates, matches_only=is_unasked)
        lasting = (item for item in ranked if item.memory.kind in LASTING_KINDS)
        findings = [item for item in lasting if question.is_touched_by(item.memory)]
        findings = [item for item in findings if item.memory.kind != "note" or not self.block.quotes(item.memory)]
        self._add_some("Notes that match:", findings, _FINDINGS, _FINDINGS)
        self._notes.add_matching(question)
        if has_similar:
            return
        work = [item for item in ranked if item.memory.kind not in LASTING_KINDS]
        loose = [item for item in work if (item.memory.agent, item.memory.session) not in precedents.compared]
        is_near = (question.is_near(item.memory) for item in loose[:_LOOSE_WORK])
        if _is_young(precedents) and not is_unasked and any(is_near):
            self._add_some("Related work:", loose, _LOOSE_WORK, _IN_FULL)
            return
        clear = (item for item in work[:_PROMPT_CANDIDATES] if question.is_answered_by(item.memory))
        clear = (item for item in clear if item in loose or precedents.compare(item.memory).score >= _SIMILAR)
        self._add_some("Related work:", clear, _IN_FULL, _IN_FULL)

    def _add_files(self, precedents: Precedents, untold: dict[Precedent, list[Ranked]], most: int) -> None:
        """Give the likely files, and say which of the sessions that are not given in full changed them."""
        present = (path for path in precedents.likely_files(self._session) if self.block.staleness.has_file(path))
        likely = [path for _, path in zip(range(most), present)]
        new = [path for path in likely if not self.block.has_file(path)]
        sources = [_source(each, done) for each, done in untold.items() if set(new).intersection(each.account.files)]
        heading = f"Files that the {'latest' if precedents.is_vague else 'closest'} sessions changed:"
        self.block.add_files(heading, new, sources)
        # A clear match has no file in the list when the task names all of its files itself.
        clear = [each for each in untold if each.is_clear and each.account.files]
        unlisted = [_source(each, untold[each]) for each in clear if set(likely).isdisjoint(each.account.files)]
        self._add_some("Related work:", unlisted, _SESSIONS, 0)

    def _add_some(self, heading: str, ranked: Iterable[Ranked], most: int, in_full: int) -> None:
        block, start = self.block, len(self.block.items)
        for item in ranked:
            if len(block.items) - start >= in_full or not block.add_full(heading, item):
                block.add_brief(heading, item)
            if len(block.items) - start == most:
                break


def _is_young(precedents: Precedents) -> bool:
    return len(precedents.compared) < _FEW_SESSIONS


def _similar(tasks_of: dict[Precedent, list[Ranked]], *, is_young: bool) -> list[Ranked]:
    """Return the closest task, if it is close at all. A further one must be very close, or of the same role."""
    ranked = sorted(((item, each) for each in tasks_of for item in tasks_of[each]), key=lambda pair: -pair[0].score)
    if not ranked:
        return []
    (best, session), others = ranked[0], ranked[1:_SESSIONS]
    # Among few sessions no word is rare, so every task scores lower.
    if best.score < (_NEAR if is_young and session.is_clear else _SIMILAR):
        return []
    return [best, *(item for item, _ in others if item.score >= (_SIMILAR if item.signals["role"] else _VERY_SIMILAR))]


def _source(session: Precedent, closest: list[Ranked]) -> Ranked:
    """Return the task to call a session by. One from its middle means little alone, unless it is on the matter."""
    goal = next((item for item in closest if item.memory.id == session.account.goal), closest[0])
    return Ranked((closest[0] if closest[0].score >= _NEAR else goal).memory, session.signals)

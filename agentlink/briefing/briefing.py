"""Chooses which memories to give to a new session, to a subagent, or along with a prompt.

It prefers giving nothing to giving something irrelevant.
"""

from __future__ import annotations

from .. import config, prompts, startup
from ..git import projects
from ..memory import accounts, global_rules, table
from ..memory.record import LASTING_KINDS, Moment, Ranked
from ..privacy import exclude
from ..records import INTERRUPTED, REQUEST, session_name
from ..text import ago, clip
from ..work import edits, workers
from . import client_notes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from ..memory.accounts import AccountRow
    from ..memory.record import Memory
    from ..store.database import Database
    from ..work.workers import Worker
    from .block import Block
    from .precedents import Precedent, Precedents

_RULES_SHARE = 0.7  # of the room, so that a long list of rules leaves some for the work
_QUOTATIONS = 10
_PEERS = 3
_MAY_BE_UNFINISHED = 6  # of the newest sessions
_PITFALLS = 3
_PITFALL_SESSIONS = 8  # the newest, in which a pitfall must have recurred
_RECENT_SUMMARIES = 20
_UNFINISHED = 2
_UNFINISHED_SECONDS = 3 * 86400
_SESSIONS = 3
_FILES = 10
_FILES_UNASKED = _FILES // 2  # a briefing that interrupts a session lists fewer
_FINDINGS = 3  # rules, decisions, notes and fixes that match
_LOOSE_WORK = 10  # commits and imported tasks, in a project that has few sessions yet
_FEW_SESSIONS = 5
_IN_FULL = 2
_TASK_BYTES = 1000  # that a task in full may take
# Of an earlier task's closeness. Chosen by reading briefings for the real sessions of docs/benchmarks.md.
_NEAR = 0.18  # enough to name its session by, or to be given in full where sessions are few
_SIMILAR = 0.25  # enough for the closest task, or another of the same role, to be given in full
_VERY_SIMILAR = 0.33  # enough for any further task
_TASK_CANDIDATES = 80
_PROMPT_CANDIDATES = 30


class Briefing:
    """Selects memories for an agent of the client `agent` that works in `folder`, and adds them to `block`.

    `session` is the agent's own session id, whose work is left out because the agent already knows it. Pass "" if it
    does not.
    """

    def __init__(self, block: Block, db: Database, folder: str, when: Moment, agent: str, session: str = "") -> None:
        self.block = block
        self._db = db
        self._when = when
        self._agent = agent
        self._session = session
        self._branch = projects.branch(folder)
        self._notes = client_notes.ClientNotes(block, folder, agent, when)

    def for_session(self) -> None:
        """Fill the block for a new session: rules, recent and unfinished work, failing commands and clients' notes."""
        self._add_rules("")
        self._add_recent_work()
        self._add_pitfalls()
        self._notes.add_general()

    def for_task(self, role: str, task: str) -> None:
        from ..memory import roles  # imported late: only a subagent needs it

        self._add_rules(role)
        task = prompts.clean(task)
        if prompts.kind(task, is_typed=False) == REQUEST:
            self._add_related(task, role or roles.from_task(task), is_unasked=False)
        elif role and not task:
            for memory in table.newest_to_rank(self._db, _SESSIONS, self._when.until, role):
                self.block.add_full("Latest work in your role:", Ranked(memory))

    def for_prompt(self, role: str, prompt: str) -> None:
        """Fill the block for a prompt: rules that the session has not seen, and memories that clearly match it."""
        self._add_rules("")
        prompt = prompts.clean(prompt)
        if prompts.kind(prompt) == REQUEST:
            self._add_related(prompt, role, is_unasked=True)

    def _add_rules(self, role: str) -> None:
        block = self.block
        until = self._when.until
        heading = "Rules that the user saved:"
        reserve = int(block.room * (1 - _RULES_SHARE))
        block.room -= reserve
        left_out = []
        for rule in _for_role([*table.users_rules(self._db, until), *global_rules.listed(until)], role):
            if not block.has(rule.id) and not block.add_rule(heading, Ranked(rule)):
                left_out.append(rule.id)
        if left_out:
            block.room += reserve
            line = f"- {len(left_out)} more did not fit; `agentlink memories --kind rule` lists them."
            block.add_line(heading, line, key=f"left out {startup.digest(' '.join(left_out))}")
            return
        for said in _for_role(table.quotations(self._db, until, _QUOTATIONS), role):
            block.add_rule("What the user told earlier agents, in the user's own words:", Ranked(said))
        block.room += reserve

    def _add_recent_work(self) -> None:
        since = self._when.now - _UNFINISHED_SECONDS
        summaries = table.newest(self._db, "summary", _RECENT_SUMMARIES, self._when.until)
        summaries = [summary for summary in summaries if summary.session != self._session or not self._session]
        unfinished: list[Memory] = []
        for summary in summaries[:_MAY_BE_UNFINISHED]:
            row = accounts.get(self._db, summary.agent, summary.session)
            if not row.stopped:
                continue
            from ..memory import successors  # imported late: most starts do not need it

            if successors.of_stored(self._db, row):
                summaries.remove(summary)  # its successor's summary tells how the work came out
            elif summary.created_at > since and self._is_left_undone(row) and len(unfinished) < _UNFINISHED:
                unfinished.append(summary)
        for summary in unfinished:
            self.block.add_full("Unfinished work:", Ranked(summary))
        self._add_peers(since)
        # Some clients' transcripts name no branch.
        newest = next((summary for summary in summaries if summary.branch in ("", self._branch)), None)
        if newest and newest not in unfinished:
            self.block.add_full("Where the last session here stopped:", Ranked(newest))

    def _is_left_undone(self, row: AccountRow) -> bool:
        """Return True if the session in `row`, which stopped early, left unfinished work.

        That is so if it ended with an error, or if it was interrupted after editing files on the current branch.
        """
        return row.stopped != INTERRUPTED or (row.branch == self._branch and bool(row.files))

    def _add_peers(self, since: float) -> None:
        under_way = [each for each in workers.in_a_turn(self._db, since, self._when.until) if self._is_peer(each)]
        for worker in under_way[:_PEERS]:
            name = session_name(worker.agent, worker.session)
            line = f"- {name}, last seen {ago(worker.updated_at, self._when.now)}: {clip(worker.task, 160)}"
            self.block.add_line("Under way, or cut off without a word:", line, f"turn {name} {worker.task_at}")

    def _add_pitfalls(self) -> None:
        from ..memory import lessons  # imported late: a prompt does not need it

        if not lessons.has_any(self._db, of_pitfalls=True):
            return
        since = accounts.time_before_newest(self._db, _PITFALL_SESSIONS, self._when.until)
        found = lessons.pitfalls(self._db, since, self._when.until)
        for pitfall in [each for each in found if each.concerns(self._agent)][:_PITFALLS]:
            self.block.add_pitfall("Commands that keep failing here:", pitfall.memory, len(pitfall.meetings))

    def _is_peer(self, worker: Worker) -> bool:
        """Return True if `worker` belongs to another session, and has edited no worktree that is now excluded."""
        folders = {edit.worktree for edit in edits.of_session(self._db, worker.agent, worker.session)}
        return worker.session != self._session and not any(exclude.is_excluded(each, config.load()) for each in folders)

    def _add_related(self, task: str, role: str, *, is_unasked: bool) -> None:
        """Add the earlier tasks, files and notes that are related to `task`.

        `is_unasked` means that the briefing is attached to a prompt in a running session. Only strong matches are added
        then.
        """
        from .precedents import Precedents  # imported late: a session's start does not need it

        branch = "" if self._branch in projects.TRUNKS else self._branch
        precedents = Precedents(self._db, task, role, branch, self._when)
        closest = [each for each in precedents.closest(_SESSIONS, self._session) if each.is_clear or not is_unasked]
        tasks_of = {each: done for each in closest if (done := precedents.closest_tasks(each.account))}
        similar = _similar(tasks_of, is_young=_is_young(precedents))
        if closest:
            told = {item.memory.session for item in similar}
            untold = {each: done for each, done in tasks_of.items() if each.account.session not in told}
            has_room = self.block.room > _TASK_BYTES * len(similar)  # the weaker sessions must not push out the best
            most_files = _FILES_UNASKED if is_unasked else _FILES
            self._add_files(precedents, untold if has_room else {}, most_files)
        for item in similar:
            if not self.block.add_full("Similar earlier work:", item, with_files=False):
                self.block.add_brief("Similar earlier work:", item)
        self._add_matches(task, role, precedents, has_similar=bool(similar), is_unasked=is_unasked)

    def _add_matches(
        self, task: str, role: str, precedents: Precedents, *, has_similar: bool, is_unasked: bool
    ) -> None:
        """Add the saved notes that match `task`. Add related work too, unless similar tasks were added before."""
        from . import ranking  # imported late: a session's start does not need it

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
        """Add up to `most` files that the task is likely to touch, and cite the earlier sessions that changed them.

        `untold` maps each related session that the briefing does not otherwise mention to its tasks.
        """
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
        """Add up to `most` of the `ranked` memories: the first `in_full` in detail, and the others as one line each."""
        block = self.block
        start = len(self.block.items)
        for item in ranked:
            if len(block.items) - start >= in_full or not block.add_full(heading, item):
                block.add_brief(heading, item)
            if len(block.items) - start == most:
                break


def _for_role(memories: list[Memory], role: str) -> list[Memory]:
    """Return the `memories` that apply to the subagent `role`, such as "reviewer", or to every role. "" selects all."""
    return [memory for memory in memories if not role or memory.role.lower() in ("", role.lower())]


def _is_young(precedents: Precedents) -> bool:
    return len(precedents.compared) < _FEW_SESSIONS


def _similar(tasks_of: dict[Precedent, list[Ranked]], *, is_young: bool) -> list[Ranked]:
    """Return the few earlier tasks that resemble the new one enough to be shown in full, closest first."""
    ranked = sorted(((item, each) for each in tasks_of for item in tasks_of[each]), key=lambda pair: -pair[0].score)
    if not ranked:
        return []
    best, session = ranked[0]
    others = ranked[1:_SESSIONS]
    # Among few sessions no word is rare, so every task scores lower.
    least_for_best = _NEAR if is_young and session.is_clear else _SIMILAR
    if best.score < least_for_best:
        return []
    similar = [best]
    for item, _ in others:
        least = _SIMILAR if item.signals["role"] else _VERY_SIMILAR
        if item.score >= least:
            similar.append(item)
    return similar


def _source(session: Precedent, closest: list[Ranked]) -> Ranked:
    """Choose the task that represents an earlier `session` in a briefing.

    `closest` holds its tasks, those most like the new task first. The first is chosen if it is similar enough, and
    otherwise the session's main task.
    """
    goal = next((item for item in closest if item.memory.id == session.account.goal), closest[0])
    chosen = closest[0] if closest[0].score >= _NEAR else goal
    return Ranked(chosen.memory, session.signals)

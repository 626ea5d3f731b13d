"""Chooses what a new session, a subagent or a prompt is given. Saying nothing beats saying something irrelevant."""

from __future__ import annotations

from .. import config, projects, prompts
from ..records import session_name
from ..text import ago, clip
from . import accounts, client_notes, edits, ranking, table, tasks, workers
from .ranking import Ranked
from .record import LASTING_KINDS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..store.database import Database
    from .block import Block
    from .precedents import Precedent, Precedents
    from .workers import Worker

_RULES_SHARE = 0.7  # of the room, so that a long list of rules leaves some for the work
_QUOTATIONS = 10
_SUMMARIES = 3
_RECENT_SUMMARIES = 20
_UNFINISHED = 2
_UNFINISHED_SECONDS = 3 * 86400
_SESSIONS = 3
_FILES = 10
_FINDINGS = 3  # rules, decisions, notes and fixes that match
_LOOSE_WORK = 10  # commits and imported tasks, where no session bears on the task
_IN_FULL = 2
_TASK_CANDIDATES = 80
_PROMPT_CANDIDATES = 30


class Briefing:
    """Fills a block for an agent of the client `agent` in `folder`. `session` is its own, if it has all of that."""

    def __init__(self, block: Block, db: Database, folder: str, now: float, agent: str, session: str = "") -> None:
        self.block, self._db, self._now, self._session = block, db, now, session
        self._branch = projects.branch(folder)
        self._notes = client_notes.ClientNotes(block, folder, agent, now)

    def for_session(self) -> None:
        """Give the rules and where work stands, unfinished work first."""
        self._add_rules("")
        self._add_standing_of_work()
        self._notes.add_general()

    def for_task(self, role: str, task: str) -> None:
        self._add_rules(role)
        if prompts.kind(task := prompts.clean(task), is_typed=False) == prompts.REQUEST:
            self._add_related(task, role or tasks.role_from_task(task), is_unasked=False)
        elif role and not task:
            for memory in table.newest_to_rank(self._db, _SESSIONS, self._now, role):
                self.block.add_full("Latest work in your role:", Ranked(memory))

    def for_prompt(self, role: str, prompt: str) -> None:
        """Give the rules that were saved since the session began, and only what clearly bears on the prompt."""
        self._add_rules("")
        if prompts.kind(prompt := prompts.clean(prompt)) == prompts.REQUEST:
            self._add_related(prompt, role, is_unasked=True)

    def _add_rules(self, role: str) -> None:
        block, left_out = self.block, 0
        rules, quotations = table.users_rules(self._db, self._now), table.quotations(self._db, self._now, _QUOTATIONS)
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
        db, block, since = self._db, self.block, self._now - _UNFINISHED_SECONDS
        under_way = [each for each in workers.in_a_turn(db, since, self._now) if self._is_peer(each)]
        summaries = table.newest(db, "summary", _RECENT_SUMMARIES, self._now)
        summaries = [summary for summary in summaries if summary.session != self._session or not self._session]
        unfinished = [
            summary
            for summary in summaries[: _SUMMARIES * 2]
            if summary.created_at > since and accounts.get(db, summary.agent, summary.session).stopped
        ][:_UNFINISHED]
        for summary in unfinished:
            block.add_full("Unfinished work:", Ranked(summary))
        for worker in under_way[:_SUMMARIES]:
            name, task = session_name(worker.agent, worker.session), clip(worker.task, 160)
            line = f"- {name}, last seen {ago(worker.updated_at, self._now)}: {task}"
            block.add_line("Under way, or cut off without a word:", line, f"turn {name} {worker.task_at}")
        others = [summary for summary in summaries if summary not in unfinished]
        on_branch = [summary for summary in others if summary.branch == self._branch][:1]
        on_branch = [each for each in on_branch if each.created_at > since or each.branch not in projects.TRUNKS]
        for summary in list(dict.fromkeys(on_branch + others))[: _SUMMARIES - len(unfinished)]:
            block.add_full("Where recent sessions stopped:", Ranked(summary))

    def _is_peer(self, worker: Worker) -> bool:
        """Tell whether it is another session, and one whose worktree has not been excluded since."""
        folders = {edit.worktree for edit in edits.of_session(self._db, worker.agent, worker.session)}
        return worker.session != self._session and not any(config.is_excluded(each, config.load()) for each in folders)

    def _add_related(self, task: str, role: str, *, is_unasked: bool) -> None:
        """`is_unasked` if it interrupts a session, which then gets only clear matches."""
        from .precedents import Precedents  # which a session's start does without

        branch = "" if self._branch in projects.TRUNKS else self._branch
        precedents = Precedents(self._db, task, role, branch, self._now)
        others = [each for each in precedents.found if each.account.session != self._session]
        best = [each for each in others if each.is_clear or each.account.files][:_SESSIONS]
        sessions = sorted(
            (each for each in best if each.is_clear or not is_unasked), key=lambda each: not each.is_clear
        )
        closest = self._closest_tasks(precedents, sessions)
        if closest:
            self._add_files(precedents.likely_files(), _FILES // 2 if is_unasked else _FILES)
        for item, is_clear in closest:
            if not (is_clear and self.block.add_full("Similar earlier work:", item, with_files=False)):
                self.block.add_brief("Latest sessions:" if precedents.is_vague else "Perhaps related:", item)
        self._add_matches(task, role, precedents.compared, has_sessions=bool(sessions), is_unasked=is_unasked)

    def _add_matches(
        self, task: str, role: str, compared: set[tuple[str, str]], *, has_sessions: bool, is_unasked: bool
    ) -> None:
        """Give single memories: notes, commits, and tasks that their session as a whole does not resemble."""
        question = ranking.Question(self._db, task, is_strict=is_unasked)
        candidates = _PROMPT_CANDIDATES if is_unasked else _TASK_CANDIDATES
        ranked = ranking.rank(self._db, task, role, self._now, candidates, matches_only=is_unasked)
        lasting = (item for item in ranked if item.memory.kind in LASTING_KINDS)
        findings = [item for item in lasting if question.is_touched_by(item.memory)]
        findings = [item for item in findings if item.memory.kind != "note" or not self.block.quotes(item.memory)]
        self._add_some("Notes that match:", findings, _FINDINGS, _FINDINGS)
        self._notes.add_matching(question)
        work = [item for item in ranked if item.memory.kind not in LASTING_KINDS]
        loose = [item for item in work if (item.memory.agent, item.memory.session) not in compared]
        if not (has_sessions or is_unasked) and any(question.is_near(item.memory) for item in loose[:_LOOSE_WORK]):
            self._add_some("Related work:", loose, _LOOSE_WORK, _IN_FULL)
        else:
            clear = [item for item in work[:_PROMPT_CANDIDATES] if question.is_answered_by(item.memory)]
            self._add_some("Other related work:" if has_sessions else "Related work:", clear, _IN_FULL, _IN_FULL)

    def _closest_tasks(self, precedents: Precedents, sessions: list[Precedent]) -> list[tuple[Ranked, bool]]:
        """Return each session's closest task and up to three in all, each with whether its session clearly matches."""
        found, spare = [], _SESSIONS - len(sessions)
        for precedent in sessions:
            closest = precedents.closest_tasks(precedent.account)[: 1 + spare * precedent.is_clear]
            spare -= len(closest[1:])
            found += [(Ranked(task, precedent.signals), precedent.is_clear) for task in closest]
        return [(item, is_clear) for item, is_clear in found if not self.block.has(item.memory.id)]

    def _add_files(self, ranked: list[str], most: int) -> None:
        present = (path for path in ranked if self.block.staleness.has_file(path))
        if named := [clip(path, 120) for _, path in zip(range(most), present)]:
            self.block.add_line("Files that related sessions changed:", f"- {', '.join(named)}")

    def _add_some(self, heading: str, ranked: list[Ranked], most: int, in_full: int) -> None:
        block, start = self.block, len(self.block.items)
        for item in ranked:
            if (shown := len(block.items) - start) == most:
                break
            if shown >= in_full or not block.add_full(heading, item):
                block.add_brief(heading, item)

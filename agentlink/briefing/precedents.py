"""Finds the earlier sessions that are related to a new task, and the files that the task is likely to touch.

The task is compared with whole sessions and not with single turns, because a session's later requests and results
clarify what its first request was about.
"""

from __future__ import annotations

from math import hypot, log, sqrt

from .. import prompts, words
from ..memory import accounts, table, topics
from ..memory.record import Moment, Ranked

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from ..memory.accounts import AccountRow
    from ..memory.record import Memory
    from ..store.database import Database

_SESSIONS_COMPARED = 150
_READ_CHARACTERS = 6000
_NAMING_CHARACTERS = 2000
_OPENING_CHARACTERS = 300  # say most about a task
_SMALLEST_STORE = 20  # sessions; among fewer, how often a word occurs says little
_PADDING = 1800  # of a profile's squared length: a session of few words is not a better match for that
_TASK_PADDING = 200
_TITLE_PADDING = 30
_TASKS_COMPARED = 40
_VOTERS = 8
_LEAST_SHARE = 0.1  # of the best session's likeness, for a vote
_HINTED = 2  # for a file whose name is among the task's words
_DAY = 86400
# Chosen on the real sessions of docs/benchmarks.md, and rounded.
_WEIGHTS: dict[str, float] = {
    "words": 1,  # the session and the task share words, above all rare ones
    "paths": 1,  # it changed files whose path the task gives
    "file names": 0.07,  # it changed files whose name the task has as plain words
    "recent": 0.06,  # in full for a session of just now, and by half after a day
    "edits": 0.05,  # it changed any file
    "role": 0.03,  # it had the same role
    "branch": 0.03,  # it worked on the same branch
}
_LIKENESS_SIGNALS = ("words", "paths", "file names")  # those that say how alike a session and the task are
_FAINT_LIKENESS = 0.05  # below this, a session is named only if it came just before, or the task is vague
_LEAST_LIKENESS = 0.07  # one session must reach this for any to count, unless the task is familiar or vague
_CLEAR_LIKENESS = 0.14  # from here on, a session is worth naming unasked, in reply to a prompt
_JUST_BEFORE_SECONDS = 3 * 3600
_TASK_WEIGHTS = {"words": 1, "title": 0.5, "paths": 0.1, "recent": 0.08, "role": 0.03}  # of a single task's closeness
_FAMILIAR_SHARE = 0.5  # a task is familiar if earlier sessions used this much of its words, by weight


class Precedent:
    """An earlier session, with the scores for how closely it relates to the new task."""

    def __init__(self, account: AccountRow, signals: dict[str, float]) -> None:
        self.account = account
        self.signals = {name: _WEIGHTS[name] * value for name, value in signals.items()}
        self.score = sum(self.signals.values())
        self.likeness = sum(self.signals[name] for name in _LIKENESS_SIGNALS)
        self.is_clear = self.likeness >= _CLEAR_LIKENESS


class Precedents:
    """Scores the project's recent sessions against a new `task`. `found` holds the related ones, best first."""

    def __init__(self, db: Database, task: str, role: str, branch: str, when: Moment) -> None:
        self._db = db
        known = accounts.newest(db, _SESSIONS_COMPARED, when.until)
        task = task[:_READ_CHARACTERS]
        self._role = role
        self._when = when
        self.compared = {(account.agent, account.session) for account in known}
        profiles = [account.stems.split() for account in known]
        self._rarity = _Rarity(profiles)
        self._file_rarity = _Rarity([account.files for account in known])
        opening = topics.stems(prompts.headline(task)[:_OPENING_CHARACTERS])
        self._opening = set(opening)
        own = topics.weighed(opening + topics.stems(task))
        self._weights = {stem: weight * self._rarity[stem] for stem, weight in own.items()}
        # A task such as "review these changes" is about whatever was done last.
        self.is_vague = all(stem.startswith("#") for stem in own)
        paths = topics.named_paths(task, self._file_rarity.known)
        names = _named_in_words(task, self._file_rarity.known)
        self._paths = paths
        self._names = names
        # "The changelog" is as good as the path CHANGELOG.md.
        paths = paths | {path for path in names if self._is_about_page(task, path)}
        self.found: list[Precedent] = []
        for account, stems in zip(known, profiles):
            shared = self._weights.keys() & stems
            if self.is_vague or shared or not paths.isdisjoint(account.files):
                signals = {
                    "words": self._likeness(shared, dict(zip(stems, map(int, account.weights)))),
                    "paths": self._file_rarity.cosine(paths, account.files),
                    "file names": self._file_rarity.cosine(names, account.files),
                    "recent": 1 / (1 + when.age(account.at) / _DAY),
                    "edits": bool(account.files),
                    "role": bool(role) and account.role.lower() == role.lower(),
                    "branch": bool(branch) and account.branch == branch,
                }
                self.found.append(Precedent(account, signals))
        self.found.sort(key=lambda each: -each.score)
        if not (self.is_vague or self._is_history_relevant()):
            self.found = []

    def _is_about_page(self, task: str, path: str) -> bool:
        """Return True if `path` is a top-level document such as README.md, and the start of `task` mentions it.

        A task that starts "Claude, fix…" is addressing the agent, so it does not count as a mention of CLAUDE.md.
        """
        name = path.removesuffix(".md")
        is_page = name != path and "/" not in name and name.isupper()
        return is_page and self._opening.issuperset(words.stems(name)) and not task.upper().startswith(f"{name},")

    def _is_history_relevant(self) -> bool:
        """Return True if an earlier session resembles the task, or earlier sessions used at least half of its words."""
        familiar = sum(weight for stem, weight in self._weights.items() if stem in self._rarity.known)
        is_familiar = familiar >= _FAMILIAR_SHARE * sum(self._weights.values())
        return is_familiar or any(each.likeness >= _LEAST_LIKENESS for each in self.found)

    def closest(self, most: int, but: str) -> list[Precedent]:
        """Return up to `most` of the best-matching sessions, other than the one whose id is `but`.

        A very weak match is left out, unless it is only hours old or the task names no topic.
        """
        others = [each for each in self.found if each.account.session != but and (each.is_clear or each.account.files)]
        return [
            each for each in others[:most] if each.likeness >= _FAINT_LIKENESS or self._may_go_on_from(each.account)
        ]

    def _may_go_on_from(self, account: AccountRow) -> bool:
        return self.is_vague or self._when.age(account.at) < _JUST_BEFORE_SECONDS

    def _likeness(self, shared: set[str], profile: dict[str, int]) -> float:
        """Return the TF-IDF cosine similarity between the task and an earlier session.

        `profile` maps the session's word stems to their weights, and `shared` holds the stems that both have.
        """
        rarity = self._rarity
        product = sum(self._weights[stem] * profile[stem] * rarity[stem] for stem in shared)
        length = sum([(weight * rarity[stem]) ** 2 for stem, weight in profile.items()]) + _PADDING
        return product / sqrt(length) / (hypot(*self._weights.values()) or 1)

    def likely_files(self, but: str) -> list[str]:
        """Return the files that the task is likely to touch, likeliest first, except those that it already names.

        They are the files that the best-matching sessions changed. The session whose id is `but` is ignored.
        """
        votes: dict[str, float] = {}
        others = [each for each in self.found if each.account.session != but]
        least = _LEAST_SHARE * max((each.likeness for each in others), default=0)
        for voter in [each for each in others if each.account.files and each.likeness >= least][:_VOTERS]:
            for path in voter.account.files:
                votes[path] = votes.get(path, 0) + voter.score / sqrt(len(voter.account.files))
        unnamed = votes.keys() - self._paths
        return sorted(unnamed, key=lambda path: (-votes[path] * (_HINTED if path in self._names else 1), path))

    def closest_tasks(self, account: AccountRow) -> list[Ranked]:
        """Return the tasks of the earlier session `account`, sorted by similarity to the new task, best first."""
        done = table.of_session(self._db, account.agent, account.session, "task")[-_TASKS_COMPARED:]
        return sorted(map(self.compare, reversed(done)), key=lambda item: -item.score)

    def compare(self, task: Memory) -> Ranked:
        """Return an earlier task, scored by how closely its words, title, files, age and role match the new task."""
        rarity = self._rarity
        stems = set(topics.stems(" ".join([task.text, *task.files[:10]])))
        shared = sum(self._weights[stem] * rarity[stem] for stem in stems & self._weights.keys())
        title = topics.stems(task.headline)
        is_chance = len(self._opening.intersection(title)) == 1 and len(self._opening) > 2
        signals = {
            "words": shared / rarity.length(stems, _TASK_PADDING) / (hypot(*self._weights.values()) or 1),
            "title": 0 if is_chance else rarity.cosine(self._opening, title, _TITLE_PADDING),
            "paths": self._file_rarity.cosine(self._paths, task.files),
            "recent": 1 / (1 + self._when.age(task.created_at) / _DAY),
            "role": bool(self._role) and task.role.lower() == self._role.lower(),
        }
        return Ranked(task, {name: _TASK_WEIGHTS[name] * value for name, value in signals.items()})


class _Rarity(dict[str, float]):
    """Maps a word stem or a file path to its inverse document frequency: the fewer sessions have it, the higher."""

    def __init__(self, of_each_session: list[list[str]]) -> None:
        self._total = len(of_each_session) + _SMALLEST_STORE
        self.known: dict[str, int] = {}
        for names in of_each_session:
            for name in names:
                self.known[name] = self.known.get(name, 0) + 1

    def __missing__(self, name: str) -> float:
        return self.setdefault(name, log(self._total / (self.known.get(name, 0) + 1)))

    def length(self, names: Iterable[str], padding: float = 0) -> float:
        return hypot(sqrt(padding), *map(self.__getitem__, names))

    def cosine(self, wanted: set[str], had: list[str], padding: float = 0) -> float:
        if not (both := wanted.intersection(had)):
            return 0
        return self.length(both) ** 2 / self.length(wanted) / self.length(set(had), padding)


def _named_in_words(task: str, changed: Iterable[str]) -> set[str]:
    """Return the files that the task mentions in plain words, as "retry policy" does src/retry_policy.py."""
    said = set(words.words(task[:_NAMING_CHARACTERS]))
    named = set()
    for path in changed:
        name_words = words.words(path.rpartition("/")[2].partition(".")[0])
        if name_words and said.issuperset(name_words):
            named.add(path)
    return named

"""Stores a repository's commits as memories, with notes on patterns in them, such as the style of their messages."""

from __future__ import annotations

import re
import time
from collections import Counter
from itertools import combinations

from .. import startup, words
from ..git import projects, run
from ..privacy.redact import mask
from ..store import database
from . import roles, table
from .record import Memory

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from ..store.database import Database


_SECONDS = 60
_LONGEST_MESSAGE = 20_000
_LOG = (
    "log",
    "--stdin",
    "--no-walk=unsorted",
    "-z",
    "--format=%x00%H %ct%n%B",
    "--encoding=UTF-8",
    "--name-only",
    "--no-renames",
    "--no-ext-diff",
    "--no-textconv",
    "--no-notes",
    "--no-color",
    "-O/dev/null",
)
_SIGNATURE = re.compile(r"(?i)(?:[\w-]+-(?:by|to|id|at|on)|cc): |\W*generated with \[|\(cherry picked from ")
# An unknown one-word key counts only with a short value, since "Note: this changes the format" is no trailer.
_TRAILER = re.compile(r"(?i)\w+(?:-\w+)+: |(?:fixes|closes|resolves|refs?|bug|link): |\w+: \S+(?: \S+)?$|[ \t]+\S")


def _without_trailers(message: str) -> str:
    """Return a commit's message without trailer lines such as "Signed-off-by", which say nothing of the work."""
    text = "\n".join(line for line in message.split("\n") if not _SIGNATURE.match(line)).strip()
    paragraphs = text.split("\n\n")
    while len(paragraphs) > 1 and _are_trailers(paragraphs[-1].strip("\n")):
        paragraphs.pop()
    return "\n\n".join(paragraphs).strip()


def _are_trailers(paragraph: str) -> bool:
    return not paragraph[:1].isspace() and all(map(_TRAILER.match, paragraph.splitlines()))


class Commit:
    def __init__(self, id: str, at: float, message: str, files: list[str]) -> None:
        self.id = id
        self.at = at
        self.files = files
        self.message = message
        self.text = _without_trailers(message)

    @property
    def subject(self) -> str:
        return self.text.partition("\n")[0]


class Ancestry:
    """Reads the git history that leads up to the commit that is checked out in `folder`."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._is_shallow = self._run("rev-parse", "--is-shallow-repository").strip() == b"true"

    def newest(self, most: int, beyond: str = "") -> list[str]:
        """Return the ids of the newest `most` non-merge commits, leaving out the commit `beyond` and its ancestors."""
        ends = ["HEAD", f"^{beyond}"] if beyond else ["HEAD"]
        printed = self._run("rev-list", "--no-merges", f"--max-count={most}", "--ignore-missing", *ends, "--")
        return printed.decode().split()

    def commits(self, ids: list[str]) -> list[Commit]:
        with_root = f"log.showRoot={not self._is_shallow}"  # a shallow clone's oldest commit seems to add every file
        printed = self._run("-c", with_root, *_LOG, "--", given="\n".join([*ids, ""])) if ids else b""
        found = []
        # No message holds a zero byte and no path is empty, so two in a row come only between commits.
        for entry in printed.decode(errors="replace").strip("\0").split("\0\0") if printed else ():
            head, *paths = entry.strip("\0").split("\0")
            first, _, message = head.partition("\n")
            id, _, at = first.partition(" ")
            paths[:1] = [path.removeprefix("\n") for path in paths[:1]]
            found.append(Commit(id, int(at) if at.isdigit() else 0, message[:_LONGEST_MESSAGE], paths))
        return found

    def tracked(self) -> set[str]:
        """Return the paths of all files in the commit that is checked out."""
        listed = self._run("ls-tree", "-r", "-z", "--name-only", "--full-tree", "HEAD")
        return set(listed.decode(errors="replace").split("\0")[:-1])

    def _run(self, *arguments: str, given: str = "") -> bytes:
        return run.git(self._folder, *arguments, given=given.encode(), seconds=_SECONDS)


MOST_COMMITS = 3000  # only the newest are stored
_HABIT_COMMITS = 500  # the newest, in which patterns are looked for
_BATCH = 100  # commits in one transaction, for which hooks have to wait
_LONGEST_TEXT = 1500
_MOST_FILES = 12  # a sweeping commit would otherwise match any task that names a file
_HABITS_AT = "habits_at"  # key in the table `state`: the newest commit when patterns were last looked for


class CommitReader:
    """Stores a repository's newest commits as memories. Paths for which `is_private` is True are left out."""

    def __init__(self, db: Database, worktree: str, is_private: Callable[[str], bool]) -> None:
        self._db = db
        self._worktree = worktree
        self._is_private = is_private
        self._history = Ancestry(worktree)
        self._ids = self._history.newest(MOST_COMMITS)

    def tracked(self) -> set[str]:
        return self._history.tracked() if self._ids else set()

    def learn_commits(self) -> Iterator[tuple[int, int, int]]:
        """Store the commits as memories, newest first.

        After each batch, yield how many memories it added, how many commits have been read, and how many there are.
        """
        self._strip_stored_trailers()
        known = table.known_commit_sources(self._db)
        new = [id for id in self._ids if _source(id) not in known]
        main = projects.commit(projects.root(self._worktree))
        unmerged = set(self._history.newest(MOST_COMMITS, beyond=main) if main and new else ())
        for start in range(0, len(new), _BATCH):
            commits = self._history.commits(new[start : start + _BATCH])
            found = [memory for commit in commits if (memory := self._memory(commit, commit.id in unmerged))]
            with self._db.transaction():
                added = sum(table.add(self._db, memory) is memory for memory in found)
            yield added, start + len(commits), len(new)

    def _strip_stored_trailers(self) -> None:
        """Remove trailer lines such as "Signed-off-by" from the commits that an earlier release stored with them."""
        with self._db.transaction():
            for memory in table.listed(self._db, "commit"):
                text = _without_trailers(memory.text)
                if text and text != memory.text:
                    table.remove(self._db, memory)
                    memory.text = text
                    table.insert(self._db, memory)

    def _memory(self, commit: Commit, is_unmerged: bool) -> Memory | None:
        """Return a memory for `commit`, or None if its message says nothing or all its files are private."""
        files = [path for path in commit.files if not self._is_private(path)]
        if not words.telling(commit.text) or (commit.files and not files):
            return None
        text = mask(commit.text)
        if len(text) > _LONGEST_TEXT:
            text = text[: _LONGEST_TEXT - 1] + "…"
        memory = Memory("commit", text, author="import", role=roles.from_paths(files[:100]), files=files[:_MOST_FILES])
        memory.created_at = min(commit.at, time.time())
        memory.commit = commit.id
        memory.source = _source(commit.id)
        memory.branch = projects.branch(self._worktree) if is_unmerged else ""
        return memory

    def learn_habits(self, tracked: set[str]) -> int:
        """Store notes on patterns in recent commits, such as message style, and return how many are new or changed."""
        if not self._ids or database.get_state(self._db, _HABITS_AT) == self._ids[0]:
            return 0
        commits = self._history.commits(self._ids[:_HABIT_COMMITS])
        named = {path for commit in commits for path in commit.files} & tracked
        notes = habit_notes(commits, {path for path in named if not self._is_private(path)})
        changed = 0
        with self._db.transaction():
            for topic, memory in notes.items():
                source = startup.digest(f"habit {topic}")
                if memory:
                    memory.created_at = min(commits[0].at, time.time())
                    memory.source = source
                    changed += table.add(self._db, memory) is memory
                elif stale := table.from_source(self._db, source):
                    table.remove(self._db, stale)
            database.put_state(self._db, _HABITS_AT, self._ids[0])
        return changed


def _source(id: str) -> str:
    return startup.digest(f"commit {id}")


_LEAST_COMMITS = 20
_USUAL = 0.8  # the share that makes a convention
_SWEEPING = 20  # a commit of more files is a move or a reformat, and links none of them
_MOST_LISTED = 8
_LEAST_CHANGES = 5
_SHARE_TOGETHER = 0.6  # two files go together if this share of their commits changes both,
_TIMES_CHANCE = 1.5  # and if that is this many times what chance would give
# Changelogs and lock files change with everything, so their changes mean nothing.
_BOOKKEEPING = re.compile(r"(?i)(?:^|/)(?:changelog|changes|news|release[-_]notes|go\.sum)[^/]*$|[.-]lock(?:\.\w+)?$")
_TYPED = re.compile(r"(feat|fix|docs|style|refactor|perf|test|build|ci|chore|revert)(?:\([^)]*\))?!?: ")
_PREFIXES = (
    (_TYPED, "follow Conventional Commits"),
    (re.compile(r"\[?([A-Z]{2,10})-\d+\b"), "start with a ticket's key and number"),
    (re.compile(r"([\w./-]{1,30}): "), 'start with the area and a colon, as in "area: summary"'),
    (re.compile(r"\[([\w./ -]{1,30})\] "), 'start with the area in brackets, as in "[area] summary"'),
)


def habit_notes(commits: list[Commit], tracked: set[str]) -> dict[str, Memory | None]:
    """Return notes on the commits' message style, most changed files, and files that change together.

    The keys are "style", "hotspots" and "pairs", and a value is None if no pattern shows. Only files in `tracked` are
    named.
    """
    changes = [
        sorted(path for path in commit.files if path in tracked and not _BOOKKEEPING.search(path))
        for commit in commits
        if len(commit.files) <= _SWEEPING
    ]
    subjects = [commit.subject for commit in commits if commit.text]
    return {"style": _style(subjects), "hotspots": _hotspots(changes, len(commits)), "pairs": _pairs(changes)}


def _style(subjects: list[str]) -> Memory | None:
    """Return a note on the prefix, such as "fix:", that most commit subjects have; None if there is no convention."""
    if len(subjects) < _LEAST_COMMITS:
        return None
    for pattern, habit in _PREFIXES:
        prefixes = Counter(match[1] for match in map(pattern.match, subjects) if match)
        count = sum(prefixes.values())
        if count >= _USUAL * len(subjects):
            usual = ", ".join(prefix for prefix, _ in prefixes.most_common(_MOST_LISTED))
            share = f"{count} of the last {len(subjects)}"
            return _note(f"Convention: git commit message subjects {habit} ({share}). Most used: {usual}.", [])
    return None


def _hotspots(changes: list[list[str]], total: int) -> Memory | None:
    """Return a note on the most often changed files, or None.

    `changes` has a list of paths for each commit, except for very large ones. `total` counts all the commits.
    """
    counts = Counter(path for paths in changes for path in paths).most_common()
    if total < _LEAST_COMMITS or not counts:
        return None
    median = counts[len(counts) // 2][1]
    least = max(_LEAST_CHANGES, 2 * median)
    hot = [(path, count) for path, count in counts[:_MOST_LISTED] if count >= least]
    listed = ", ".join(f"{path} ({count})" for path, count in hot)
    text = f"Hotspots, the files changed most often in the last {total} commits: {listed}."
    return _note(text, [path for path, _ in hot]) if hot else None


def _pairs(changes: list[list[str]]) -> Memory | None:
    """Return a note on files that usually change together, or None. `changes` has a list of paths for each commit."""
    alone = Counter(path for paths in changes for path in paths)
    found = []
    for (one, other), count in Counter(pair for paths in changes for pair in combinations(paths, 2)).most_common():
        either = alone[one] + alone[other] - count
        # Two files that are in most commits anyway meet by chance.
        if (
            count >= _LEAST_CHANGES
            and count >= _SHARE_TOGETHER * either
            and count * len(changes) >= _TIMES_CHANCE * alone[one] * alone[other]
        ):
            found.append((one, other, f"{one} and {other} ({count} of the {either} commits that touch either)"))
    found = found[:_MOST_LISTED]
    text = f"Files that usually change together: {'; '.join(words for _, _, words in found)}."
    note = _note(text, list(dict.fromkeys(path for pair in found for path in pair[:2])))
    note.pairs = [(one, other) for one, other, _ in found]
    return note if found else None


def _note(text: str, files: list[str]) -> Memory:
    return Memory("note", text, author="import", files=files)

"""Tracks each test or build failure until a later run shows it fixed, and stores which files the fix changed."""

from __future__ import annotations

from .. import text
from ..memory import lessons, roles, table
from ..memory.lessons import Lesson
from ..memory.record import Memory
from ..outputs import checks
from ..text import clip
from ..work import edits

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..outputs.checks import Check, StoredFailure
    from ..store.database import Database


_FOLLOWED_SECONDS = 3 * 86400
_MOST_FOLLOWED = 50  # checks
_MOST_DESCRIBED = 5
_PICKS_TESTS = ("-k", "-t")


def follow(db: Database, check: Check, *, remember: bool) -> None:
    """Compare a new test run or build with earlier failed ones in its worktree, and mark what is now fixed.

    With `remember`, the edits that fixed a failure are stored as a memory.
    """
    if check.verdict == "unknown":
        return
    since = check.created_at - _FOLLOWED_SECONDS
    earlier = checks.unresolved(db, check.worktree, since, check.created_at, _MOST_FOLLOWED)
    current = checks.failures_of(db, check)
    fixed = [(old, failure) for old in earlier for failure in _update(db, old, check, current)]
    if fixed and remember:
        _remember(db, check, fixed)


def _update(db: Database, old: Check, check: Check, current: list[StoredFailure]) -> list[StoredFailure]:
    """Update the state of each failure of the run `old` from the newer run `check`, and return the fixed ones."""
    is_rerun = (old.command, old.folder) == (check.command, check.folder)
    is_own = (old.agent, old.session) == (check.agent, check.session)
    covers = is_rerun or _is_wider(check, old)
    names = {failure.name for failure in current}
    signatures = {failure.signature for failure in current}
    states = {}
    unresolved = checks.failures_of(db, old, "open", "changed")
    for failure in unresolved:
        if failure.name in names and failure.signature in signatures:
            states[failure] = "repeated" if is_own else "open"
        elif failure.name in names and failure.is_test:
            states[failure] = "changed"
        elif not failure.is_test:
            # One error can hide the rest, so only a build that got through shows that another is gone.
            got_through = check.verdict == "passed" or (check.is_whole and not old.ran)
            if covers:
                states[failure] = "fixed" if got_through else "changed"
        elif _shows_passing(check, old, failure, covers):
            states[failure] = "fixed"
        elif is_rerun and check.verdict == "passed":
            states[failure] = "gone"  # with fewer tests, it may only have been deleted
    for failure, state in states.items():
        checks.set_state(db, failure, state)
    are_over = bool(unresolved) and all(states.get(failure) in ("fixed", "gone") for failure in unresolved)
    if (is_rerun and is_own) or (covers and check.verdict == "passed") or are_over:
        checks.clear(db, old)
    return [failure for failure, state in states.items() if state == "fixed"]


def _shows_passing(check: Check, old: Check, failure: StoredFailure, covers: bool) -> bool:
    """Return True if the new run `check` shows that a test which failed in `old` was run again and passed.

    `covers` is True if the command of `check` selects every test that the command of `old` did.
    """
    if covers and check.verdict == "passed" and not check.ran:
        return not old.ran  # neither has counts, so the exit code is all there is
    if not check.is_whole:
        return False
    if covers:
        return check.ran >= old.ran
    program, *picked = check.command.split()
    is_plain = old.command.split()[:1] == [program] and not any(word.startswith(("-", "&")) for word in picked)
    is_picked = any(_continues(failure.name, word) for word in picked if "::" in word)
    return is_plain and is_picked and check.folder == old.folder


def _continues(text: str, start: str) -> bool:
    """Return True if `text` is `start`, or extends it at a boundary, as "tests/a.py" extends "tests"."""
    return text.startswith(start) and (start.endswith("/") or text[len(start) : len(start) + 1] in " /.:[")


def _is_wider(check: Check, old: Check) -> bool:
    """Return True if the run `check` included every test of the run `old`, judging by their command lines.

    `pytest` and `pytest tests` run all that `pytest tests/test_cart.py -k refund` does.
    """
    if not (check.ran >= old.ran > 0 and check.folder == old.folder and _continues(old.command, check.command)):
        return False
    rest = old.command[len(check.command) :].removeprefix(" -- ").split()
    # Any other flag may switch tests on, and a bare word may be another target: `make` is not `make test`.
    picks = [
        before in _PICKS_TESTS or word in _PICKS_TESTS or _is_path(word) for before, word in zip(["", *rest], rest)
    ]
    return all(picks) and "package" not in check.summary  # Go counts packages, and its paths widen a run


def _is_path(word: str) -> bool:
    return not word.startswith("-") and any(sign in word for sign in "/.:")


def _remember(db: Database, check: Check, fixed: list[tuple[Check, StoredFailure]]) -> None:
    """Store a memory of which edits fixed some failures. `fixed` holds (failed run, failure) pairs, newest first.

    A failure that went away with no edit is left out: it was flaky, or was cured by something that we did not see.
    """
    first = min((old for old, _ in fixed), key=lambda old: old.created_at)
    changes = edits.between(db, check.worktree, first.created_at, check.created_at)
    fixed = [(old, failure) for old, failure in fixed if any(edit.at > old.created_at for edit in changes)]
    if not fixed:
        return
    start = min(old.created_at for old, _ in fixed)
    files = edits.paths_of([edit for edit in reversed(changes) if edit.at > start])
    told = list(dict.fromkeys(f"{f.name}: {clip(f.error, 200)}".removesuffix(": ") for _, f in fixed))
    lines = [
        f"Fixed {text.listed([failure.name for _, failure in fixed], 2)} by changes to {text.listed(files, 5)}.",
        *(f"It failed as {text.shown(line, 320)}" for line in told[:_MOST_DESCRIBED]),
        f"`{text.shown(check.command)}`: before {fixed[0][0].id}, after {check.id}.",
    ]
    memory = Memory("fix", "\n".join(lines), role=roles.from_paths(files), files=files)
    if stored := table.add(db, memory.made_in(check.worktree, check.agent, check.session)):
        for old, failure in fixed:
            if failure.signature:
                lesson = Lesson(failure.signature, check.agent, check.session, check.created_at)
                lesson.memory = stored.id
                lesson.output = old.id
                lessons.save(db, lesson)

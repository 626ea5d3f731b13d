"""Follows each failure until a later run shows it gone, and remembers what was changed in between."""

from __future__ import annotations

import time

from .. import agents, config, text
from ..memory import roles, table
from ..memory.record import Memory
from ..outputs import checks
from ..privacy import exclude
from ..records import iso_time, session_name
from ..sessions import directory
from ..text import clip
from ..work import edits, told

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from ..outputs.checks import Check, StoredFailure
    from ..store.database import Database
    from ..work.told import Who

    Hint = tuple[str, list[StoredFailure]]  # what is known, and of which failures


_FOLLOWED_SECONDS = 3 * 86400
_MOST_FOLLOWED = 50  # checks
_MOST_DESCRIBED = 5
_PICKS_TESTS = ("-k", "-t")


def follow(db: Database, check: Check, *, remember: bool) -> None:
    """Bring the earlier failures in this check's worktree, whoever met them, up to date with it."""
    if check.verdict == "unknown":
        return
    since = check.created_at - _FOLLOWED_SECONDS
    earlier = checks.unresolved(db, check.worktree, since, check.created_at, _MOST_FOLLOWED)
    current = checks.failures_of(db, check)
    fixed = [(old, failure) for old in earlier for failure in _update(db, old, check, current)]
    if fixed and remember:
        _remember(db, check, fixed)


def _update(db: Database, old: Check, check: Check, current: list[StoredFailure]) -> list[StoredFailure]:
    """Returns the failures of `old` that `check` shows to be fixed."""
    is_rerun = (old.command, old.folder) == (check.command, check.folder)
    is_own = (old.agent, old.session) == (check.agent, check.session)
    covers = is_rerun or _is_wider(check, old)
    names, signatures = {failure.name for failure in current}, {failure.signature for failure in current}
    states = {}
    for failure in (unresolved := checks.failures_of(db, old, "open", "changed")):
        if failure.name in names and (failure.is_test or failure.signature in signatures):
            is_same = failure.signature in signatures
            states[failure] = "changed" if not is_same else "repeated" if is_own else "open"
        elif not failure.is_test:
            # One error can hide the rest, so only a build that got through shows that another is gone.
            got_through = check.verdict == "passed" or (check.is_whole and not old.ran)
            states.update({failure: "fixed" if got_through else "changed"} if covers else {})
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
    """Whether a test that `check` does not name as failing was among those that it ran."""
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
    return text.startswith(start) and (start.endswith("/") or text[len(start) : len(start) + 1] in " /.:[")


def _is_wider(check: Check, old: Check) -> bool:
    """`pytest` and `pytest tests` run all that `pytest tests/test_cart.py -k refund` does."""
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
    """Store a memory of the edits that fixed these failures, which come newest first.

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
                checks.record_fix(db, failure.signature, stored.id, old.id)


# Tells an agent that its failure has been met before: a peer has it now, or it once went away.

_MOST_LINES = 3
_CURRENT_SECONDS = 86400  # a peer that has not run its tests for longer may not have the failure any more


def known_failure_note(db: Database, who: Who, check: Check) -> tuple[str, list[str]]:
    """The note or "", and the keys to add to `said` once it is given. It only reads."""
    failures = [failure for failure in checks.failures_of(db, check) if failure.signature]
    said_keys = told.keys(db, who) if failures else set()
    lines: list[str] = []
    keys: list[str] = []
    for subject, (advice, concerned) in (*_fixed_before(db, failures), *_held_by_peers(db, check, failures)):
        new = [key for failure in concerned if (key := f"known {subject} {failure.signature}") not in said_keys]
        if new and len(lines) < _MOST_LINES:
            lines.append(f"Known failure, {text.listed([f.name for f in concerned], 2)}: {advice}")
            keys += new
    return "[agentlink] " * bool(lines) + "\n".join(lines), keys


def _fixed_before(db: Database, failures: list[StoredFailure]) -> Iterator[tuple[str, Hint]]:
    found: dict[str, tuple[str, list[StoredFailure]]] = {}
    for failure in failures:
        for id, output in checks.fixes_of(db, failure.signature):
            found.setdefault(id, (output, []))[1].append(failure)
    for id, (output, concerned) in found.items():
        memory = table.get(db, id)
        if memory and not memory.replaced_by:
            where = f" on branch {text.shown(memory.branch)}" if memory.branch else ""
            ids = f"{id} or {output}" if checks.exists(db, output) else id
            when = iso_time(memory.created_at)[:10]
            words = f"it went away{where} on {when} after changes to {text.listed(memory.files)} (recall {ids})."
            yield id, (words, concerned)


def _held_by_peers(db: Database, check: Check, failures: list[StoredFailure]) -> Iterator[tuple[str, Hint]]:
    found: dict[tuple[str, str], tuple[Check, list[StoredFailure]]] = {}
    for failure in failures:
        for theirs in checks.others_with_failure(db, failure.signature, check.session, time.time() - _CURRENT_SECONDS):
            found.setdefault((theirs.agent, theirs.session), (theirs, []))[1].append(failure)
    for (agent, id), (theirs, concerned) in found.items():
        is_visible = agent in agents.NAMES and not exclude.is_excluded(theirs.worktree, config.load())
        peer = directory.look_up(agent, id) if is_visible else None
        if peer and peer.state != "closed":
            title = f' "{text.shown(directory.caption(peer), 60)}"' if peer.title or peer.opening else ""
            branch = f" on branch {text.shown(theirs.branch)}" if theirs.branch else ""
            where = " in this worktree" if theirs.worktree == check.worktree else branch
            how = f'recall {theirs.id}, or ask_session(session="{session_name(agent, id)}")'
            yield id, (f"the {agents.LABELS[agent]} session{title}{where} has it now too ({how}).", concerned)

"""Runs git safely in an untrusted repository, whose configuration must not be able to start other programs.

Only commands that never read the worktree's files are safe: `git status` and `git diff` would run the repository's
filters. Only the module `workplace` runs commands that write.
"""

from __future__ import annotations

import os
import time

from .. import waits
from ..errors import AgentlinkError
from ..system import machine, spawning

_SAFE_OPTIONS = """
    --no-pager --no-optional-locks --literal-pathspecs
    -c core.fsmonitor=false -c core.hooksPath=/dev/null -c log.showSignature=false
    -c log.mailmap=false -c diff.relative=false
""".split()
# Stops a partial clone from fetching, which could run any program. Older gits obey only GIT_ALLOW_PROTOCOL.
_OFFLINE = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none", "GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"}
_SETTINGS_FILES = ("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM")
_LACKS_OBJECT = ("promisor", "cannot read", "unable to read", "bad file", "bad object", "not a valid object")
_PARTIAL = (
    "this clone is partial and lacks the older versions, which agentlink does not fetch; "
    "`git log -p FILE` fetches a file's"
)
_LARGEST_BYTES = 64 * 2**20
_times_in_hook: list[float] = []


class GitTrouble(AgentlinkError):
    """Raised when git is not installed, times out, or fails to read the repository."""

    cause = ""  # in git's own words, if it gave any


def git(
    folder: str, *arguments: str, given: bytes = b"", seconds: float = 0, worst_status: int = 0, index: str = ""
) -> bytes:
    """Run git with `arguments` in `folder`, and return its stdout. Raises GitTrouble on failure.

    `given` is its stdin and `seconds` its timeout. `worst_status` is the highest exit code that counts as success; `git
    diff --no-index` needs 1, for example. `index` is a file to use instead of the checkout's own index.
    """
    env = {name: value for name, value in os.environ.items() if _is_passed_on(name, value)}
    if index:
        env["GIT_INDEX_FILE"] = index
    if not (programs := machine.on_path("git")):
        raise GitTrouble("git was not found; install it")
    argv = [programs[0], *_SAFE_OPTIONS, "-C", folder, *arguments]
    started = time.monotonic()
    seconds = seconds or waits.GIT_CALL
    if waits.is_hook:
        seconds = min(seconds, waits.GIT_IN_HOOK - sum(_times_in_hook))
        if seconds <= 0:
            raise GitTrouble("git has used up its share of the time")
    try:
        status, printed, complaint = spawning.run(argv, {**env, **_OFFLINE}, given, seconds, _LARGEST_BYTES)
    except TimeoutError:
        raise GitTrouble(
            f"git took over {seconds:g} s or printed too much; see whether `git log` works there"
        ) from None
    finally:
        if waits.is_hook:
            _times_in_hook.append(time.monotonic() - started)
    if not 0 <= os.waitstatus_to_exitcode(status) <= worst_status:
        raise _trouble(folder, complaint.decode(errors="replace"))
    return printed


def _is_passed_on(variable: str, value: str) -> bool:
    """Return True if the environment `variable` should be passed on to git.

    `GIT_*` variables are dropped, since they can point git at another repository. `GIT_CONFIG_*` variables are kept,
    since the configuration affects which files are ignored.
    """
    if variable in _SETTINGS_FILES:
        return bool(value)  # a client may hand our server an unset variable as an empty one, which hides the usual file
    return not variable.startswith("GIT_") or variable.startswith("GIT_CONFIG_")


def _is_partial(folder: str) -> bool:
    return bool(git(folder, "config", "--get-regexp", r"^remote\..*\.promisor$", "true", worst_status=1))


def _trouble(folder: str, complaint: str) -> GitTrouble:
    lines = complaint.split("\n")
    cause = next((line for line in lines if line.startswith("fatal: ")), lines[0])[:200]
    if any(sign in cause.lower() for sign in _LACKS_OBJECT) and _is_partial(folder):
        return GitTrouble(_PARTIAL)
    trouble = GitTrouble(f"git could not read the history ({cause}); see whether `git log` works there")
    trouble.cause = cause.removeprefix("fatal: ")
    return trouble


def names(printed: bytes) -> list[str]:
    """Split the NUL-terminated output of a git command run with `-z` into a list of file names."""
    return os.fsdecode(printed).split("\0")[:-1]


def contents(folder: str, wanted: list[tuple[str, str]]) -> list[bytes | None]:
    """Return the file content for each (commit, path) in `wanted`, or None where the commit has no such file."""
    asked = "".join(f"{commit}:{path}".replace("\n", " ") + "\n" for commit, path in wanted)
    printed = git(folder, "cat-file", "--batch", given=os.fsencode(asked))
    at = 0
    found: list[bytes | None] = []
    for _ in wanted:
        end = printed.index(b"\n", at)
        size = printed[at:end].rpartition(b" ")[2]
        at = end + 1
        if size.isdigit():
            found.append(printed[at : at + int(size)])
            at += int(size) + 1
        else:
            found.append(None)
    return found

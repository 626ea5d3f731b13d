"""Finds the commits and pull requests that a session made, by parsing its shell commands and their output."""

from __future__ import annotations

from .. import shell
from ..git import projects
from ..records import RAN, REFUSED
from ..startup import lazy

TYPE_CHECKING = False
if TYPE_CHECKING:
    from re import Match

    from ..records import Message

COMMIT = "commit"
PULL_REQUEST = "pull request"
_COMMITTED = lazy(r"(?m)^\[[^\]\n]* ([0-9a-f]{7,40})\] (.+)$")
_ADDRESS = lazy(r"(?m)^(https?://\S+/(?:pull|merge_requests)/\d+)\s*$")
_DOCUMENT = lazy(r"\$\(\s*cat\s*<<-?\s*\S+[^\n]*\n\s*")  # a message that is given as a here-document
_FROM_INPUT = lazy(r"[^\n]{0,200}? (?:-[a-z]*F ?|--file[ =])- [^\n]{0,200}?<<[^\n]*\n(.+)")
_LOGGED = lazy(r"(?m)^([0-9a-f]{7,40}) (.+)$")  # by `git log --oneline`
_GIT_COMMIT = lazy(r"\bgit (?:-[Cc] \S+ )*commit\b")
_OPENS_REQUEST = lazy(r"\b(?:gh pr|glab mr) create\b")
_TITLE = lazy(r"""(?:--title[ =]|-t )(?:"((?:[^"\\]|\\.)*)"|'([^']*)')""")
_MESSAGE = lazy(r"""(?:--message[ =]|-[a-z]*m ?)(?:"((?:[^"\\]|\\.)*)"|'([^']*)')""")


class Shipment:
    """A commit or a pull request that a session made.

    `name` is the commit's id, if git printed it, or the pull request's URL. `title` may still hold secrets.
    """

    def __init__(self, kind: str, title: str, name: str) -> None:
        self.kind = kind
        self.title = title
        self.name = name


def shipped_by(step: Message) -> list[Shipment]:
    """Return the commits and pull requests that one shell command created, as its text and its output show."""
    if step.action != "ran" or step.state == REFUSED:
        return []
    found = []
    if "commit" in step.text and (command := _GIT_COMMIT.search(step.text)):
        found = [Shipment(COMMIT, subject.strip(), id) for id, subject in _COMMITTED.findall(step.result)]
        found = found or _quiet_commit(step, command.end())
    if " create" in step.text and (command := _OPENS_REQUEST.search(step.text)):
        if step.state == RAN and (address := _ADDRESS.search(step.result)):
            found.append(Shipment(PULL_REQUEST, _quoted(_TITLE.search(step.text, command.end())), address[1]))
    return found


def _quiet_commit(step: Message, at: int) -> list[Shipment]:
    """Return, in a list, the commit made by a `git commit` that printed no summary; [] if none is evident.

    `at` is where the options of `git commit` begin in the command's text.
    """
    from_input = _FROM_INPUT.match(step.text, at)
    subject = from_input[1].strip() if from_input else _quoted(_MESSAGE.search(step.text, at))
    if not subject:
        return []
    for id, logged in _LOGGED.findall(step.result):
        if logged.strip() == subject:
            return [Shipment(COMMIT, subject, id)]
    return [Shipment(COMMIT, subject, "")] if _surely_committed(step) else []


def _surely_committed(step: Message) -> bool:
    """Return True if a command line succeeded and only `&&` follows its `git commit`, so the commit succeeded too."""
    try:
        pipelines = shell.split(step.text)
    except shell.Unparsable:
        return False
    for at, pipeline in enumerate(pipelines):
        words = pipeline.commands[-1]
        if "git" in words and "commit" in words and "--dry-run" not in words:
            return step.state == RAN and all(each.ends_with == "&&" for each in pipelines[at:-1])
    return False


def _quoted(found: Match[str] | None) -> str:
    """Return the first line of the quoted argument in the regex match `found`; "" if none, or if it starts with `$`."""
    text = (found[1] or found[2] or "") if found else ""
    line = _DOCUMENT.sub("", text).partition("\n")[0].replace('\\"', '"').strip()
    return "" if line.startswith("$") else line


def topic(shipped: list[Shipment]) -> str:
    """Return the title of the first pull request in `shipped`, or else of the first commit; "" if none has a title."""
    titled = [each for each in shipped if each.title]
    requests = [each for each in titled if each.kind == PULL_REQUEST]
    return next((each.title for each in requests or titled), "")


def topic_of_branch(branch: str) -> str:
    return f"Work on the branch {branch}" if branch and branch not in projects.TRUNKS else ""

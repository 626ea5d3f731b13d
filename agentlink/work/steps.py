"""Removes what is private from a session's steps (commands, edits, reads), so that others may be shown them.

Every tool output that leaves a transcript passes through here. The text of files that were read is left out, and so are
secrets, text that the user asked to forget, excluded folders, and files that a client is not permitted to read.
"""

from __future__ import annotations

import os
import re
from functools import cache

from .. import agents, config, paths, shell
from ..errors import AgentlinkError
from ..filters.lines import ERROR, trouble, visible_lines
from ..filters.rulebook import Rulebook
from ..git import projects
from ..privacy import exclude, forgotten
from ..privacy.redact import mask
from ..records import FAILED, RAN, Message, step_label
from .commands import PastCommand

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from ..records import Session

GAP = "[…]"
_FILE_ACTIONS = ("edited", "read")
_PRIVATE = "[left out: it names a file that may not be read]"
_LONGEST_RESULT = 30_000  # characters. Half is taken from each end, after masking
_LONGEST_LINE = 300
_MOST_WORDS = 200  # how many of a command's words are checked for private paths
_PATH = re.compile(r"[\w~@+-]*[./][\w./@+-]*\w")
_AFTER_LOCATION = re.compile(r"""\(\d|", line| <==|:""")  # between a file's name and text quoted from the file
_NAMED_FILE = re.compile(r"(?m)^(?:\./)?(/?(?:[\w.@+-]+/)*[\w.@+-]*\.[A-Za-z]\w{0,7})(?=[:-]\d|:|$)")
_COMPILERS_ERROR = re.compile(r"\.\w+:\d+:\d+: |\(fail\)")
_MAY_HOLD_SECRETS = re.compile(r"(?i)(?:^|/)\.env|secret|credential|passw|\.(?:pem|key|netrc|npmrc|pypirc|tfvars)$")


class Step:
    """One action of an agent, such as a command or an edit, with secrets masked and paths made relative."""

    def __init__(self, action: str, text: str, state: str) -> None:
        self.action = action
        self.text = text
        self.state = state
        self.at = ""  # as in Message
        self.exit_code: int | None = None
        self.result = ""  # the output; `Excerpts` shortens it
        self.written = ""  # the lines that an edit added
        self.files_read: list[str] = []
        self.tools = ""  # the builds, tests and scripts in a command
        self.has_passed = False  # it ran tests or a build, which surely passed
        self.only_looks = False  # it read or searched

    @property
    def label(self) -> str:
        return step_label(self.action, self.state)


class Steps:
    """Removes secrets and private files from a session's actions, so that the clients `readers` may see them.

    The file-access rules of those clients and of the session's own client apply. If the rules cannot be read,
    AgentlinkError is raised or, with `in_doubt_deny`, every file counts as private.
    """

    def __init__(
        self, session: Session, readers: Iterable[str] = (), folder: str = "", *, in_doubt_deny: bool = False
    ) -> None:
        self._session = session
        self._folder = folder or session.cwd
        self._settings = config.load()
        self._forgotten = forgotten.current()
        self._rulebook = Rulebook(paths.store("filters"))
        folders = {session.cwd, self._folder, projects.worktree(self._folder)} - {""}
        clients = {session.agent, *readers}
        try:
            self._rules = [agents.delivery(client).may_read(each) for client in clients for each in folders]
        except AgentlinkError:
            if not in_doubt_deny:
                raise
            self._rules = [lambda path: not os.path.isfile(path)]
        self.is_private = cache(self._is_private)
        self._command = cache(lambda line: PastCommand(line, self._rulebook))
        self._verdict = cache(lambda entry: self._command(entry.text).verdict(entry.result, entry.exit_code))

    def _is_private(self, path: str) -> bool:
        """Return True if a path is in an excluded folder, or if a client's permission rules forbid reading it."""
        file = os.path.normpath(os.path.join(self._session.cwd, os.path.expanduser(path.replace("\0", ""))))
        if exclude.is_excluded(file, self._settings):
            return True
        return not all(may_read(each) for each in {file, paths.real(file)} for may_read in self._rules)

    def clean(self, text: str, at: str | float = 0) -> str:
        """Return `text` without secrets or text that the user asked to forget, and with project paths relative."""
        text = self._forgotten.scrub(mask(text), self._session.cwd, at or self._session.updated_at)
        if len(self._folder) > 1:
            text = text.replace(f"cd {self._folder} && ", "").replace(f"{self._folder}/", "")
        return text

    def shown(self, entry: Message, *, with_result: bool = True) -> Step | None:
        """Return the action `entry` with all that is private removed, or None if it names a private file."""
        if entry.action in _FILE_ACTIONS and self.is_private(entry.text):
            return None
        if entry.action in ("ran", "searched", "called") and self._names_private(entry):
            return None
        text = self.clean(entry.text, entry.at)
        step = Step(entry.action, text, entry.state)
        step.at = entry.at
        step.exit_code = entry.exit_code
        if entry.action == "ran":
            self._fill_command(step, entry, with_result)
        elif entry.action == "searched":
            step.only_looks = True
            step.result = self._files_named(entry.result, entry.at) if with_result else ""
        elif entry.action in ("reported", "summarised"):
            step.text = self._without_private_lines(text)
        elif with_result:
            step.result = self._result(entry.result, entry.at)
        if entry.action == "read":
            step.only_looks = True
            step.files_read = [text] if entry.state == RAN else []
        elif entry.action == "edited" and with_result and not _MAY_HOLD_SECRETS.search(entry.text):
            step.written = self._new_lines(entry)
        return step

    def _names_private(self, entry: Message) -> bool:
        if entry.action != "ran":
            return any(map(self.is_private, entry.text.split()[:_MOST_WORDS]))
        folder = ""
        for words in shell.simple_commands(entry.text[:_LONGEST_RESULT]):
            for word in words[1:_MOST_WORDS]:
                path = word.replace("${HOME}", "~").replace("$HOME", "~")
                named = [path, *_PATH.findall(path)] if len(path) <= _LONGEST_LINE else _PATH.findall(path)
                if any(self.is_private(os.path.join(folder, os.path.expanduser(each))) for each in named):
                    return True
            if words[0] in ("cd", "pushd") and words[1:]:
                folder = os.path.join(folder, os.path.expanduser(words[1]))
        return False

    def _fill_command(self, step: Step, entry: Message, with_result: bool) -> None:
        """Fill in `step` for a shell command: what it read, whether it passed, and its output less files' text."""
        command = self._command(entry.text)
        step.only_looks = not command.does_work
        step.files_read = [self.clean(path) for path in command.files_read] if entry.state == RAN else []
        step.tools = self.clean(" && ".join(command.tools), entry.at)
        step.has_passed = command.is_check and entry.state == RAN and command.owns_exit_code
        shows_text = command.shows_files or command.searches
        is_hidden_by_pipe = entry.state == RAN and not command.owns_exit_code
        verdict = self._verdict(entry) if is_hidden_by_pipe or (shows_text and with_result) else None
        if verdict and is_hidden_by_pipe:
            step.has_passed = verdict.outcome == "passed"
            step.state = FAILED if verdict.outcome == "failed" else RAN
        if not with_result:
            return
        if not shows_text:
            step.result = self._result(entry.result, entry.at)
        elif verdict and not command.shows_files:
            lines = [f"{finding.name}: {finding.error}" for finding in verdict.findings]
            step.result = self._result("\n".join([*lines, verdict.summary]), entry.at)
        elif verdict:
            step.result = verdict.summary
        elif not command.shows_files:
            step.result = self._files_named(entry.result, entry.at)

    def _result(self, printed: str, at: str) -> str:
        """Return a tool's output cleaned and shortened, with a placeholder for what names or quotes a private file."""
        if not printed:
            return ""
        text = self.clean("\n".join(visible_lines(printed)), at)
        if len(text) > _LONGEST_RESULT:
            half = _LONGEST_RESULT // 2
            text = "\n".join([text[:half].rpartition("\n")[0], GAP, text[-half:].partition("\n")[2]])
        for named in _PATH.finditer(text):
            if self.is_private(named[0]) and _AFTER_LOCATION.match(text, named.end()):
                return _PRIVATE  # the lines around such a place quote the file
        return self._without_private_lines(text)

    def _without_private_lines(self, text: str) -> str:
        private = [path for path in set(_PATH.findall(text)) if self.is_private(path)]
        if not private:
            return text
        return "\n".join(_PRIVATE if any(path in line for path in private) else line for line in text.split("\n"))

    def _files_named(self, found: str, at: str) -> str:
        """Return the file names in the search output `found`, one a line, without the matching text."""
        names = dict.fromkeys(_NAMED_FILE.findall(found[:_LONGEST_RESULT]))
        return self.clean("\n".join(name for name in names if not self.is_private(name)), at)

    def _new_lines(self, edit: Message) -> str:
        """Return the lines that an edit added. Masking comes first, as nearby lines may show what is a secret."""
        if edit.state != RAN or len(edit.written) > _LONGEST_RESULT:
            return ""
        unchanged = set(edit.replaced.split("\n"))
        return "\n".join(line for line in self.clean(edit.written, edit.at).split("\n") if line not in unchanged)


def tells_of_trouble(line: str) -> bool:
    """Return True if a line of output looks like an error message or a failing test."""
    return trouble(line) == ERROR or bool(_COMPILERS_ERROR.search(line))


class Excerpts:
    """Shortens a step's output to a given size, keeping error lines first and then its start and its end."""

    def __init__(self, step: Step) -> None:
        lines = (" ".join(line.split()) for line in (step.written or step.result).split("\n"))
        self._lines = [_cut(line) for line in dict.fromkeys(lines) if any(map(str.isalnum, line))]
        last = len(self._lines) - 1
        in_order = list(range(last + 1))
        is_output = step.action == "ran" and not step.only_looks
        errors = [at for at in in_order if is_output and tells_of_trouble(self._lines[at])]
        with_next = [each for at in errors for each in (at, at + 1) if each <= last]
        if step.tools:  # tests and builds print their result last
            in_order.sort(key=lambda at: min(at + 1, last - at))
        elif is_output:
            in_order.sort(key=lambda at: min(at, last - at))
        self._by_worth = list(dict.fromkeys([*errors[:1], *in_order[:1], *with_next, *in_order]))
        self.has_trouble = bool(errors)

    def within(self, characters: float) -> list[str]:
        """Return the most useful lines that fit in `characters`, in their order, with "[…]" at each gap."""
        kept = set()
        for at in self._by_worth:
            characters -= len(self._lines[at]) + len(GAP)
            if characters < 0:
                break
            kept.add(at)
        shown = [f"{GAP} {self._lines[at]}" if at and at - 1 not in kept else self._lines[at] for at in sorted(kept)]
        if kept and max(kept) < len(self._lines) - 1:
            shown[-1] += f" {GAP}"
        return shown


def _cut(line: str) -> str:
    return line if len(line) <= _LONGEST_LINE else f"{line[:_LONGEST_LINE]} {GAP}"

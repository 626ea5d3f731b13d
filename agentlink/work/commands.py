"""Classifies a shell command that a session ran: does it print files, search them, or do work such as run tests?"""

from __future__ import annotations

from .. import paths, shell
from ..filters.commands import pipelines_in, read_command
from ..filters.launchers import unwrap
from ..filters.rulebook import Rulebook
from ..filters.shorten import shorten

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..filters.verdict import Verdict

_READERS = frozenset(
    """cat bat batcat head tail sed awk gawk nl tac cut zcat less more jq yq diff xxd od strings base64 hexdump sort
    uniq paste comm column fold rev xmllint pdftotext read""".split()
)
_SEARCHERS = frozenset("grep egrep fgrep rg ag ack".split())
_LISTERS = frozenset("ls find fd fdfind tree wc stat file".split())
_FILLERS = frozenset("cd pushd popd echo printf pwd true : for test [ [[ sleep export set".split())
_GIT_READS = frozenset("diff show blame cat-file format-patch".split())
_GIT_NAMES_ONLY = ("--stat", "--name-only", "--name-status", "--numstat", "--shortstat", "--quiet", "--no-patch", "-s")
_NO_TOOLS = frozenset("git gh glab rm mv cp mkdir touch chmod ln kill pkill curl wget which".split())
_READING_CALLS = (".read()", ".read_text(", ".readlines(", "readFile")  # in inline code, as after `python -c`
_RUNS_OTHERS = ("xargs", "-exec", "-execdir")
_LONGEST_PARSED = 20_000


class PastCommand:
    """A shell command line that a session ran, parsed to tell whether it prints files, searches or does work.

    `tools` lists the builds, tests and scripts in the line, each as written but without pipes and redirections.
    """

    def __init__(self, line: str, rulebook: Rulebook) -> None:
        self.line = line
        self.shows_files = False  # its output may hold the text of a file
        self.searches = False  # its output holds lines of files, each after the file's name
        self.does_work = False  # it does more than read, list or search
        self.files_read: list[str] = []
        self.tools: list[str] = []
        self.is_check = False  # it runs tests, a build or a linter
        self.owns_exit_code = False  # the exit code 0 means that all its programs succeeded
        try:
            self._read(rulebook)
        except shell.Unparsable:
            self.does_work = True
            self.shows_files = any(map(_prints_files, shell.simple_commands(line))) or len(line) > _LONGEST_PARSED

    def _read(self, rulebook: Rulebook) -> None:
        if len(self.line) > _LONGEST_PARSED:
            raise shell.Unparsable("too long")
        for pipeline in pipelines_in(self.line):
            self._classify(pipeline, rulebook)
        self.shows_files |= any(call in self.line for call in _READING_CALLS)
        if self.tools:
            self.owns_exit_code = read_command(self.line, rulebook).owns_exit_code

    def _classify(self, pipeline: shell.Pipeline, rulebook: Rulebook) -> None:
        """Update this command's flags and lists from one pipeline of its line."""
        written = pipeline.commands[0]
        words = unwrap(written)
        if not words or (words[0] in _FILLERS and not pipeline.hidden and "$(" not in " ".join(words)):
            return
        if pipeline.hidden and (words[0] in _READERS or words[0] in _FILLERS):
            self.does_work = True  # as in `cat > file`
        elif words[0] in _SEARCHERS or words[:2] == ["git", "grep"]:
            self.searches = True
        elif _prints_files(words) or any(_prints_files_indirectly(each) for each in pipeline.commands):
            self._add_files_read(words)
        elif words[0] not in _LISTERS and words[0] not in _FILLERS:
            self.does_work = True
            self._add_tool(written, words, rulebook)

    def _add_files_read(self, words: list[str]) -> None:
        """Record the files that a command such as `cat` prints, unless this same line wrote them all with `>`."""
        named = [word for word in words[1:] if _is_file_name(word)]
        is_own_log = named and all(f">{name}" in self.line or f"> {name}" in self.line for name in named)
        if not is_own_log:
            self.shows_files = True
            self.files_read += named

    def _add_tool(self, written: list[str], words: list[str], rulebook: Rulebook) -> None:
        """Add a command to `tools` if it is a build, a test or a script. `words` is `written` less its wrappers."""
        rule = rulebook.find(words)
        is_check = bool(rule and rule.keys.get("check"))
        is_answer = bool(rule and rule.keys.get("content")) or words[1:2] in (["-c"], ["-e"], ["-"], [])
        if is_check or not (is_answer or words[0] in _NO_TOOLS or words[0] in _READERS):
            self.tools.append(" ".join(word if word.partition("=")[0].isupper() else _quoted(word) for word in written))
            self.is_check |= is_check

    def verdict(self, output: str, exit_code: int | None) -> Verdict | None:
        """Parse `output`, and return whether this command's tests or build passed; None if it ran neither."""
        if not self.tools:
            return None
        rules = paths.store("filters")
        found = shorten(self.line, output, exit_code, rules, footer_size=0).check
        if self.is_check and not self.shows_files and (not found or found.outcome == "unknown"):
            # Output that went through grep cannot prove a pass, but it can show a failure.
            picked = shorten("; ".join(self.tools), output, None, rules, footer_size=0).check
            return picked if picked and picked.outcome == "failed" else found
        return found


def _quoted(word: str) -> str:
    return shell.quote(word) if any(sign in word for sign in " |&;<>()*'\"\n") and "$(" not in word else word


def _is_file_name(word: str) -> bool:
    name = word.rpartition("/")[2]
    return word[:1] != "-" and name.rpartition(".")[2].isalpha() and "." in name and not any(map(str.isspace, word))


def _prints_files(words: list[str]) -> bool:
    """Return True if the command `words` prints the text of files, as `cat`, `git diff` and `WRAPPER cat` do."""
    if not words:
        return False
    if words[0] in ("sed", "perl") and any(word.startswith(("-i", "-pi", "--in-place")) for word in words):
        return False
    if words[0] in _READERS or words[0] in _SEARCHERS:
        return True
    if words[1:2] and words[1] in ("cat", "read", "grep") and words[0] not in _FILLERS:
        return True
    if "git" in words[:2] or words[0] == "gh":
        has_patch = not _GIT_READS.isdisjoint(words) or "-p" in words or any("/contents/" in word for word in words)
        return has_patch and not any(word.startswith(_GIT_NAMES_ONLY) for word in words)
    return any(f"$({reader} " in word for word in words[1:] for reader in ("cat", "head")) and words[0] in _FILLERS


def _prints_files_indirectly(words: list[str]) -> bool:
    """Return True if the command `words` prints files through another program, as `xargs cat` does."""
    runs_others = any(word in _RUNS_OTHERS for word in words)
    return runs_others and any(word in _READERS or word in _SEARCHERS for word in words)

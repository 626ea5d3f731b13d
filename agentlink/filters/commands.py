"""Parses a shell command line to find which programs printed its output, and whether its exit code reflects theirs."""

from __future__ import annotations

from .. import shell
from .improvised import is_inline_program, is_written_by
from .launchers import is_assignment, unwrap
from .parsers.table import LISTINGS
from .rulebook import Rule, Rulebook, has_argument

# These print nothing unless they fail, so they do not make a line a chain.
_SILENT = frozenset(
    "cd pushd popd export unset set source . mkdir rm rmdir cp mv ln touch chmod sleep true false : test [ [[ "
    "wait exit trap umask ulimit for read kill nvm deactivate".split()
)
_VIEWERS = frozenset(["head", "tail", "tee", "cat", "less", "more"])  # in a pipe they pass lines on unchanged
_SELECTORS = frozenset(["grep", "egrep", "fgrep", "rg", "sort", "uniq"])
_READERS = frozenset("cat bat head tail sed awk gawk nl tac cut zcat less more jq yq diff xxd od strings".split())
_INTERPRETERS = shell.SHELLS | {"python", "node", "ruby", "perl", "php", "tsx", "ts-node", "bun"}
_MOST_NESTED_SHELLS = 3
_MACHINE_FLAGS = frozenset(["--json", "--porcelain", "--help", "--version", "--null", "-print0", "-ojson", "-oyaml"])
_FORMAT_FLAGS = frozenset(["-o", "--output", "--format", "--output-format", "--reporter", "--message-format"])
_MACHINE_FORMATS = ("json", "yaml", "xml", "csv", "tsv", "sarif", "go-template", "{{")
_LIVE_FLAGS = ("--watch", "--watchAll", "--follow", "--interactive", "--pdb", "--inspect-brk", "--looponfail", "--ui")
_LIVE_WORDS = frozenset("watch serve server dev start runserver daemon repl shell console preview".split())


class Source:
    """One program in a command line that prints output, with its filter rule and how its output is piped."""

    def __init__(self, words: list[str], rule: Rule | None) -> None:
        self.words = words
        self.rule = rule
        self.asks_for_data = _asks_for_data(words)
        self.is_content = bool(rule and rule.keys.get("content")) or self.asks_for_data
        self.is_live = bool(rule and rule.is_live(words)) or any(has_argument(words, flag) for flag in _LIVE_FLAGS)
        self.is_piped = self.is_redirected = False
        self.owns_exit_code = True  # its failure is the line's: not so after `| tail`, `;` or `|| true`
        self.keeps_end = True  # no pipe has taken any of its last lines
        self.variables: list[str] = []  # the NAME=value words in front of it
        self.origin = self  # the first program of its pipeline
        self.pipe: list[str] = []  # the programs that the origin's output went through

    @property
    def parser(self) -> str:
        return str(self.rule.keys.get("parser", "")) if self.rule else "auto"

    @property
    def is_answer(self) -> bool:
        """Return True if the output is content that the agent asked for, such as a file, a diff or search results.

        It is False for a report on work being done, such as a build or a test run.
        """
        return self.is_content or self.parser in LISTINGS

    @property
    def reads_file(self) -> bool:
        return self.words[0] in _READERS or (self.words[0] == "git" and _shows_file(self.words))

    @property
    def is_check(self) -> bool:
        """Return True if the program's filter rule says that it runs tests, a build or a linter."""
        return bool(self.rule and self.rule.keys.get("check"))

    @property
    def is_picked(self) -> bool:
        """Return True for a test run or build whose lines were selected by a pipe, as in `pytest | grep FAIL`."""
        return self.is_check and self.is_content and self.origin is self and not self.asks_for_data

    @property
    def runs_anything(self) -> bool:
        """Return True if the output could be in any tool's format, as with a script, a task runner or a CI log."""
        return self.parser == "auto" and not self.asks_for_data


class CommandLine:
    """A parsed shell command line: the programs that print output, the lines that it echoes, and its `cd` targets.

    `owns_exit_code` is True if exit code 0 proves that all those programs succeeded, which is not so for `pytest |
    tail`.
    """

    __slots__ = ("sources", "owns_exit_code", "labels", "folders")

    def __init__(self) -> None:
        self.sources: list[Source] = []
        self.owns_exit_code = True  # exit 0 means that every source succeeded: not so after `| tail` or `|| true`
        self.labels: list[tuple[int, str]] = []  # for each `echo`: the sources before it, and its line or ""
        self.folders: list[str] = []  # where each `cd` before the first source led


def read_command(command: str, rulebook: Rulebook) -> CommandLine:
    """Parse a shell command line, and return the programs in it that print output, each with its filter rule.

    Raises `shell.Unparsable` if the line cannot be parsed.
    """
    command_line = CommandLine()
    pipelines = pipelines_in(command)
    for number, pipeline in enumerate(pipelines, 1):
        last = unwrap(pipeline.commands[-1])
        if last[:1] in (["cd"], ["pushd"]) and not command_line.sources:
            command_line.folders += last[1:2]
        if not last or _is_silent(last):
            continue
        if last[0] in ("echo", "printf"):
            if not pipeline.hidden:
                command_line.labels.append((len(command_line.sources), _label(pipeline, last)))
            continue
        source = _source(pipeline.commands, rulebook)
        source.is_live |= pipeline.ends_with == "&"
        origin = source.origin.words
        is_improvised = is_inline_program(origin) or is_written_by(command, origin)
        if is_improvised and source.runs_anything and not source.is_check:
            source.asks_for_data = source.is_content = True
        if pipeline.hidden and source.is_answer:
            continue  # as in `cat > file`
        command_line.sources.append(source)
        is_followed = any(later.ends_with != "&&" for later in pipelines[number - 1 : -1])
        source.is_redirected = pipeline.hidden
        source.owns_exit_code = not (source.is_piped or source.is_live or pipeline.in_compound or is_followed)
        command_line.owns_exit_code &= source.owns_exit_code
    return command_line


def shows_earlier_run(sources: list[Source]) -> bool:
    """Return True if the commands print an existing log file or a CI log, so a test report in it may be out of date."""
    origins = [source.origin for source in sources]
    files = [word for origin in origins if origin.reads_file for word in origin.words]
    reads_log = any(file.endswith((".log", ".out")) for file in files)
    return any(map(_is_ci_log, origins)) or (reads_log and not any(source.is_redirected for source in sources))


def _label(pipeline: shell.Pipeline, words: list[str]) -> str:
    """Return the line that an `echo` or `printf` command prints, or "" if that cannot be known without running it.

    The result is "" for a command that uses a variable, prints several lines, or is inside a loop or a condition.
    """
    line = " ".join(words[1:])
    if words[0] == "printf" or words[1:2] == ["-e"]:
        line = line.removeprefix("-e ").removeprefix("%s\\n ").removeprefix("\\n%s\\n ")
        line = line.removeprefix("\\n").removesuffix("\\n")
    if pipeline.in_compound or any(sign in line for sign in "$`\\\n"):
        return ""
    return line


def worth_tapping(command: str, user_rules: str | None = None) -> bool:
    """Return True if a command's output is worth filtering: it is noisy, and neither interactive nor endless."""
    try:
        sources = read_command(command, Rulebook(user_rules)).sources
    except shell.Unparsable:
        return False
    if any(source.is_live or _may_serve(source) for source in sources):
        return False
    if any(source.origin.parser == "github" or _is_ci_log(source.origin) for source in sources):
        return True  # these are shortened after a pipe too
    return any(not source.is_content and bool(source.rule or _is_script(source.words)) for source in sources)


def _is_ci_log(source: Source) -> bool:
    return source.words[0] == "gh" and source.runs_anything


def pipelines_in(command: str, depth: int = 0) -> list[shell.Pipeline]:
    """Return the pipelines of a command line, with each `bash -c '…'` replaced by the pipelines inside it."""
    pipelines = []
    for pipeline in shell.split(command):
        script = _inner_script(unwrap(pipeline.commands[0]))
        inner = pipelines_in(script, depth + 1) if script and depth < _MOST_NESTED_SHELLS else []
        for part in inner:
            part.commands += pipeline.commands[1:]
            part.hidden |= pipeline.hidden
            part.in_compound |= pipeline.in_compound
        if inner and inner[-1].ends_with != "&":
            inner[-1].ends_with = pipeline.ends_with
        pipelines += inner or [pipeline]
    return pipelines


def _inner_script(words: list[str]) -> str:
    """Return the command line that is given to `sh -c` or to `ssh`, or ""."""
    if words and words[0] in shell.SHELLS and has_argument(words, "-c"):
        return next((word for word in words[1:] if not word.startswith("-") and word != "pipefail"), "")
    return words[0] if len(words) == 1 and " " in words[0] else ""


def _source(written: list[list[str]], rulebook: Rulebook) -> Source:
    """Return the program that produces a pipeline's output: the last one that is not just a `head`, `grep` or similar.

    `written` has the words of each command in the pipeline. For `pytest | grep FAIL | head`, the result describes
    `pytest`.
    """
    written = [words for words in written if unwrap(words)]
    commands = list(map(unwrap, written))
    at = len(commands) - 1
    selected = False
    while at and _passes_lines_on(commands[at]) and "xargs" not in written[at]:
        selected |= commands[at][0] in _SELECTORS
        at -= 1
    source = Source(commands[at], rulebook.find(commands[at]))
    source.variables = [word for word in written[at][: -len(commands[at])] if is_assignment(word)]
    source.is_piped = at < len(commands) - 1
    source.keeps_end = not selected and all(words[0] not in ("head", "sed") for words in commands[at + 1 :])
    # Lines picked with grep are the answer, unless they are still a log or a list of files.
    source.is_content |= selected and source.parser not in ("log", "paths", "grep")
    earlier = [Source(words, rulebook.find(words)) for words in commands[:at]]
    source.is_live |= any(other.is_live for other in earlier)
    if earlier and not any("xargs" in words for words in written):
        source.origin = earlier[0]
    source.pipe = [words[0] for words in commands[1:]]
    return source


def _passes_lines_on(words: list[str]) -> bool:
    """Return True if a piped command passes lines on without editing them, like `head`, `grep` or `sed -n 10,40p`."""
    if words[:2] == ["sed", "-n"] and len(words) == 3:
        return words[2].removesuffix("p").replace(",", "").isdecimal()
    return words[0] in _VIEWERS | _SELECTORS


def _shows_file(words: list[str]) -> bool:
    """Return True if a git command prints a file from a commit, as `git show HEAD:setup.py` does."""
    return "show" in words and any(":" in word and word[0] != "-" for word in words)


def _is_silent(words: list[str]) -> bool:
    if words[0] in ("sed", "perl"):
        return any(word.startswith(("-i", "-pi", "--in-place")) for word in words)
    return (words[0] in _SILENT or words[:2] == ["git", "add"]) and not has_argument(words, "-v")


def _asks_for_data(words: list[str]) -> bool:
    """Return True if a command's exact output is wanted, as with `--json`, `git show REV:FILE` or `python -c`."""
    if words[0] == "git" and _shows_file(words):
        return True
    if is_inline_program(words):
        return True  # a program written on the spot prints just what its author wants to read
    for word, following in zip(words[1:], [*words[2:], ""]):
        flag, _, value = word.partition("=")
        if flag in _MACHINE_FLAGS or (flag in _FORMAT_FLAGS and (value or following).startswith(_MACHINE_FORMATS)):
            return True
    return False


def _is_script(words: list[str]) -> bool:
    if words[0] in _INTERPRETERS:
        return any(not word.startswith("-") for word in words[1:]) and words[1] != "-i"
    return words[0].startswith("./")


def _may_serve(source: Source) -> bool:
    """Return True if a script's name suggests that it never ends, as in `npm run dev` and `python server.py`."""
    if source.is_content or source.parser != "auto":
        return False
    names = [word.rpartition("/")[2] for word in source.words if not word.startswith("-")][:3]
    parts = [name.translate(str.maketrans(":._-", "    ")).split() for name in names]
    return any(_LIVE_WORDS.intersection(part) for part in parts)

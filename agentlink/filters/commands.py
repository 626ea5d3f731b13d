"""Parses a shell command line to find which programs printed its output, and whether its exit code reflects theirs."""

from __future__ import annotations

import os

from .. import shell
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
# interpreter: the letters of its options that take a program
_PROGRAM_OPTIONS = {
    **dict.fromkeys(("python", "ipython", "py"), "c"),
    **dict.fromkeys(("node", "bun", "tsx", "ts-node"), "ep"),
    **dict.fromkeys(("ruby", "Rscript", "R", "julia", "lua", "osascript", "swift", "elixir", "groovy"), "e"),
    "perl": "eE",
    "php": "r",
}
_INTERPRETER_VALUES = ("-W", "-X", "-r", "-I", "-l", "--require", "--import", "--loader", "--input-type")
_EVALUATORS = (
    ["deno", "eval"],
    ["rails", "runner"],
    ["./rails", "runner"],
    ["python", "manage.py", "shell"],
    ["./manage.py", "shell"],
    ["pwsh", "-Command"],
    ["pwsh", "-c"],
    ["jshell"],
    ["ssh"],  # with no command to unwrap, it reads one from standard input
)
_MOST_NESTED_SHELLS = 3
_CONTAINER_TOOLS = ("docker", "podman", "kubectl")
_MACHINE_FLAGS = frozenset(["--json", "--porcelain", "--help", "--version", "--null", "-print0", "-ojson", "-oyaml"])
_FORMAT_FLAGS = frozenset(["-o", "--output", "--format", "--output-format", "--reporter", "--message-format"])
_MACHINE_FORMATS = ("json", "yaml", "xml", "csv", "tsv", "sarif", "go-template", "{{")
_LIVE_FLAGS = ("--watch", "--watchAll", "--follow", "--interactive", "--pdb", "--inspect-brk", "--looponfail", "--ui")
_LIVE_WORDS = frozenset("watch serve server dev start runserver daemon repl shell console preview".split())
_CONTAINER = "-e --env -u --user -w --workdir -v --volume -p --name --network --platform --entrypoint --env-file"
_UV = "--with --python -p --project --directory --extra --group --package --from --env-file --with-requirements"
# launcher: (its options that take a value, how many operands come before the program)
_LAUNCHERS = {
    "env": ("-u -C", 0),
    "time": ("-f -o", 0),
    "timeout": ("-k -s --signal --kill-after", 1),
    "sudo": ("-u -g", 0),
    "nice": ("-n", 0),
    "nohup": ("", 0),
    "exec": ("", 0),
    "command": ("", 0),
    "stdbuf": ("-i -o -e", 0),
    "xvfb-run": ("-s -n", 0),
    "xargs": ("-n -I -P -L -d", 0),
    "cross-env": ("", 0),
    "corepack": ("", 0),
    "npx": ("-p --package -w", 0),
    "pnpx": ("", 0),
    "bunx": ("-p", 0),
    "c8": ("-r --reporter", 0),
    "nyc": ("-r --reporter", 0),
    "uvx": (_UV, 0),
    "ssh": ("-i -p -o -l -F -J", 1),
    "uv run": (_UV, 0),
    "poetry run": ("", 0),
    "pipenv run": ("", 0),
    "pdm run": ("", 0),
    "hatch run": ("", 0),
    "pipx run": ("--spec", 0),
    "conda run": ("-n -p --name --prefix", 0),
    "micromamba run": ("-n -p --name --prefix", 0),
    "coverage run": ("--source --rcfile --include --omit", 0),
    "bundle exec": ("", 0),
    "npm exec": ("-p --package -w", 0),
    "pnpm exec": ("", 0),
    "pnpm dlx": ("", 0),
    "yarn exec": ("", 0),
    "yarn dlx": ("-p", 0),
    "bun x": ("-p", 0),
    "doppler run": ("-p --project -c --config", 0),
    "dotenvx run": ("-f -e", 0),
    "docker exec": (_CONTAINER, 1),
    "podman exec": (_CONTAINER, 1),
    "docker compose exec": (_CONTAINER, 1),
    "kubectl exec": ("-n -c --namespace --container", 1),
}
_ALIASES = {
    "py.test": "pytest",
    "gmake": "make",
    "mvnw": "mvn",
    "gradlew": "gradle",
    "nodejs": "node",
    "pypy": "python",
}
# Programs installed under a name with a version: python3.12, pip3, gcc-13.
_VERSIONED = frozenset(["python", "pypy", "pip", "gcc", "g++", "clang", "clang++", "clang-tidy", "php", "ruby"])
# `yarn jest` runs the package's program, where `yarn test` runs a script.
_NODE_PROGRAMS = frozenset(["jest", "vitest", "mocha", "tsc", "eslint", "prettier", "playwright", "turbo", "biome"])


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
        is_improvised = _is_inline_program(origin) or _is_written_by(command, origin)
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
    source.variables = [word for word in written[at][: -len(commands[at])] if _is_assignment(word)]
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
    if _is_inline_program(words):
        return True  # a program written on the spot prints just what its author wants to read
    for word, following in zip(words[1:], [*words[2:], ""]):
        flag, _, value = word.partition("=")
        if flag in _MACHINE_FLAGS or (flag in _FORMAT_FLAGS and (value or following).startswith(_MACHINE_FORMATS)):
            return True
    return False


def _is_inline_program(words: list[str]) -> bool:
    """Return True if the command gives an interpreter its code directly, as in `python -c '…'` or `python - <<EOF`."""
    program, *arguments = words
    if any(words[: len(start)] == start for start in _EVALUATORS):
        return True
    if program in shell.SHELLS:
        names_script = any(not word.startswith("-") for word in arguments)
        return arguments[:1] in (["-c"], ["-"], ["-s"]) or not names_script
    if program.startswith("$"):
        return arguments[:1] in (["-c"], ["-"])  # as in `$PYTHON -c`
    if program in _CONTAINER_TOOLS and "run" in arguments:
        # The last word is left out, as an image may be named after its interpreter.
        starts = [at for at, word in enumerate(words[:-1]) if _program_name(word) in _PROGRAM_OPTIONS]
        return any(_is_inline_program(unwrap(words[at:])) for at in starts)
    if program in ("uv", "deno", "go"):
        return arguments[:1] == ["run"] and "-" in arguments
    if program not in _PROGRAM_OPTIONS:
        return False
    for before, word in zip(words, arguments):
        if word in ("-", "/dev/stdin") or word.startswith(("<(", "--eval", "--print")):
            return True
        if word[1:].isalnum() and word[0] == "-" and word[-1] in _PROGRAM_OPTIONS[program]:
            return True
        if word.startswith("--test") or not (word.startswith("-") or before in _INTERPRETER_VALUES):
            return False  # a script, or a subcommand
    return True


def _is_written_by(command: str, words: list[str]) -> bool:
    """Return True if `words` runs a script that the command line `command` has itself just written.

    For example: `cat > try.py <<EOF … EOF; python try.py`. Scripts written with `echo` or `printf` count too.
    """
    script = _script_name(words)
    if not script:
        return False
    for line in command.split("\n"):
        parts = line.replace(">", " > ").replace("<<", " << ").replace(";", " ; ").split()
        targets = [part.strip("'\"") for before, part in zip(parts, parts[1:]) if before in (">", "tee")]
        has_text = any(writer in parts for writer in ("<<", "echo", "printf"))
        if has_text and script in map(os.path.basename, targets):
            return True
    return False


def _script_name(words: list[str]) -> str:
    """Return the base name of the script that a command runs, such as "x.py" for `python tools/x.py`, or ""."""
    program = words[0]
    operands = [word for word in words[1:] if not word.startswith("-") and word != "run"]
    if operands and (program in _PROGRAM_OPTIONS or program in shell.SHELLS or program in ("go", "deno")):
        return os.path.basename(operands[0])
    return os.path.basename(program) if "." in program else ""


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


def unwrap(words: list[str]) -> list[str]:
    """Return a command's words without leading variable assignments and wrappers such as `timeout` and `uv run`.

    For example, `CI=1 timeout 60 pytest -q` gives `["pytest", "-q"]`. The result is [] if the command only sets
    variables.
    """
    while True:
        start = next((n for n, word in enumerate(words) if not _is_assignment(word)), len(words))
        words = words[start:]
        if not words:
            return words
        named = [_program_name(words[0]), *words[1:]]
        inner = _launched(named)
        if not inner:
            return named
        words = inner


def _is_assignment(word: str) -> bool:
    name, equals, _ = word.partition("=")
    return bool(equals) and name.isidentifier()


def _program_name(path: str) -> str:
    """Return a program's name without its folder and version, such as "python" for `/usr/bin/python3.12`.

    A project's own script gets the prefix `./`, so that `./test` is not mistaken for the system's `test`.
    """
    if " " in path and not path.startswith(("/", ".")):
        return path  # a whole command line, as given to ssh
    folder, _, name = path.rpartition("/")
    name = name.partition("@")[0] or name
    unversioned = name.rstrip("0123456789.-")
    name = unversioned if unversioned in _VERSIONED else name
    if name in _ALIASES:
        return _ALIASES[name]
    is_in_bin = folder.endswith(("/bin", "/.bin", "/sbin", "/shims")) and folder != "./bin"
    is_installed = not folder or is_in_bin
    return name if is_installed else "./" + name


def _launched(words: list[str]) -> list[str]:
    """Return the command that a wrapper such as `sudo` or `uv run` starts, or [] if `words` is not such a wrapper."""
    program = words[0]
    arguments = words[1:]
    if program == "python":
        rest = _after_options(arguments, "-W -X", 0)
        return rest[1:] if rest[:1] == ["-m"] else []
    if program == "-m" or (program in ("yarn", "pnpm", "bun") and arguments and arguments[0] in _NODE_PROGRAMS):
        return arguments
    if program == "bun" and arguments and arguments[0].partition("=")[0] in ("--filter", "-F"):
        return ["bun", "run", *arguments]  # here `test` names each package's script, and not bun's own runner
    if program == "mise" and arguments[:1] in (["exec"], ["x"]) and "--" in arguments:
        return arguments[arguments.index("--") + 1 :]
    for length in (3, 2, 1):
        launcher = _LAUNCHERS.get(" ".join(words[:length]))
        if launcher:
            return _after_options(words[length:], *launcher)
    return []


def _after_options(words: list[str], with_value: str, operands: int) -> list[str]:
    """Skip a wrapper command's own arguments in `words`, and return the rest, which is the command that it starts.

    `with_value` lists the wrapper's options that take a value, separated by spaces. `operands` is how many positional
    arguments it takes, such as 1 for the duration in `timeout 60 pytest`.
    """
    at = 0
    while at < len(words) and words[at] != "-m":
        if words[at].startswith("-"):
            if words[at] in with_value.split():
                at += 1
        elif operands:
            operands -= 1
        else:
            break
        at += 1
    return words[at:]

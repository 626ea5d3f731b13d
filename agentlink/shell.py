"""Splits and quotes shell command lines, and guesses whether a command edits files. Nothing is expanded or run.

Hooks use this module, so it avoids `shlex`, which is slow to import because it loads `re`.
"""

from __future__ import annotations

SHELLS = frozenset(["sh", "bash", "zsh", "dash"])
_TO_FILE = (">", ">>", ">|")
_OPERATORS = ("&>>", "<<<", "<<-", "&&", "||", "|&", "&>", ">>", ">&", "<&", ">|", "<<", *"|&;<>()\n")
_SPECIAL = frozenset(" \t|&;<>()\n")
_KEYWORDS = frozenset(["if", "then", "elif", "else", "fi", "while", "until", "do", "done", "!", "esac"])
_WRITERS = frozenset(
    """tee patch mv cp rm touch truncate apply_patch black isort autopep8 yapf ruff prettier biome gofmt goimports
    rustfmt clang-format shfmt rubocop ktlint fmt format fix --fix --write --in-place sd ed apply""".split()
)
_IN_PLACE = frozenset(("sed", "gsed", "perl", "ruby"))
_INTERPRETERS = frozenset(("python", "python3", "node", "ruby", "perl"))
_SAVES = ("write", "dump(")
# These put files back or bring in other people's work, and so change many that the agent did not edit.
_GIT_MOVES = frozenset("checkout switch restore reset stash merge rebase pull cherry-pick revert clone".split())
_NOT_IN_NAMES = str.maketrans(";&|()`", " " * 6)


class Unparsable(ValueError):
    """Raised for a command line with an unclosed quote or bracket, or with syntax that this module does not support."""


class Pipeline:
    """One pipeline of a shell command line: the commands joined by `|`, each as a list of words."""

    __slots__ = ("commands", "ends_with", "hidden", "in_compound")

    def __init__(self) -> None:
        self.commands: list[list[str]] = [[]]
        self.ends_with = ""  # the operator after it: "&&", "||", ";" or "&"
        self.hidden = False  # standard output goes to a file
        self.in_compound = False  # part of a loop or a condition, so it may run any number of times


def split(line: str) -> list[Pipeline]:
    """Split a command line into pipelines, dropping redirections and keywords such as `if`. Raises Unparsable."""
    pipelines = [Pipeline()]
    tokens = iter(_tokens(line))
    for token, is_operator in tokens:
        current = pipelines[-1]
        words = current.commands[-1]
        if not is_operator:
            if not words and token in _KEYWORDS:
                current.in_compound = True
            elif not words and token in ("case", "function", "select"):
                raise Unparsable(token)
            elif words or token not in ("{", "}"):
                words.append(token)
        elif token in ("|", "|&"):
            current.commands.append([])
        elif "<" in token or ">" in token:
            target = next(tokens, ("", False))[0]
            if token.lstrip("1&") in _TO_FILE and not target.startswith(("/dev/std", "/dev/tty")):
                current.hidden = True
        elif token not in "()" and words:
            current.ends_with = ";" if token == "\n" else token
            pipelines.append(Pipeline())
    return [pipeline for pipeline in pipelines if pipeline.commands[-1]]


def _tokens(line: str) -> list[tuple[str, bool]]:
    """Split a command line into (token, is_operator) pairs, with quotes removed from words.

    The body of a here-document is skipped, unless it is fed to a shell as a script.
    """
    tokens: list[tuple[str, bool]] = []
    delimiters: list[str] = []  # of the here-documents that start on the next line
    scripts: list[str] = []  # of those that a shell runs
    at = 0
    while at < len(line):
        char = line[at]
        if char in " \t":
            at += 1
        elif line.startswith("\\\n", at):
            at += 2
        elif char == "#":
            at = _line_end(line, at)
        elif char in _SPECIAL and not line.startswith(("<(", ">("), at):
            operator = next(op for op in _OPERATORS if line.startswith(op, at))
            descriptor = ""
            if char in "<>" and tokens and tokens[-1][0].isdigit() and line[at - 1].isdigit():
                descriptor = tokens.pop()[0]
            tokens.append((descriptor + operator, True))
            at += len(operator)
            while operator == "\n" and delimiters:
                at = _document_end(line, at, delimiters.pop(0))
        else:
            word, at = _word(line, at)
            if tokens and tokens[-1] in (("<<", True), ("<<-", True)):
                start = next((n for n in reversed(range(len(tokens) - 1)) if tokens[n][1]), 0)
                if _runs_shell([token for token, _ in tokens[start:]]):
                    scripts.append(word)  # its lines are read as commands
                else:
                    delimiters.append(word)
            elif scripts and (word, tokens[-1]) == (scripts[-1], ("\n", True)):
                scripts.pop()
                continue
            tokens.append((word, False))
    return tokens


def _word(line: str, at: int) -> tuple[str, int]:
    """Read the shell word that starts at index `at` of `line`. Return (the word without quotes, its end index)."""
    parts: list[str] = []
    in_quotes = False
    while at < len(line):
        char = line[at]
        end = at + 1
        if char == '"':
            in_quotes = not in_quotes
        elif char == "\\":
            end += 1
            escaped = line[at + 1 : end]
            keeps_backslash = in_quotes and escaped not in '$`"\\\n'
            parts.append(line[at:end] if keeps_backslash else escaped.strip("\n"))
        elif char == "`" or (char == "'" and not in_quotes):
            end = line.find(char, end) + 1
            if not end:
                raise Unparsable(char)
            parts.append(line[at:end] if char == "`" else line[at + 1 : end - 1])
        elif line.startswith("$(", at) or (not in_quotes and line.startswith(("<(", ">("), at)):
            end = _bracket_end(line, end)
            parts.append(line[at:end])
        elif char in _SPECIAL and not in_quotes:
            break
        else:
            parts.append(char)
        at = end
    if in_quotes:
        raise Unparsable('"')
    return "".join(parts), at


def _bracket_end(line: str, start: int) -> int:
    depth = 0
    for at in range(start, len(line)):
        if line[at] == "(":
            depth += 1
        elif line[at] == ")":
            depth -= 1
        if not depth:
            return at + 1
    raise Unparsable("(")


def _line_end(line: str, at: int) -> int:
    end = line.find("\n", at)
    return len(line) if end < 0 else end


def _document_end(line: str, at: int, delimiter: str) -> int:
    while at < len(line):
        start = at
        at = _line_end(line, at) + 1
        if line[start:at].strip() == delimiter:
            break
    return at


def quote(word: str) -> str:
    if word and all(c.isascii() and (c.isalnum() or c in "_-./") for c in word):
        return word
    return "'" + word.replace("'", "'\"'\"'") + "'"


def join(words: list[str]) -> str:
    return " ".join(map(quote, words))


def first_word(text: str) -> str:
    """Return the word at the start of `text` without its quotes, or "" if a quote is left open."""
    try:
        return _word(text, 0)[0]
    except Unparsable:
        return ""


def simple_commands(line: str) -> list[list[str]]:
    """Split a command line into its commands, each a list of words that includes redirections.

    The commands inside a script given to a shell, as in `bash -c "..."`, are included.
    """
    try:
        tokens = _tokens(line)
    except Unparsable:
        return [line.split()]
    commands: list[list[str]] = [[]]
    for token, is_operator in tokens:
        words = commands[-1]
        is_script = words and words[-1][:1] == "-" and words[-1].endswith("c") and _runs_shell(words)
        if is_operator and "<" not in token and ">" not in token:
            commands.append([])
        elif is_script:
            commands += [*simple_commands(token), []]
        else:
            words.append(token)
    return [words for words in commands if words]


def _runs_shell(words: list[str]) -> bool:
    return any(word.rpartition("/")[2] in SHELLS for word in words)


def may_change_branch(line: str) -> bool:
    return "git " in line and any(word in line for word in (" checkout ", " switch ", " branch -", " rebase "))


def may_write(line: str, cwd: str) -> bool:
    """Return True if the command line looks as if it edits files, as `sed -i` and `> file` do.

    The result is False if it runs a git command such as `checkout` or `merge`, whose changes are not the agent's own
    edits.
    """
    commands = simple_commands(line)
    calls = [_git_arguments(words) for words in commands]
    if any(call and _moves_files(call) for call in calls):
        return False
    commands = [words for words, call in zip(commands, calls) if call[:1] != ["commit"]]  # a message may say anything
    text = " ".join(word for words in commands for word in words)
    names = {word.rpartition("/")[2] for word in text.translate(_NOT_IN_NAMES).split()}
    if names & _IN_PLACE and any(name[:1] == "-" and "i" in name[:4] for name in names):
        return True
    if names & _INTERPRETERS and any(sign in line for sign in _SAVES):
        return True
    return bool(names & _WRITERS) or any(_redirects_to_file(words, cwd) for words in commands)


def _git_arguments(words: list[str]) -> list[str]:
    """Return the git subcommand and its arguments, such as ["commit", "-a"], or [] if `words` does not run git."""
    at = next((n + 1 for n, word in enumerate(words) if word.rpartition("/")[2] == "git"), len(words))
    while at < len(words) and words[at].startswith("-"):
        at += 2 if words[at] in ("-C", "-c") else 1
    return words[at:]


def _moves_files(call: list[str]) -> bool:
    """Return True if the git subcommand and arguments in `call` replace working files, as `checkout` and `merge` do."""
    only_names_branch = call[0] in ("checkout", "switch") and len(call) == 3 and call[1] in ("-b", "-c", "-qb", "-qc")
    return call[0] in _GIT_MOVES and not only_names_branch


def _redirects_to_file(words: list[str], cwd: str) -> bool:
    elsewhere = ("/dev/",) if cwd.startswith("/tmp/") else ("/dev/", "/tmp/")
    targets = (target for word, target in zip(words, words[1:]) if word.lstrip("12&") in _TO_FILE)
    return any(not target.startswith(elsewhere) for target in targets)

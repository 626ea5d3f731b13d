"""Split a shell command line into pipelines of words. Nothing is expanded or run."""

from __future__ import annotations

OPERATORS = ("&>>", "<<<", "<<-", "&&", "||", "|&", "&>", ">>", ">&", "<&", ">|", "<<", *"|&;<>()\n")
SPECIAL = frozenset(" \t|&;<>()\n")
KEYWORDS = frozenset(["if", "then", "elif", "else", "fi", "while", "until", "do", "done", "!", "esac"])


class Unparsable(ValueError):
    """The line has an open quote or bracket, or syntax that this module does not follow."""


class Pipeline:
    __slots__ = ("commands", "ends_with", "hidden", "in_compound")

    def __init__(self) -> None:
        self.commands: list[list[str]] = [[]]
        self.ends_with = ""  # the operator after it: "&&", "||", ";" or "&"
        self.hidden = False  # standard output goes to a file
        self.in_compound = False  # part of a loop or a condition, so it may run any number of times


def split(line: str) -> list[Pipeline]:
    pipelines = [Pipeline()]
    tokens = iter(_tokens(line))
    for token, is_operator in tokens:
        current = pipelines[-1]
        words = current.commands[-1]
        if not is_operator:
            if not words and token in KEYWORDS:
                current.in_compound = True
            elif not words and token in ("case", "function", "select"):
                raise Unparsable(token)
            elif words or token not in ("{", "}"):
                words.append(token)
        elif token in ("|", "|&"):
            current.commands.append([])
        elif "<" in token or ">" in token:
            target = next(tokens, ("", False))[0]
            if token.lstrip("1&") in (">", ">>", ">|") and not target.startswith(("/dev/std", "/dev/tty")):
                current.hidden = True
        elif token not in "()" and words:
            current.ends_with = ";" if token == "\n" else token
            pipelines.append(Pipeline())
    return [pipeline for pipeline in pipelines if pipeline.commands[-1]]


def _tokens(line: str) -> list[tuple[str, bool]]:
    """Each word, unquoted, and each operator, without the bodies of here-documents."""
    tokens: list[tuple[str, bool]] = []
    delimiters: list[str] = []
    at = 0
    while at < len(line):
        char = line[at]
        if char in " \t":
            at += 1
        elif line.startswith("\\\n", at):
            at += 2
        elif char == "#":
            at = _line_end(line, at)
        elif char in SPECIAL and not line.startswith(("<(", ">("), at):
            operator = next(op for op in OPERATORS if line.startswith(op, at))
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
                delimiters.append(word)
            tokens.append((word, False))
    return tokens


def _word(line: str, at: int) -> tuple[str, int]:
    parts: list[str] = []
    in_quotes = False
    while at < len(line):
        char = line[at]
        end = at + 1
        if char == '"':
            in_quotes = not in_quotes
        elif char == "\\":
            end += 1
            parts.append(line[at + 1 : end].strip("\n"))
        elif char == "`" or (char == "'" and not in_quotes):
            end = line.find(char, end) + 1
            if not end:
                raise Unparsable(char)
            parts.append(line[at + 1 : end - 1])
        elif line.startswith("$(" if in_quotes else ("$(", "<(", ">("), at):
            end = _bracket_end(line, end)
            parts.append(line[at:end])
        elif char in SPECIAL and not in_quotes:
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
        depth += (line[at] == "(") - (line[at] == ")")
        if not depth:
            return at + 1
    raise Unparsable("(")


def _line_end(line: str, at: int) -> int:
    end = line.find("\n", at)
    return len(line) if end < 0 else end


def _document_end(line: str, at: int, delimiter: str) -> int:
    while at < len(line):
        start, at = at, _line_end(line, at) + 1
        if line[start:at].strip() == delimiter:
            break
    return at


# Shell quoting, without the import of `shlex` and `re`.


def quote(word: str) -> str:
    if word and all(c.isascii() and (c.isalnum() or c in "_-./") for c in word):
        return word
    return "'" + word.replace("'", "'\"'\"'") + "'"


def join(words: list[str]) -> str:
    return " ".join(map(quote, words))


def first_word(text: str) -> str:
    """The word at the start of `text`, with its quotes removed."""
    found, quoting, characters = [], "", iter(text)
    for character in characters:
        if character == quoting:
            quoting = ""
        elif character == "\\" and quoting != "'":
            following = next(characters, "")
            found.append(following if not quoting or following in '$`"\\' else character + following)
        elif quoting:
            found.append(character)
        elif character in "'\"":
            quoting = character
        elif character.isspace():
            break
        else:
            found.append(character)
    return "".join(found)


# Whether a shell command looks as if it changes files. Every hook on a command asks, so it is plain and quick.

_WRITERS = frozenset(
    """tee patch mv cp rm touch truncate apply_patch black isort autopep8 yapf ruff prettier biome gofmt goimports
    rustfmt clang-format shfmt rubocop ktlint fmt format fix --fix --write --in-place sd ed apply""".split()
)
_IN_PLACE = frozenset(("sed", "gsed", "perl", "ruby"))
_INTERPRETERS = frozenset(("python", "python3", "node", "ruby", "perl"))
_SHELLS = frozenset(("sh", "bash", "zsh"))
_SAVES = ("write", "dump(")
# These put files back or bring in other people's work, and so change many that the agent did not edit.
_GIT_MOVES = frozenset("checkout switch restore reset stash merge rebase pull cherry-pick revert clone".split())
_SEPARATORS = str.maketrans(";&|()`\n", " " * 7)
_ENDS = str.maketrans(";&|()`", "\n" * 6)
_READ_CHARACTERS = 4000


def _redirects(command: str, cwd: str) -> bool:
    elsewhere = ("&", "=", "/dev/") if cwd.startswith("/tmp/") else ("&", "=", "/dev/", "/tmp/")
    targets = (part.lstrip("> ") for part in command.replace("->", "").replace("=>", "").split(">")[1:])
    return any(target and not target.startswith(elsewhere) for target in targets)


def without_heredocs(command: str) -> str:
    """Those that a shell runs are kept."""
    if "<<" not in command:
        return command[:_READ_CHARACTERS]
    lines, closer = [], ""
    for line in command.split("\n"):
        if closer:
            closer = "" if line.strip() == closer else closer
        else:
            lines.append(line)
            reader, _, rest = line.replace("<<<", "").partition("<<")
            opener = rest.lstrip("- \\'\"").translate(_SEPARATORS).split()
            closer = opener[0].rstrip("'\"") if opener and _SHELLS.isdisjoint(reader.split()) else ""
    return "\n".join(lines)[:_READ_CHARACTERS]


def _git_calls(command: str) -> list[list[str]]:
    """Each one's subcommand and arguments."""
    calls = []
    for part in command.translate(_ENDS).split("\n") if "git" in command else ():
        names = [word.rpartition("/")[2].lstrip("'\"") for word in part.split()]
        words = part.split()[names.index("git") + 1 :] if "git" in names else []
        while words and words[0].startswith("-"):
            del words[: 2 if words[0] in ("-C", "-c") else 1]
        calls += [words] if words else []
    return calls


def _moves_files(call: list[str]) -> bool:
    only_names_branch = call[0] in ("checkout", "switch") and len(call) == 3 and call[1] in ("-b", "-c", "-qb", "-qc")
    return call[0] in _GIT_MOVES and not only_names_branch


def may_change_branch(command: str) -> bool:
    return "git " in command and any(word in command for word in (" checkout ", " switch ", " branch -", " rebase "))


def may_write(command: str, cwd: str) -> bool:
    line = without_heredocs(command)
    calls = _git_calls(line)
    if any(map(_moves_files, calls)):
        return False
    if any(call[0] == "commit" for call in calls):  # its message may have any word
        line = line.partition(" commit ")[0]
    words = {word.rpartition("/")[2] for word in line.translate(_SEPARATORS).split()}
    if words & _IN_PLACE and any(word[:1] == "-" and "i" in word[:4] for word in words):
        return True
    if words & _INTERPRETERS and any(sign in command for sign in _SAVES):
        return True
    return bool(words & _WRITERS) or _redirects(line, cwd)

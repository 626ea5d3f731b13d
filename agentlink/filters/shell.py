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

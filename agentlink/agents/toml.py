"""A TOML parser that can also edit single statements, leaving the rest of the file byte for byte as it is.

`tomllib` will not do: it needs Python 3.11, and does not report positions. Dates and times are returned as strings.
"""

from __future__ import annotations

import json
import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Key = tuple[str, ...]


_ESCAPES = {"b": "\b", "t": "\t", "n": "\n", "f": "\f", "r": "\r", "e": "\x1b", '"': '"', "\\": "\\"}
_STRINGS = (
    ('"""', r'(?s)"""(?:\r?\n)?((?:[^"\\]|\\.|"(?!""))*"{0,2})"""'),
    ("'''", r"(?s)'''(?:\r?\n)?(.*?'{0,2})'''(?!')"),
    ('"', r'"((?:[^"\\\n]|\\.)*)"'),
    ("'", r"'([^'\n]*)'"),
)
_TIME = r"\d\d:\d\d(?::\d\d(?:\.\d+)?)?"
_DATE = rf"\d{{4}}-\d\d-\d\d(?:[Tt ]{_TIME}(?:[Zz]|[+-]\d\d:\d\d)?)?|{_TIME}"
_DIGITS = r"\d(?:_?\d)*"
_INTEGER = r"0x[\da-fA-F](?:_?[\da-fA-F])*|0o[0-7](?:_?[0-7])*|0b[01](?:_?[01])*|[+-]?(?:0|[1-9](?:_?\d)*)"
_FLOAT = rf"[+-]?(?:inf|nan|(?:0|[1-9](?:_?\d)*)(?:\.{_DIGITS}(?:[eE][+-]?{_DIGITS})?|[eE][+-]?{_DIGITS}))"
_BLANK = r"(?:[ \t]|\r?\n|#[^\n]*)*"


class TomlError(ValueError):
    pass


class Statement:
    """One TOML statement: a `key = value` assignment, or a `[table]` header, for which `key` is empty.

    `start` and `end` are the offsets of the whole lines that it occupies.
    """

    def __init__(self, table: Key, key: Key, start: int, end: int, value_span: tuple[int, int]) -> None:
        self.table = table
        self.key = key
        self.start = start
        self.end = end
        self.value_span = value_span


class Document:
    def __init__(self, text: str) -> None:
        self.data: dict[str, Any] = {}
        self.statements: list[Statement] = []
        self._text = text
        self._at = int(text.startswith("\ufeff"))
        self._defined: set[int] = set()  # tables that a header or a dotted key has defined
        self._closed: set[int] = set()  # inline tables and arrays, to which nothing can be added
        table: Key = ()
        current = self.data
        while self._take(_BLANK) is not None and self._at < len(text):
            start = text.rfind("\n", 0, self._at) + 1 or self._at
            span = (0, 0)
            key: Key = ()
            if opening := self._take(r"\[\[?"):
                table = self._key()
                self._need(r"\]" * len(opening), "]" * len(opening))
                current = self._open_table(table, many=len(opening) == 2)
            else:
                key, span = self._assignment(current)
            self._need(r"[ \t]*(?:#[^\n]*)?(?:\r?\n|\Z)", "the end of the line")
            self.statements.append(Statement(table, key, start, self._at, span))

    def _fail(self, problem: str) -> TomlError:
        return TomlError(f"line {self._text.count(chr(10), 0, self._at) + 1}: {problem}")

    def _take(self, pattern: str) -> str | None:
        match = re.compile(pattern).match(self._text, self._at)
        if not match:
            return None
        self._at = match.end()
        return match[match.lastindex or 0]

    def _need(self, pattern: str, what: str) -> str:
        found = self._take(pattern)
        if found is None:
            raise self._fail(f"expected {what}")
        return found

    def _key(self) -> Key:
        parts = []
        while True:
            self._take(r"[ \t]*")
            quoted = self._text.startswith(('"', "'"), self._at)
            parts.append(self._string() if quoted else self._need(r"[A-Za-z0-9_-]+", "a key"))
            if not self._take(r"[ \t]*(\.?)"):
                return tuple(parts)

    def _descend(self, table: dict[str, Any], key: Key) -> dict[str, Any]:
        for part in key:
            inner = table.setdefault(part, {})
            if id(inner) in self._closed or not isinstance(inner, (dict, list)):
                raise self._fail(f"{part} is already defined")
            table = inner[-1] if isinstance(inner, list) else inner
        return table

    def _open_table(self, key: Key, many: bool) -> dict[str, Any]:
        held = self._descend(self.data, key[:-1]).setdefault(key[-1], [] if many else {})
        if not isinstance(held, list if many else dict) or id(held) in self._closed or id(held) in self._defined:
            raise self._fail(f"{'.'.join(key)} is already defined")
        if isinstance(held, list):
            held.append({})
            held = held[-1]
        self._defined.add(id(held))
        table: dict[str, Any] = held
        return table

    def _assignment(self, table: dict[str, Any]) -> tuple[Key, tuple[int, int]]:
        key = self._key()
        self._need(r"=[ \t]*", "=")
        for part in key[:-1]:
            table = self._descend(table, (part,))
            self._defined.add(id(table))
        if key[-1] in table:
            raise self._fail(f"{'.'.join(key)} is already defined")
        start = self._at
        table[key[-1]] = self._value()
        return key, (start, self._at)

    def _value(self) -> Any:
        if self._text.startswith(('"', "'"), self._at):
            return self._string()
        if opening := self._take(r"[\[{]"):
            return self._collection([], "]") if opening == "[" else self._collection({}, "}")
        if word := self._take(r"true|false"):
            return word == "true"
        if date := self._take(_DATE):
            return date
        if number := self._take(_FLOAT):
            return float(number)
        return int(self._need(_INTEGER, "a value"), 0)

    def _collection(self, held: Any, closing: str) -> Any:
        while not self._take(_BLANK + f"(\\{closing}?)"):
            if isinstance(held, list):
                held.append(self._value())
            else:
                self._assignment(held)
            self._take(_BLANK)
            self._need(f",|(?=\\{closing})", f", or {closing}")
        self._closed.add(id(held))
        return held

    def _string(self) -> str:
        quote, pattern = next(entry for entry in _STRINGS if self._text.startswith(entry[0], self._at))
        body = self._need(pattern, f"a closing {quote}").replace("\r\n", "\n")
        escape = r"(?s)\\(?:[ \t]*\n\s*|x([\da-fA-F]{2})|u([\da-fA-F]{4})|U(00(?:0[\da-fA-F]|10)[\da-fA-F]{4})|(.))"
        return body if "'" in quote else re.sub(escape, self._unescape, body)

    def _unescape(self, match: re.Match[str]) -> str:
        if match[4] is None:
            return chr(int(match[match.lastindex], 16)) if match.lastindex else ""
        if match[4] not in _ESCAPES:
            raise self._fail(f"\\{match[4]} is not an escape")
        return _ESCAPES[match[4]]


def parse(text: str) -> Document:
    try:
        return Document(text)
    except RecursionError:
        raise TomlError("line 1: nested too deeply") from None


def _literal(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)  # for strings and lists of them, JSON is TOML


def _quoted_key(key: str) -> str:
    return key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else _literal(key)


def assign(text: str, table: Key, key: str, value: object) -> str:
    """Return `text` with `key` set in `table`, which is added at the end if it is missing."""
    statements = parse(text).statements
    for statement in statements:
        if statement.table + statement.key == (*table, key) and statement.key:
            start, end = statement.value_span
            return text[:start] + _literal(value) + text[end:]
    newline = "\r\n" if "\r\n" in text else "\n"
    line = f"{key} = {_literal(value)}{newline}"
    at = max((statement.end for statement in statements if statement.table == table), default=0)
    if not at:
        at = len(text)
        line = f"{newline if text else ''}[{'.'.join(map(_quoted_key, table))}]{newline}{line}"
    if text and not text[:at].endswith("\n"):
        line = newline + line
    return text[:at] + line + text[at:]


def remove(text: str, table: Key) -> str:
    """Return the TOML `text` without `table` and its subtables. The user's comment lines are kept."""
    for statement in reversed(parse(text).statements):
        if (statement.table + statement.key)[: len(table)] == table:
            before = text[: statement.start]
            if not statement.key and before.endswith(("\n\n", "\n\r\n")):  # the blank line that `assign` adds
                before = before[:-1].removesuffix("\r")
            text = before + text[statement.end :]
    return text

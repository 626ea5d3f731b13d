"""Edits a client's JSON settings file while preserving the formatting and comments of everything unchanged.

It also defines the data classes that `install`, `uninstall` and `doctor` exchange with a client's `setup` module.
"""

from __future__ import annotations

import copy
import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from .. import files, startup
from ..errors import AgentlinkError
from ..files import as_object
from . import backups

Json = dict[str, Any]
_BOM = "\ufeff"
_DEEPEST = 100
_TOO_DEEP = "has a value that is too deep or too long; correct it. Nothing was changed"
_decode = json.JSONDecoder().raw_decode
_STRING_OR_COMMENT = r'(?s)"(?:[^"\\]|\\.)*"|(//[^\r\n]*|/\*.*?\*/)'
_STRING_OR_LAST_COMMA = r'(?s)("(?:[^"\\]|\\.)*")|,(?=\s*[\]}])'


@dataclass
class Wanted:
    """What `install` registers with a client: the server's and the hook's commands, and the tools to pre-approve."""

    server: list[str]
    hook: list[str]
    allowed_tools: list[str]


@dataclass
class FileChange:
    """One file's text before and after a change, with None where the file does not exist."""

    path: str
    old: str | None
    new: str | None
    had_ours: bool  # then `old` is not the user's original, and must not replace the backup
    notes: list[str] = field(default_factory=list)


@dataclass
class Diagnosis:
    """One line of `doctor`'s report."""

    name: str
    ok: bool
    detail: str
    off: bool = False  # it is not ok, but by the user's choice or for another line's reason
    next: bool = False  # no fault, but a step that is left to the user after any install

    @classmethod
    def switched_off(cls, name: str, detail: str) -> Diagnosis:
        return cls(name, False, detail, True)


def read_exactly(path: str) -> str | None:
    """Return a file's text with its line endings as they are, or None if there is no such file."""
    try:
        with open(path, "rb") as file:
            data = file.read()
        return data.decode()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise AgentlinkError(f"cannot read {path}: {error.strerror}; nothing was changed") from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise AgentlinkError(f"{path} line {line}: not UTF-8; save it as UTF-8. Nothing was changed") from None


def _is_shallow(value: object, levels: int = _DEEPEST) -> bool:
    """Return True if a JSON value is nested at most `levels` deep, so that recursing into it is safe."""
    if isinstance(value, dict):
        value = list(value.values())
    inner = value if isinstance(value, list) else []
    return levels > 0 and all(_is_shallow(held, levels - 1) for held in inner)


def _comments(text: str) -> list[str]:
    return [*filter(None, re.findall(_STRING_OR_COMMENT, text))]


def _blanked(text: str) -> str:
    """Replace the comments in JSON `text` with spaces, so that it can be parsed and every offset stays the same."""
    if "//" not in text and "/*" not in text:
        return text
    return re.sub(_STRING_OR_COMMENT, lambda found: re.sub(r"[^\r\n]", " ", found[1]) if found[1] else found[0], text)


def parse(path: str, text: str | None, *, comments: bool = False) -> Json:
    """Return the JSON settings in a file's text. Raises AgentlinkError if they cannot be parsed.

    `comments` is True if the client allows comments in this file.
    """
    text = _blanked(text) if text and comments else text
    try:
        data = json.loads((text or "").removeprefix(_BOM)) if (text or "").strip(_BOM + " \t\r\n") else {}
    except json.JSONDecodeError as error:
        raise AgentlinkError(f"{path} line {error.lineno}: {error.msg}; correct it. Nothing was changed") from None
    except (RecursionError, ValueError):  # or a number of thousands of digits
        raise AgentlinkError(f"{path} {_TOO_DEEP}") from None
    if not _is_shallow(data):
        raise AgentlinkError(f"{path} {_TOO_DEEP}")
    if not isinstance(data, dict):
        raise AgentlinkError(f"{path} line 1: expected a JSON object; correct it. Nothing was changed")
    return data


def parse_loosely(text: str) -> Json:
    """Parse a JSON object that may have comments and trailing commas. Return {} if `text` is still not valid."""
    plain = re.sub(_STRING_OR_LAST_COMMA, r"\1", _blanked(text))
    try:
        return as_object(startup.loads(plain))
    except ValueError:
        return {}


def read_loosely(path: str) -> Json:
    """Return the JSON settings in a file that may have comments and trailing commas, or {} if it cannot be read."""
    return parse_loosely(files.read_text(path))


def section(data: Json, key: str, kind: type, path: str) -> Any:
    """Return `data[key]`, first setting it to an empty `kind` (dict or list) if it is missing.

    Raises AgentlinkError, naming the settings file `path`, if the value has another type.
    """
    if data.get(key) is None:
        data[key] = kind()
    if not isinstance(data[key], kind):
        what = "an object" if kind is dict else "a list"
        raise AgentlinkError(f'"{key}" in {path} must be {what}; correct it. Nothing was changed')
    return data[key]


def drop_if_empty(data: Json, key: str) -> None:
    if data.get(key) in ({}, []):
        del data[key]


def plan_addition(
    path: str, add: Callable[[Json], None], remove: Callable[[Json], None], *, comments: bool = False
) -> FileChange:
    """Return the change that the function `add` would make to the JSON settings file `path`, without writing it.

    `remove` is the function that undoes `add`. It is run on a copy, to detect whether agentlink's entries are there
    already.
    """
    old = read_exactly(path)
    data = parse(path, old, comments=comments)
    without = copy.deepcopy(data)
    remove(without)
    had_ours = without != data
    add(data)
    return FileChange(path, old, rewrite(old, data), had_ours)


def plan_removal(path: str, remove: Callable[[Json], None], *, comments: bool = False) -> FileChange:
    """Return the change that the function `remove` would make to the JSON settings file `path`, without writing it.

    If the remaining settings equal the backup from before the install, the backup's exact text is restored.
    """
    old = read_exactly(path)
    backup = read_exactly(backups.find(path))
    data = parse(path, old, comments=comments)
    remove(data)
    if data == parse(path, old, comments=comments):
        return FileChange(path, old, old, False)
    remarks = _comments(old or "") if comments else []
    if backup is None:  # we made the file
        new = rewrite(old, data) if data or remarks else None
        return FileChange(path, old, new, True)
    try:
        untouched = _without_empties(parse(path, backup, comments=comments)) == _without_empties(data)
    except AgentlinkError:
        untouched = False
    untouched = untouched and (not comments or remarks == _comments(backup))
    new = backup if untouched else rewrite(old, data)
    return FileChange(path, old, new, True)


def _without_empties(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    inner = {key: _without_empties(held) for key, held in value.items()}
    return {key: held for key, held in inner.items() if held not in ({}, [], None)}


def rewrite(text: str | None, data: Json) -> str:
    """Return `data` as JSON text, keeping the formatting and the comments of the old `text` wherever possible."""
    plain = _blanked(text or "")
    if text is None or "{" not in plain:
        return "".join(f"{comment}\n" for comment in _comments(text or "")) + json.dumps(data, indent=2) + "\n"
    indent = re.search(r"\n([ \t]+)\S", plain)
    newline = "\r\n" if "\r\n" in text else "\n"
    writer = _Writer(text, plain, indent[1] if indent else "  ", newline)
    start = plain.index("{")
    return text[:start] + writer.value(data, start, 0) + text[_decode(plain, start)[1] :]


class _Writer:
    """Writes changed JSON while keeping the formatting and the comments of the original text."""

    def __init__(self, text: str, plain: str, indent: str, newline: str) -> None:
        self._text = text
        self._plain = plain
        self._indent = indent
        self._newline = newline

    def _break(self, depth: int) -> str:
        return self._newline + self._indent * depth

    def _fresh(self, value: Any, depth: int) -> str:
        return json.dumps(value, indent=self._indent).replace("\n", self._break(depth))

    def _skip(self, at: int) -> int:
        while self._plain[at] in " \t\r\n,:":
            at += 1
        return at

    def _members(self, start: int) -> list[tuple[Any, int, int, int]]:
        """Return (key, start, value start, end) for each member of the JSON object or list at the offset `start`.

        The last three are offsets into the text. In a list, the item's value takes the place of the key.
        """
        found = []
        at = self._skip(start + 1)
        while self._plain[at] not in "]}":
            key, end = _decode(self._plain, at)
            value_at = self._skip(end) if self._text[start] == "{" else at
            end = _decode(self._plain, value_at)[1]
            found.append((key, at, value_at, end))
            at = self._skip(end)
        return found

    def value(self, new: Any, start: int, depth: int) -> str:
        """Format `new` as JSON to replace the value at the offset `start`, reusing the old text where unchanged."""
        old, end = _decode(self._plain, start)
        if old == new:
            return self._text[start:end]
        has_comments = self._text[start:end] != self._plain[start:end]
        if type(old) is not type(new) or not isinstance(new, (dict, list)) or not (has_comments or (old and new)):
            return self._fresh(new, depth)
        members = self._members(start)
        parts = []
        places = []
        for key in new:
            _, at, value_at, stop = next((m for m in reversed(members) if m[0] == key), (None, 0, 0, 0))
            places.append(at)
            if isinstance(new, list):
                parts.append(self._text[at:stop] or self._fresh(key, depth + 1))
            elif at:
                parts.append(self._text[at:value_at] + self.value(new[key], value_at, depth + 1))
            else:
                parts.append(f"{json.dumps(key)}: {self._fresh(new[key], depth + 1)}")
        if has_comments and (remarks := self._comments_to_keep(start, end, members, places, depth)):
            return self._with_comments(start, end, list(zip(places, parts)), remarks, depth)
        opening = self._text[start : members[0][1]]
        closing = self._text[members[-1][3] : end]
        if len(members) > 1:
            between = self._text[members[0][3] : members[1][1]]
        else:
            between = "," + (opening[1:] or " ")
        return opening + between.join(parts) + closing

    def _comments_to_keep(
        self, start: int, end: int, members: list[tuple[Any, int, int, int]], kept: list[int], depth: int
    ) -> list[tuple[int, str]]:
        """Return (offset, text) for each comment to preserve in the JSON object or list from `start` to `end`.

        These are the comments between members, and those inside removed members. `kept` holds the offsets of the
        members that stay. Each text includes its leading whitespace.
        """
        found = []
        for _, at, _, stop in [*members, (None, end - 1, 0, 0)]:
            gap = zip(self._text[start + 1 : at], self._plain[start + 1 : at])
            found.append((start, "".join(character for character, plain in gap if plain != ",").rstrip()))
            if at not in kept:
                found += [(at, self._break(depth + 1) + comment) for comment in _comments(self._text[at:stop])]
            start = stop - 1
        return [remark for remark in found if remark[1]]

    def _with_comments(
        self, start: int, end: int, parts: list[tuple[int, str]], remarks: list[tuple[int, str]], depth: int
    ) -> str:
        """Format a JSON object or list with one member a line, putting each comment back before its old member.

        `parts` are the members and `remarks` the comments, each as (offset in the old text, text).
        """
        text = self._text[start]
        for index, (_, part) in enumerate(parts):
            next_old = next((at for at, _ in parts[index:] if at), end)
            if index:
                text += ","
            text += "".join(remark for at, remark in remarks if at < next_old)
            text += self._break(depth + 1) + part
            remarks = [(at, remark) for at, remark in remarks if at >= next_old]
        return text + "".join(remark for _, remark in remarks) + self._break(depth) + self._text[end - 1]

"""Parses a file of memories to import (JSON Lines, a JSON array or Markdown) into rows, and parses dates in them."""

from __future__ import annotations

import json
import re
from datetime import datetime, timezone

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    Row = tuple[int, dict[str, Any]]


_MONTHS = "january february march april may june july august september october november december".split()
_CLOCK = re.compile(
    r"(?:t|\b)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))? ?(?P<half>[ap]m)?"
    r"(?: ?(?:z|utc|gmt))?(?: ?(?P<sign>[+-])(?P<hours>\d\d):?(?P<minutes>\d\d)?(?!\d))?"
)
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|\bat\b|(?<=\d)(?:st|nd|rd|th)\b")
_COMPACT = re.compile(r"(\d{4})(\d\d)(\d\d)(?:t(\d\d)(\d\d)(\d\d)(.*))?")
# As seconds: 1973 to 5138. A smaller number is something else, such as a year.
_EARLIEST = 1e8
_LATEST = 1e11


def seconds_of(value: object) -> float:
    """Return a date or time in any common format as Unix time, taking it as UTC if it names no zone.

    Raises ValueError with a reason, such as "is out of range", for the caller to put in a sentence. A date such as
    01/02/2025 is refused, since it has two readings.
    """
    text = " ".join(str(value)[:100].lower().split())
    if compact := _COMPACT.fullmatch(text):
        text = "{}-{}-{} {}:{}:{}{}".format(*compact.groups("00")[:6], compact[7] or "")
    try:
        seconds = _from_number(float(text)) if re.fullmatch(r"\d+(?:\.\d+)?", text) else _from_words(text)
    except _Ambiguous:
        raise ValueError("could have the day or the month first") from None
    except (ValueError, OverflowError):
        raise ValueError("is not understood") from None
    if not 0 <= seconds < _LATEST:
        raise ValueError("is out of range")
    return seconds


class _Ambiguous(Exception):
    pass


def _from_number(number: float) -> float:
    """Return a Unix time in seconds, guessing from its size whether `number` is in s, ms, µs or ns."""
    for unit in (1, 1e3, 1e6, 1e9):
        if _EARLIEST <= number / unit < _LATEST:
            return number / unit
    raise ValueError(number)


def _from_words(text: str) -> float:
    """Return the Unix time of a lower-case date with an optional time, such as "march 14, 2025 9:30 am"."""
    clock = _CLOCK.search(text)
    rest = f"{text[: clock.start()]} {text[clock.end() :]}" if clock else text
    year, month, day = _day(_WEEKDAY.sub("", rest))
    if not clock:
        return datetime(year, month, day, tzinfo=timezone.utc).timestamp()
    hour = int(clock["hour"])
    if clock["half"]:
        hour %= 12
    if clock["half"] == "pm":
        hour += 12
    local = datetime(year, month, day, hour, int(clock["minute"]), tzinfo=timezone.utc).timestamp()
    seconds = float((clock["second"] or "0").replace(",", "."))
    utc_offset = 3600 * int(clock["hours"] or 0) + 60 * int(clock["minutes"] or 0)
    if clock["sign"] == "-":
        utc_offset = -utc_offset
    return local + seconds - utc_offset


def _day(text: str) -> tuple[int, int, int]:
    """Return (year, month, day) for a date. Raises _Ambiguous if the day and the month could be swapped."""
    first, second, third = re.findall(r"[^\s,./-]+", text)
    if len(first) == 4 and first.isdigit():
        return int(first), _month(second), int(third)
    if len(third) != 4:
        raise ValueError(text)
    if first.isalpha():
        return int(third), _month(first), int(second)
    if second.isalpha() or "." in text or int(first) > 12 or int(first) == int(second):  # with dots the day is first
        return int(third), _month(second), int(first)
    if int(second) <= 12:
        raise _Ambiguous
    return int(third), int(first), int(second)


def _month(word: str) -> int:
    named = [number for number, name in enumerate(_MONTHS, 1) if len(word) >= 3 and name.startswith(word)]
    return named[0] if named else int(word)


HEADINGS = {"rule": "Rules", "decision": "Decisions", "note": "Notes"}

_BETWEEN = re.compile(r"(?:[\s,\ufeff\x1a\x1e\u200b]+|(?:#|//).*)*")  # `cat a b` leaves a BOM in the middle
_OPENS_JSON = re.compile(r"\{|\[\s*[{\]]")
_ITEM = re.compile(r"([ \t]*)(?:[-*+•]|\d{1,9}[.)])(?:\s+(?:\[[ xX]\]\s+)?|$)")
_BREAK = re.compile(r" {0,3}([-*_])(?: *\1){2,} *$")
_FENCED_JSON = re.compile(r"(?s)(\s*)```\w*(\n\s*[{\[].*[}\]],?)\s*```")
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_CONFLICT = re.compile(r"(?m)^(?:<{7}|>{7}) ")


class BadLine(Exception):
    def __init__(self, number: int, problem: str) -> None:
        super().__init__(f"line {number}: {problem}")


def rows_of(data: bytes) -> Iterator[Row]:
    """Return (line number, fields) for each memory in a file of JSON Lines, a JSON array or a Markdown list.

    The format is detected from the content. Raises BadLine if the file cannot be parsed.
    """
    text = _COLOUR.sub("", _decoded(data)).replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ")
    if conflict := _CONFLICT.search(text):
        raise BadLine(_line_at(text, conflict.start()), "it is part of a merge conflict; resolve that")
    if fenced := _FENCED_JSON.fullmatch(text.rstrip()):  # as it is copied from a chat
        text = fenced[1] + fenced[2]
    start = _after_gap(text, 0)
    if _OPENS_JSON.match(text, start):
        return _from_json(text, start)
    rows = list(_from_markdown(text))
    if not rows and start < len(text):
        raise BadLine(_line_at(text, start), 'it is neither a JSON object nor a list item ("- …"); correct it')
    return iter(rows)


def _line_at(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


def _after_gap(text: str, at: int) -> int:
    """Return the first offset from `at` on that is not whitespace, a comma, a BOM or a comment."""
    gap = _BETWEEN.match(text, at)
    return gap.end() if gap else at


def _decoded(data: bytes) -> str:
    """Decode a file as UTF-8, UTF-16, UTF-32 or Windows-1252. Raises BadLine if none fits."""
    encoding = json.detect_encoding(data)  # by its BOM, or by where the zero bytes are
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        # Accents stand alone among ASCII. Longer runs are another script, in an encoding that cannot be guessed.
        is_western = data.decode(errors="ignore").isascii() and not re.search(rb"[\x80-\xff]{3}", data)
        if encoding == "utf-8" and is_western:
            return data.decode("cp1252", errors="replace")
        number = data[: error.start].decode(encoding, errors="replace").count("\n") + 1
        raise BadLine(number, f"it is not valid {encoding.upper()}; save the file as UTF-8") from None


def _from_json(text: str, at: int) -> Iterator[Row]:
    """Yield (line number, object) for each JSON object from the offset `at` on. Objects may be in an array."""
    decoder = json.JSONDecoder(strict=False)
    in_array = False
    number = 1
    counted = 0
    while (at := _after_gap(text, at)) < len(text):
        number += text.count("\n", counted, at)
        counted = at
        if text[at] == ("]" if in_array else "["):
            at += 1
            in_array = not in_array
            continue
        try:
            value, at = decoder.raw_decode(text, at)
        except (ValueError, RecursionError) as error:
            raise BadLine(number, f"it is not valid JSON ({_cause(error)}); correct or delete it") from None
        if not isinstance(value, dict):
            raise BadLine(number, 'it is not a JSON object; write it as {"text": "…"}')
        yield number, {key.strip().lower(): held for key, held in value.items()}
    if in_array:
        raise BadLine(number, "the array ends here with no ], so the file may be cut short; complete it")


def _cause(error: Exception) -> str:
    """Return a short reason for a JSON parsing error, such as "a trailing comma"."""
    if not isinstance(error, json.JSONDecodeError):
        return "too large or deep"
    is_after_comma = error.doc[: error.pos].rstrip().endswith(",")
    is_at_closer = error.doc[error.pos : error.pos + 1] in ("}", "]")
    return "a trailing comma" if is_after_comma and is_at_closer else error.msg.removesuffix(" at")


def _from_markdown(text: str) -> Iterator[Row]:
    """Yield (line number, fields) for each Markdown list item, which includes the lines indented under it.

    The item becomes a rule, unless it is under a heading such as "Decisions" that names another kind of memory. Prose,
    code blocks, comments and front matter are skipped.
    """
    section = _section("")
    start = 0
    margin = 0
    held: list[str] = []
    for number, line in [*_visible(text), (0, "#")]:
        item = _ITEM.match(line)
        depth = len(line) - len(line.lstrip())
        is_wrapped = held and held[-1] and not item and not line.startswith(("#", ">", "|", "{"))
        if held and (not line.strip() or depth > margin + 1 or is_wrapped):
            held.append(line[min(depth, margin + 2) :].rstrip())
            continue
        if whole := "\n".join(held).strip():
            yield start, {**section, "text": whole}
        held = []
        if item:
            held = [line[item.end() :].rstrip()]
            start = number
            margin = depth
        elif line.startswith("#"):
            section = _section(line.strip("# \t"))


def _section(heading: str) -> dict[str, str]:
    """Return the fields that a heading gives its items: "Decisions (backend)" gives a `kind` and a `role`."""
    name, _, role = heading.partition(" (")
    kinds = [kind for kind, title in HEADINGS.items() if title.lower() == name.lower()]
    return {"kind": kinds[0], "role": role.removesuffix(")")} if kinds else {"kind": "rule"}


def _visible(text: str) -> Iterator[tuple[int, str]]:
    """Yield (number, line), with "" for front matter, comments, horizontal rules and unindented code blocks."""
    lines = text.split("\n")
    closer = ""
    has_front_matter = lines[0] == "---" and "---" in lines[1:] and bool(re.match(r"[\w-]+:", lines[1]))
    for number, line in enumerate(lines, 1):
        hidden = True
        if closer:
            if closer in line:
                closer = ""
        elif number == 1 and has_front_matter:
            closer = "---"
        elif line.startswith(("```", "~~~")):
            closer = line[:3]
        elif line.startswith("<!--"):
            closer = "" if "-->" in line else "-->"
        else:
            hidden = bool(_BREAK.match(line))
        if hidden:
            yield number, ""
        else:
            yield number, line.expandtabs(4) if line.startswith("\t") else line

"""Reads a time in the spellings that people and their tools write. One with no zone is in UTC."""

from __future__ import annotations

import re
from datetime import datetime, timezone

_MONTHS = "january february march april may june july august september october november december".split()
_CLOCK = re.compile(
    r"(?:t|\b)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))? ?(?P<half>[ap]m)?"
    r"(?: ?(?:z|utc|gmt))?(?: ?(?P<sign>[+-])(?P<hours>\d\d):?(?P<minutes>\d\d)?(?!\d))?"
)
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|\bat\b|(?<=\d)(?:st|nd|rd|th)\b")
_COMPACT = re.compile(r"(\d{4})(\d\d)(\d\d)(?:t(\d\d)(\d\d)(\d\d)(.*))?")
_EARLIEST, _LATEST = 1e8, 1e11  # as seconds: 1973 to 5138. A smaller number is something else, such as a year


def seconds_of(value: object) -> float:
    """Raises ValueError, whose text completes "the time …"."""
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
    for unit in (1, 1e3, 1e6, 1e9):
        if _EARLIEST <= number / unit < _LATEST:
            return number / unit
    raise ValueError(number)


def _from_words(text: str) -> float:
    clock = _CLOCK.search(text)
    rest = f"{text[: clock.start()]} {text[clock.end() :]}" if clock else text
    year, month, day = _day(_WEEKDAY.sub("", rest))
    if not clock:
        return datetime(year, month, day, tzinfo=timezone.utc).timestamp()
    hour = int(clock["hour"]) % 12 + 12 * (clock["half"] == "pm") if clock["half"] else int(clock["hour"])
    local = datetime(year, month, day, hour, int(clock["minute"]), tzinfo=timezone.utc).timestamp()
    ahead = 3600 * int(clock["hours"] or 0) + 60 * int(clock["minutes"] or 0)
    return local + float((clock["second"] or "0").replace(",", ".")) - (-ahead if clock["sign"] == "-" else ahead)


def _day(text: str) -> tuple[int, int, int]:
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

"""Parses a day given on the command line, such as "monday" or "2026-01-31", in local time."""

from __future__ import annotations

from datetime import date, datetime, time, timedelta

from ..errors import UsageError

_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAYS_AGO = {"today": 0, "yesterday": 1}
_SHORTEST_NAME = 3


def named(text: str, today: date) -> date:
    """Parse `text` as a date: YYYY-MM-DD, "today", "yesterday" or a weekday, which means the last one before `today`.

    Raises UsageError for any other text, and for a date in the future or before 1971.
    """
    word = text.strip().lower()
    if word in _DAYS_AGO:
        return today - timedelta(_DAYS_AGO[word])
    for number, weekday in enumerate(_WEEKDAYS):
        if len(word) >= _SHORTEST_NAME and weekday.startswith(word):
            return today - timedelta((today.weekday() - number) % 7 or 7)
    try:
        day = datetime.strptime(word, "%Y-%m-%d").date()
    except ValueError:
        raise UsageError(f"{text!r} is no day; give one such as {today}, yesterday or monday") from None
    if not date(1971, 1, 1) <= day <= today:
        raise UsageError(f"{day} is in the future" if day > today else f"{day} is too long ago; use --days 0 for all")
    return day


def start_of(day: date) -> float:
    return datetime.combine(day, time()).timestamp()

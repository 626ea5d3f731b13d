"""Charts of what the filter saved, by command and by day."""

from __future__ import annotations

from datetime import date, timedelta
from typing import Any

from ..store.database import Database
from .markup import Html, percent, tag

_MOST_COMMANDS = 10
_DAYS = 14


def size(amount: float) -> str:
    for unit, factor in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if abs(amount) >= factor:
            return f"{amount / factor:.{1 if abs(amount) < 10 * factor else 0}f} {unit}"
    return f"{amount:.0f} B"


def by_day(db: Database) -> dict[str, tuple[int, int]]:
    """The bytes that would have been shown, and those that were shown or recalled."""
    query = """SELECT date(created_at, 'unixepoch', 'localtime'), sum(unfiltered), sum(shown + recalled)
               FROM outputs GROUP BY 1"""
    return {day: (unfiltered, used) for day, unfiltered, used in db.rows(query) if day}


def section(commands: list[dict[str, Any]], days: dict[str, tuple[int, int]]) -> list[Html]:
    """`commands` are the rows of `stats`."""
    if not commands:
        return [tag("p.quiet", "No output has been filtered yet.")]
    legend = tag(
        "p.legend", tag("span", tag("i.key.used"), "shown or recalled"), tag("span", tag("i.key.saved"), "saved")
    )
    note = tag("p.quiet", "Counted against what the client would have shown. What was recalled later is taken off.")
    return [legend, tag("div.charts", _commands(commands), _days(days)), note]


def _bar(unfiltered: int, used: int, most: int, direction: str) -> list[Html]:
    parts = (("used", used), ("saved", max(0, unfiltered - used)))
    return [tag(f"i.{name}", style=f"{direction}:{percent(amount / max(1, most))}") for name, amount in parts]


def _saving(unfiltered: int, used: int) -> str:
    return size(unfiltered - used) + (f" ({1 - used / unfiltered:.0%})" if unfiltered else "")


def _commands(rows: list[dict[str, Any]]) -> Html:
    bars = [(row["command"], row["unfiltered"], row["shown"] + row["recalled"]) for row in rows]
    if len(bars) > _MOST_COMMANDS:
        bars, rest = bars[: _MOST_COMMANDS - 1], bars[_MOST_COMMANDS - 1 :]
        bars.append((f"{len(rest)} others", sum(bar[1] for bar in rest), sum(bar[2] for bar in rest)))
    most = max(max(bar[1:]) for bar in bars)
    lines = [
        tag(
            "li",
            tag("code", name),
            tag("div.bar", *_bar(whole, used, most, "width")),
            tag("span", _saving(whole, used)),
        )
        for name, whole, used in bars
    ]
    return tag("figure.card", tag("figcaption", "By command, all time"), tag("ul.bars", *lines))


def _days(totals: dict[str, tuple[int, int]]) -> Html:
    last = date.fromisoformat(max(totals, default=date.today().isoformat()))
    days = [last - timedelta(back) for back in reversed(range(_DAYS))]
    amounts = [totals.get(day.isoformat(), (0, 0)) for day in days]
    most = max(map(max, amounts))
    columns = [
        tag("li", tag("div", *_bar(*pair, most, "height")), str(day.day), title=f"{day}: saved {_saving(*pair)}")
        for day, pair in zip(days, amounts)
    ]
    caption = tag("figcaption", f"By day, to {last.day} {last:%B}", tag("span.quiet", f"tallest: {size(most)}"))
    return tag("figure.card", caption, tag("ul.days", *columns))

"""Renders the sections of the HTML report: the timeline, each session's steps, the memories, and the savings."""

from __future__ import annotations

import time
from collections import defaultdict
from datetime import date, timedelta
from typing import Any

from .. import agents
from ..memory.record import Memory
from ..records import iso_time
from ..text import and_more, clip, count
from .markup import Html, local, moment, percent, tag
from .stories import MOST_SESSIONS, Chronicle, Exchange, Story, StoryStep

_OPEN_DAYS = 2
_MOST_TICKS = 8
_TICK_MINUTES = (1, 2, 5, 10, 15, 30, 60, 120, 180, 240)
_MARKED = ("task", "decision", "edit", "passed", "failed")
_LANE_MIDDLE = 0.5
_LOOSE_ARROW_LANES = 0.6  # the length of an arrow whose other end is not on the chart
_DAY = "%Y-%m-%d"
_MOST_COMMANDS = 10
_DAYS = 14
_LONGEST_TEXT = 1000
_MOST_FILES = 200
MOST_MEMORIES = 5000
_LONGEST_MEMORY = 2000
_MOST_MEMORY_FILES = 8


class _Axis:
    """The time axis of a timeline chart, with ticks at round times from before the first event to after the last."""

    def __init__(self, times: list[float]) -> None:
        first = min(times)
        last = max(times)
        fitting = (minutes for minutes in _TICK_MINUTES if last - first <= 60 * minutes * (_MOST_TICKS - 2))
        step = 60 * next(fitting, _TICK_MINUTES[-1])
        start = first - (first + time.localtime(first).tm_gmtoff) % step
        self.ticks = [start + step * n for n in range(int((last - start) // step) + 2)]

    def share(self, at: float) -> float:
        return (at - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])

    def left(self, at: float) -> str:
        return f"left:{percent(self.share(at))}"


def timeline(chronicle: Chronicle, since: float) -> list[Html]:
    """Return an HTML chart for each day after `since`, with a row for each session and an arrow for each message."""
    days: dict[str, dict[Story, list[StoryStep]]] = defaultdict(lambda: defaultdict(list))
    for story in chronicle.stories:
        recent = [step for step in story.steps if step.at >= since]
        for step in recent or [StoryStep(story.session.updated_at, "active", "")]:
            days[local(step.at, _DAY)][story].append(step)
    if not days:
        return [tag("p.quiet", "No session has worked in this project in that time.")]
    keys = [tag("span", tag(f"i.mark.{kind}"), kind) for kind in _MARKED]
    charts = []
    for n, day in enumerate(sorted(days, reverse=True)):
        exchanges = [exchange for exchange in chronicle.exchanges if local(exchange.letter.created_at, _DAY) == day]
        charts.append(_day(days[day], exchanges, is_open=n < _OPEN_DAYS))
    return [tag("p.legend", *keys, tag("span", tag("b.arrow-key", "↓"), "message")), *charts]


def _day(steps: dict[Story, list[StoryStep]], exchanges: list[Exchange], *, is_open: bool) -> Html:
    lanes = sorted(steps, key=lambda story: steps[story][0].at)
    times = [step.at for story in lanes for step in steps[story]]
    axis = _Axis(times + [exchange.letter.created_at for exchange in exchanges])
    plot = tag(
        "div.plot",
        *(tag("div.tick", tag("span", local(at, "%H:%M")), style=axis.left(at)) for at in axis.ticks),
        *(_lane(story, steps[story], axis) for story in lanes),
        *(_arrow(exchange, lanes, axis) for exchange in exchanges),
    )
    counts = count(len(lanes), "session") + (f", {count(len(exchanges), 'message')}" if exchanges else "")
    return tag(
        "details.card",
        tag("summary", tag("b", local(times[0], "%A %d %B %Y").replace(" 0", " ")), tag("span.quiet", counts)),
        tag("div.timeline", tag("div.names", *map(_name, lanes)), plot),
        tag("ol.messages", *map(_message, exchanges)) if exchanges else "",
        open=is_open,
    )


def _name(story: Story) -> Html:
    about = ", ".join(filter(None, (story.client, story.session.branch)))
    title = tag("a", story.title, href=f"#session-{story.number}", title=story.title)
    return tag(f"div.{_client_class(story)}", title, tag("small", about))


def _lane(story: Story, steps: list[StoryStep], axis: _Axis) -> Html:
    width = percent(axis.share(steps[-1].at) - axis.share(steps[0].at))
    marks = [
        tag(f"i.mark.{step.kind}", style=axis.left(step.at), title=_tip(step)) for step in steps if step.kind in _MARKED
    ]
    span = tag("div.span", style=f"{axis.left(steps[0].at)};width:{width}")
    return tag(f"div.lane.{_client_class(story)}", span, *marks)


def _tip(step: StoryStep) -> str:
    return f"{local(step.at, '%H:%M')} {step.kind}: {clip(step.text or ', '.join(step.files), 200)}"


def _arrow(exchange: Exchange, lanes: list[Story], axis: _Axis) -> str:
    """Return the HTML of an arrow from a message's sender to its receiver on the timeline; "" if neither is on it."""
    sides = (exchange.sender, exchange.target)
    ends = [lanes.index(story) + _LANE_MIDDLE if story in lanes else None for story in sides]
    known = [end for end in ends if end is not None]
    if not known:
        return ""
    start, end = (known[0] - _LOOSE_ARROW_LANES if end is None else end for end in ends)
    place = f"{axis.left(exchange.letter.created_at)};--top:{min(start, end):.1f};--lanes:{abs(end - start):.1f}"
    return tag(f"div.arrow.{'down' if end > start else 'up'}", style=place, title=clip(exchange.text, 200))


def _message(exchange: Exchange) -> Html:
    letter = exchange.letter
    sender = tag("bdi", clip(exchange.sender_name, 70))
    target = tag("bdi", clip(exchange.target_name, 70))
    heading = tag("p.quiet", sender, " → ", target, f" · {letter.kind}, {letter.state} · ", tag("code", letter.id))
    answer = tag("p.answer", clip(exchange.answer, 600)) if exchange.answer else ""
    body = tag("div", heading, tag("p", clip(exchange.text, 600)), answer)
    return tag("li", tag("time", local(letter.created_at, "%H:%M")), body)


def size(amount: float) -> str:
    for unit, factor in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if abs(amount) >= factor:
            decimals = 1 if abs(amount) < 10 * factor else 0
            return f"{amount / factor:.{decimals}f} {unit}"
    return f"{amount:.0f} B"


def savings(commands: list[dict[str, Any]], days: dict[str, tuple[int, int]]) -> list[Html]:
    """Return HTML charts of the bytes that the output filter saved, by command and by day.

    `commands` holds the rows of `agentlink stats`. `days` maps an ISO date to (bytes unfiltered, bytes shown or
    recalled).
    """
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
        rest = bars[_MOST_COMMANDS - 1 :]
        bars = bars[: _MOST_COMMANDS - 1]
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


def _client_class(story: Story) -> str:
    return f"client-{agents.NAMES.index(story.session.agent)}" if story.session.agent in agents.NAMES else "client"


def replays(chronicle: Chronicle) -> list[Html]:
    """Return an HTML card for each session, which lists the session's steps and has a slider to play through them."""
    found = [_replay(story) for story in chronicle.stories] or [tag("p.quiet", "There is none to replay.")]
    if chronicle.has_more:
        found.append(tag("p.quiet", f"Only the newest {MOST_SESSIONS} sessions are shown."))
    return found


def _replay(story: Story) -> Html:
    session = story.session
    steps = story.steps
    first_changed = {path: n for n, step in reversed(list(enumerate(steps, 1))) for path in step.files}
    kinds = [step.kind for step in steps]
    counts = [count(kinds.count("task"), "task"), count(kinds.count("decision"), "decision")]
    about = [story.client, session.branch or "", session.state, *counts, count(len(first_changed), "file")]
    summary = tag("summary", tag("b", clip(story.title, 100)), tag("span.quiet", " · ".join(filter(None, about))))
    address = tag("p.quiet", tag("code", f"{session.agent}:{session.id}"), f" last active {moment(session.updated_at)}")
    if steps:
        paths = sorted(first_changed)
        files = [tag("li", tag("code", path), data_step=first_changed[path]) for path in paths[:_MOST_FILES]]
        if len(paths) > _MOST_FILES:
            files.append(tag("li.quiet", f"and {len(paths) - _MOST_FILES} more"))
        aside = tag("aside", tag("h3", "Files changed"), tag("ul", *files)) if files else ""
        listed = tag("ol.steps", *(_step(step, n) for n, step in enumerate(steps, 1)))
        cut = tag("p.quiet", f"{count(story.steps_left_out, 'earlier step')} left out.") if story.steps_left_out else ""
        body = [_controls(len(steps)), cut, tag("div.columns", listed, aside)]
    else:
        body = [tag("p.quiet", "Nothing is recorded of it. ", tag("code", "agentlink learn"), " reads its transcript.")]
    classes = f"details.card.replay.{_client_class(story)}"
    return tag(classes, summary, address, *body, id=f"session-{story.number}", open=story.number == 0)


def _controls(steps: int) -> Html:
    slider = tag("input", type="range", min=1, max=steps, value=steps, aria_label="Step", autocomplete="off")
    return tag("div.controls", tag("button", "Play"), slider, tag("output.quiet", f"{steps} of {steps}"), hidden=True)


def _step(step: StoryStep, number: int) -> Html:
    text = clip(step.text, _LONGEST_TEXT)
    is_command = step.kind in ("passed", "failed", "ran")
    content = tag("code", text) if is_command else text
    body = tag(
        "div",
        tag("p", content) if text else "",
        tag("p.quiet", clip(step.detail, _LONGEST_TEXT)) if step.detail else "",
        tag("p.files", clip(", ".join(step.files), _LONGEST_TEXT)) if step.files else "",
    )
    kind = tag("span.kind", tag(f"i.mark.{step.kind if step.kind.isalpha() else ''}"), step.kind)
    return tag("li", tag("time", moment(step.at)), kind, body, tag("code.id", step.id), data_step=number)


def memories(memories: list[Memory]) -> list[Html]:
    """Return the HTML list of `memories`, rules first and then the newest, with a search box that filters it."""
    if not memories:
        return [tag("p.quiet", "Nothing is remembered yet.")]
    shown = sorted(memories, key=lambda memory: (memory.kind != "rule", -memory.created_at))[:MOST_MEMORIES]
    kinds = [tag("option", kind) for kind in sorted({memory.kind for memory in shown})]
    controls = tag(
        "div.controls",
        tag("input", type="search", id="filter", placeholder="Filter by word, file or role", aria_label="Filter"),
        tag("select", tag("option", "all kinds", value=""), *kinds, id="kind", aria_label="Kind"),
        tag("output.quiet", id="matches"),
        hidden=True,
    )
    note = tag("p.quiet", f"These are the rules and the newest others: {len(shown):,} of {len(memories):,}.")
    listed = tag("div.card", controls, tag("ul", *map(_row, shown), id="memory-list"))
    return [listed, note] if len(shown) < len(memories) else [listed]


def _row(memory: Memory) -> Html:
    text = memory.text[:_LONGEST_MEMORY]
    if len(memory.text) > _LONGEST_MEMORY:
        text += "… (recall has the rest)"
    more = len(memory.files) - _MOST_MEMORY_FILES
    files = ", ".join(memory.files[:_MOST_MEMORY_FILES]) + and_more(more)
    about = " · ".join(filter(None, (iso_time(memory.created_at)[:10], memory.author, memory.role)))
    body = tag("div", tag("p.text", text), tag("p.quiet", about, " ", tag("span.files", files)))
    return tag("li", tag("span.kind", memory.kind), " ", body, " ", tag("code.id", memory.id), data_kind=memory.kind)

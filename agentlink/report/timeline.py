"""A chart for each day: a lane for each session, and an arrow for each message."""

from __future__ import annotations

import time
from collections import defaultdict

from ..api.wording import count, one_line
from .markup import Html, local, percent, tag
from .replays import client_class
from .stories import Chronicle, Exchange, Step, Story

_OPEN_DAYS = 2
_MOST_TICKS = 8
_TICK_MINUTES = (1, 2, 5, 10, 15, 30, 60, 120, 180, 240)
_MARKED = ("task", "decision", "edit", "passed", "failed")
_DAY = "%Y-%m-%d"


class _Axis:
    """From a round time before the first event to one after the last."""

    def __init__(self, times: list[float]) -> None:
        first, last = min(times), max(times)
        step = 60 * next((m for m in _TICK_MINUTES if last - first <= 60 * m * (_MOST_TICKS - 2)), _TICK_MINUTES[-1])
        start = first - (first + time.localtime(first).tm_gmtoff) % step
        self.ticks = [start + step * n for n in range(int((last - start) // step) + 2)]

    def share(self, at: float) -> float:
        return (at - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])

    def left(self, at: float) -> str:
        return f"left:{percent(self.share(at))}"


def section(chronicle: Chronicle, since: float) -> list[Html]:
    days: dict[str, dict[Story, list[Step]]] = defaultdict(lambda: defaultdict(list))
    for story in chronicle.stories:
        recent = [step for step in story.steps if step.at >= since]
        for step in recent or [Step(story.session.updated_at, "active", "")]:
            days[local(step.at, _DAY)][story].append(step)
    if not days:
        return [tag("p.quiet", "No session has worked in this project in that time.")]
    keys = [tag("span", tag(f"i.mark.{kind}"), kind) for kind in _MARKED]
    charts = []
    for n, day in enumerate(sorted(days, reverse=True)):
        exchanges = [exchange for exchange in chronicle.exchanges if local(exchange.letter.created_at, _DAY) == day]
        charts.append(_day(days[day], exchanges, is_open=n < _OPEN_DAYS))
    return [tag("p.legend", *keys, tag("span", tag("b.arrow-key", "↓"), "message")), *charts]


def _day(steps: dict[Story, list[Step]], exchanges: list[Exchange], *, is_open: bool) -> Html:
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
    return tag(f"div.{client_class(story)}", title, tag("small", about))


def _lane(story: Story, steps: list[Step], axis: _Axis) -> Html:
    width = percent(axis.share(steps[-1].at) - axis.share(steps[0].at))
    marks = [
        tag(f"i.mark.{step.kind}", style=axis.left(step.at), title=_tip(step)) for step in steps if step.kind in _MARKED
    ]
    return tag(
        f"div.lane.{client_class(story)}", tag("div.span", style=f"{axis.left(steps[0].at)};width:{width}"), *marks
    )


def _tip(step: Step) -> str:
    return f"{local(step.at, '%H:%M')} {step.kind}: {one_line(step.text or ', '.join(step.files), 200)}"


def _arrow(exchange: Exchange, lanes: list[Story], axis: _Axis) -> str:
    """A side that has no lane is drawn at the edge of the other side's."""
    ends = [lanes.index(story) + 0.5 if story in lanes else None for story in (exchange.sender, exchange.target)]
    known = [end for end in ends if end is not None]
    if not known:
        return ""
    start, end = (known[0] - 0.6 if end is None else end for end in ends)
    place = f"{axis.left(exchange.letter.created_at)};--top:{min(start, end):.1f};--lanes:{abs(end - start):.1f}"
    return tag(f"div.arrow.{'down' if end > start else 'up'}", style=place, title=one_line(exchange.text, 200))


def _message(exchange: Exchange) -> Html:
    letter = exchange.letter
    sides = (tag("bdi", one_line(name, 70)) for name in (exchange.sender_name, exchange.target_name))
    heading = tag(
        "p.quiet", next(sides), " → ", next(sides), f" · {letter.kind}, {letter.state} · ", tag("code", letter.id)
    )
    answer = tag("p.answer", one_line(exchange.answer, 600)) if exchange.answer else ""
    body = tag("div", heading, tag("p", one_line(exchange.text, 600)), answer)
    return tag("li", tag("time", local(letter.created_at, "%H:%M")), body)

"""Builds HTML so that text stays text: whatever is not `Html` is escaped."""

from __future__ import annotations

import time
from html import escape

from .. import envelope

_VOID = ("input", "meta", "link")


class Html(str):
    """Markup that we wrote, and that is therefore not escaped."""


def _escaped(text: str) -> str:
    return text if isinstance(text, Html) else escape(envelope.printable(text))


def tag(element: str, /, *children: str, **attributes: object) -> Html:
    """Return an HTML element with its text escaped. `element` may carry classes, as in "p.quiet".

    An attribute whose value is False is left out, and `_` in an attribute's name becomes `-`.
    """
    name, *classes = element.split(".")
    given = {"class": " ".join(filter(None, classes)) or False, **attributes}
    opening = name + "".join(
        f" {key.replace('_', '-')}" + ("" if value is True else f'="{_escaped(str(value))}"')
        for key, value in given.items()
        if value is not False
    )
    return Html(f"<{opening}>" + ("" if name in _VOID else f"{''.join(map(_escaped, children))}</{name}>"))


def percent(share: float) -> str:
    return f"{100 * min(max(share, 0), 1):.2f}%"


def local(seconds: float, layout: str) -> str:
    return time.strftime(layout, time.localtime(seconds))


def moment(seconds: float) -> str:
    return local(seconds, "%d %b %H:%M").lstrip("0")

"""Builds the report's HTML elements, escaping every string that is not marked as `Html`."""

from __future__ import annotations

import time
from html import escape

from .. import envelope

_VOID = ("input", "meta", "link")


class Html(str):
    """A string of trusted HTML, which `tag` inserts without escaping."""


def _escaped(text: str) -> str:
    return text if isinstance(text, Html) else escape(envelope.printable(text))


def tag(element: str, /, *children: str, **attributes: object) -> Html:
    """Return the HTML of an element with these `children` and `attributes`, escaping any plain text.

    `element` is a tag name with optional CSS classes, as in "p.quiet". An attribute whose value is False is left out,
    and `_` in an attribute's name becomes `-`.
    """
    name, *classes = element.split(".")
    given = {"class": " ".join(filter(None, classes)) or False, **attributes}
    opening = name + "".join(_attribute(key, value) for key, value in given.items() if value is not False)
    if name in _VOID:
        return Html(f"<{opening}>")
    return Html(f"<{opening}>{''.join(map(_escaped, children))}</{name}>")


def _attribute(key: str, value: object) -> str:
    name = key.replace("_", "-")
    return f" {name}" if value is True else f' {name}="{_escaped(str(value))}"'


def percent(share: float) -> str:
    return f"{100 * min(max(share, 0), 1):.2f}%"


def local(seconds: float, layout: str) -> str:
    return time.strftime(layout, time.localtime(seconds))


def moment(seconds: float) -> str:
    return local(seconds, "%d %b %H:%M").lstrip("0")

"""Reads settings that may have comments and trailing commas. `settings.py` is for those that we edit."""

from __future__ import annotations

import re

from .. import files, startup

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_STRING = r'("(?:[^"\\]|\\.)*")'


def parse(text: str) -> dict[str, Any]:
    """The settings in a text, or {} if the client could not read them either."""
    for needless in (r"//[^\n]*|/\*.*?\*/", r",(?=\s*[\]}])"):
        text = re.sub(f"(?s){_STRING}|{needless}", r"\1", text)
    try:
        return files.as_object(startup.loads(text))
    except ValueError:
        return {}


def read(path: str) -> dict[str, Any]:
    return parse(files.read_text(path))

"""Changes single statements of config.toml, and leaves every other byte as it is."""

from __future__ import annotations

import json

from . import toml

Key = tuple[str, ...]


def _literal(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)  # for strings and lists of them, JSON is TOML


def assign(text: str, table: Key, key: str, value: object) -> str:
    statements = toml.parse(text).statements
    for statement in statements:
        if statement.table + statement.key == (*table, key) and statement.key:
            start, end = statement.value_span
            return text[:start] + _literal(value) + text[end:]
    newline = "\r\n" if "\r\n" in text else "\n"
    line = f"{key} = {_literal(value)}{newline}"
    at = max((statement.end for statement in statements if statement.table == table), default=0)
    if not at:
        at, line = len(text), f"{newline if text else ''}[{'.'.join(table)}]{newline}{line}"
    return text[:at] + ("" if text[:at].endswith("\n") or not text else newline) + line + text[at:]


def remove(text: str, table: Key) -> str:
    """Take out a table and all under it. Comment lines stay: they are the user's."""
    for statement in reversed(toml.parse(text).statements):
        if (statement.table + statement.key)[: len(table)] == table:
            before = text[: statement.start]
            if not statement.key and before.endswith(("\n\n", "\n\r\n")):  # the blank line that `assign` adds
                before = before[:-1].removesuffix("\r")
            text = before + text[statement.end :]
    return text

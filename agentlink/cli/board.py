"""Implements `agentlink board`, which shows each session's state, task, changed files and test results."""

from __future__ import annotations

import os
import time
from argparse import Namespace
from unicodedata import category, east_asian_width

from .. import envelope, files, paths
from ..api import board
from ..errors import UsageError
from ..git import projects
from ..team.board import Row
from . import terminal

_COLUMNS = 80
_WORKER_INDENT = "    "
_REDRAW_SECONDS = 2
_COLOURS = {"waiting": "1;33", "busy": "32", "idle": "36", "closed": "2", "failed": "31", "passed": "32"}
_ENTER = "\x1b[?1049h\x1b[?25l"  # switch to the terminal's alternate screen, and hide the cursor
_LEAVE = "\x1b[?25h\x1b[?1049l"


def _cells(character: str) -> int:
    """Return how many columns of a terminal the character takes."""
    if character == "\ufe0f":  # makes the character before it a wide emoji
        return 1
    if category(character) in ("Mn", "Me", "Cf"):
        return 0
    return 2 if east_asian_width(character) in "WF" else 1


def _fit(text: str, columns: int) -> str:
    text = envelope.printable(text.replace("\n", " ").replace("\t", " "))
    if sum(map(_cells, text)) <= columns:
        return text
    used = 0
    kept = ""
    for character in text:
        used += _cells(character)
        if used >= columns:
            break
        kept += character
    return kept + "…"


def _files(paths: list[str], columns: int) -> str:
    """Join as many `paths` as fit in `columns` terminal columns, and count the rest, as in "a.py, b.py +3"."""
    for shown in range(min(len(paths), 20), 0, -1):
        more = f" +{len(paths) - shown}" if shown < len(paths) else ""
        text = ", ".join(paths[:shown])
        if shown == 1 or sum(map(_cells, text + more)) <= columns:
            return _fit(text, columns - len(more)) + more
    return ""


def _lines(entry: Row, columns: int, in_colour: bool) -> list[str]:
    def coloured(line: str, word: str) -> str:
        is_shown = in_colour and word in _COLOURS
        return line.replace(f"  {word}", f"  \x1b[{_COLOURS[word]}m{word}\x1b[0m", 1) if is_shown else line

    session = entry.session
    unread = f"{entry.unread} unread  " if entry.unread else ""
    head = f"{session.agent}:{session.short_id}  {session.state:7}  {unread}{board.place(entry)}"
    lines = [coloured(_fit(head, columns), session.state), _fit(f"  task   {board.task(entry)}", columns)]
    if need := board.need(entry):
        lines.append(_fit(f"  since  {need}", columns))
    if entry.window:
        lines.append(_fit(f"  where  {entry.window.name}", columns))
    if session.state != "closed" and (usage := board.usage(entry)):
        lines.append(_fit(f"  usage  {usage}", columns))
    if entry.files:
        lines.append(_fit(f"  files  {_files(entry.files, columns - 9)}", columns))
    for check in board.check_lines(entry):
        verdict = "" if "(stale)" in check else check.split()[0]
        lines.append(coloured(_fit(f"  check  {check}", columns), verdict))
    return lines


def _drawn(entries: list[Row], folder: str) -> list[str]:
    """Return the board's lines of text for the sessions in `entries`.

    A `folder` of "" means that all projects are shown, each under a heading.
    """
    is_terminal = os.isatty(1)
    columns = (os.get_terminal_size(1).columns if is_terminal else 0) or _COLUMNS
    in_colour = terminal.can_redraw(1) and not os.environ.get("NO_COLOR")
    ids = {entry.session.id for entry in entries}
    lines = []
    project = ""
    for entry in entries:
        if not folder and (root := projects.root(entry.session.cwd)) != project:
            project = root
            lines += ["", _fit(f"== {project}", columns)]
        indent = _WORKER_INDENT if entry.lead in ids else ""
        lines += ["", *(indent + line for line in _lines(entry, columns - len(indent), in_colour))]
    if not lines:
        return ["No session is open in this project." if folder else "No session is open."]
    return lines[1:]


def _write(text: str) -> None:
    files.write_all(1, text.encode(errors="replace"))


def _watch(folder: str) -> None:
    """Show the board for the project in `folder` ("" for all projects) until interrupted, refreshing every 2 s.

    A terminal is redrawn in place. A pipe gets the board again whenever it has changed.
    """
    in_place = terminal.can_redraw(1)
    shown: list[str] = []
    if in_place:
        _write(_ENTER)
    try:
        while True:
            lines = _drawn(board.rows(folder)[0], folder)
            if in_place:
                rows = os.get_terminal_size(1).lines or len(lines)
                if len(lines) > rows:
                    lines = [*lines[: rows - 1], "…"]
                erase_below = "\n\x1b[J" if len(lines) < rows else ""
                _write("\x1b[H" + "\n".join(f"\x1b[2K{line}" for line in lines) + erase_below)
            elif lines != shown:
                _write("\n".join([*lines, "", ""]))
            shown = lines
            time.sleep(_REDRAW_SECONDS)
    finally:
        if in_place:
            _write(_LEAVE)


def board_command(given: Namespace) -> int:
    if given.watch and given.json:
        raise UsageError("--watch draws text; leave out --json")
    folder = "" if given.all else paths.current_folder()
    if given.watch:
        _watch(folder)
    entries, warnings = board.rows(folder)
    if given.json:
        terminal.data([board.row_json(entry) for entry in entries])
    else:
        _write("\n".join([*_drawn(entries, folder), ""]))
    terminal.warn(*warnings)
    return 0

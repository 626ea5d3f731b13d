"""import and export."""

from __future__ import annotations

import sys
from argparse import Namespace

from .. import config, files, paths, projects
from ..errors import AgentlinkError
from ..memory import exporting, importing, keeping
from ..memory.formats import BadLine
from ..store import project
from . import printing

LARGEST_BYTES = 64 * 2**20
_OUTCOMES = {
    "updated": "updated",
    "known": "already there",
    "conflicting": "left as they are here, where the same id has another text (--as-mine overwrites them)",
    "forgotten": "left out, as they were forgotten here (--as-mine brings them back)",
}


def _project_folder() -> str:
    folder = paths.current_folder()
    if config.is_excluded(folder, config.load()):
        raise AgentlinkError(f"{folder} is listed in the setting exclude; remove it there to use its memory")
    return folder


def _read(name: str) -> bytes:
    try:
        with sys.stdin.buffer if name == "-" else open(name, "rb") as file:
            data = files.read_up_to(file, LARGEST_BYTES)
    except OSError as error:
        raise AgentlinkError(f"cannot read {name}: {error.strerror}; check the path") from None
    if len(data) > LARGEST_BYTES:
        raise AgentlinkError(f"{name} is over {LARGEST_BYTES // 2**20} MiB; split it and import each part")
    return data


def import_command(given: Namespace) -> int:
    folder = _project_folder()
    try:
        arrivals = importing.read(_read(given.file), as_mine=given.as_mine)
    except BadLine as error:
        raise AgentlinkError(f"nothing was imported: {'stdin' if given.file == '-' else given.file}, {error}") from None
    with project.database(projects.key(folder)) as db, db.transaction():
        keeping.note_folder(db, projects.root(folder))
        counts = importing.store(db, arrivals, as_mine=given.as_mine)
    if given.json:
        printing.data(counts)
        return 0
    others = [f"{counts[outcome]} {words}" for outcome, words in _OUTCOMES.items() if counts[outcome]]
    printing.text("; ".join([f"Imported {counts['added']} of {len(arrivals)}", *others]) + ".")
    if counts["added"] and not given.as_mine and any(arrival.memory.kind == "rule" for arrival in arrivals):
        printing.text("Agents get an imported rule when it bears on their task. With --as-mine they always get it.")
    return 0


def export_command(given: Namespace) -> int:
    with project.database(projects.key(_project_folder()), write=False) as db:
        lines = exporting.markdown(db) if given.format == "markdown" else exporting.json_lines(db)
    if lines:
        printing.text(*lines)
    return 0

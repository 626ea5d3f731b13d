"""report."""

from __future__ import annotations

import os
import tempfile
from argparse import Namespace

from .. import files, paths
from ..errors import AgentlinkError
from ..report import page
from . import printing


def _create(name: str | None) -> tuple[int, str]:
    """Owner-only, and by default neither in the repository nor in the store, which may be read-only."""
    if name is None:
        return tempfile.mkstemp(".html", "agentlink-report-")
    return os.open(name, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), os.path.abspath(name)


def report_command(given: Namespace) -> int:
    html, warnings = page.build(paths.current_folder(), given.days)
    if given.output == "-":
        files.write_all(1, html.encode(errors="replace"))
    else:
        try:
            descriptor, path = _create(given.output)
            with open(descriptor, "wb") as file:
                file.write(html.encode(errors="replace"))
        except OSError as error:
            where = given.output or "a temporary file"
            raise AgentlinkError(f"cannot write {where}: {error.strerror}; name another file with -o") from None
        printing.text(path)
    printing.warn(*warnings)
    return 0

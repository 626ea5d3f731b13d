"""Finds the processes that a test's jobs have started, by the scratch folder that they work in."""

import os
from contextlib import suppress
from pathlib import Path


def processes_in(folder):
    """Return the command line of each process whose working folder begins with `folder`, by its id."""
    found = {}
    for entry in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if os.readlink(entry / "cwd").startswith(str(folder)):
                found[int(entry.name)] = (entry / "cmdline").read_text().replace("\0", " ")
    return found

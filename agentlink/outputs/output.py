"""One command's output, and where it came from."""

from __future__ import annotations

import time

from ..records import new_id

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

LARGEST_BYTES = 128 * 2**20  # a larger output is neither held nor cut: filtering takes several times its size


class Output:
    def __init__(self, command: str, cwd: str, agent: str = "", session: str = "") -> None:
        self.id = new_id("o")
        self.created_at = time.time()
        self.command = command
        self.cwd = cwd  # decides its project
        self.ran_in = cwd
        self.agent = agent
        self.session = session
        self.git_commit = ""
        self.exit_code: int | None = None  # None: it was still running, or was killed with its shell
        self.body = b""
        self.rule = ""
        self.unfiltered = 0  # bytes that the model would have been shown without us
        self.shown = 0
        self.check: dict[str, Any] = {}  # of a test run or a build that is yet to be settled: see `checks.as_data`
        self.is_in_hook = False  # the hook that follows its command is the one that cuts it
        self.is_part = False  # of a command that went on; its whole output is stored, and indexed, at its end

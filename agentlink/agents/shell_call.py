"""A shell command and its output, as a transcript records them."""

from __future__ import annotations


class ShellCall:
    def __init__(self, id: str, command: str, output: str, exit_code: int | None, cwd: str) -> None:
        self.id = id  # a fork's copy of the call has the same one
        self.command = command
        self.output = output
        self.cwd = cwd
        self.exit_code = exit_code  # None: it was still running, or the client did not record it
        self.is_in_reach = True  # the filter would have seen this output, had agentlink been installed
        self.most_shown: int | None = None  # bytes, where the transcript has more of the output than the model got

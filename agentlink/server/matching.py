"""Runs a model's regular expression in a child process: a runaway one cannot be stopped in a thread."""

from __future__ import annotations

import subprocess

from .. import fast, paths
from ..errors import AgentlinkError
from ..outputs import finding

_SCRIPT = """
import json, re, sys
pattern, lines = json.load(sys.stdin)
matches = map(re.compile(pattern).search, lines)
print([index for index, match in enumerate(matches) if match])
"""


def select(text: str, grep: str | None, lines: str | None) -> list[tuple[int, str]]:
    chosen = finding.numbered(text, None, lines)
    if not grep:
        return chosen
    finding.pattern(grep)  # says what is wrong with a bad one
    request = fast.dumps([grep, [line for _, line in chosen]]).encode()
    argv = [*paths.own_command()[:-1], "-c", _SCRIPT]
    try:
        done = subprocess.run(argv, input=request, capture_output=True, timeout=finding.GREP_SECONDS, check=True)
    except subprocess.SubprocessError:
        raise AgentlinkError(finding.GREP_TOO_SLOW) from None
    return [chosen[index] for index in fast.loads(done.stdout)]

"""Runs a model's regular expression in a child process: a runaway one cannot be stopped in a thread."""

from __future__ import annotations

import os
import subprocess

from .. import fast, paths
from ..errors import AgentlinkError
from ..outputs import finding

_SCRIPT = """
import json, os, re, signal, sys
# Leave with the server, however that ends: nobody else would stop a runaway search.
signal.signal(signal.SIGALRM, lambda *_: os.getppid() == int(sys.argv[1]) or os._exit(1))
signal.setitimer(signal.ITIMER_REAL, 0.2, 0.2)
pattern, lines = json.load(sys.stdin)
matches = map(re.compile(pattern).search, lines)
print([index for index, match in enumerate(matches) if match])
signal.setitimer(signal.ITIMER_REAL, 0)
"""


def select(text: str, grep: str | None, lines: str | None) -> list[tuple[int, str]]:
    chosen = finding.numbered(text, None, lines)
    if not grep:
        return chosen
    finding.pattern(grep)  # says what is wrong with a bad one
    request = fast.dumps([grep, [line for _, line in chosen]]).encode()
    argv = [*paths.own_command()[:-1], "-c", _SCRIPT, str(os.getpid())]
    try:
        done = subprocess.run(argv, input=request, capture_output=True, timeout=finding.GREP_SECONDS, check=True)
    except subprocess.SubprocessError:
        raise AgentlinkError(finding.GREP_TOO_SLOW) from None
    return [chosen[index] for index in fast.loads(done.stdout)]

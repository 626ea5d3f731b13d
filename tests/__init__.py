"""agentlink's tests. `python3 -m unittest` runs them all, on every core.

Every test has a scratch HOME and an environment built from nothing (support.py). A test waits for something that it can
observe, with `wait_for`, and never for a length of time. None is retried.

So that a busy machine fails no test, the tests start agentlink through scripts/harness/unhurried.py, which stretches
its time limits. test_waits.py runs each limit of agentlink/waits.py once at its real value; a new one needs a test
there. Installed hooks and the processes that agentlink starts always have the real limits, and so has a test that uses
`support.REAL_LIMITS`.

Some tests are skipped unless more is at hand. `.ci/run` installs all of it, and lets no test skip.

- clients/ runs the real clients against scripted models on the loopback interface, with a dummy key, and judges by what
  those models receive. It needs tmux, node, zsh, bubblewrap and socat, and each further client needs its `NAME_BIN`:

      npm install --prefix /var/tmp/clients @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3
      bin=/var/tmp/clients/node_modules/.bin
      CLAUDE_BIN=$bin/claude CODEX_BIN=$bin/codex python3 -m unittest

- The tests over ssh need root, OpenSSH's client and `SSHD_BIN`, which may be an unpacked `sshd`.
- The packaging tests need `BUILD_PYTHON` (a Python with `build` and pip), `BUILD_WHEELS` (a folder with setuptools'
  wheel) and `PYTHON_3_9`.
- The report's test needs Chromium, and the reftable test needs git 2.45, on `PATH` or as `NEW_GIT`.
"""

import os


def load_tests(loader, _tests, pattern):
    from .parallel import ParallelSuite

    folder = os.path.dirname(__file__)
    return ParallelSuite(loader.discover(folder, pattern or "test*.py", os.path.dirname(folder)))

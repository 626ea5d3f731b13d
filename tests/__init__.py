"""agentlink's tests. `python3 -m unittest` runs them all, on every core.

Every test has a scratch HOME and an environment built from nothing (support.py). A test waits for something that it can
observe, with `wait_for`, and never for a length of time. None is retried.
"""

import os


def load_tests(loader, _tests, pattern):
    from .parallel import ParallelSuite

    folder = os.path.dirname(__file__)
    return ParallelSuite(loader.discover(folder, pattern or "test*.py", os.path.dirname(folder)))

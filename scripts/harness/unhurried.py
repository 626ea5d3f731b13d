"""Starts agentlink with time limits that a slow or busy machine does not reach: unhurried.py LAUNCH_PY ARGUMENT...

Its deadlines count processor time, so work that runs away still meets them. Its short waits for a lock or for another
program are stretched. The processes that it starts are not changed, and with AGENTLINK_TEST_LIMITS=real nothing is.
"""

import os
import sys
import time

STRETCH = 20
# `types` is not imported, since that would slow each of the tests' many processes.
_Namespace: type = type(sys.implementation)


def relax_limits(name: str = "agentlink") -> None:
    """Change the package of this name, which may be a test's own copy."""
    package = __import__(name, fromlist=["deadline", "waits"])
    deadline = package.deadline
    waits = package.waits
    for wait in filter(str.isupper, dir(waits)):
        setattr(waits, wait, getattr(waits, wait) * STRETCH)
    real = vars(deadline._signal)
    by_processor_time = {**real, "ITIMER_REAL": real["ITIMER_PROF"], "SIGALRM": real["SIGPROF"]}
    vars(deadline).update(_signal=_Namespace(**by_processor_time), time=_Namespace(monotonic=time.process_time))


if __name__ == "__main__":
    del sys.argv[0]
    if os.environ.get("AGENTLINK_TEST_LIMITS") != "real":
        folder, name = os.path.split(os.path.dirname(os.path.abspath(sys.argv[0])))
        sys.path.append(folder)
        relax_limits(name)
    with open(sys.argv[0], "rb") as launcher:
        source = launcher.read()
    exec(source, {"__name__": "__main__"})

"""Starts agentlink with time limits that a slow or busy machine does not reach: unhurried.py LAUNCH_PY ARGUMENT...

Its deadlines count processor time, so work that runs away still meets them. Its short waits for a lock or for another
program are stretched. The processes that it starts are not changed, and with AGENTLINK_TEST_LIMITS=real nothing is.
"""

import os
import sys
import time

STRETCH = 20
WAITS = {
    "agents.codex.delivery": ["_APP_SERVER_SECONDS"],
    "agents.codex.setup": ["_SHELL_SECONDS"],
    "api.search": ["INDEXING_SECONDS"],
    "cli.team": ["_LEARN_SECONDS"],
    "git.run": ["_SECONDS_IN_HOOK"],
    "install.doctor": ["_HANDSHAKE_SECONDS"],
    "install.location": ["_PROBE_SECONDS"],
    "outputs.stream": ["_HOLD_SECONDS"],
    "hosts.ssh": ["LOGIN_SECONDS"],
    "store.database": ["_HURRIED_STALL_SECONDS", "_STALL_SECONDS", "_LONGEST_SECONDS"],
    "system": ["_PS_SECONDS"],
    "team.catch_up": ["_SECONDS"],
    "git.changed_files": ["_SECONDS"],
    "team.collisions": ["_SECONDS"],
    "memory.provenance": ["_SECONDS"],
    "git.diff": ["_SECONDS", "_SECONDS_IN_ALL"],
    "git.worktree": ["_SECONDS"],
}
# Neither `types` nor `importlib` is imported, since that would slow each of the tests' many processes.
_Namespace: type = type(sys.implementation)


def _relax(module: object) -> None:
    values = vars(module)
    package, _, name = values["__name__"].partition(".")
    if package != "agentlink":
        return
    for limit in WAITS.get(name, ()):
        values[limit] *= STRETCH
    if name == "git.run":
        values["git"].__kwdefaults__["seconds"] *= STRETCH
    if name == "deadline":
        real = vars(values["_signal"])
        values["_signal"] = _Namespace(**{**real, "ITIMER_REAL": real["ITIMER_PROF"], "SIGALRM": real["SIGPROF"]})
        values["time"] = _Namespace(monotonic=time.process_time)


def relax_limits() -> None:
    """Change agentlink's modules: those that are loaded, and each further one as it is imported."""
    loader = sys.modules["_frozen_importlib_external"].SourceFileLoader
    execute = loader.exec_module

    def execute_and_relax(self: object, module: object) -> None:
        execute(self, module)
        _relax(module)

    loader.exec_module = execute_and_relax
    for name in [name for name in sys.modules if name.startswith("agentlink.")]:
        _relax(sys.modules[name])


if __name__ == "__main__":
    if os.environ.get("AGENTLINK_TEST_LIMITS") != "real":
        relax_limits()
    del sys.argv[0]
    with open(sys.argv[0], "rb") as launcher:
        source = launcher.read()
    exec(source, {"__name__": "__main__"})

"""Finds and runs a client's executable, such as `claude` or `codex`."""

from __future__ import annotations

import os
import re
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress

from .. import config, files, paths
from ..errors import AgentlinkError
from ..privacy.redact import mask
from ..system import descriptors, machine, spawning
from . import FACTS, LABELS, SESSION_VARIABLES, accounts

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence
    from typing import Any, NoReturn


_COMMON_VARIABLES = """
    AGENTLINK_HOME AGENTLINK_DISABLE AGENTLINK_RAW
    XDG_CONFIG_HOME XDG_DATA_HOME XDG_STATE_HOME XDG_RUNTIME_DIR DBUS_SESSION_BUS_ADDRESS
    GIT_CONFIG_GLOBAL GIT_CONFIG_SYSTEM GIT_CONFIG_NOSYSTEM
    HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy
    SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS SSH_AUTH_SOCK
""".split()
_NO_LOGIN = r"(?i)(?<![\w.-])401(?![\w-]|\.\d)|\b(?:login|logged in|unauthorized)\b|api[ _]key\b"


_WATCHED_BYTES = 2**16
_LONGEST_REPORT = 400  # characters of a failed client's output that an error message quotes


class NotLoggedIn(AgentlinkError):
    """Raised when a client fails because it is not logged in, or its provider rejects the login."""


def variables() -> list[str]:
    """Return the names of the environment variables that agentlink's MCP server needs to start the clients and ssh.

    Codex passes a variable to an MCP server only if the server's entry in config.toml lists it. `install` lists these
    names there, so no value has to be written to the file.
    """
    names = list(_COMMON_VARIABLES)
    for facts in FACTS.values():
        names += [*getattr(facts, "PROVIDER_VARIABLES", ()), *getattr(facts, "VARIABLES", ())]
    return list(dict.fromkeys(names))


def find(agent: str) -> str:
    """Return the path of a client's executable, or "" if it cannot be found.

    If the `CLIENT_command` setting is set, only that is used. Otherwise the order is: PATH; the path that `install`
    recorded, since a client may start agentlink with a minimal PATH; and an editor's bundled copy that a hook has seen.
    """
    if chosen := os.path.expanduser(config.load()[f"{agent}_command"]):
        candidates = [chosen] if os.path.isabs(chosen) else machine.on_path(chosen)
    else:
        recorded = files.as_object(files.read_object(paths.store(accounts.RECORD)).get(agent))
        bundled = files.read_text(paths.store("clients", agent, "program"))
        candidates = [*machine.on_path(agent), files.as_text(recorded.get("program")), bundled]
    return next((path for path in candidates if machine.is_program(path)), "")


def require(agent: str) -> str:
    program = find(agent)
    if not program:
        fix = f"install it, or run `agentlink config {agent}_command /path/to/{agent}`"
        raise AgentlinkError(f"{LABELS[agent]}'s program `{agent}` was not found; {fix}")
    return program


def _program_and_environment(agent: str) -> tuple[str, dict[str, str]]:
    program = require(agent)
    environment = {**os.environ, **paths.overrides()}
    # With these the child would take itself for part of the session that we happen to run under.
    inherited = {name: value for name, value in environment.items() if name not in SESSION_VARIABLES}
    # Gemini CLI hands over an unset variable as an empty one, which would hide a setting that is kept elsewhere.
    needed = variables()
    inherited = {name: value for name, value in inherited.items() if value or name not in needed}
    # npm's launchers need the `node` that usually lies beside them.
    inherited["PATH"] = os.pathsep.join([*os.get_exec_path(), os.path.dirname(program)])
    return program, inherited


def become(agent: str, arguments: Sequence[str], folder: str, piped: str = "") -> NoReturn:
    """Replace this process with the client's program (`exec`), running in `folder` on the same terminal.

    If `piped` is not empty, the client gets that text on its standard input.
    """
    program, inherited = _program_and_environment(agent)
    try:
        if piped:
            descriptors.replace_stdin(piped.encode(errors="replace"))
        os.chdir(folder)
        spawning.become([program, *arguments], {**inherited, "PWD": folder})
    except OSError as error:
        raise AgentlinkError(f"cannot start {program} in {folder}: {error.strerror}") from None


@contextmanager
def started(
    agent: str, arguments: Sequence[str], env: dict[str, str], withheld: Sequence[str], **options: Any
) -> Iterator[Any]:
    """Start a client's program and yield the process. If it outlasts the `with` block, kill it and its children.

    `env` is added to its environment, and the variables named in `withheld` are removed.
    """
    program, inherited = _program_and_environment(agent)
    for name in withheld:
        inherited.pop(name, None)
    try:
        process = spawning.start_group([program, *arguments], env={**inherited, **env}, **options)
    except OSError as error:
        raise AgentlinkError(f"cannot start {program}: {error.strerror}; reinstall {LABELS[agent]}") from None
    with process:
        try:
            yield process
        finally:
            if process.poll() is None:
                spawning.kill_group(process.pid)


def run(
    agent: str,
    arguments: Sequence[str],
    *,
    stdin: str = "",
    cwd: str = "/",
    env: dict[str, str] | None = None,
    withheld: Sequence[str] = (),
    timeout: float = 20,
    wanted: Callable[[], bool] = lambda: True,
    is_over: Callable[[str], bool] = lambda printed: False,
) -> tuple[int, str, str]:
    """Run a client's program until it exits, and return its exit code, stdout and stderr.

    Two callbacks are polled meanwhile. If `is_over` returns True for the start and end of the output so far, the
    program is killed and counts as successful. If `wanted` returns False, or `timeout` passes, it is killed and
    AgentlinkError is raised.

    The output goes to temporary files, because a child that outlived the client would hold a pipe open.
    """
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        given.write(stdin.encode(errors="replace"))
        given.seek(0)
        deadline = time.monotonic() + timeout
        with started(agent, arguments, env or {}, withheld, cwd=cwd, stdin=given, stdout=out, stderr=err) as process:
            while process.poll() is None and not is_over(_ends_of(out.fileno())):
                if time.monotonic() > deadline:
                    raise AgentlinkError(f"`{agent}` did not finish within {timeout:g} s; check its login and network")
                if not wanted():
                    raise AgentlinkError("it was withdrawn")
                with suppress(subprocess.TimeoutExpired):
                    process.wait(0.5)
            code = process.returncode or 0
        out.seek(0)
        err.seek(0)
        return code, out.read().decode(errors="replace"), err.read().decode(errors="replace")


def _ends_of(descriptor: int) -> str:
    """Return the first and last 64 KB of an open file, joined, without moving the file position of its writer."""
    last_part = max(_WATCHED_BYTES, os.fstat(descriptor).st_size - _WATCHED_BYTES)
    ends = descriptors.peek(descriptor, _WATCHED_BYTES) + descriptors.peek(descriptor, _WATCHED_BYTES, last_part)
    return ends.decode(errors="replace")


def failure(agent: str, report: str) -> AgentlinkError:
    """Build the exception for a client that failed and printed `report`: NotLoggedIn, or else an AgentlinkError."""
    text = " ".join(mask(report).split())[-_LONGEST_REPORT:] or "it gave no reason"
    if not re.search(_NO_LOGIN, text) or "account-switch" in text:
        return AgentlinkError(f"{LABELS[agent]} reported an error: {text}")
    advice = f"run `{agent}` and log in"
    for facts in FACTS.values():
        is_our_parent = getattr(facts, "KEYLESS_SERVER_VARIABLE", "") in os.environ
        withheld = getattr(facts, "WITHHELD", "the API keys in your environment")
        if is_our_parent and (not hasattr(facts, "WITHHELD") or facts is FACTS[agent]):
            advice += f". {facts.LABEL} keeps {withheld} from its tools; see `agentlink help clients`"
    return NotLoggedIn(f"{LABELS[agent]} is not logged in ({text}); {advice}")

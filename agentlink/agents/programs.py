"""Finds and runs a client's own program."""

from __future__ import annotations

import os
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress

from .. import config, files, paths, system
from ..errors import AgentlinkError
from ..privacy.redact import mask
from . import FACTS, LABELS, SESSION_VARIABLES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence
    from typing import Any, NoReturn

FORK_SECONDS = 600
# What our server needs in order to find and start the clients, and ssh. Codex withholds these from its servers, so
# our entry there asks for them by name, and no value is written down.
VARIABLES = """
    AGENTLINK_HOME AGENTLINK_DISABLE AGENTLINK_RAW CODEX_HOME CODEX_SQLITE_HOME CLAUDE_CONFIG_DIR
    XDG_CONFIG_HOME XDG_DATA_HOME XDG_RUNTIME_DIR DBUS_SESSION_BUS_ADDRESS
    XDG_STATE_HOME OPENCODE_DB OPENCODE_CONFIG OPENCODE_CONFIG_DIR
    COPILOT_HOME COPILOT_OFFLINE COPILOT_MODEL COPILOT_GITHUB_TOKEN COPILOT_GH_HOST COPILOT_PROVIDER_BASE_URL
    COPILOT_PROVIDER_TYPE COPILOT_PROVIDER_API_KEY COPILOT_PROVIDER_API_KEY_COMMAND COPILOT_PROVIDER_BEARER_TOKEN
    COPILOT_PROVIDER_HEADERS COPILOT_PROVIDER_WIRE_API COPILOT_PROVIDER_WIRE_MODEL COPILOT_PROVIDER_MODEL_ID
    COPILOT_PROVIDER_AZURE_API_VERSION
    OPENAI_API_KEY OPENAI_BASE_URL OPENAI_ORGANIZATION OPENAI_PROJECT CODEX_API_KEY CODEX_CA_CERTIFICATE
    ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN ANTHROPIC_BASE_URL ANTHROPIC_CUSTOM_HEADERS CLAUDE_CODE_OAUTH_TOKEN
    CLAUDE_CODE_USE_BEDROCK CLAUDE_CODE_USE_VERTEX CLAUDE_CODE_USE_FOUNDRY ANTHROPIC_BEDROCK_BASE_URL
    ANTHROPIC_VERTEX_BASE_URL ANTHROPIC_VERTEX_PROJECT_ID ANTHROPIC_FOUNDRY_API_KEY ANTHROPIC_FOUNDRY_RESOURCE
    CLOUD_ML_REGION GOOGLE_APPLICATION_CREDENTIALS AWS_PROFILE AWS_REGION AWS_BEARER_TOKEN_BEDROCK
    AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN
    GEMINI_CLI_HOME GEMINI_API_KEY GOOGLE_API_KEY GOOGLE_GEMINI_BASE_URL GOOGLE_VERTEX_BASE_URL
    GOOGLE_GENAI_USE_VERTEXAI GOOGLE_CLOUD_PROJECT GOOGLE_CLOUD_LOCATION
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC DISABLE_AUTOUPDATER DISABLE_TELEMETRY DISABLE_ERROR_REPORTING
    HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy
    SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS SSH_AUTH_SOCK
""".split()


def find(agent: str) -> str:
    """The path of a client's program, or "".

    The user's setting comes first, then PATH, then what `install` found, since a client may give us a bare PATH.
    """
    if chosen := os.path.expanduser(config.load()[f"{agent}_command"]):
        candidates = [chosen] if os.path.isabs(chosen) else system.on_path(chosen)
    else:
        recorded = files.as_object(files.read_object(paths.store("install.json")).get(agent))
        candidates = [*system.on_path(agent), files.as_text(recorded.get("program"))]
    return next((path for path in candidates if system.is_program(path)), "")


def require(agent: str) -> str:
    program = find(agent)
    if not program:
        fix = f"install it, or run `agentlink config {agent}_command /path/to/{agent}`"
        raise AgentlinkError(f"{LABELS[agent]}'s program `{agent}` was not found; {fix}")
    return program


def _program_and_environment(agent: str) -> tuple[str, dict[str, str]]:
    program = require(agent)
    # With these the child would take itself for part of the session that we happen to run under.
    inherited = {name: value for name, value in os.environ.items() if name not in SESSION_VARIABLES}
    # Gemini CLI hands over an unset variable as an empty one, which would hide a setting that is kept elsewhere.
    inherited = {name: value for name, value in inherited.items() if value or name not in VARIABLES}
    # npm's launchers need the `node` that usually lies beside them.
    inherited["PATH"] = os.pathsep.join([*os.get_exec_path(), os.path.dirname(program)])
    return program, inherited


def become(agent: str, arguments: Sequence[str], folder: str) -> NoReturn:
    """Replace this process with a client, which then has the terminal."""
    program, inherited = _program_and_environment(agent)
    try:
        os.chdir(folder)
        system.become([program, *arguments], {**inherited, "PWD": folder})
    except OSError as error:
        raise AgentlinkError(f"cannot start {program} in {folder}: {error.strerror}") from None


@contextmanager
def started(agent: str, arguments: Sequence[str], env: dict[str, str], **options: Any) -> Iterator[Any]:
    """Start a client for a `with` block, at whose end it is killed along with its children."""
    program, inherited = _program_and_environment(agent)
    try:
        process = system.start_group([program, *arguments], env={**inherited, **env}, **options)
    except OSError as error:
        raise AgentlinkError(f"cannot start {program}: {error.strerror}; reinstall {LABELS[agent]}") from None
    with process:
        try:
            yield process
        finally:
            if process.poll() is None:
                system.kill_group(process.pid)


def run(
    agent: str,
    arguments: Sequence[str],
    *,
    stdin: str = "",
    cwd: str = "/",
    env: dict[str, str] | None = None,
    timeout: float = 20,
    wanted: Callable[[], bool] = lambda: True,
) -> tuple[int, str, str]:
    """Run a client to its end, and return its exit code, stdout and stderr.

    It is stopped once `wanted` returns False. It writes to files, since a child that outlived it would hold a pipe
    open.
    """
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        given.write(stdin.encode(errors="replace"))
        given.seek(0)
        deadline = time.monotonic() + timeout
        with started(agent, arguments, env or {}, cwd=cwd, stdin=given, stdout=out, stderr=err) as process:
            while process.poll() is None:
                if time.monotonic() > deadline:
                    raise AgentlinkError(f"`{agent}` did not finish within {timeout:g} s; check its login and network")
                if not wanted():
                    raise AgentlinkError("it was withdrawn")
                with suppress(subprocess.TimeoutExpired):
                    process.wait(0.5)
        out.seek(0)
        err.seek(0)
        return process.returncode, out.read().decode(errors="replace"), err.read().decode(errors="replace")


@contextmanager
def folder_or_empty(folder: str) -> Iterator[str]:
    """Give `folder` to a `with` block or, if it is gone, an empty temporary one."""
    if os.path.isdir(folder):
        yield folder
    else:
        with tempfile.TemporaryDirectory(prefix="agentlink-fork-") as empty:
            yield empty


def failure(agent: str, report: str) -> AgentlinkError:
    """The error to raise for what a client printed when it failed."""
    text = " ".join(mask(report).split())[-400:] or "it gave no reason"
    if any(sign in text.lower() for sign in ("401", "login", "logged in", "api key", "api_key", "unauthorized")):
        why = "".join(
            f". {facts.LABEL} keeps the API keys in your environment from its tools; see `agentlink help clients`"
            for facts in FACTS.values()
            if getattr(facts, "KEYLESS_SERVER_VARIABLE", "") in os.environ
        )
        return AgentlinkError(f"{LABELS[agent]} is not logged in ({text}); run `{agent}` and log in{why}")
    return AgentlinkError(f"{LABELS[agent]} reported an error: {text}")

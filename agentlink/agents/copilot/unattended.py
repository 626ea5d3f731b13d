"""Builds the command that runs Copilot CLI in the background, and reads the answer from its output.

The run gets a temporary home folder that has no hooks or MCP servers and trusts no project.
"""

from __future__ import annotations

import os

from ... import files, paths, startup
from ...errors import AgentlinkError
from ...files import as_object, as_text
from ...records import Session
from .. import programs
from ..job import Answer, Ending, Job, Launch
from . import NAME, events, presence, provider, user_config

_NO_TOOLS = ("--available-tools=none",)  # with no value it would leave every tool on
# A read outside the folder needs an approval, which nobody is there to give.
_ONLY_READING = ("--available-tools=view,grep,rg,glob", "--disallow-temp-dir")
_UNSHARED = ("--silent", "--disable-builtin-mcps", "--no-remote-export")
# Copilot loads AGENTS.md and the like even in an untrusted folder, and follows a symlink to any file on the disk.
_NO_INSTRUCTIONS = "--no-custom-instructions"
# The keys that are copied from the user's settings. The login keys name an account, and hold no token.
_LOGIN = ("lastLoggedInUser", "loggedInUsers")
_SETTINGS = ("model", "contextTier", "autoUpdate", "proxyUrl", "proxyKerberosServicePrincipal")


def project_variables(folders: list[str]) -> set[str]:
    return set()  # Copilot's project settings cannot set variables


def launch(job: Job) -> Launch:
    chosen = user_config.settings()
    for name, keys in (("config.json", _LOGIN), ("settings.json", _SETTINGS)):
        kept = {key: chosen[key] for key in keys if key in chosen}
        files.replace(os.path.join(job.scratch, name), startup.dumps(kept).encode())
    arguments = [*_UNSHARED, _NO_INSTRUCTIONS]
    variables = {"COPILOT_HOME": job.scratch, "COPILOT_ALLOW_ALL": "false"}  # "true" would trust the folder
    started = Launch(arguments, job.text, job.folder, variables)
    # These variables would make Copilot trust the folder too.
    started.withheld = [name for name in os.environ if name.startswith("GITHUB_COPILOT_PROMPT_MODE_")]
    if job.original:
        _resume_copy(job, job.original, started)
    else:
        asker = presence.shell_session()
        if asker and provider.is_missing(events.folder(asker, events.LOG)):
            raise AgentlinkError(f"the asking session {provider.MISSING}")
        arguments += _ONLY_READING
    return started


def _resume_copy(job: Job, session: Session, started: Launch) -> None:
    """Copy `session`'s log to the job's temporary home, and add arguments to `started` that resume the copy.

    This stands in for forking, which Copilot lacks. The copy keeps the session's provider and model, and gets no tools.
    Raises AgentlinkError if the provider might differ.
    """
    if obstacle := provider.obstacle(session.path):
        raise AgentlinkError(f"the session {obstacle}")
    copy = _log_in(job.scratch, session.id)
    os.makedirs(os.path.dirname(copy))
    with open(session.path, "rb") as log, open(copy, "wb") as file:
        file.writelines(line for line in log if line.endswith(b"\n"))
    job.inherited_tokens = _tokens_in(copy)
    started.arguments += [f"--resume={session.id}", *_NO_TOOLS]
    call = provider.last_call(session.path)
    if not call.get("isByok"):
        started.withheld += [name for name in os.environ if name.startswith("COPILOT_PROVIDER_")]
    if model := as_text(call.get("model")):
        started.arguments.append(f"--model={model}")


def _log_in(home: str, session_id: str) -> str:
    return os.path.join(home, "session-state", paths.file_name(session_id), events.LOG)


def _token_sum(usage: object) -> int:
    counts = [as_object(usage).get(key) for key in ("inputTokens", "outputTokens")]
    return sum(count for count in counts if isinstance(count, int))


def _tokens_in(log: str) -> int:
    return sum(_token_sum(record.data.get("usage")) for record in events.forwards(log, (provider.CALL,)))


def answer(job: Job, ending: Ending) -> Answer:
    if ending.code:
        raise programs.failure(NAME, ending.err or ending.out)
    logs = [_log_in(job.scratch, id) for id in files.names_in(os.path.join(job.scratch, "session-state"))]
    tokens = sum(map(_tokens_in, filter(os.path.isfile, logs)))
    return Answer(ending.out.strip(), tokens - job.inherited_tokens)

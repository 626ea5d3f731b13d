"""Builds the command that runs Gemini CLI in the background, and reads the answer from its output.

The run has no tools, hooks, MCP servers or extensions. It starts in agentlink's data folder, since a project's hooks
cannot be switched off inside the project. The project's .geminiignore does not apply from there, so even a session that
reviews code gets no tool to read files.
"""

from __future__ import annotations

import os
import shutil
import time
from contextlib import suppress

from ... import files, paths, startup
from ...files import as_object, as_text
from ...records import Session
from .. import jsonl, programs, providers
from ..job import LONGEST_SECONDS, Answer, Ending, Job, Launch, OtherProvider
from . import FORK_FOLDER, NAME, PROVIDER_VARIABLES, chats, env_files, user_config
from .delivery import literal

_ELSEWHERE = "\nThe workspace that you were shown above is a scratch folder, and not the project."
# In a copy of a busy session, Gemini CLI shows the unfinished tool call as interrupted.
_STILL_AT_WORK = "\nIf your last tool call shows as interrupted, it is really still under way in the session itself."
_DENY_ALL = '[[rule]]\ntoolName = "*"\ndecision = "deny"\npriority = 999\n'
# No built-in tool is loaded either, since an administrator's rule would outrank ours.
_SETTINGS = {"hooksConfig": {"enabled": False}, "tools": {"core": []}, "ide": {"enabled": False}}
_OPTIONS = ("--output-format=json", "--policy=deny.toml", "--allowed-mcp-server-names=none", "--extensions=none")
_ENVIRONMENT = {"GEMINI_CLI_TRUST_WORKSPACE": "true", "AGENTLINK_DISABLE": "1", "NO_BROWSER": "true"}
_LOGIN_SETTING = ("security", "auth", "selectedType")
# By kind of login, the variables that say whose account is billed.
_ACCOUNT_VARIABLES = {
    "gemini-api-key": ("GEMINI_API_KEY",),
    "vertex-ai": ("GOOGLE_API_KEY", "GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_LOCATION"),
    "oauth-personal": ("GOOGLE_CLOUD_PROJECT",),
}


def project_variables(folders: list[str]) -> set[str]:
    if not any(name in os.environ for name in ("GEMINI_CLI", "GEMINI_PROJECT_DIR")):
        return set()
    folders = [*folders, *filter(None, [os.environ.get("GEMINI_PROJECT_DIR")])]
    given = [pair for folder in folders for pair in env_files.of_project(folder).items()]
    return {name for name, value in given if os.environ.get(name) == value}


def launch(job: Job) -> Launch:
    started = Launch([*_OPTIONS], "", paths.store(*FORK_FOLDER), dict(_ENVIRONMENT))
    from_file = env_files.variables(started.folder, is_trusted=True)
    started.users_variables = {name: value for name, value in from_file.items() if not os.environ.get(name)}
    text = job.text + _ELSEWHERE
    _prepare(job)
    if job.original:
        _check_project(job.original, from_file)
        started.arguments += _fork_options(job.original, job.scratch)
    else:
        started.arguments.append(f"--session-id={os.path.basename(job.scratch)}")
    if job.original and job.original.state in ("busy", "waiting"):
        text += _STILL_AT_WORK
    started.stdin = literal(text)
    return started


def _check_project(session: Session, ours: dict[str, str]) -> None:
    """Raise OtherProvider if a copy of `session` would lack an endpoint or login that its project's files set.

    `ours` holds the variables that the copy would load from a .env file.
    """
    if not session.cwd:
        return
    is_trusted = user_config.is_trusted(session.cwd)
    login = user_config.values(*_LOGIN_SETTING)[:1]
    if is_trusted and user_config.values(*_LOGIN_SETTING, folder=session.cwd)[:1] != login:
        raise OtherProvider("its project's settings choose the kind of login", "read the session instead")
    names = [name for kind in login for name in _ACCOUNT_VARIABLES.get(as_text(kind), ()) if not os.environ.get(name)]
    if not providers.is_noted(session):
        names += [name for name in PROVIDER_VARIABLES if not os.environ.get(name)]
    theirs = env_files.variables(session.cwd, is_trusted)
    if differing := [name for name in names if theirs.get(name) != ours.get(name)]:
        why = f"the .env file for its folder gives it another {', '.join(differing)} than yours does"
        raise OtherProvider(why, "read the session instead")


def _fork_options(session: Session, scratch: str) -> list[str]:
    # A copy, since the user's sandbox lets the fork see no other folder.
    copy = shutil.copyfile(session.path, os.path.join(scratch, "session.jsonl"))
    options = [f"--session-file={copy}"]
    models = (as_text(record.get("model")) for record in chats.latest(session.path))
    if model := next(filter(None, models), ""):
        options.append(f"--model={model}")
    return options


def _prepare(job: Job) -> None:
    """Write the settings and the deny-all policy for a background run, and arrange for its log to be deleted.

    All runs share one folder, since the client keeps a list of every folder that it has run in.
    """
    settings = os.path.join(paths.make_store_folder(*FORK_FOLDER, ".gemini"), "settings.json")
    files.replace(settings, startup.dumps(_SETTINGS).encode())
    files.replace(paths.store(*FORK_FOLDER, "deny.toml"), _DENY_ALL.encode())
    job.cleanup.callback(_remove_saved, os.path.basename(job.scratch))


def _remove_saved(name: str) -> None:
    """Delete the log that Gemini CLI saved of the background run `name`, and old logs left by runs that were killed."""
    folders = [os.path.join(slug, "chats") for slug in chats.slugs() if chats.is_of_forks(slug)]
    too_old = time.time() - 2 * LONGEST_SECONDS
    for path in (os.path.join(folder, other) for folder in folders for other in files.names_in(folder)):
        with suppress(OSError), open(path, "rb") as file:
            if files.modified_at(path) < too_old or name.encode() in file.readline() + file.readline():
                files.remove(path)


def answer(job: Job, ending: Ending) -> Answer:
    result = _last_object(ending.out)
    if ending.code or result.get("error") or "response" not in result:
        reason = as_text(as_object((result or _last_object(ending.err)).get("error")).get("message"))
        raise programs.failure(NAME, reason or ending.err or ending.out)
    models = as_object(as_object(result.get("stats")).get("models")).values()
    totals = [as_object(as_object(model).get("tokens")).get("total") for model in models]
    return Answer(as_text(result["response"]), sum(total for total in totals if isinstance(total, int)))


def _last_object(printed: str) -> dict[str, object]:
    """Parse the pretty-printed JSON object at the end of the output `printed`. Return {} if there is none."""
    return jsonl.parse(("{" + f"\n{printed}".rpartition("\n{")[2]).encode())

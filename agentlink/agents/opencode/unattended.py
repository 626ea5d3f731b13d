"""Builds the command that runs OpenCode in the background, and reads the answer from its output.

The run has a temporary database, and no plugins or MCP servers. It starts outside the project, because inside it
OpenCode runs the project's plugins in spite of `--pure` and OPENCODE_DISABLE_PROJECT_CONFIG.
"""

from __future__ import annotations

import os
from typing import Any

from ... import files, paths, startup
from ...files import as_object, as_text
from ...git import projects
from ...records import Session, new_id
from .. import jsonl, programs
from ..job import Answer, Ending, Job, Launch, OtherProvider
from ..settings import parse_loosely
from . import NAME, database, loopholes, messages, user_config

# A language server or a formatter would run the project's own programs.
_QUIET = {"snapshot": False, "share": "disabled", "autoupdate": False, "lsp": False, "formatter": False}
_SETTINGS_SECONDS = 60
_ELSEWHERE = "\nYour working directory is a scratch folder, and not the project."


def project_variables(folders: list[str]) -> set[str]:
    names = set()
    for layer in (layer for folder in folders for layer in user_config.of_project(folder)):
        given = as_object(as_object(as_object(layer.get("mcp")).get("agentlink")).get("environment"))
        names |= {name for name, value in given.items() if os.environ.get(name) == value}
    return names


def launch(job: Job) -> Launch:
    # This path ends with the project's, so that one permission pattern matches a file in both places.
    cwd = os.path.join(job.scratch, "view", paths.real(job.folder).lstrip("/"))
    os.makedirs(cwd)
    # If the home folder is a repository, the client would otherwise take all of it for its project.
    files.replace(os.path.join(job.scratch, "view", ".git"), b"gitdir: none\n")
    started = Launch(["run", "--format", "json", "--pure", "--dir", cwd], job.text, cwd, _isolate(job, cwd))
    servers = {name: {"enabled": False} for name in user_config.servers("")}
    settings = {**user_config.of_environment(), **_QUIET, "mcp": servers}
    if job.original:
        started.arguments += _fork_options(job.original, cwd, started.variables["OPENCODE_DB"])
        started.stdin += _ELSEWHERE
    else:
        _link_files(job.folder, cwd)
        # An agent of our own, whose rules come after the user's.
        name = new_id("agentlink")
        rules = _reviewers_rules(job, started)
        settings["agent"] = {name: {"mode": "primary", "permission": rules}}
        started.arguments += [f"--agent={name}", "--title=agentlink"]
        started.stdin += f"{_ELSEWHERE} The project is {job.folder}: give that as `path` to every search."
    started.variables["OPENCODE_CONFIG_CONTENT"] = startup.dumps(settings)
    return started


def _link_files(folder: str, cwd: str) -> None:
    """Symlink the entries of `folder` into `cwd`, except hidden ones and settings that OpenCode or Bun would load."""
    for name in files.names_in(folder):
        if not name.lower().startswith((".", "opencode.", "bunfig.")):
            os.symlink(os.path.join(folder, name), os.path.join(cwd, name))


def _isolate(job: Job, cwd: str) -> dict[str, str]:
    """Create a state folder for a background run, and return variables that point OpenCode at it and a new database.

    The user's choice of model is copied there. If the run used the user's own state folder, a lock left by its
    unfinished npm install would delay their next start by a minute.
    """
    os.mkdir(os.path.join(job.scratch, NAME))
    if chosen := files.read_text(os.path.join(paths.home("XDG_STATE_HOME", "~/.local/state"), NAME, "model.json")):
        files.replace(os.path.join(job.scratch, NAME, "model.json"), chosen.encode())
    return {
        "OPENCODE_DB": os.path.join(job.scratch, "fork.db"),
        "XDG_STATE_HOME": job.scratch,
        "PWD": cwd,  # `opencode run` prefers this to its real working folder
        "OPENCODE_DISABLE_PROJECT_CONFIG": "1",
        "OPENCODE_AUTO_SHARE": "0",
    }


def _reviewers_rules(job: Job, started: Launch) -> dict[str, Any]:
    """Return OpenCode permission rules for a read-only review session.

    They allow only reading the project's files, minus those that the user's or the project's settings deny.
    """
    asking = ["debug", "config", "--pure"]
    code, out, err = programs.run(
        NAME, asking, cwd=started.folder, env=started.variables, timeout=_SETTINGS_SECONDS, wanted=job.wanted
    )
    if code or not (resolved := parse_loosely(out)):
        raise programs.failure(NAME, err)
    rules = user_config.only_reading(resolved.get("permission"))
    for layer in (layer for folder in job.ruled_folders for layer in user_config.of_project(folder)):
        for tool, pattern in user_config.held_back(layer):
            _put_last(rules[tool], pattern, "deny")
    top = projects.worktree(job.folder)
    relative = rules["read"]
    found = loopholes.find(top, relative)
    if not found.can_grep:
        rules["grep"] = "deny"
    for link in found.links:
        _put_last(relative, link, "deny")
        _put_last(relative, f"{link}/*", "deny")
    rules["read"] = {}
    for pattern, action in relative.items():
        # A pattern is relative to the worktree's root, but from the scratch folder OpenCode sees a longer path.
        _put_last(rules["read"], pattern, action)
        _put_last(rules["read"], f"*{os.path.basename(top)}/{pattern}", action)
    rules["external_directory"] = {"*": "deny"}
    for folder in (top, job.folder):
        _put_last(rules["external_directory"], folder.replace("*", "?") + "/*", "allow")
    for link in found.links:
        _put_last(rules["external_directory"], f"{top}/{link}/*", "deny")
    return rules


def _put_last(rules: dict[str, str], pattern: str, action: str) -> None:
    """Add a permission rule at the end of `rules`, where it overrides all earlier ones."""
    pattern = pattern.replace("{", "?")  # the client would fill in `{file:…}` and `{env:…}`
    rules.pop(pattern, None)
    rules[pattern] = action


def _fork_options(session: Session, folder: str, copy: str) -> list[str]:
    """Copy `session` to a new database at `copy`, and return the `opencode run` options that continue it there.

    `run --fork` is not used: it would leave a session behind, and show the model turns that were undone.
    """
    database.copy_session(database.file_of(session.path), session.id, folder, copy)
    with database.opened(copy) as db:
        row = db.session(session.id)
        provider, model, variant = _last_model(db, session.id)
    users = _provider_settings(user_config.layers(), provider, model)
    of_project = _provider_settings(user_config.of_project(session.cwd), provider, model)
    if any(users.get(key) != value for key, value in of_project.items()):
        raise OtherProvider(f'its project\'s settings define "{provider}", and are not loaded for a fork')
    # Without --model, the agent's default model would answer, whichever the user chose.
    options = ["--session", session.id, f"--model={provider}/{model}"]
    if variant:
        options.append(f"--variant={variant}")
    if row.agent and not row.is_subagent:
        options.append(f"--agent={row.agent}")
    return options


def _provider_settings(layers: list[dict[str, Any]], provider: str, model: str) -> dict[str, Any]:
    """Return the settings that choose the endpoint and API key for `provider` and `model`, merged from `layers`."""
    found: dict[str, Any] = {}
    for layer in layers:
        defined = as_object(as_object(layer.get("provider")).get(provider))
        found.update({key: defined[key] for key in ("npm", "api", "env", "options") if key in defined})
        if of_model := as_object(as_object(defined.get("models")).get(model)).get("provider"):
            found["of_model"] = of_model
    return found


def _last_model(db: database.Reader, session_id: str) -> tuple[str, str, str]:
    """Return the provider, model and variant to which the session's last prompt went."""
    for id, _ in reversed(db.history(session_id)):
        chosen = as_object(db.message(id)[0].get("model"))
        provider = as_text(chosen.get("providerID"))
        model = as_text(chosen.get("modelID"))
        if provider and model:
            return provider, model, as_text(chosen.get("variant"))
    raise OtherProvider("the session does not name its model")


def answer(job: Job, ending: Ending) -> Answer:
    events = [jsonl.parse(line.encode()) for line in ending.out.split("\n")]
    errors = [messages.why_stopped(event) for event in events if event.get("type") == "error"]
    parts = [as_object(event.get("part")) for event in events]
    text = messages.words([part for part in parts if part.get("type") == "text"][-1:])
    if ending.code or (errors and not text):
        raise programs.failure(NAME, "".join(errors[-1:]) or ending.err)
    totals = [as_object(part.get("tokens")).get("total") for part in parts]
    return Answer(text, sum(total for total in totals if isinstance(total, int)))

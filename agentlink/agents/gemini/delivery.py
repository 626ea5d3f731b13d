"""Asks a Gemini CLI session by fork. Nothing wakes one, so all else waits for its hooks."""

from __future__ import annotations

import os
import shutil
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from ... import files, paths, startup
from ...errors import AgentlinkError
from ...files import as_list, as_object, as_text
from ...records import Session
from .. import jsonl, programs, read_rules
from ..routes import Offer, Trace
from . import FORK_FOLDER, NAME, chats, messages

_TOOL_TIMEOUT = 600
_ELSEWHERE = "\nThe workspace that you were shown above is a scratch folder, and not the project."
# The client makes up a result for a call that has none.
_STILL_AT_WORK = "\nIf your last tool call shows as interrupted, it is really still under way in the session itself."
_DENY_ALL = '[[rule]]\ntoolName = "*"\ndecision = "deny"\npriority = 999\n'
# No built-in tool is loaded either, since an administrator's rule would outrank ours.
_FORK_SETTINGS = {"hooksConfig": {"enabled": False}, "tools": {"core": []}, "ide": {"enabled": False}}
_FORK_OPTIONS = ("--output-format=json", "--policy=deny.toml", "--allowed-mcp-server-names=none", "--extensions=none")
_FORK_ENVIRONMENT = {"GEMINI_CLI_TRUST_WORKSPACE": "true", "AGENTLINK_DISABLE": "1", "NO_BROWSER": "true"}


def offer(session: Session) -> Offer:
    if session.state == "closed":
        return Offer(why="is closed")
    return Offer(why="is a running `gemini -p`" if session.headless else "is open, but Gemini CLI cannot be woken")


def send(session: Session, sender: str, text: str) -> str:
    raise AgentlinkError("Gemini CLI cannot be woken")


def withdraw(session_id: str, receipt: str) -> bool:
    return False


def longest_wait() -> float:
    return _TOOL_TIMEOUT


def cursor(session: Session) -> int:
    return files.size_of(session.path)


def trace(session: Session, marker: str, start: int) -> Trace:
    """Only notices and answers are sent, each as a hook's context. It counts once the model has gone on from it: the
    client takes back a prompt that was interrupted or refused before that.
    """
    carrier = ""
    with jsonl.open_file(session.path) as file:
        for line in jsonl.forwards(file, start if start <= session.size else 0):
            is_marked = marker.encode() in line.partition(messages.HOOK_CONTEXT.encode())[2]
            record = jsonl.parse(line) if carrier or is_marked else {}
            if is_marked and record.get("type") == "user":
                carrier = as_text(record.get("id"))
            elif "$rewindTo" in record or carrier in as_list(as_object(record.get("$patch")).get("removeIds")):
                carrier = ""
            elif carrier and record.get("model"):
                return Trace("delivered")
    return Trace("unseen")


def _literal(text: str) -> str:
    """The client attaches the file that follows an `@`, even with every tool denied, and runs what starts with `/`."""
    return "\\" * text.lstrip().startswith(("/", "?", "!")) + text.replace("@", "\\@")


def resume_arguments(session: Session) -> list[str]:
    return ["--resume", session.id]


def start_arguments(prompt: str, folder: str) -> list[str]:
    return [f"--prompt-interactive={_literal(prompt)}"]


def ask_new(folder: str, text: str, wanted: Callable[[], bool]) -> tuple[str, int]:
    """It gets no tool to read `folder` with. In there its hooks could not be switched off, and from outside the
    project's .geminiignore would not count.
    """
    with _scratch() as scratch:
        return _run([f"--session-id={os.path.basename(scratch)}"], text + _ELSEWHERE, wanted)


def may_read(top: str) -> Callable[[str], bool]:
    lines = files.read_text(os.path.join(top, ".geminiignore")).splitlines()
    patterns = [line for line in lines if line.strip() and not line.startswith(("#", "!"))]
    return lambda file: not any(read_rules.covers(pattern, file, top) for pattern in patterns)


def ask_fork(session: Session, text: str, wanted: Callable[[], bool]) -> tuple[str, int]:
    model = next(filter(None, (as_text(record.get("model")) for record in chats.latest(session.path))), "")
    text += _ELSEWHERE + _STILL_AT_WORK * (session.state in ("busy", "waiting"))
    with _scratch() as scratch:
        # A copy, since the user's sandbox lets the fork see no other folder.
        copy = shutil.copyfile(session.path, os.path.join(scratch, "session.jsonl"))
        return _run([f"--session-file={copy}", *[f"--model={model}"] * bool(model)], text, wanted)


@contextmanager
def _scratch() -> Iterator[str]:
    """Prepare the folder in which forks run, and give a `with` block one of its own in there, named by a new id.

    It is always the same folder, since the client keeps a list of all that it has run in.
    """
    try:
        settings = os.path.join(paths.make_store_folder(*FORK_FOLDER, ".gemini"), "settings.json")
        files.replace(settings, startup.dumps(_FORK_SETTINGS).encode())
        files.replace(paths.store(*FORK_FOLDER, "deny.toml"), _DENY_ALL.encode())
        scratch = paths.make_store_folder(*FORK_FOLDER, "copies", str(uuid.uuid4()))
        try:
            yield scratch
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
            _remove_saved(os.path.basename(scratch))
    except OSError as error:
        raise AgentlinkError(f"cannot prepare {paths.store(*FORK_FOLDER)}: {error.strerror}") from None


def _remove_saved(name: str) -> None:
    """Delete the log that the client saved of the fork whose scratch folder is `name`, and what killed forks left."""
    folders = [os.path.join(slug, "chats") for slug in chats.slugs() if chats.is_of_forks(slug)]
    too_old = time.time() - 2 * programs.FORK_SECONDS
    for path in (os.path.join(folder, other) for folder in folders for other in files.names_in(folder)):
        with suppress(OSError), open(path, "rb") as file:
            if files.modified_at(path) < too_old or name.encode() in file.readline() + file.readline():
                files.remove(path)
    for other in files.names_in(copies := paths.store(*FORK_FOLDER, "copies")):
        if files.modified_at(os.path.join(copies, other)) < too_old:
            shutil.rmtree(os.path.join(copies, other), ignore_errors=True)


def _run(options: list[str], text: str, wanted: Callable[[], bool]) -> tuple[str, int]:
    """Run one turn with no tool, hook, server or extension."""
    code, out, err = programs.run(
        NAME,
        [*_FORK_OPTIONS, *options],
        stdin=_literal(text),
        cwd=paths.store(*FORK_FOLDER),
        env=_FORK_ENVIRONMENT,
        timeout=programs.FORK_SECONDS,
        wanted=wanted,
    )
    result = _last_object(out)
    if code or result.get("error") or "response" not in result:
        reason = as_text(as_object((result or _last_object(err)).get("error")).get("message"))
        raise programs.failure(NAME, reason or err or out)
    models = as_object(as_object(result.get("stats")).get("models")).values()
    totals = [as_object(as_object(model).get("tokens")).get("total") for model in models]
    return as_text(result["response"]), sum(total for total in totals if isinstance(total, int))


def _last_object(printed: str) -> dict[str, object]:
    """The indented JSON with which an output ends."""
    return jsonl.parse(("{" + f"\n{printed}".rpartition("\n{")[2]).encode())

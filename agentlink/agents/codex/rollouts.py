"""Finds and opens Codex's session logs ("rollouts"), and reads a session's metadata and latest state from them."""

from __future__ import annotations

from ... import files
from ...files import as_count, as_object, as_text
from ...records import Usage
from ...system import machine
from .. import jsonl
from . import home

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import IO, Any


_ID_LENGTH = 36
_GOAL_BYTES = 4 * 2**20  # from the end; each turn that serves a goal logs its progress
_TURN_EVENTS = ("task_started", "task_complete", "turn_aborted")


def home_of(path: str) -> str:
    """Return the Codex home folder, such as `~/.codex`, that contains the log file `path`."""
    end = max(path.rfind("/sessions/"), path.rfind("/archived_sessions/"))
    return path[:end] if end > 0 else home()


def every_path(account: str) -> list[str]:
    """Return the paths of all session logs, archived ones included, under the Codex home folder `account`."""
    found = []
    folders = [(f"{account}/sessions", 3), (f"{account}/archived_sessions", 3)]  # with how much deeper to look
    for folder, depth in folders:
        for name in files.names_in(folder):
            if name.endswith((".jsonl", ".jsonl.zst")):
                if name.startswith("rollout-"):
                    found.append(f"{folder}/{name}")
            elif depth:
                folders.append((f"{folder}/{name}", depth - 1))
    return found


def ids_of(path: str) -> tuple[str, str]:
    """Return the thread's id and the segment's id from a log's name, rollout-<time>-<thread>[_<segment>].jsonl.

    A rewind starts a new segment. A name without one gives the thread's id twice.
    """
    first, _, segment = path.rpartition("/")[2].partition(".jsonl")[0].partition("_")
    return first[-_ID_LENGTH:], segment or first[-_ID_LENGTH:]


def recency(path: str) -> tuple[str, bool]:
    """Return a sort key that orders the log files of one Codex session from oldest to newest.

    The key is the segment id in the file's name, which rises with time. The timestamp in the name is local time, and so
    can go backwards.
    """
    thread, own = ids_of(path)
    return "" if own == thread else own, not path.endswith(".zst")


def is_archived(path: str) -> bool:
    return path.startswith(f"{home_of(path)}/archived_sessions/")


def open_log(path: str) -> IO[bytes]:
    return _unpack(path) if path.endswith(".zst") else jsonl.open_file(path)


def _unpack(path: str) -> IO[bytes]:
    """Return an unnamed temporary file with the text of a log that Codex has compressed."""
    import tempfile

    file = tempfile.TemporaryFile()
    try:
        _unpack_into(path, file)
    except OSError:
        file.close()
        raise
    return file


def _unpack_into(path: str, file: IO[bytes]) -> None:
    import importlib
    import shutil
    import subprocess

    try:
        zstd = importlib.import_module("compression.zstd")
    except ImportError:
        found = machine.on_path("zstd")
        if not found:
            raise OSError("it is compressed; reading it needs Python 3.14 or the `zstd` program") from None
        quiet = subprocess.DEVNULL
        if subprocess.run([found[0], "-dcq", "--", path], stdin=quiet, stdout=file, stderr=quiet).returncode:
            raise OSError("it does not decompress") from None
        return
    try:
        with zstd.open(path) as source:
            shutil.copyfileobj(source, file)
    except (zstd.ZstdError, EOFError):
        raise OSError("it does not decompress") from None


def header(file: IO[bytes]) -> dict[str, Any]:
    """Return the session's metadata from the first line of a log, or {}."""
    record = jsonl.parse(next(jsonl.forwards(file), b""))
    if record.get("type") == "session_meta":
        return as_object(record.get("payload"))
    return {**record, "unwrapped": True} if "id" in record and "type" not in record else {}


def _latest(path: str, needles: tuple[str, ...], limit: int | None = None) -> Iterator[dict[str, Any]]:
    """Yield the records of the log `path` that have one of the strings `needles` near their start, newest first.

    With `limit`, only about that many bytes at the end of the log are searched.
    """
    quoted = [f'"{needle}"'.encode() for needle in needles]
    try:
        with open_log(path) as file:
            for _, line in jsonl.backwards(file, limit=limit):
                if any(needle in line[:200] for needle in quoted):
                    yield jsonl.parse(line)
    except OSError:
        return


def last_turn(path: str) -> tuple[str, str]:
    """Return (event, trigger) for the latest turn in the log `path`.

    The event is "task_started" while the turn runs, and then "task_complete" or "turn_aborted". The trigger is what
    started the turn: "user", "queue" or "exec". Either is "" if the log does not have it.
    """
    last = ""
    for record in _latest(path, _TURN_EVENTS):
        event = as_object(record.get("payload"))
        if event.get("type") in _TURN_EVENTS:
            last = last or event["type"]
        if event.get("type") == "task_started":
            return last, as_text(as_object(event.get("turn_attribution")).get("turn_trigger"))
    return last, ""


def has_active_goal(path: str) -> bool:
    """Return True if the thread has a goal that is neither met, paused nor cleared."""
    events = ("thread_goal_updated", "thread_goal_cleared")
    for record in _latest(path, events, _GOAL_BYTES):
        event = as_object(record.get("payload"))
        if event.get("type") in events:
            return as_object(event.get("goal")).get("status") == "active"
    return False


def is_asking(path: str) -> bool:
    """Return True if the session with the log `path` is waiting for its user to answer a question from the model."""
    steps = ("function_call", "function_call_output", "task_started")
    payloads = (as_object(record.get("payload")) for record in _latest(path, steps))
    return next((step.get("name") == "request_user_input" for step in payloads if step.get("type") in steps), False)


def settings(path: str) -> dict[str, Any]:
    """Return the model, sandbox and approval policy that the thread last ran with; {} before its first turn."""
    for record in _latest(path, ("turn_context", "thread_settings_applied")):
        payload = as_object(record.get("payload"))
        found = payload if record.get("type") == "turn_context" else as_object(payload.get("thread_settings"))
        if found:
            return found
    return {}


def provider_id(path: str) -> str:
    """Return the model provider's id from the latest settings record in the log `path`, or "" if there is none."""
    for record in _latest(path, ("thread_settings_applied",)):
        applied = as_object(as_object(record.get("payload")).get("thread_settings"))
        if found := as_text(applied.get("model_provider_id")):
            return found
    return ""


def tokens_used(path: str) -> int:
    for record in _latest(path, ("token_count",)):
        if usage := as_object(as_object(as_object(record.get("payload")).get("info")).get("total_token_usage")):
            return token_sum(usage)
    return 0


def token_sum(usage: dict[str, Any]) -> int:
    return sum(count for key in ("input_tokens", "output_tokens") if isinstance(count := usage.get(key), int))


def usage(path: str) -> Usage:
    """Return the last request's size in tokens, and the time at which the most used rate limit resets."""
    found = Usage()
    for record in _latest(path, ("token_count",)):
        event = as_object(record.get("payload"))
        windows = [as_object(as_object(event.get("rate_limits")).get(name)) for name in ("primary", "secondary")]
        fullest = max(windows, key=lambda window: as_count(window.get("used_percent")))
        found.resets_at = found.resets_at or as_count(fullest.get("resets_at"))
        found.context_tokens = as_count(
            as_object(as_object(event.get("info")).get("last_token_usage")).get("total_tokens")
        )
        if found.context_tokens:
            break
    return found

"""`hook CLIENT`: the one entry of every hook, and the one place where hooks fail open."""

from __future__ import annotations

import os
import sys

from .. import agents, config, files, log, markers, paths, startup
from ..deadline import Deadline, Overdue
from ..outputs import spool
from ..records import Event, Reply
from ..shell import may_change_branch, may_write

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

SECONDS = 7  # the clients allow 10
_INPUT_SECONDS = 2
LARGEST_PAYLOAD = 64 * 2**20
_SHORT_OUTPUT = 160  # too short to cut, so only of interest if it is a test's or a build's
_NEVER_CHECKS = frozenset(
    "echo printf cd pwd ls cat head tail wc sed grep rg git mkdir rm cp mv touch which true".split()
)


def _may_be_check(command: str) -> bool:
    return command.partition(" ")[0] not in _NEVER_CHECKS or any(sign in command for sign in ";&|\n")


def _can_store() -> bool:
    """Hooks run outside any sandbox. If they cannot write, what the filter left in the spool would stay there."""
    return os.access(paths.store(), os.W_OK)


def _has_output(event: Event) -> bool:
    matters = event.output is not None and (len(event.output) > _SHORT_OUTPUT or _may_be_check(event.command))
    return matters and _can_store()


def _may_have_check(event: Event) -> bool:
    if event.output is not None and not event.exit_code:
        return event.made_check
    return event.kind == "after_tool" and bool(event.command) and _may_be_check(event.command)


def _has_mail(event: Event) -> bool:
    return markers.any_due() or markers.has_mail(event.agent, event.session_id)


def _has_notes(event: Event) -> bool:
    listens = event.kind in ("prompt", "after_tool") and not event.in_subagent  # a start has the catch-up
    return listens and os.path.exists(markers.notes_flag(event.agent, event.session_id))


def _has_work_to_keep(event: Event) -> bool:
    if event.kind == "prompt" or event.source == "resume":  # the last turn was cut short, or is still under way
        return markers.is_in_turn(event.agent, event.session_id)
    if event.delegation:
        return bool(event.delegation.child)
    return event.kind in ("stop", "finish", "idle", "done", "compact", "end") or event.source == "compact"


# Each handler's module, and a cheap test of whether it has work: an idle hook imports only on_any.
# Their order is also their claim on the reply's room: notes, then mail, then memory.
_HANDLERS: tuple[tuple[str, Callable[[Event], bool]], ...] = (
    ("on_work", _has_work_to_keep),  # before on_any, which overwrites what it looks at
    ("on_any", lambda event: True),
    ("on_start", lambda event: event.kind == "start" and _can_store()),
    ("on_command", lambda event: event.takes_command and _can_store()),
    ("on_spool", lambda event: event.kind not in ("before_tool", "end") and bool(spool.folders())),
    ("on_output", _has_output),
    ("on_branch", lambda event: event.kind == "after_tool" and may_change_branch(event.command)),
    (
        "on_shell_edit",
        lambda event: event.kind in ("before_tool", "after_tool") and may_write(event.command, event.cwd),
    ),
    ("on_edit", lambda event: bool(event.edited)),
    ("on_collision", lambda event: bool(event.contested)),
    ("on_check", _may_have_check),
    ("on_notes", _has_notes),
    ("on_mail", _has_mail),
    ("on_return", lambda event: event.kind == "start" and event.source in ("resume", "compact")),
    ("on_session", lambda event: event.kind == "start"),
    ("on_prompt", lambda event: event.kind == "prompt"),
    ("on_spawn", lambda event: event.kind == "spawn" or (event.kind == "before_tool" and bool(event.delegation))),
)


def main(arguments: list[str]) -> int:
    if config.hooks_disabled():
        return 0
    try:
        if len(arguments) != 1 or arguments[0] not in agents.NAMES:
            raise ValueError(f"usage: agentlink hook {'|'.join(agents.NAMES)}")
        client = agents.hooks(arguments[0])
        with Deadline(_INPUT_SECONDS):
            payload = _payload()
            event = client.decode(payload)
            if not event or config.is_excluded(event.cwd, config.load()):
                return 0
        out, err, code = client.encode(event, _handle(event), payload)
        files.write_all(1, out.encode())
        files.write_all(2, err.encode(errors="replace"))
    except (Exception, Overdue) as error:  # noqa: BLE001
        log.trouble("hook", error)
        return 0
    return code


def _payload() -> dict[str, Any]:
    data = files.read_up_to(sys.stdin.buffer, LARGEST_PAYLOAD)
    if len(data) > LARGEST_PAYLOAD:
        files.pass_on(sys.stdin.buffer, None)
        raise ValueError(f"the event is over {LARGEST_PAYLOAD // 2**20} MiB, and was left alone")
    return files.as_object(startup.loads(data.decode(errors="replace")))


def _handle(event: Event) -> Reply:
    """One handler's failure stops no other, and running out of time keeps what is ready."""
    reply = Reply()
    try:
        with Deadline(SECONDS):
            for name, has_work in _HANDLERS:
                try:
                    if has_work(event):
                        startup.load(f"lifecycle.{name}").handle(event, reply)
                except Exception as error:  # noqa: BLE001
                    log.trouble(f"{event.agent} {event.name}", error)
    except Overdue as error:
        log.trouble(f"{event.agent} {event.name}", error)
    return reply

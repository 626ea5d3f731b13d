"""`hook CLIENT`: the one entry of every hook, and the one place where hooks fail open."""

from __future__ import annotations

import sys

from .. import agents, config, fast, files, log
from ..deadline import Deadline, Overdue
from ..mail import flags
from ..outputs import spool
from ..records import Event, Reply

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


def _has_output(event: Event) -> bool:
    if event.output is None:
        return False
    simple = event.command.partition(" ")[0] in _NEVER_CHECKS and not any(sign in event.command for sign in ";&|\n")
    return len(event.output) > _SHORT_OUTPUT or not simple


def _has_mail(event: Event) -> bool:
    return flags.any_due() or flags.is_raised(event.agent, event.session_id)


# Each handler's module, and a cheap test of whether it has work: an idle hook imports only the first.
_HANDLERS: tuple[tuple[str, Callable[[Event], bool]], ...] = (
    ("on_any", lambda event: True),
    ("on_start", lambda event: event.kind == "start"),
    ("on_command", lambda event: event.kind == "before_tool" and bool(event.command)),
    ("on_spool", lambda event: event.kind not in ("before_tool", "end") and bool(spool.folders())),
    ("on_output", _has_output),
    ("on_mail", _has_mail),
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
    return files.as_object(fast.loads(data.decode(errors="replace")))


def _handle(event: Event) -> Reply:
    """One handler's failure stops no other, and running out of time keeps what is ready."""
    reply = Reply()
    try:
        with Deadline(SECONDS):
            for name, has_work in _HANDLERS:
                try:
                    if has_work(event):
                        fast.load(f"lifecycle.{name}").handle(event, reply)
                except Exception as error:  # noqa: BLE001
                    log.trouble(f"{event.agent} {event.name}", error)
    except Overdue as error:
        log.trouble(f"{event.agent} {event.name}", error)
    return reply

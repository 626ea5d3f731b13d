"""Implements `agentlink hook CLIENT [EVENT]`: decodes a hook event, runs its handlers and writes the reply.

This is the one place where a hook's errors are caught. They are logged and the hook exits with 0, so that a failure in
agentlink never blocks the client.
"""

from __future__ import annotations

import os
import sys

from .. import agents, config, files, log, markers, paths, startup, waits
from ..deadline import Deadline, Overdue
from ..privacy import exclude
from ..records import Event, Reply
from .context import Context

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    Handler = tuple[str, Callable[[Context], object]]

SECONDS = 7  # the clients allow 10
_INPUT_SECONDS = 2
LARGEST_PAYLOAD = 64 * 2**20
_SHORT_OUTPUT = 160  # too short to cut, so only of interest if it is a test's or a build's
_NEVER_CHECKS = frozenset(
    "echo printf cd pwd ls cat head tail wc sed grep rg git mkdir rm cp mv touch which true".split()
)


def _may_be_test_or_build(command: str) -> bool:
    return command.partition(" ")[0] not in _NEVER_CHECKS or any(sign in command for sign in ";&|\n")


def _can_store() -> bool:
    """Tell whether agentlink's store folder is writable."""
    return os.access(paths.store(), os.W_OK)


def _has_output(event: Event) -> bool:
    matters = event.output is not None and (len(event.output) > _SHORT_OUTPUT or _may_be_test_or_build(event.command))
    return matters and _can_store()


def _may_have_check(context: Context) -> bool:
    event = context.event
    if event.output is not None and not event.was_trapped:
        return context.made_check
    return event.kind == "after_tool" and bool(event.command) and _may_be_test_or_build(event.command)


def _shows_trouble(context: Context) -> bool:
    event = context.event
    output = event.printed or event.output
    if event.kind != "after_tool" or not event.command or not output or not context.settings["memory"]:
        return False
    if event.exit_code == 0 and not _may_be_test_or_build(event.command):
        return False
    from ..memory import signs

    return bool(event.exit_code) or signs.may_show_trouble(output)


def _may_have_lessons(context: Context) -> bool:
    event = context.event
    is_over = event.kind in ("stop", "compact", "end")
    was_cut_short = event.kind == "prompt" and os.path.exists(markers.trouble_flag(event.agent, event.session_id))
    if not (is_over or was_cut_short):
        return False
    return bool(event.transcript) and not event.in_subagent and context.settings["memory"]


def _has_mail(event: Event) -> bool:
    return markers.any_due() or markers.has_mail(event.agent, event.session_id)


def _can_add_context(event: Event) -> bool:
    """Return True for a prompt or a finished tool call whose hook reply can add text to the main agent's context."""
    return event.kind in ("prompt", "after_tool") and event.is_for_session and event.takes_context


def _has_notes(event: Event) -> bool:
    return _can_add_context(event) and os.path.exists(markers.notes_flag(event.agent, event.session_id))


def _was_taken_over(event: Event) -> bool:
    return _can_add_context(event) and os.path.exists(markers.takeover_flag(event.agent, event.session_id))


def _hands_over(event: Event) -> bool:
    if event.kind != "prompt" or event.source != "user":
        return False
    from ..prompts import CARRY_ON

    return event.text.startswith(CARRY_ON)


def _has_turn_to_store(event: Event) -> bool:
    if event.kind == "prompt" or event.source == "resume":  # the last turn was cut short, or is still under way
        return markers.is_in_turn(event.agent, event.session_id)
    if event.delegation:
        return bool(event.delegation.child)
    return event.kind in ("stop", "finish", "idle", "done", "compact", "end") or event.source == "compact"


def _is_starting(context: Context) -> bool:
    return context.event.kind == "start"


def _may_need_user(event: Event) -> bool:
    return event.kind == "permission" or event.may_stop_unseen or (event.kind == "stop" and not event.in_subagent)


def _may_change_branch(event: Event) -> bool:
    if event.kind != "after_tool" or not event.command:
        return False
    from .. import shell

    return shell.may_change_branch(event.command)


def _may_write(event: Event) -> bool:
    if event.kind not in ("before_tool", "after_tool") or not event.command:
        return False
    from .. import shell

    return shell.may_write(event.command, event.cwd)


def _has_spool(event: Event) -> bool:
    if event.kind in ("before_tool", "end"):
        return False
    from ..outputs import spool

    return bool(spool.folders())


def _adds_text(context: Context) -> bool:
    return bool(context.uncounted_bytes) and _can_store()


def _starts_subagent(event: Event) -> bool:
    return event.kind == "spawn" or (event.kind == "before_tool" and bool(event.delegation))


# Each handler, and a cheap test of whether it has work: an idle hook imports none of them.
# The reply's size is limited, so their order is also their priority: notes, then messages, then memory.
_HANDLERS: tuple[Handler, ...] = (
    ("hook.note_home", lambda c: c.event.kind in ("start", "prompt") and c.folder),
    ("hook.note_provider", lambda c: c.event.kind in ("start", "prompt") and c.folder),
    ("hook.note_program", lambda c: c.event.kind == "start" and c.folder),
    ("on_stop.store_turn", lambda c: _has_turn_to_store(c.event) and c.folder),
    ("hook.note_event", lambda c: True),  # only now, since it overwrites what the test above looks at
    ("on_session.note_loss", lambda c: c.event.late_start in ("compact", "rewind") and c.folder),
    ("hook.notify", lambda c: c.settings["notify"] and _may_need_user(c.event) and c.folder),
    ("on_session.set_up", lambda c: _is_starting(c) and _can_store()),
    ("on_command.catch_output", lambda c: c.event.takes_command and _can_store()),
    ("on_output.collect_spool", lambda c: _has_spool(c.event)),
    ("on_output.shorten", lambda c: _has_output(c.event)),
    ("on_output.tell_way_back", lambda c: c.event.in_subagent and (c.reply.output or c.event.printed) and c.folder),
    ("on_edit.follow_branch", lambda c: _may_change_branch(c.event) and c.folder),
    ("on_edit.find_shell_edits", lambda c: _may_write(c.event) and c.folder),
    ("on_edit.record", lambda c: c.edited and c.folder),
    ("on_collision.warn", lambda c: c.contested and c.settings["collision_warnings"]),
    ("on_output.follow_check", lambda c: _may_have_check(c) and c.folder),
    ("on_trouble.tell", lambda c: _shows_trouble(c) and _can_store() and c.folder),
    ("on_collision.pass_on_notes", lambda c: _has_notes(c.event) and c.folder),
    ("on_handoff.tell_old_owner", lambda c: _was_taken_over(c.event) and c.folder),
    ("on_mail.take_window", lambda c: c.event.source == "resume" and os.access(paths.store("mail.db"), os.W_OK)),
    ("on_mail.hand_over", lambda c: _has_mail(c.event)),
    ("on_session.catch_up", lambda c: c.event.fresh_start in ("resume", "compact") and c.folder),
    ("on_session.brief", lambda c: c.event.fresh_start and c.folder),
    ("on_session.learn", lambda c: _is_starting(c) and c.folder),
    ("on_prompt.take_prompt", lambda c: c.event.kind == "prompt" and c.folder),
    ("on_prompt.brief_subagent", lambda c: _starts_subagent(c.event) and c.folder),
    ("on_handoff.note_takeover", lambda c: _hands_over(c.event) and c.folder),
    ("on_handoff.give", lambda c: _hands_over(c.event) and agents.handoff_route(c.event.agent) == agents.BY_HOOK),
    ("on_trouble.learn", lambda c: _may_have_lessons(c) and c.folder),
    ("hook.count_added", lambda c: _adds_text(c) and c.folder),
)
_HANDLERS_OF_OWN_HOOK: tuple[Handler, ...] = (
    ("on_handoff.give", lambda c: _hands_over(c.event)),
    ("hook.count_added", lambda c: _adds_text(c) and c.folder),
)


def count_added(context: Context) -> None:
    with context.database().transaction():
        context.count_added()


def note_home(context: Context) -> None:
    from ..git import homes

    folder = context.folder
    if context.event.kind == "start" or not homes.Repository(folder).is_settled(folder):
        _note_folder(folder)


def _note_folder(folder: str) -> None:
    from ..memory import moving

    paths.make_store_folder()
    moving.note(folder)


def _note_excluded(folder: str) -> None:
    """Record where an excluded folder is, so that it stays excluded when it is moved or removed."""
    from ..memory import moving

    _note_folder(folder)
    moving.note_excluded()


def note_provider(context: Context) -> None:
    from ..agents import providers

    providers.note(context.event)


def note_program(context: Context) -> None:
    """Record the path of the executable that the client bundles, so that agentlink can later fork its sessions.

    An executable inside the project is not trusted, and so is not recorded.
    """
    from ..git import projects

    agent = context.event.agent
    bundled_program = agents.own_function(agent, "bundled_program")
    program = bundled_program() if bundled_program else ""
    if program and not paths.is_inside(paths.real(program), projects.worktree(context.folder)):
        files.replace(os.path.join(paths.make_store_folder("clients", agent), "program"), os.fsencode(program))


def note_event(context: Context) -> None:
    markers.record(context.event)


def notify(context: Context) -> None:
    from ..system import spawning

    event = context.event
    spawning.start_detached(paths.own_command("courier", "notify", event.agent, event.session_id, event.kind))


def main(arguments: list[str]) -> int:
    waits.is_hook = True
    if config.hooks_disabled():
        return 0
    try:
        if len(arguments) not in (1, 2) or arguments[0] not in agents.NAMES:
            raise ValueError(f"usage: agentlink hook {'|'.join(agents.NAMES)} [EVENT]")
        client = agents.hooks(arguments[0])
        with Deadline(_INPUT_SECONDS):
            payload = _payload()
            for name in arguments[1:]:  # for a client whose payloads do not name their event
                payload.setdefault("hook_event_name", name)
            event = client.decode(payload)
            if not event:
                return 0
            settings = config.load()
            if exclude.is_excluded(event.cwd, settings):
                if event.kind in ("start", "prompt"):
                    _note_excluded(event.cwd)
                return 0
        handlers = _HANDLERS_OF_OWN_HOOK if arguments[1:] == [agents.BY_OWN_HOOK] else _HANDLERS
        out, err, code = client.encode(event, _handle(Context(event, settings), handlers), payload)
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
    return files.as_object(startup.loads(data.decode(errors="replace").removeprefix("\ufeff")))


def _handle(context: Context, handlers: tuple[Handler, ...]) -> Reply:
    """Run each of `handlers` that has work to do, and return the reply that they built.

    A handler's exception is logged, and the others still run. After a timeout, the reply holds what was ready by then.
    """
    where = f"{context.event.agent} {context.event.name}"
    try:
        with Deadline(SECONDS):
            for name, has_work in handlers:
                try:
                    if has_work(context):
                        module, _, function = name.partition(".")
                        getattr(startup.load(f"lifecycle.{module}"), function)(context)
                except Exception as error:  # noqa: BLE001
                    log.trouble(where, context.close(error) or error)
    except Overdue as error:
        log.trouble(where, error)
    context.close()
    reply = context.reply
    if reply.context or reply.briefing:
        from ..envelope import seal

        reply.context = [*map(seal, reply.context)]
        reply.briefing = seal(reply.briefing)
    return reply

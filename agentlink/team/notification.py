"""Runs the user's `notify` program when a session starts waiting for the user, or finishes a long piece of work."""

from __future__ import annotations

import os
import re
import time

from .. import agents, config, envelope, markers
from ..errors import AgentlinkError
from ..git import projects
from ..records import BY_JOB, BY_NOTICE, BY_QUESTION, INTERRUPTED, Session
from ..sessions import attention, directory
from ..sessions.attention import Attention
from ..system import descriptors, machine, spawning
from ..text import clip
from ..work import reading

LONG_TURN_SECONDS = 60
_LONGEST_TURN_SECONDS = 12 * 3600
_LOOK_SECONDS = 2
_SETTLING_SECONDS = 8  # a client changes its state only once all its hooks have returned


def program(settings: dict[str, list[str]]) -> str:
    """Return the path of the program that the setting `notify` names, or "" if there is no such program."""
    name = os.path.expanduser(settings["notify"][0])
    return next(filter(machine.is_program, [name] if os.path.isabs(name) else machine.on_path(name)), "")


def _news(now: Attention, kind: str) -> str:
    """Return the phrase to notify the user with after the hook event `kind`, such as "finished after 3 min"; or ""."""
    has_paused = now.reason == "background"  # a server that it started may run all day
    if now.reason in (INTERRUPTED, "died") or (now.state == "busy" and not has_paused):
        return ""
    if kind == "permission":
        return now.words if now.state == "waiting" else ""
    last = next(iter(reading.read(now.session, most=1, in_detail=0)), None)
    if now.reason == "error" or not last:
        return now.words
    if last.cause in (BY_QUESTION, BY_JOB, BY_NOTICE):  # another agent started this turn, not the user
        return ""
    took = now.since - last.began
    was_long = took >= LONG_TURN_SECONDS
    if has_paused:
        return f"ended its turn, and {now.words}" if was_long else ""
    if now.words:
        return now.words
    return f"finished after {round(took / 60)} min" if was_long else ""


def send(agent: str, id: str, kind: str) -> None:
    """Notify the user if the session needs attention after the hook event `kind`. Runs in a background process."""
    if kind == "prompt":
        _follow_turn(agent, id)
    elif session := directory.look_up(agent, id):
        now = attention.wait(session, _SETTLING_SECONDS)
        if now.state == "waiting" and kind == "permission":
            time.sleep(1)  # a rule, a reviewer or a user at the keyboard may answer at once
            now = attention.of(agent, id)
        if news := _news(now, kind):
            _run(now.session, news)


def _follow_turn(agent: str, id: str) -> None:
    """Poll a session while it works on a prompt, and notify the user of a question or error, which fire no hook.

    A lock keeps a second process from watching the same session.
    """
    with open(markers.watch_lock(agent, id), "w") as lock:
        reason = ""
        began = time.time()
        while descriptors.try_lock(lock.fileno()) and time.time() < began + _LONGEST_TURN_SECONDS:
            time.sleep(_LOOK_SECONDS)
            now = attention.of(agent, id)
            is_asking = now.session.waits_for == "question"
            if now.reason != reason and (is_asking or now.reason == "error"):
                _run(now.session, now.words)
            if now.session.state in ("idle", "closed") and not now.is_at_work:
                return
            reason = now.reason


def _run(session: Session, news: str) -> None:
    if not (settings := config.load())["notify"]:
        return
    if not (path := program(settings)):
        raise AgentlinkError(f"the program {settings['notify'][0]} of the setting notify was not found")
    place = os.path.basename(projects.worktree(session.cwd))
    task = clip(directory.caption(session), 60)
    text = envelope.printable(f'{agents.LABELS[session.agent]} in {place} ("{task}") {news}')
    # tmux would run `#(command)`, and expand the other forms.
    spawning.start_detached([path, *settings["notify"][1:], re.sub(r"#(?=\D)", "# ", text)])

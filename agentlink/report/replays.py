"""Each session's steps, with a slider that goes through them."""

from __future__ import annotations

from .. import agents
from ..api.wording import count, one_line
from .markup import Html, moment, tag
from .stories import MOST_SESSIONS, Chronicle, Step, Story

_LONGEST_TEXT = 1000
_MOST_FILES = 200


def client_class(story: Story) -> str:
    return f"client-{agents.NAMES.index(story.session.agent)}" if story.session.agent in agents.NAMES else "client"


def section(chronicle: Chronicle) -> list[Html]:
    found = [_replay(story) for story in chronicle.stories] or [tag("p.quiet", "There is none to replay.")]
    return found + [tag("p.quiet", f"Only the newest {MOST_SESSIONS} sessions are shown.")] * chronicle.has_more


def _replay(story: Story) -> Html:
    session, steps = story.session, story.steps
    first_changed = {path: n for n, step in reversed(list(enumerate(steps, 1))) for path in step.files}
    kinds = [step.kind for step in steps]
    counts = [count(kinds.count("task"), "task"), count(kinds.count("decision"), "decision")]
    about = [story.client, session.branch or "", session.state, *counts, count(len(first_changed), "file")]
    summary = tag("summary", tag("b", one_line(story.title, 100)), tag("span.quiet", " · ".join(filter(None, about))))
    address = tag("p.quiet", tag("code", f"{session.agent}:{session.id}"), f" last active {moment(session.updated_at)}")
    if steps:
        paths = sorted(first_changed)
        files = [tag("li", tag("code", path), data_step=first_changed[path]) for path in paths[:_MOST_FILES]]
        files += [tag("li.quiet", f"and {len(paths) - _MOST_FILES} more")] * (len(paths) > _MOST_FILES)
        aside = tag("aside", tag("h3", "Files changed"), tag("ul", *files)) if files else ""
        listed = tag("ol.steps", *(_step(step, n) for n, step in enumerate(steps, 1)))
        cut = tag("p.quiet", f"{count(story.steps_left_out, 'earlier step')} left out.") if story.steps_left_out else ""
        body = [_controls(len(steps)), cut, tag("div.columns", listed, aside)]
    else:
        body = [tag("p.quiet", "Nothing is recorded of it. ", tag("code", "agentlink learn"), " reads its transcript.")]
    classes = f"details.card.replay.{client_class(story)}"
    return tag(classes, summary, address, *body, id=f"session-{story.number}", open=story.number == 0)


def _controls(steps: int) -> Html:
    slider = tag("input", type="range", min=1, max=steps, value=steps, aria_label="Step", autocomplete="off")
    return tag("div.controls", tag("button", "Play"), slider, tag("output.quiet", f"{steps} of {steps}"), hidden=True)


def _step(step: Step, number: int) -> Html:
    text = one_line(step.text, _LONGEST_TEXT)
    is_command = step.kind in ("passed", "failed", "ran")
    body = tag(
        "div",
        tag("p", tag("code", text) if is_command else text) if text else "",
        tag("p.quiet", one_line(step.detail, _LONGEST_TEXT)) if step.detail else "",
        tag("p.files", one_line(", ".join(step.files), _LONGEST_TEXT)) if step.files else "",
    )
    kind = tag("span.kind", tag(f"i.mark.{step.kind if step.kind.isalpha() else ''}"), step.kind)
    return tag("li", tag("time", moment(step.at)), kind, body, tag("code.id", step.id), data_step=number)

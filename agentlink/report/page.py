"""Assembles the HTML page of `agentlink report`.

The page's Content-Security-Policy lets it load nothing, and run only its own script.
"""

from __future__ import annotations

import base64
import hashlib
import os
import time

from .. import config, files
from ..api import outputs, sessions
from ..errors import AgentlinkError
from ..git import projects
from ..memory import table
from ..outputs.table import totals_by_day
from ..privacy import exclude
from ..store import project
from ..text import count
from . import sections
from .markup import Html, local, tag
from .stories import Chronicle


def _asset(name: str) -> Html:
    return Html(files.read_text(os.path.join(os.path.dirname(__file__), name)).replace("\r\n", "\n"))


def build(folder: str, days: float) -> tuple[str, list[str]]:
    """Return the HTML report for the project in `folder`, and warnings about anything that could not be read.

    It covers the sessions of the last `days` days, or all sessions if `days` is 0.
    """
    if exclude.is_excluded(folder, config.load()):
        raise AgentlinkError(f"{folder} is listed in the setting exclude; remove it there to get a report")
    since = time.time() - days * 86400 if days else 0
    with project.connect(projects.key(folder), write=False) as db:
        chronicle = Chronicle(db, folder, days, since)
        remembered = table.listed(db)
        daily = totals_by_day(db, config.load())
    commands = outputs.savings(folder, False)
    warnings = sessions.warnings(chronicle.damage)
    figures = {
        "sessions": f"{len(chronicle.stories):,}",
        "messages": f"{len(chronicle.exchanges):,}",
        "memories": f"{len(remembered):,}",
        "output saved": sections.size(sum(row["saved"] for row in commands)),
    }
    bodies = {
        "Timeline": sections.timeline(chronicle, since),
        "Sessions": sections.replays(chronicle),
        "Memories": sections.memories(remembered),
        "Savings": sections.savings(commands, daily),
    }
    name = os.path.basename(projects.root(folder)) or "/"
    made = f"agentlink report · {_period(days)} · {local(time.time(), '%Y-%m-%d %H:%M %Z')}"
    links = tag("nav", *(tag("a", title, href=f"#{title.lower()}") for title in bodies))
    body = [
        tag("header", tag("div", tag("h1", name), tag("p.quiet", made)), links),
        *(tag("p.quiet", f"Warning: {warning}.") for warning in warnings),
        tag("div.figures", *(tag("div.card", tag("b", figure), label) for label, figure in figures.items())),
        *(tag("section", tag("h2", title), *parts, id=title.lower()) for title, parts in bodies.items()),
    ]
    return _document(f"{name} · agentlink report", body), warnings


def _period(days: float) -> str:
    if not days:
        return "all sessions"
    length = count(int(days), "day") if days == int(days) else f"{days:g} days"
    return f"sessions of the last {length}"


def _document(title: str, body: list[Html]) -> str:
    script = _asset("page.js")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{digest}'; base-uri 'none'"
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=policy),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", title),
        tag("style", _asset("page.css")),
    )
    return f"<!doctype html>\n{tag('html', head, tag('body', *body, tag('script', script)), lang='en')}\n"

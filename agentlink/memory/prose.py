"""The sentences that the author of a Markdown message says in their own voice."""

from __future__ import annotations

import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

# Nobody writes a longer sentence. The bound also keeps the patterns that are tried on one linear in the message.
LONGEST = 500

_BULLET = re.compile(r"(?:[-*+•]|\d{1,3}[.)])\s+")
_END = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)(?<!\bvs\.)\s+|(?<=[。！？])")
_PASTED = re.compile(
    r"[>|$#%@{}\[<]|//|/\*|\+\+\+|diff --git|\d+[-:/]\d|\S+:\d+\b|(?:npm |yarn )?(?:WARN|ERR|INFO|DEBUG|FAIL|PASS|E )"
    r"|[\w.]*(?:Error|Exception|Warning):|(?:error|warning|fatal|hint|help|note|remote)(?:\[\w+\])?:|Traceback "
)
_TAG = re.compile(r"<([A-Za-z][\w-]*)[^>]*>$")


class Passage:
    """A paragraph or a list item. `under` is the heading, or the line that ends in a colon, that introduces it."""

    def __init__(self, under: str, text: str, listed: bool) -> None:
        self.under, self.listed = under, listed
        self.sentences = [part for part in _END.split(_unemphasised(text)) if part]


def passages(text: str) -> Iterator[Passage]:
    """Leaves out code, quotations, tables and what looks like a program's output."""
    heading = lead_in = ""
    for line, listed in _blocks(text):
        if line.startswith("#") or (not listed and line[:2] == line[-2:] == "**" and line.count("**") == 2):
            heading, lead_in = line.strip("#*: ")[:LONGEST], ""
            continue
        passage = Passage(lead_in or heading, line, listed)
        yield passage
        if passage.sentences and passage.sentences[-1].endswith(":"):
            lead_in = passage.sentences[-1][-LONGEST:]
        elif not listed:
            lead_in = ""


def _unemphasised(text: str) -> str:
    """Stars inside backticks are code, such as `**kwargs`."""
    parts = text.replace("’", "'").split("`")
    return "`".join(part if index % 2 else part.replace("**", "") for index, part in enumerate(parts)).strip()


def _blocks(text: str) -> Iterator[tuple[str, bool]]:
    """Each line and whether it is a list item. A line that was wrapped in mid-sentence is joined again."""
    held: list[str] = []
    listed = False
    for raw in _outside_fences(text):
        line = raw.strip()
        bullet = _BULLET.match(line)
        if held and len(held[-1]) > 60 and held[-1][-1] not in ".!?:" and line[:1].islower():
            held.append(line)
            continue
        if held:
            yield " ".join(held), listed
        listed, line = bool(bullet), line[bullet.end() :] if bullet else line
        is_heading = not bullet and line.lstrip("#").startswith(" ")
        is_code = not bullet and raw.startswith(("    ", "\t"))
        held = [line] if line and (is_heading or not (is_code or _PASTED.match(line[:LONGEST]))) else []
    if held:
        yield " ".join(held), listed


def _outside_fences(text: str) -> Iterator[str]:
    closer = ""
    for raw in text.splitlines():
        line = raw.strip()
        if closer:
            closer = "" if line.startswith(closer) or line.endswith(closer) else closer
        elif line.startswith(("```", "~~~", '"""')) and line.count(line[:3]) == 1:
            closer = line[: len(line) - len(line.lstrip(line[0]))]
            yield ""
        elif tag := _TAG.match(line[:LONGEST]):
            closer = f"</{tag[1]}>"
            yield ""
        else:
            yield raw

"""Reads the prose in a Markdown message, and gives a final message's outcome and its closing caveat."""

from __future__ import annotations

import re

from ..text import clip

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator


# Nobody writes a longer sentence. The bound also keeps the patterns that are tried on one linear in the message.
LONGEST = 500

_BULLET = re.compile(r"(?:[-*+•]|\d{1,3}[.)])\s+")
_END = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)(?<!\bvs\.)\s+|(?<=[。！？])")
_PASTED = re.compile(
    r"[>|$#%@{}\[<─│┌├└★]|::\w|-{3}|={3}|//|/\*|\+\+\+|diff --git"
    r"|\d+[-:/]\d|\S+:\d+\b|(?:npm |yarn )?(?:WARN|ERR|INFO|DEBUG|FAIL|PASS|E )"
    r"|[\w.]*(?:Error|Exception|Warning):|(?:error|warning|fatal|hint|help|note|remote)(?:\[\w+\])?:|Traceback "
)
_LINK = re.compile(r"!?\[([^][\n]{0,200})\]\([^()\n]{0,500}\)")
_TAG = re.compile(r"<([A-Za-z][\w-]*)[^>]*>$")


class Passage:
    """A paragraph or a list item. `under` is the heading, or the line that ends in a colon, that introduces it."""

    def __init__(self, under: str, text: str, listed: bool) -> None:
        self.under = under
        self.listed = listed
        self.sentences = [part for part in _END.split(_unemphasised(text)) if part.strip()]


def passages(text: str) -> Iterator[Passage]:
    """Split a message into its paragraphs and list items.

    Code, quotations, tables, links' targets, a client's directives and a program's output are left out.
    """
    heading = lead_in = ""
    for line, listed in _blocks(_LINK.sub(r"\1", text)):
        if line.startswith("#") or (not listed and line[:2] == line[-2:] == "**" and line.count("**") == 2):
            heading = line.strip("#*: ")[:LONGEST]
            lead_in = ""
            continue
        passage = Passage(lead_in or heading, line, listed)
        yield passage
        if passage.sentences and passage.sentences[-1].endswith(":"):
            lead_in = passage.sentences[-1][-LONGEST:]
        elif not listed:
            lead_in = ""


def _unemphasised(text: str) -> str:
    """Return the text without bold marks. Stars inside backticks stay, as they are code such as `**kwargs`."""
    parts = text.replace("’", "'").split("`")
    return "`".join(part if index % 2 else part.replace("**", "") for index, part in enumerate(parts)).strip()


def _blocks(text: str) -> Iterator[tuple[str, bool]]:
    """Yield each line and whether it is a list item. A line that was wrapped in mid-sentence is joined again."""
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
        listed = bool(bullet)
        line = line[bullet.end() :] if bullet else line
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


_OUTCOME_CHARACTERS = 700
_CAVEAT_CHARACTERS = 240
_CLOSING_SENTENCES = 6
_CAVEAT = (
    r"^(?:note|caveat|warning|however|heads up|be aware)(?:[:,]| that)|^one (?:caveat|note|thing)\b"
    r"|\b(?:untested|unverified)\b"
    r"|\b(?:i|we)(?: did| could| have| was| were| can)(?:n't| not|not|'t) (?!need|change|touch|find any|see any)"
    r"|\b(?:not|n't|never) (?:yet |been |be )*(?:run|re-?run|tested|verified|checked|implemented|covered|fixed)\b"
    r"|\bno tests (?:were )?run\b|\bunable to\b|\bstill (?:fail|broken|need|miss|open|red)|\bpre-?existing\b"
    r"|\bremain(?:s|ing)? (?:fail|broken|open|to be|issue|gap|risk)|\byou(?:'ll| will)? (?:still )?need to\b"
)
# "All done." and "Here's a summary of the changes:" say nothing that the rest does not.
_PREAMBLE = (
    r"(?:all |everything(?: is|'s)? )?(?:done|clean|set|good|looks good|(?:\w+ ){0,3}completed?)\W*$"
    r"|here(?:'s| is| are) (?:a |the )?(?:\w+ )?(?:summary|what|changes|recap|rundown)\b[^`]{0,60}$"
)
_INTENTION = r"(?:now |first,? )?(?:let me|i'll|i will|i'm going to) (?!know\b)"
_SHIPPING = r"\b(?:commit|push|stag)\w*"  # the next chore makes such a caveat untrue


def outcome(answer: str) -> tuple[str, str]:
    """Return the opening of a final message as prose on one line, and its closing caveat or ""."""
    found = [passage for passage in passages(answer) if passage.sentences]
    said = [sentence for passage in found for sentence in passage.sentences]
    if said and len(said) < 3 and re.match(_INTENTION, said[-1].lower()):  # the turn was cut off before it acted
        return "", ""
    caveat = next(filter(_is_caveat, reversed(said[1:][-_CLOSING_SENTENCES:])), "")
    text = ""
    for passage, following in zip(found, [*found[1:], None]):
        sentences = [each for each in passage.sentences if each != caveat and not re.match(_PREAMBLE, each.lower())]
        is_list_next = bool(following and following.listed)
        if sentences and sentences[-1].endswith(":") and not is_list_next:  # it introduced code or a table
            sentences[-1:] = [sentences[-1][:-1] + "."] if sentences[-1].count(" ") > 4 else []
        if line := " ".join(sentences):
            if line[-1] in ".!?:。！？…":
                text += line + " "
            elif passage.listed and is_list_next:
                text += line + "; "
            else:
                text += line + ". "
    is_plain = len(said) == 1 or (said and not text)  # such as "Done", to which we add no full stop
    return clip(said[0] if is_plain else text, _OUTCOME_CHARACTERS), clip(caveat, _CAVEAT_CHARACTERS)


def flattened(text: str) -> str:
    """Return the prose of a document on one line."""
    return " ".join(sentence for passage in passages(text) for sentence in passage.sentences)


def _is_caveat(sentence: str) -> bool:
    said = sentence[:LONGEST].lower()
    return said[-1] not in "?:" and bool(re.search(_CAVEAT, said)) and not re.search(_SHIPPING, said)

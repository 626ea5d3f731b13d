"""Splits a Markdown message into sentences, and extracts the result and any warning from an agent's final message."""

from __future__ import annotations

import re

from ..text import clip

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator


# Nobody writes a longer sentence. The bound also keeps the time for regexes linear in the message's length.
LONGEST = 500
_SHORTEST_WRAPPED_LINE = 61  # characters; a shorter line was ended on purpose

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
    """A paragraph or a list item, split into `sentences`. `listed` is True for a list item.

    `under` is the heading, or the sentence ending in a colon, that introduces the passage; or "".
    """

    def __init__(self, under: str, text: str, listed: bool) -> None:
        self.under = under
        self.listed = listed
        self.sentences = [part for part in _END.split(_unemphasised(text)) if part.strip()]


def passages(text: str) -> Iterator[Passage]:
    """Yield the paragraphs and list items of a Markdown message.

    Code, quotations, tables, link targets, blocks in XML-like tags and pasted program output are left out.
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
    """Yield (line, is a list item) for each line of prose or heading, rejoining lines wrapped in mid-sentence."""
    held: list[str] = []
    listed = False
    for raw in _outside_fences(text):
        line = raw.strip()
        bullet = _BULLET.match(line)
        is_mid_sentence = held and len(held[-1]) >= _SHORTEST_WRAPPED_LINE and held[-1][-1] not in ".!?:"
        if is_mid_sentence and line[:1].islower():
            held.append(line)
            continue
        if held:
            yield " ".join(held), listed
        listed = bool(bullet)
        if bullet:
            line = line[bullet.end() :]
        is_heading = not bullet and line.lstrip("#").startswith(" ")
        is_code = not bullet and raw.startswith(("    ", "\t"))
        is_kept = is_heading or not (is_code or _PASTED.match(line[:LONGEST]))
        held = [line] if line and is_kept else []
    if held:
        yield " ".join(held), listed


def _outside_fences(text: str) -> Iterator[str]:
    """Yield the lines of `text`, with one "" in place of each fenced code block or block in XML-like tags."""
    closer = ""
    for raw in text.splitlines():
        line = raw.strip()
        if closer:
            if line.startswith(closer) or line.endswith(closer):
                closer = ""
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
_SHIPPING = r"\b(?:commit|push|stag)\w*"  # "I have not committed" is untrue after the next commit


def outcome(answer: str) -> tuple[str, str]:
    """Return (summary, warning) for an agent's final message. Either may be "".

    The summary is the message's opening, as one line of prose. The warning is a sentence near its end such as "I could
    not run the tests".
    """
    found = [passage for passage in passages(answer) if passage.sentences]
    said = [sentence for passage in found for sentence in passage.sentences]
    if said and len(said) < 3 and re.match(_INTENTION, said[-1].lower()):  # the turn was cut off before it acted
        return "", ""
    caveat = next(filter(_is_caveat, reversed(said[1:][-_CLOSING_SENTENCES:])), "")
    text = _on_one_line(found, caveat)
    is_plain = len(said) == 1 or (said and not text)  # such as "Done", to which we add no full stop
    return clip(said[0] if is_plain else text, _OUTCOME_CHARACTERS), clip(caveat, _CAVEAT_CHARACTERS)


def _on_one_line(found: list[Passage], caveat: str) -> str:
    """Join paragraphs and list items into one line, without the sentence `caveat` and filler such as "All done"."""
    text = ""
    for passage, following in zip(found, [*found[1:], None]):
        sentences = [each for each in passage.sentences if each != caveat and not re.match(_PREAMBLE, each.lower())]
        is_list_next = bool(following and following.listed)
        if sentences and sentences[-1].endswith(":") and not is_list_next:  # it introduced code or a table
            lead_in = sentences.pop()
            if lead_in.count(" ") > 4:
                sentences.append(lead_in[:-1] + ".")
        if line := " ".join(sentences):
            if line[-1] in ".!?:。！？…":
                text += line + " "
            elif passage.listed and is_list_next:
                text += line + "; "
            else:
                text += line + ". "
    return text


def flattened(text: str) -> str:
    """Return the sentences of a Markdown document joined into one line, without its headings, code and tables."""
    return " ".join(sentence for passage in passages(text) for sentence in passage.sentences)


def _is_caveat(sentence: str) -> bool:
    said = sentence[:LONGEST].lower()
    return said[-1] not in "?:" and bool(re.search(_CAVEAT, said)) and not re.search(_SHIPPING, said)

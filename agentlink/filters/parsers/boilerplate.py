"""Removes the boilerplate that review bots put in GitHub comments: hidden state, badges, adverts and repetition."""

from __future__ import annotations

import re

# A code block is found first, so that nothing inside it is taken for markup.
_CODE = r"(?P<code>^[> ]*(?P<fence>`{3,})[^`\n]*\n[\s\S]{0,20000}?^[> ]*(?P=fence)|`[^`\n]{1,300}`)"
_COMMENT = re.compile(_CODE + r"|<!--(?P<comment>(?:[^<-]|-(?!->)|<(?!!--))*)-->", re.MULTILINE)
_BOTS_COMMENT = re.compile(r"(?i)auto-?generated|\b(?:bot|start|end|state)\b|^\s*(?:\S+(?: \S+)?\s*$|\{)|\S{200}")
_FILE = re.compile(r"\w\.[a-z]{1,5}(?:#L|:)\d")
_DECORATION = re.compile(
    _CODE
    + r"|<a\s[^<>]*>\s*(?:<picture>\s*(?:<source[^<>]*>\s*)*)?(?P<image><img[^<>]*>)\s*(?:</picture>\s*)?</a>"
    + r"|\[!\[(?P<alt>[^\][\n]*)\]\([^()\s]*\)\]\([^()\s]*\)"
    + r"|!\[(?P<badge>[^\][\n]*)\]\(https://[^()\s]{0,200}(?:shields\.io|badge|\.svg)[^()\s]{0,300}\)"
    + r"|</?(?:blockquote|sub|sup|div|picture)>|&nbsp;",
    re.MULTILINE,
)
_ALT = re.compile(r'\balt="([^"]*)"')
_DETAILS = re.compile(r"<details[^<>]{0,40}>\s*(?:>\s*)*(?:<summary>(.{0,300}?)</summary>)?|</details>")
_STOCK_TITLE = re.compile(
    r"(?i)\W*(?:share|tips?|poem|finishing touches|review (?:info|details)|run configuration|configuration used"
    r"|files selected for processing.*|learnings (?:used|added)|dependabot commands.*|about \w+ in github)\W*$"
)
_RESTATING_TITLE = re.compile(r"(?i)\bprompt\b.*\b(?:ai|agents?)\b|committable suggestion")
_STOCK_LINE = re.compile(
    r"(?m)^[> ]*(?:Thanks for using \[|Comment `@[\w-]+ help`|Carefully review the code before committing"
    r"|‼️ \*\*IMPORTANT\*\*\s*$|Verify each finding against (?:the )?current code|Useful\? React with "
    r"|Note: If this suggestion doesn't match your team's|\W{0,3}Tip: You can (?:configure|customize) "
    r"|Dependabot will resolve any conflicts with this PR|\[//\]: # \().*\n?"
)
_NAME = re.compile(r"\w*(?:[\d_]|[a-z][A-Z])\w*|\w+(?=[./]\w)")
_BLANK_LINES = re.compile(_CODE + r"|^(?:[> ]*\r?\n){2,}", re.MULTILINE)


def strip(text: str, keeps_hints: bool) -> str:
    """Return the Markdown `text` of a GitHub comment without the boilerplate that bots add.

    With `keeps_hints`, HTML comments that seem written for people, such as a PR template's instructions, are kept.
    """

    def without_comment(match: re.Match[str]) -> str:
        comment = match["comment"]
        is_kept = match["code"] or _FILE.search(comment[:300]) or (keeps_hints and not _BOTS_COMMENT.search(comment))
        return match[0] if is_kept else ""

    short = _without_stock_details(_COMMENT.sub(without_comment, text))
    if short != text or "<img" in text or "![" in text:
        short = _DECORATION.sub(_undecorated, short)
    short = _STOCK_LINE.sub("", short)
    if short == text:
        return text
    return _BLANK_LINES.sub(lambda match: match["code"] or "\n", short).lstrip("\r\n")


def _undecorated(match: re.Match[str]) -> str:
    """Return the text that replaces a matched Markdown badge or image: its label in brackets, or nothing.

    Code and uploaded screenshots are returned unchanged.
    """
    if match["code"] or "user-attachments" in match[0] or "user-images" in match[0]:
        return match[0]
    alt = _ALT.search(match["image"] or "")
    label = alt[1] if alt else match["alt"] or match["badge"]
    if label:
        return f"[{label}]"
    return " " if match[0] == "&nbsp;" else ""


def _without_stock_details(text: str) -> str:
    """Return `text` without the HTML `<details>` sections that are bot boilerplate or repeat an earlier finding."""
    opened: list[re.Match[str]] = []
    sections: list[tuple[int, int, str]] = []
    for tag in _DETAILS.finditer(text):
        if tag[0] != "</details>":
            opened.append(tag)
        elif opened:
            opening = opened.pop()
            title = opening[1] or ""
            if _STOCK_TITLE.match(title) or _RESTATING_TITLE.search(title):
                sections.append((opening.start(), tag.end(), title))
    pieces: list[str] = []
    said: set[str] = set()
    done = 0
    for start, end, title in sorted(sections):
        if start < done:
            continue  # it lies inside one that has been dealt with
        pieces.append(text[done:start])
        said.update(_names(pieces[-1]))
        if not _STOCK_TITLE.match(title):
            names = _names(text[start:end])
            if not names.issubset(said):
                pieces.append(text[start:end])
                said.update(names)
        done = end
    return "".join(pieces) + text[done:]


def _names(text: str) -> set[str]:
    """Return the identifiers, numbers and parts of paths in a text."""
    return {name for word in text.split() for name in _NAME.findall(word[:200])}

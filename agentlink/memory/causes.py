"""Finds the cause of a bug in an agent's final message, by English wording such as "the root cause was".

A diagnosis is worth keeping because it is what a later agent would spend most time on.
"""

from __future__ import annotations

import re
from itertools import takewhile

from ..work.prose import LONGEST, Passage, passages

_NOUN = r"(?:(?:actual|real|underlying|original|main) )?(?:cause|problem|bug|issue|culprit|catch|gotcha)"
_FAILED = r"(?:fail(?:ed|s|ing)|broke|breaks|crash(?:ed|es|ing)|hung|hangs)"
_STATED = (
    rf"\broot cause(?: \S+){{0,6}}?(?::| is| was) |^(?:the )?(?:cause|problem|bug|culprit|diagnosis): \S"
    rf"|(?:^|\b(?:because|so) )the {_NOUN}(?: here)? (?:was|is that|is in) (?!(?:not|now|fixed|resolved|closed)\b)"
    r"|\b(?:was|were) the (?:cause|problem|culprit|missing piece)\b|^it turn(?:s|ed) out\b"
    r"|\b(?:known|confirmed|upstream) (?:bug|limitation) (?:in|of)\b|\b(?:was|were|is|are) caused by\b"
    rf"|\b(?:failures?|errors?|crash) (?:is|was|are|were|comes?|came) (?:from|due to)\b"
    rf"|\b(?:{_FAILED}|failure) (?:\S+ ){{0,5}}?(?:because|due to)\b"
)
_ANNOUNCED = rf"^(?:the )?(?:root cause|diagnosis|{_NOUN}|why it {_FAILED}|what was wrong)(?: was| is)?\W*$"
_UNSURE = r"^(?:if|unless|when you)\b|\b(?:likely|maybe|perhaps|probably|might|could be|i think|i suspect|would)\b"
_LEAST_WORDS = 10
_MOST_SENTENCES = 4


def found_in(answer: str) -> str:
    """Return the first cause of a bug that the message `answer` states, with the next few sentences; or ""."""
    found = [passage for passage in passages(answer) if passage.sentences]
    for index, passage in enumerate(found):
        for at, sentence in enumerate(passage.sentences):
            words = sentence[:LONGEST].lower()
            is_announced = not at and re.search(_ANNOUNCED, passage.under.lower())
            if (is_announced or re.search(_STATED, words)) and not re.search(_UNSURE, words):
                text = _joined(passage.sentences[at:] + _list_after(passage, found[index + 1 :]))
                if len(text.split()) >= _LEAST_WORDS:
                    return text
    return ""


def _list_after(passage: Passage, later: list[Passage]) -> list[str]:
    """Return the sentences of the list items at the start of `later`, if they continue `passage`; or else [].

    They do if `passage` is a paragraph that ends in a colon, or an item under a heading such as "Root cause".
    """
    goes_on = re.search(_ANNOUNCED, passage.under.lower()) if passage.listed else passage.sentences[-1].endswith(":")
    items = takewhile(lambda item: item.listed and bool(goes_on), later)
    return [sentence for item in items for sentence in item.sentences]


def _joined(sentences: list[str]) -> str:
    """Join the first few sentences into one text, stopping at a question or a sentence that introduces code."""
    text = ""
    for sentence in sentences[:_MOST_SENTENCES]:
        if sentence.endswith("?") or len(text) + len(sentence) > LONGEST:
            break
        if text:
            text += " " if text[-1] in ".!:" else ". "
        text += sentence
    return text.rpartition(". ")[0] if text.endswith(":") else text

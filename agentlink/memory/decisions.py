"""Finds the decisions in an agent's final message by their English wording, such as "I chose X because Y".

Doubtful sentences are skipped: a false decision misleads every later agent, while a missed one is still in its task's
stored outcome.
"""

from __future__ import annotations

import re

from ..work.prose import LONGEST, passages

# Under a heading or lead-in with one of these words, the text is a proposal or a quotation, and no decision.
_NOT_SETTLED = (
    r"\b(?:options?|alternatives?|next|plan|todo|to do|follow-ups?|future|ideas?|suggest\w*|recommend\w*|propos\w+"
    r"|questions?|unresolved|undecided|outstanding|could|might|would|pending|open|needed|remaining|possible|says?|said|wrote|reads|output|log|error"
    r"|translate|examples?|quote|email)\b"
)
# "`cart.py`: Replaced this with that" and "Added a helper, so…" tell what was edited.
_EDIT = (
    r"^(?:\S+ ){0,6}?\S*(?:CODE|\w\.\w{1,4})\S*(?: \S+){0,4}?(?::| —) "
    r"|^(?:\w+(?: \d)?: )?(?:added|replaced|swapped|migrated|moved)\b(?!.*\b(?:because|since)\b)"
)

_QUOTED = r'`[^`]*`|"[^"]*"|“[^”]*”|(?<!\w)\'[^\']*\'(?!\w)'
_FILLER = r"^(?:(?:ok(?:ay)?|no|yes|yeah|so|and|but|also|actually|please|right|well|oh|btw|note|important)\b[ ,:;-]*)+"
_DOUBT = (
    r"^(?:if|had|once|unless|suppose|imagine|assuming|say|maybe|perhaps|should|shall|can|could|would|do (?:we|you|i)"
    r"|does|did|is|are|why (?:did|do|does|is|are|not|would)|what|which|how|whether|before deciding|sorry|try|consider"
    r"|option \w+|alternative\w*|either|next|later|tomorrow)\b"
    r"|\b(?:maybe|perhaps|probably|might|i think|i guess|i wonder|thinking (?:about|of)|not sure|unclear|undecided"
    r"|recommend\w*|suggest\w*|propos\w+|said|says?|according to|let me know|up to you|your call|(?:i|we)'d"
    r"|(?:i|we|you) (?:could|would|may)|if (?:we|i|not)|wrong|by mistake|accidentally|mistakenly|typo|tried)\b"
)
_ONE_OFF = (
    r"\b(?:this (?:time|task|once|one|page|line|run|pr|session|turn)|just (?:now|once)|right now|today|yet"
    r"|until i|on line \d+|temporarily)\b|^do(?:n't| not)\b.*\bfor now\b"
)
# Choosing how to go about the work is not a decision about the project.
_PROCESS = (
    r"\b(?:to|and) (?:take a|look|check|read|investigate|inspect|start|begin|wait|ask|stop here|re-?run|run|debug|dig"
    r"|reproduce|verify|confirm|find|see|search|double-check|try)\b"
    r"|\b(?:grep|rg|ripgrep|sed|debugger|git (?:bisect|log|blame|stash|diff))\b"
    r"|\b(?:with|use) (?:(?:your|that|this|the) (?:plan|idea|suggestion|approach|one|first|second|third|former|latter)"
    r"(?: one| option)?|it|that|this|option \w+)\W*$"
)
# The verbs of choosing have everyday senses too: their object is then a person, an occasion or a place to work in.
_NO_CHOICE = (
    r"\b(?:(?:went|go|going|gone|stick|stuck|agreed) with|chose|picked) (?:you|him|her|them|me|us)\b"
    r"|\b(?:use|with|chose|picked) (?:\S+ ){0,2}(?:meeting|stand-?up|call|morning|afternoon|break|chance|opportunity)"
    r"(?: to\b|$)|\b(?:switch|mov)\w* (?:back |over |on )?to (?:\S+ ){0,3}(?:branch|worktree|checkout|terminal|tab)\b"
    r"(?! (?:per|names?|naming|protection|model|based|for (?:each|every))\b)"
    r"|\bavoided (?:re-?)?(?:running|reading|pushing|committing|deploying|opening)\b"
)
# "We switched to X and the build broke" reports a fault.
_MISHAP = (
    r"\b(?:and|but) (?:now |then |since then )?(?:\S+ ){0,4}?(?:broke|breaks|broken|fail(?:s|ed|ing)|crash\w+|hangs"
    r"|stopped working|(?:does|do|did|wo|is|are)n't (?:work|build|start|load|compile|run)\w*)\b"
)

_REASON = (
    r"\b(?:because|since|so|as (?:it|they|there|the|we|that|this)|given that|due to|which \w+s|to (?:avoid|keep|cut"
    r"|limit|prevent|reduce|save|allow|support|match|stay|make|preserve|ensure|simplify|minimi[sz]e))\b"
    r"|[;:—] (?:it|they|that|this|the|we|a|an)\b"
)
_CONTRAST = r"\b(?:instead of|rather than|in favou?r of)\b"
_GIVES_REASON = (
    r"^(?:because|the reason|reason:|why:|rationale|otherwise|(?:this|that) way|(?:it|they)(?:'s|'re| \w+)"
    r"|(?:this|that)(?:'s| \w+s| is))\b"
)

_WE = r"\b(?:i|we)(?:'ve| have)? (?:(?:also|then|finally|therefore|ultimately|just|\w+ly) )?"
_DID = rf"(?:^|: |{_WE})"  # a report often drops its subject
_DECLARED = (
    r"^(?:\w+ )?decision: \w|^(?:the|our|my) (?:decision|choice|trade-?off)(?: \w+ made)? (?:is|was) to\b"
    rf"|{_DID}(?:decided (?:to|not to|on|against|that)|chose|opted|elected|went with|settled on|landed on"
    r"|standardi[sz]ed on|adopted)\b|\b(?:i|we)(?:'ve| have)? agreed (?:to|on|that|with .* that)\b"
    r"|\b(?:i|we)(?:'ve| have) (?:chosen|gone with)\b"
    r"|\b(?:i'm|we're|i am|we are) (?:going with|sticking with|standardi[sz]ing on)\b"
    r"|\b(?:from now on|from here on|henceforth)\b|^(?:going|moving) forward(?:,| (?:we|i|all|always|never|use)\b)"
)
# These report plain work too, so they count only with a reason.
_WEIGHED = (
    rf"{_DID}(?:picked(?! up)|stuck (?:with|to)|ruled out|rejected|avoided|pinned|kept(?! (?:\w+ing|it)\b)"
    r"|(?:switched|migrated|moved)\b.* from (?!CODE to CODE).* to|(?:switched|migrated) (?!.*\bbranch\b)(?:.* )?to"
    r"|replaced .* with|swapped .* for|did(?:n't| not) (?:add|use))\b"
    rf"|{_WE}(?:left|kept|made|used) .*\b(?:on purpose|deliberately|intentionally)\b"
    rf"|{_WE}(?:deliberately|intentionally)\b|\b(?:is|are) (?:deliberately|intentionally)\b|\bon purpose\b"
    r"|\b(?:was|were) chosen\b|\bwe(?:'ll| will) use\b"
)
_BUILT = (
    rf"{_DID}(?:used|put|made|stored|kept|wrapped|implemented|built|wrote|added|dropped|modell?ed|placed)\b"
    r"|\b(?:i'm|we're) using\b|\b(?:uses|runs as|(?:is|are) (?:stored|kept))\b"
)
_FAULT = r"\b(?:bug|failed|fails|failure|cause[ds]?|problem|crash\w*|broke\w*|happened|incorrect\w*)\b"


def found_in(text: str) -> list[str]:
    """Return the decisions in a final message, each with its reason where one is given."""
    prose = [passage for passage in passages(text) if not passage.listed]  # a list tells what was done
    said = [(passage, sentence) for passage in prose for sentence in passage.sentences]
    found: dict[str, None] = {}
    for index, (passage, sentence) in enumerate(said):
        if len(sentence) > LONGEST or sentence.count(" ") < 2 or sentence.rstrip(")\"'").endswith(("?", ":")):
            continue
        under = passage.under.lower()
        if under and re.search(_NOT_SETTLED, under):
            continue
        words = _bare(sentence)
        reason = ""
        if index + 1 < len(said):
            later, following = said[index + 1]
            near = later is passage or following.lower().startswith(("the reason", "reason:", "why:", "rationale"))
            if near and _explains(following) and not re.search(r"\b(?:because|since)\b", words):
                reason = following
        is_fragment = sentence[0].islower() and sentence.endswith(",")
        if _in_doubt(words) or is_fragment or re.search(_EDIT, words):
            continue
        if _is_choice(words, bool(reason)):
            found[f"{sentence} {reason}".strip()] = None
    return list(found)


def _bare(sentence: str) -> str:
    """Return a sentence in lower case, without an opening such as "ok, so", and with "CODE" for each quoted span."""
    return re.sub(_FILLER, "", re.sub(_QUOTED, "CODE", sentence.lower())).rstrip(".! ")


def _explains(sentence: str) -> bool:
    """Return True if `sentence` starts like a reason for the sentence before, as with "That way"."""
    return len(sentence) <= LONGEST and sentence[-1] not in "?:" and bool(re.search(_GIVES_REASON, sentence.lower()))


def _claim(words: str) -> str:
    """Return the part of a sentence before "because", "since" or "so that", which leaves out its reason."""
    return re.split(r"\b(?:because|since|so that)\b", words, maxsplit=1)[0] or words


def _in_doubt(words: str) -> bool:
    """Return True if a sentence is tentative, holds only for now, or is not about a choice for the project."""
    claim = _claim(words)
    return any(re.search(pattern, claim) for pattern in (_DOUBT, _ONE_OFF, _PROCESS, _NO_CHOICE, _MISHAP))


def _is_choice(words: str, explained: bool) -> bool:
    """Return True if a sentence states a choice. `explained` is True if the next sentence gives a reason."""
    if re.search(_DECLARED, words):
        return True
    if not (explained or re.search(_REASON, words)) or re.search(_FAULT, _claim(words)):
        return False
    return bool(re.search(_WEIGHED, words) or (re.search(_CONTRAST, words) and re.search(_BUILT, words)))

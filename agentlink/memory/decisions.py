"""Finds decisions in English prose by their wording, and tells when one overrules another.

A false decision misleads every later agent and a missed one is still in its task's outcome, so doubt means no.
"""

from __future__ import annotations

import re

from .prose import LONGEST, passages

# What an introduction says of the lines under it.
_NOT_SETTLED = (
    r"\b(?:options?|alternatives?|next|plan|todo|to do|follow-ups?|future|ideas?|suggest\w*|recommend\w*|propos\w+"
    r"|questions?|unresolved|undecided|outstanding|could|might|would|pending|open|needed|remaining|possible|says?|said|wrote|reads|output|log|error"
    r"|translate|examples?|quote|email)\b"
)
_SETTLED = r"^(?:\w+ ){0,2}(?:decisions?|choices)(?: made| taken| i made| captured| recorded)?:?$"
_LEAST_LISTED_WORDS = 5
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
# With these, "the plan" or "a new office" is as likely as a tool. Without a name, they need a reason or a rival.
_LOOSE = (
    r"\b(?:(?:switch|move)d? to|stick (?:with|to)|(?:'ll|will) use|^i (?:chose|picked))"
    r" (?:an?|the|this|that|my|your|our|another)\b"
)
_GROUNDS = r"\b(?:because|since|over|not|from now on|for (?:all|every|each|new))\b"
# What follows it is the point of the sentence, which is then a report of a fault.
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

_VERB = (
    r"(?:use|run|add|put|keep|write|make|prefer|avoid|pin|pass|call|commit|push|force-push|merge|rebase|edit|modify"
    r"|change|touch|delete|remove|log|print|ask|check|test|mock|store|return|import|include|format|name|update|create"
    r"|validate|wrap|handle|throw|raise|catch|deploy|install|squash|sign|follow|skip|hard-?code|expose|send|set|start"
    r"|go|branch|document|answer|reply|respond|leave|disable|bump|read|open|build|lint|escape|quote|sort|rely|assume)"
)
_HERE = r"\b(?:(?:in|for|across|throughout) (?:this|the whole|our) (?:repo|repository|project|codebase|code base))\b"
_STANDING = (
    rf"(?:^|[,;:] |\b(?:you|we)(?: should| must)? |\byou to )(?:always|never) {_VERB}\b"
    r"|^do(?:n't| not) ever\b|^do(?:n't| not) .*(?:, ever|\banywhere|\bany ?more|\bever again)\b"
    r"|\b(?:must|should) (?:always|never) (?:be|have|go|use)\b|^(?:all|every) .*\bmust (?:have|be|use|go|include)\b"
    r"|^in (?:the )?future\b|^as a rule\b|^(?:\w+ )?(?:rule|convention|policy): \w"
    r"|\b(?:our|the team's|the house) (?:convention|policy|rule|standard|style) is\b"
    r"|^(?:remember|keep in mind|bear in mind)(?: that|:) "
    r"|^(?:whenever|every time|each time|any ?time) you\b"
    r"|^(?:i |we )?prefer (?!the (?:\w+ one|first|second)|th(?:is|at)\b)"
    rf"|^(?:{_VERB}|do(?:n't| not) {_VERB}|we (?:do(?:n't| not) )?use)\b.*{_HERE}|^{_HERE},? (?:we |don't )?{_VERB}\b"
    r"|^(?:we )?(?:only )?use (?!an? |the )\S+(?: \S+){0,3}(?:, not|, never| not| instead of| rather than) \S+$"
    r"|^only use .*\bnever\b|^we (?:no longer|only) (?:use|support|allow|target)\b"
    r"|^stop (?:using|adding|writing|putting|creating) (?!so |too )"
    rf"|^let's (?:go with|stick (?:with|to)|standardi[sz]e on|switch to|use .*(?:{_CONTRAST}|\bbecause\b))"
    r"|^go with .*\b(?:because|since)\b|\bwe(?:'ll| will) (?:use|go with|stick with)\b"
    r"|^we(?:'ve| have)? (?:switched|migrated|moved) (?:from .* )?to\b"
)


def found_in(text: str, by_user: bool) -> list[str]:
    """The decisions in a user's prompt or an agent's final message, each with its reason where one is given."""
    said = [(passage, sentence) for passage in passages(text) for sentence in passage.sentences]
    found: dict[str, None] = {}
    for index, (passage, sentence) in enumerate(said):
        if len(sentence) > LONGEST or sentence.count(" ") < 2 or sentence.rstrip(")\"'").endswith(("?", ":")):
            continue
        under = passage.under.lower()
        if under and re.search(_NOT_SETTLED, under):
            continue
        words, reason = _bare(sentence), ""
        if index + 1 < len(said):
            later, following = said[index + 1]
            near = later is passage or following.lower().startswith(("the reason", "reason:", "why:", "rationale"))
            if near and _explains(following) and not re.search(r"\b(?:because|since)\b", words):
                reason = following
        is_fragment = sentence[0].islower() and sentence.endswith(",")
        if _in_doubt(words) or is_fragment or (not by_user and re.search(_EDIT, words)):
            continue
        is_item = passage.listed and sentence is passage.sentences[0] and len(words.split()) >= _LEAST_LISTED_WORDS
        listed = is_item and bool(re.search(_SETTLED, under))
        if listed or (_is_instruction(words) if by_user else _is_choice(words, bool(reason))):
            found[f"{sentence} {reason}".strip()] = None
    return list(found)


def _bare(sentence: str) -> str:
    """In lower case, with no opening filler, and with one word in place of each quotation or piece of code."""
    return re.sub(_FILLER, "", re.sub(_QUOTED, "CODE", sentence.lower())).rstrip(".! ")


def _explains(sentence: str) -> bool:
    return len(sentence) <= LONGEST and sentence[-1] not in "?:" and bool(re.search(_GIVES_REASON, sentence.lower()))


def _claim(words: str) -> str:
    """A reason may well hold a "might" or a "failed"; what comes before it may not."""
    return re.split(r"\b(?:because|since|so that)\b", words, maxsplit=1)[0] or words


def _in_doubt(words: str) -> bool:
    claim = _claim(words)
    return any(re.search(pattern, claim) for pattern in (_DOUBT, _ONE_OFF, _PROCESS, _NO_CHOICE, _MISHAP))


def _is_instruction(words: str) -> bool:
    if re.search(_LOOSE, words) and not (re.search(_GROUNDS, words) or re.search(_CONTRAST, words)):
        return False
    return bool(re.search(_DECLARED, words) or re.search(_STANDING, words))


def _is_choice(words: str, explained: bool) -> bool:
    if re.search(_DECLARED, words):
        return True
    if not (explained or re.search(_REASON, words)) or re.search(_FAULT, _claim(words)):
        return False
    return bool(re.search(_WEIGHED, words) or (re.search(_CONTRAST, words) and re.search(_BUILT, words)))


_NAME = r"(?:the |an? |using )?([\w@][\w@./+#-]*)"
_DROPS = (
    r"\b(?:instead of|rather than|not(?: to)? use|don't use|never use|no longer use|stop using|stopped using"
    rf"|dropped|drop|replaced|replace|against|away from) {_NAME}",
    rf"\b(?:switch|migrat|mov)\w* (?:\S+ ){{0,4}}?from {_NAME} to\b",
    rf"\b(?:chose|chosen|picked|prefer|went with) (?:\S+ ){{1,3}}?over {_NAME}",
    rf"\buse (?:\S+ ){{1,4}}?(?:not|never) {_NAME}",
)
_ADOPTS = (
    r"\b(?:use|uses|used|using|chose|chosen|picked|prefer|adopted|(?:go|going|went|stick|stuck) with|opted for"
    rf"|(?:settled|decided|standardi[sz]ed) on|in favou?r of|(?:switch|migrat|mov)\w* (?:\S+ ){{0,6}}?to"
    rf"|replaced \S+ with) {_NAME}"
)
_PLAIN = frozenset(
    "a an the i we i've we've we'll i'll let's you it this that our all any and or but to of in on for from with as at "
    "is are be do don't not no never always only now here please actually ok so going forward everything everywhere "
    "project repo repository codebase instead rather than over use uses used using chose chosen picked prefer adopted "
    "go went stick stuck opted settled decided switch switched migrate migrated move moved replace replaced drop "
    "dropped stop stopped longer favor favour against away decision have will".split()
)


def supersedes(new: str, old: str) -> bool:
    """True if `new` turns down by name what `old` chose, and is not about some other part of the project."""
    new, old = _statement(new), _statement(old)
    dropped, chosen = _dropped(new), _adopted(old)
    if not dropped & chosen:
        return False
    # "Use SQLite instead of Redis for the cache" leaves "Redis for the queue" alone, and "Use Redis" too.
    scope = _words(new) - dropped - _adopted(new)
    old_scope = _words(old) - chosen - _dropped(old)
    return scope == old_scope if scope else not old_scope or _is_sweeping(new)


def _statement(text: str) -> str:
    plain = " ".join(text[:1000].lower().replace("`", "").replace("’", "'").split())
    return re.split(r"\b(?:because|since|so|which|as it|to avoid|to keep)\b|[;—]|\. ", plain)[0].replace(",", "")


def _names(found: list[str]) -> set[str]:
    return {name.rstrip(".").removesuffix("s") for name in found if name.rstrip(".") not in _PLAIN}


def _dropped(claim: str) -> set[str]:
    return _names([name for pattern in _DROPS for name in re.findall(pattern, claim)])


def _adopted(claim: str) -> set[str]:
    return _names(re.findall(_ADOPTS, claim)) - _dropped(claim)


def _words(claim: str) -> set[str]:
    return _names(re.findall(r"[\w@][\w@./+#'-]*", claim))


def _is_sweeping(claim: str) -> bool:
    return bool(re.search(r"\b(?:from now on|going forward|always|never|every(?:where|thing)|no longer)\b", claim))

"""The task that a prompt sets, if it sets one."""

from __future__ import annotations

from .. import envelope
from ..redact import mask
from . import terms

OPENING = "[agentlink memory]"
CLOSING = "[end of agentlink memory]"
OUTCOME = "\nOutcome: "

READ_CHARACTERS = 20_000  # masked before it is cut, since half a secret would not be recognised
_TASK_CHARACTERS = 300
_LONGEST_CHATTER = 80
_CLIENT_COMMANDS = ("/", "/clear", "/compact", "/exit", "/help", "/model", "/new", "/quit", "/resume", "/status")
_CHATTER = frozenset(
    """ok okay kk yes yep yeah yup no nope sure fine good great nice cool perfect awesome excellent right alright
    thanks thank thx ty you please pls continue go on ahead proceed carry keep going do it that this so then now and
    again try retry next done stop wait hmm hm huh hi hello hey lgtm looks sounds works to me very much lot the
    let lets us agreed agree correct exactly got makes sense option both all first second one for with well job work
    resume finish approved approve sorry oops bye 好 好的 继续 谢谢 是的 可以 对 嗯 はい""".split()
)


def own_words(prompt: str) -> str:
    """A prompt without the briefings that we added to it."""
    first, *rest = prompt.split(OPENING)
    return (first + "".join(part.partition(CLOSING)[2] for part in rest)).strip()


def _is_chatter(prompt: str) -> bool:
    if len(prompt) > _LONGEST_CHATTER:
        return False
    if prompt.startswith("/") and len(prompt.split()) == 1:  # any other, such as /review, is work of its own
        return prompt in _CLIENT_COMMANDS
    return all(word in _CHATTER or (word.isascii() and len(word) < 2) for word in terms.pieces(prompt.lower()))


def of(prompt: str) -> str:
    """On one line, masked and cut short. "" if it only steers the work in hand: "ok", "2", "/compact"."""
    prompt = own_words(prompt)
    if _is_chatter(prompt) or envelope.is_wrapped(prompt):
        return ""
    return terms.clip(mask(prompt[:READ_CHARACTERS]), _TASK_CHARACTERS)

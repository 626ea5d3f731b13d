"""Extracts the user's own words from a prompt, and classifies the prompt.

A prompt is a request (a new task), steering (a follow-up such as "why?") or a chore (git housekeeping such as "commit
and push"). This module runs in the hook for every prompt, so it avoids `re`, which is slow to import.
"""

from __future__ import annotations

from . import agents, envelope, words
from .records import BY_JOB, BY_QUESTION, CHORE, REQUEST, STEERING

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

BRIEFING_START = "[agentlink memory]"
BRIEFING_END = "[end of agentlink memory]"
HANDOFF_START = "[agentlink handoff]"
HANDOFF_END = "[end of agentlink handoff]"
CARRY_ON = "Carry on with the work of "
READ_CHARACTERS = 20_000

_OPENING_PROMPTS = 6
_ID_SHOWN = 13
_LONGEST_SENDER = 60
_MOST_BLOCKS = 50
_LONGEST_TAG = 200
_NOT_THE_USERS = ("system", "ide_", "context", "notification", "instructions")  # in the name of a tag
_PLAN_LABELS = ("plan:", "plan -", "plan —", "implementation plan:")
_LONGEST_ASIDE = 160  # characters of a prompt that may still be steering or a chore
_CHATTER = frozenset(
    """ok okay kk yes yep yeah yup no nope sure fine good great nice cool perfect awesome excellent right alright
    thanks thank thx ty pls continue go ahead proceed carry keep going now again try retry next done stop wait hmm hm
    huh hi hello hey lgtm looks sounds works much lot agreed agree correct exactly sense option both all first second
    one well job work resume finish approved approve sorry oops bye exit quit not too still same else more rest
    stand standby
    implement apply explain change changes everything anything think mean need needed image yet really a b c
    好 好的 继续 谢谢 是的 可以 对 嗯 はい""".split()
)
_CHORES = frozenset("commit commits push pr prs merge rebase ship stash squash amend pull branch branches".split())
_TRUNKS = frozenset(("main", "master", "trunk"))
_CHORE_WORDS = frozenset(
    """create open new up out down main master trunk origin remote upstream onto draft git request latest current
    stage staged message conflict conflicts resolve existing any checkout check switch back update updated raise submit
    separate meaningful logical force directly locally file files stuff afterwards after first
    delete stale outstanding""".split()
)


def clean(prompt: str) -> str:
    """Return what the user wrote in `prompt`, without the text that clients, editors and agentlink added.

    Typed text comes first and pasted text after it. If the prompt is an accepted plan, the result starts at its
    heading.
    """
    typed, pasted = split(prompt)
    return "\n\n".join(filter(None, [typed, *pasted]))[:READ_CHARACTERS]


def split(prompt: str) -> tuple[str, list[str]]:
    """Split `prompt` into (the text that the user typed, the blocks that they pasted), dropping what programs added."""
    text = words.composed(prompt).replace("\r\n", "\n")
    for start, end in ((BRIEFING_START, BRIEFING_END), (HANDOFF_START, HANDOFF_END)):
        first, *rest = text.split(start)
        text = first + "".join(part.partition(end)[2] for part in rest)
    text, pasted = _without_blocks(_after_editors_notes(text))
    if text.startswith("```") and text.count("```") > 1:
        fenced, _, after = text[3:].partition("```")
        text = after.strip()
        pasted = [f"```{fenced}```", *pasted]
    return _plan_by_its_heading(text), pasted


def handoff_pointer(agent: str, id: str, tokens: int) -> str:
    """Return the prompt that tells a new session to take over the work of the session `id` of the client `agent`.

    The prompt only names that session and the handoff's budget in `tokens`. It contains none of the session's text.
    """
    return (
        f"{CARRY_ON}{agent}:{id}\n\n{HANDOFF_START} Its handoff of up to {tokens} tokens comes with this prompt. "
        f"If you do not have it, first run `agentlink handoff {id}`. {HANDOFF_END}"
    )


def tokens_of_handoff(pointer: str) -> int:
    """Return the token budget stated in a prompt that `handoff_pointer` made, or 0 if it states none."""
    number = pointer.partition(" of up to ")[2].partition(" ")[0]
    return int(number) if number.isascii() and number.isdigit() and len(number) < 10 else 0


def handed_over_by(prompt: str) -> tuple[str, str]:
    """Return (client, session id) of the session that a handoff prompt says to take over, or else ("", "")."""
    # Older transcripts have prompts that contain the whole handoff.
    name = prompt.partition(f"{HANDOFF_START} Handoff from ")[2]
    if prompt.startswith(CARRY_ON):
        name = prompt.removeprefix(CARRY_ON)
    agent, _, id = "".join(name[:_LONGEST_TAG].split()[:1]).partition(":")
    return (agent, id) if agent in agents.NAMES else ("", "")


def _after_editors_notes(text: str) -> str:
    """Return a prompt without the notes that an editor put before it.

    An editor lists open files and attachments under headings, and ends with "## My request for …:".
    """
    if text.lstrip().startswith("#") and (at := text.find("# My request")) >= 0:
        return text[at:].partition("\n")[2]
    return text


def without_launchers_words(prompt: str) -> str:
    """Return `prompt` without the tagged blocks of instructions that an editor or a launcher added to it."""
    text = prompt
    for name, start, end in reversed(_blocks(prompt)):
        if not _is_users(name):
            text = text[:start] + text[end:]
    return prompt if text == prompt else text.strip()


def _is_users(tag: str) -> bool:
    return not any(sign in tag for sign in _NOT_THE_USERS)


def _without_blocks(text: str) -> tuple[str, list[str]]:
    """Remove the `<some-tag>` blocks from a prompt. Return (the remaining text, the blocks that the user pasted)."""
    pasted: list[str] = []
    for name, start, end in reversed(_blocks(text)):
        if _is_users(name):
            pasted.insert(0, text[start:end].partition(">")[2].rpartition("</")[0].strip())
        text = text[:start] + text[end:]
    return text.strip(), pasted


def _blocks(text: str) -> list[tuple[str, int, int]]:
    """Return (tag name, start, end) for each `<some-tag>...</some-tag>` block that a program added to `text`.

    Such a tag starts a line and has a hyphen or an underscore in its name, which standard HTML tags never have.
    """
    found: list[tuple[str, int, int]] = []
    at = after_block = 0
    for _ in range(_MOST_BLOCKS):
        if (start := text.find("<", at)) < 0:
            break
        name = text[start + 1 : start + _LONGEST_TAG].partition(">")[0].partition(" ")[0]
        is_programs = name.replace("_", "").replace("-", "").isalnum() and not name.isalnum()
        opens_line = not text[after_block:start].rpartition("\n")[2].strip()
        closing = text.find(f"</{name}", start) if is_programs and opens_line else -1
        if closing < 0:
            at = start + 1
        else:
            at = after_block = text.find(">", closing) + 1 or len(text)
            found.append((name, start, at))
    return found


def _plan_by_its_heading(text: str) -> str:
    """If the prompt `text` is a Markdown plan, strip everything before its title. Return other prompts unchanged.

    When the user accepts a plan, the client sends it as a prompt below an introductory line that ends in "plan:".
    """
    lead, _, rest = text.partition("\n")
    if lead.rstrip().endswith("plan:") and len(lead) < _LONGEST_ASIDE and rest.lstrip().startswith("#"):
        text = rest.lstrip().partition("\nIf you need specific details from before")[0]
    if not text.startswith(("# ", "## ", "### ")):
        return text
    text = text.lstrip("# ")
    for label in _PLAN_LABELS:
        if text[:30].lower().startswith(label):
            return text[len(label) :].lstrip()
    return text


def is_plan(prompt: str) -> bool:
    """Return True if `prompt` looks like a plan: a short title line, directly followed by a `## ` section."""
    title, _, rest = prompt.partition("\n")
    return len(title) < _LONGEST_ASIDE and rest.lstrip().startswith("## ")


def headline(prompt: str) -> str:
    """Return the text to use as a prompt's title: the first line if it is a plan, and else the whole prompt."""
    return prompt.partition("\n")[0] if is_plan(prompt) else prompt


def kind(prompt: str, *, is_typed: bool = True) -> str:
    """Return a prompt's kind: REQUEST for a new task, STEERING for "why?" or "fix it", CHORE for "commit and push"."""
    if len(prompt) > _LONGEST_ASIDE:
        return REQUEST
    if prompt.startswith("/") and prompt.split()[0] in ("/", *agents.SLASH_COMMANDS):
        return STEERING
    said = {word for word in words.telling(prompt) if word not in _CHATTER and not (word.isascii() and len(word) < 2)}
    is_one_word = is_typed and prompt.isascii() and prompt.isalpha() and not said & _CHORES  # often a slip of the keys
    if not said or is_one_word:
        return STEERING
    chores = said & _CHORES
    others = said - _CHORES - _CHORE_WORDS
    if not others and said & _TRUNKS:  # "ok, back to main"
        return CHORE
    first_word = next(word for word in words.telling(prompt) if word in said)
    starts_as_chore = first_word not in others
    # "Commit and push, the CI is green" is a chore. "Add push notifications" and "Add a logo, commit and push" are not.
    most_others = 2 if len(chores) > 1 and starts_as_chore else 0
    return CHORE if chores and len(others) <= most_others else REQUEST


def has_topic(task: str) -> bool:
    """Return True if `task` says what it is about. It does not if it is empty or a bare command like "/check-todos"."""
    is_bare_command = task.startswith("/") and " " not in task and task.count("/") == 1
    return bool(task) and not is_bare_command


def as_job(sender: str, prompt: str) -> str:
    """Return another agent's request as "Job from SENDER: …", so that it is never taken for the user's words."""
    who = sender.partition(" in /")[0]
    client, is_session, id = who.partition(" session ")
    if is_session:
        who = f"{client} session {id[:_ID_SHOWN]}"
    return f"Job from {who[:_LONGEST_SENDER] or 'a peer'}: {headline(prompt)}"


def opening(said: Iterable[str]) -> str:
    """Return a title for a session, given its prompts in order.

    The title is the first prompt that asks for work, among the first six. If there is none, it is the very first
    prompt.
    """
    first = ""
    for _, text in zip(range(_OPENING_PROMPTS), said):
        from_peer = envelope.unwrap(text)
        prompt = clean(from_peer[1] if from_peer else text)
        if from_peer and envelope.kind_of(text) in (BY_QUESTION, BY_JOB):
            return as_job(from_peer[0], prompt)
        if not from_peer and kind(prompt) == REQUEST:
            return headline(prompt)
        if not first:
            first = prompt if prompt and not from_peer else "…"
    return first

"""Defines `Turn`: one prompt, what the agent did for it, and how it ended. Both transcripts and hooks yield turns."""

from __future__ import annotations

from .. import envelope, prompts
from ..privacy.redact import mask
from ..records import ASIDE, BY_HOOK, BY_JOB, BY_NOTICE, BY_QUESTION, BY_USER, REQUEST, STEERING
from ..text import clip

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..records import Entry
    from ..sessions.shipping import Shipment

_TASK_CHARACTERS = 300


class Turn:
    """One prompt and all that the agent did for it.

    Secrets are masked only in `task` and `own_task`, so mask any other text before showing it. Times are in seconds.
    """

    def __init__(self, agent: str, session: str) -> None:
        self.agent = agent
        self.session = session
        self.actor = ""  # the subagent whose turn it is
        self.role = ""
        self.branch = ""
        self.commit = ""
        self.began = 0.0
        self.ended = 0.0
        self.position = 0  # of its prompt, in the transcript

        self.cause = BY_USER
        self.sender = ""  # the other agent that sent its prompt, if any
        self.said = ""  # the prompt, whole
        self.as_sent = ""  # the prompt with the blocks that an editor added, as in Entry
        self.prompt = ""  # `said` once it is cleaned
        self.kind = STEERING
        self.is_mid_turn = False  # its prompt came while the turn before was still under way
        self.own_task = ""  # the title of the task that its prompt asks for, or ""
        self.task = ""  # the task that it serves: its own, or that of the request before. "" before the first request

        self.steps: list[Entry] = []  # all that followed the prompt, oldest first: tool calls and messages
        self.files: list[str] = []  # that it changed, each relative to its worktree
        self.has_edits = False
        self.shipped: list[Shipment] = []
        self.answer = ""  # the final message
        self.is_proposal = False  # the answer is a plan that the user has yet to accept
        self.stopped = ""  # why it has no final message

    def open_with(self, said: str, cause: str = BY_USER, sender: str = "") -> None:
        """Set the turn's prompt to `said`, and classify the turn, such as a new request or a follow-up.

        `cause` is a `BY_` constant for who sent the prompt, and `sender` names the other agent, if one sent it.
        """
        self.said = said
        self.cause = cause
        self.sender = sender
        self.prompt = prompts.clean(said)
        if cause == BY_USER:
            self.kind = prompts.kind(self.prompt)
            self.own_task = task_of(self.prompt) if self.kind == REQUEST else ""
        elif cause in (BY_QUESTION, BY_JOB, BY_NOTICE):
            self._open_for_peer()
        else:
            self.kind = ASIDE if cause == BY_HOOK else STEERING
        if self.kind == REQUEST:
            self.task = self.own_task

    def _open_for_peer(self) -> None:
        """Set `kind` and `own_task` for a turn that began with another agent's message.

        A notice or a plain question does not count as a request, unless it later leads to edits.
        """
        if self.cause == BY_JOB or prompts.kind(self.prompt, is_typed=False) == REQUEST:
            self.own_task = task_of(prompts.as_job(self.sender, self.prompt))
        is_job = self.cause == BY_JOB or (self.cause == BY_QUESTION and "?" not in self.prompt[-_TASK_CHARACTERS:])
        self.kind = REQUEST if is_job and self.own_task else ASIDE

    def call_after(self, task: str) -> None:
        """Use the text `task` as this turn's prompt and title, where the real prompt only says to carry on."""
        self.prompt = task
        self.task = self.own_task = task_of(task)

    def note_edits(self) -> None:
        """Record that the turn changed files. A turn that served no task then becomes a request or a follow-up."""
        self.has_edits = True
        if self.kind == ASIDE:
            self.kind = REQUEST if self.own_task else STEERING
            self.task = self.own_task or self.task

    @property
    def typed(self) -> str:
        """Return the prompt as the user typed it, without secrets or pasted text; "" if the user did not send it."""
        return mask(prompts.split(self.said)[0][: prompts.READ_CHARACTERS]) if self.cause == BY_USER else ""


def task_of(prompt: str) -> str:
    """Return a short one-line title for the task that a prompt asks for, with secrets masked."""
    if envelope.is_wrapped(prompt):
        return ""
    return clip(mask(prompts.headline(prompt)), _TASK_CHARACTERS)  # mask first: a cut secret is not recognised

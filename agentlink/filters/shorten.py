"""The output filter's entry point: shortens a command's output, unless the saving would be too small to be worth it."""

from __future__ import annotations

from ..shell import Unparsable
from . import verdict
from .commands import Source, read_command
from .lines import Run, without_colour
from .rulebook import Rulebook
from .treatment import PASSING_LIMIT, Treatment

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


LEAST_SAVING = 0.1  # of the input: for less, the exact text is worth more than the tokens
_SHARE_OF_ROOM = 0.92  # clients count bytes, and our markers take more bytes than characters
SMALL_OUTPUT = 800  # characters
SMALL_VERBOSE_RUN = 2_000  # characters
ENOUGH_SAVING = 2_000  # characters, however long the input is
_SURE_SAVING = 40  # times the footer's size: with a short result, the tokens need no counting
_SHORT_RESULT = 8  # times shorter than the input
_LEAST_TOKENS_PER_FOOTER_CHARACTER = 0.7  # an id makes the footer dear: 2 characters a token
_BETWEEN_NAMES = str.maketrans(dict.fromkeys("/\\:;,=()[]{}<>'\"`@#*|", " "))


def _class_of(byte: bytes) -> bytes:
    """Return `a` for a letter, `0` for a digit, a space for white space and `.` for any other byte."""
    if byte.isalpha():
        return b"a"
    if byte.isdigit():
        return b"0"
    return b" " if byte.isspace() else b"."


_CLASSES = b"".join(_class_of(bytes([code])) for code in range(256))


class Shortened:
    """The output filter's result. If `cut` is True, `text` is the shortened output; otherwise it is the original.

    `text` does not include the footer line that tells the agent how to recall the full output.
    """

    __slots__ = ("text", "cut", "name", "is_check", "steps", "problems", "check")

    def __init__(self, text: str, cut: bool, name: str, is_check: bool, steps: list[str], problems: list[str]) -> None:
        self.text = text
        self.cut = cut
        self.name = name
        self.is_check = is_check
        self.steps = steps
        self.problems = problems
        self.check: verdict.Verdict | None = None


def shorten(
    command: str,
    text: str,
    exit_code: int | None,
    user_rules: str | None = None,
    footer_size: int = 45,
    was_seen: Callable[[str, str], bool] | None = None,
    room: int = PASSING_LIMIT,
) -> Shortened:
    """Shorten `text`, the output of the shell command `command`, to what an agent needs, and return the result.

    `exit_code` is None if it is unknown or the command is still running. `user_rules` is the folder of the user's
    filter rules. `footer_size` is the length of the "recall" line that the caller will append. `was_seen(command,
    digest)` returns whether the agent has already seen the failure details with that hash. `room` is how many
    characters the client would show, and no shortened text is longer.
    """
    rulebook = Rulebook(user_rules)
    try:
        command_line = read_command(command, rulebook)
    except Unparsable:
        return Shortened(
            text, False, "unparsed", False, ["unchanged: the command is not understood"], rulebook.problems
        )
    sources = command_line.sources
    rules = [source.rule for source in sources if source.rule]
    run = Run([], passed=exit_code == 0 and command_line.owns_exit_code, budget=0)
    if was_seen:
        run.was_seen = lambda digest: was_seen(verdict.plain_command(command_line), digest)
    run.steps += [f'rule "{rule.name}" from {rule.source}' for rule in rules] or ["no rule for this command"]
    is_shown_whole = len(text) <= room
    if not is_shown_whole:
        room = max(int(room * _SHARE_OF_ROOM) - footer_size, 0)
    treatment = Treatment(rulebook, run, exit_code, room, is_shown_whole)
    short = treatment.apply(command_line, text) if len(text) > 2 * footer_size else text
    cut = _pays(text, short, footer_size)
    if not cut and short != text:
        run.steps.append("unchanged: the saving would not pay for the footer")
    elif cut and len(text) <= SMALL_OUTPUT and _loses_a_name(text, short):
        cut = False
        run.steps.append("unchanged: the output is small, and a name in it would be lost")
    elif cut and _is_small_verbose_run(sources, text, run):
        cut = False
        run.steps.append("unchanged: a few tests were run verbosely, in order to read their names")
    is_check = bool(run.runners) or any(rule.keys.get("check") for rule in rules)
    names = [rule.name for rule in rules] or run.runners
    name = " + ".join(dict.fromkeys(names)) or "generic"
    shown = short if cut else text
    result = Shortened(shown, cut, name, is_check, run.steps, rulebook.problems)
    result.check = verdict.read(command_line, run, text, short, exit_code) if is_check else None
    return result


def _loses_a_name(text: str, short: str) -> bool:
    """Return True if the shortened text `short` lacks an identifier or file name that the original `text` has."""
    for word in without_colour(text).translate(_BETWEEN_NAMES).split():
        word = word.strip(".-_")
        is_file = "." in word and word.rpartition(".")[2].isalpha()
        is_camel_case = word.isalnum() and not word.isupper() and word[1:-1] != word[1:-1].lower()  # KiB is not
        if ("_" in word or is_file or is_camel_case) and word not in short:
            return True
    return False


def _is_small_verbose_run(sources: list[Source], text: str, run: Run) -> bool:
    is_verbose = any(word in ("-v", "-vv") or word.endswith("verbose") for source in sources for word in source.words)
    return is_verbose and bool(run.runners) and not run.findings and len(text) <= SMALL_VERBOSE_RUN


def _pays(text: str, short: str, footer_size: int) -> bool:
    """Return True if replacing `text` with `short` saves clearly more than the added "recall" footer line costs."""
    saving = len(text) - len(short)
    if saving < max(2 * footer_size, min(LEAST_SAVING * len(text), ENOUGH_SAVING)):
        return False
    if saving > _SURE_SAVING * footer_size and len(short) < len(text) // _SHORT_RESULT:
        return True
    return _tokens(text) - _tokens(short) > _LEAST_TOKENS_PER_FOOTER_CHARACTER * footer_size


def _tokens(text: str) -> int:
    """Estimate the model tokens in `text`, by counting newlines and runs of letters, digits or punctuation."""
    classes = text.encode(errors="replace").translate(_CLASSES)
    starts = (b" a", b".a", b"0a", b" 0", b".0", b"a0", b" .", b"a.", b"0.")
    return sum(map(classes.count, starts)) + text.count("\n")

"""Works out which command printed which part of the output of a compound command line, such as `git diff; pytest`.

Text that cannot be attributed to a command is left unshortened.
"""

from __future__ import annotations

from ..startup import lazy
from .commands import CommandLine, Source, shows_earlier_run
from .lines import visible_lines
from .parsers import diff

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    Span = tuple[int, int]  # the number of a first line, and of the line after the last

LEAST_PROGRESS = 8  # lines
LEAST_HOOKS = 3
_LOG_ENDINGS = (".log", ".out", ".txt")
MATCHING_SHARE = 0.8  # of a search's lines, that must hold a word of its pattern
# For the test runners that mark both ends of a run: its first line, and its last.
_RUN_BOUNDS = {
    "pytest": (
        lazy(r"=+ test session starts =+$|[.sxXFE]+ +\[ *\d+%\]$"),
        lazy(r"(?:=+ )?\d+ (?:passed|failed|error|skipped).* in [\d.]+s\b"),
    ),
    "unittest": (lazy(r"\w+ \([\w.]+\) \.\.\. |={70}$"), lazy(r"Ran \d+ tests? in ")),
    "jest": (lazy(r" ?(?:PASS|FAIL) +\S+\.[cm]?[jt]sx?\b"), lazy(r"Tests: +\d")),
    "vitest": (lazy(r" RUN +v\d"), lazy(r" +Tests +\d")),
    "cargo-test": (lazy(r"running [1-9]\d* tests?$"), lazy(r"test result: (?!ok\. 0 passed)")),
    "bun-test": (lazy(r"bun test v\d"), lazy(r"Ran \d+ tests? across ")),
    "node-test": (lazy(r"TAP version \d+$"), lazy(r"# duration_ms \d")),
}
_GO_TEST = lazy(r"=== (?:RUN|PAUSE|CONT|NAME) |(?:    )*--- (?:PASS|FAIL|SKIP): |(?:ok  |FAIL|\?   )\t|(?:PASS|FAIL)$")
_GO_LOG = lazy(r"    +\w+\.go:\d+: |        +\S")
_CARGO_PROGRESS = lazy(r" +(?:Compiling|Checking|Downloaded) [\w-]+ v\d")
_HOOK = lazy(r"\S.*\.(?:\.\.Passed|\(no files to check\)Skipped)$")
_MATCH = lazy(r"[^\s:]+:\d+:|[^\s:./]*[./][^\s:]*:")
_WORD = lazy(r"(?<!\\)[A-Za-z]{3,}")
# An option of git, and the lines that git then prints.
_GIT_LINES = {
    **dict.fromkeys(("--short", "-s", "-sb", "--porcelain"), lazy(r"## |[ MADRCU?!]{2} \S")),
    "--oneline": lazy(r"[0-9a-f]{7,40} "),
    "--stat": lazy(r" \S.* \| +(?:\d+|Bin)\b| \d+ files? changed"),
    "--check": lazy(r"\S+:\d+: .*\.$|\+"),
}


class Part:
    """A piece of a command line's output, with the commands (`sources`) that may have printed it.

    A piece whose `sources` is empty is never shortened.
    """

    __slots__ = ("sources", "text", "is_shared")

    def __init__(self, sources: list[Source], text: str, is_shared: bool = False) -> None:
        self.sources = sources
        self.text = text
        self.is_shared = is_shared or len(sources) > 1  # some lines may be another command's


def split(command_line: CommandLine, text: str) -> list[Part]:
    """Split a command line's output into pieces, each with the commands that may have printed it. No text is lost."""
    return [part for labelled in _between_labels(command_line, text) for part in _by_format(labelled)]


def _lines_of(text: str) -> list[str]:
    *ended, last = text.split("\n")
    lines = [line + "\n" for line in ended]
    return [*lines, last] if last else lines


def _between_labels(command_line: CommandLine, text: str) -> list[Part]:
    """Split the output at separator lines that the command line printed itself, as in `ls; echo ---; pytest`.

    An echoed line is used as a separator only if it occurs in the output exactly as often as it was echoed.
    """
    lines = _lines_of(text)
    echoed = [label for _, label in command_line.labels]
    places: dict[str, list[int]] = {}
    for label in filter(str.strip, set(echoed)):
        found = [number for number, line in enumerate(lines) if line.rstrip("\n").endswith(label)]
        if len(found) == echoed.count(label) and all(lines[number].rstrip("\n") == label for number in found):
            places[label] = found
    parts: list[Part] = []
    first_source = first_line = 0
    is_shared = False
    for next_source, label in command_line.labels:
        if label not in places:
            is_shared = True
            continue
        number = places[label].pop(0)
        if number < first_line:
            return [Part(command_line.sources, text, is_shared=True)]
        parts.append(Part(command_line.sources[first_source:next_source], "".join(lines[first_line:number]), is_shared))
        parts.append(Part([], lines[number]))
        first_source = next_source
        first_line = number + 1
        is_shared = False
    return [*parts, Part(command_line.sources[first_source:], "".join(lines[first_line:]), is_shared)]


def _by_format(part: Part) -> list[Part]:
    """Split the mixed output of several commands into recognisable diffs, grep matches, test reports and the rest.

    Splitting is needed only if one of the commands prints requested content that must stay whole, such as `cat FILE`.
    Otherwise the result is `[part]`.
    """
    sources = part.sources
    if not part.is_shared or not any(source.is_answer for source in sources):
        return [part]
    if all(source.parser == "grep" and not source.is_content for source in sources):
        return [Part(sources[:1], part.text)]  # its parser leaves other lines as they are
    raw = _lines_of(part.text)
    lines = ["".join(visible_lines(line[:400])[-1:]) for line in raw]
    work = [source for source in sources if not source.is_answer]
    diffs = _diffs(sources, lines)
    git_lines = _git_lines(sources)
    is_rest_work = git_lines is not None and diffs is not None
    claims = [*(diffs or ()), *_matches(sources, lines)]
    if not is_rest_work:
        claims += _reports(sources, lines)
    claims.sort(key=lambda claim: claim[0])
    parts: list[Part] = []
    done = 0
    for (start, end), source in [*claims, ((len(raw), len(raw)), None)]:
        if start < done:
            continue
        if git_lines and is_rest_work:
            first = next((n for n in range(done, start) if not git_lines(lines[n])), start)
            last = next((n + 1 for n in reversed(range(first, start)) if not git_lines(lines[n])), first)
            rest = Part(work, "".join(raw[first:last]), is_shared=True)
            parts += [Part([], "".join(raw[done:first])), rest, Part([], "".join(raw[last:start]))]
        else:
            parts.append(Part(sources, "".join(raw[done:start]), is_shared=True))
        if source:
            parts.append(Part([source], "".join(raw[start:end]), is_shared=not source.is_answer))
        done = end
    return parts


def _git_lines(sources: list[Source]) -> Callable[[str], bool] | None:
    """Return a predicate that recognises the lines of short git listings, such as `git status -s`, in mixed output.

    Return None unless all requested content other than diffs comes from such listings, and is printed before or after
    the output of the other commands.
    """
    work = [number for number, source in enumerate(sources) if not source.is_answer]
    forms = []
    for number, source in enumerate(sources):
        is_whole_diff = source.parser == "diff" and "diff" in source.words and not source.is_piped
        if not source.is_answer or is_whole_diff:
            continue
        own = [_GIT_LINES[word] for word in source.words if word in _GIT_LINES]
        is_known = source.words[0] == "git" and own and not {"show", "-p", "--graph"}.intersection(source.words)
        if not is_known or not work or work[0] < number < work[-1]:
            return None
        forms += own
    if not work:
        return None
    return lambda line: any(form.match(line) for form in forms)


def _true_ranges(flags: list[bool], least: int) -> list[Span]:
    """Return the (start, end) index range of each run of at least `least` consecutive True values in `flags`."""
    edges = [n for n, (before, flag) in enumerate(zip([False, *flags], [*flags, False])) if before != flag]
    return [(start, end) for start, end in zip(edges[::2], edges[1::2]) if end - start >= least]


def _may_read(sources: list[Source], endings: tuple[str, ...]) -> bool:
    """Return True if one of the commands prints a file whose name ends with one of `endings`, such as ".log"."""
    return any(word.endswith(endings) for source in sources if source.origin.reads_file for word in source.origin.words)


def _diffs(sources: list[Source], lines: list[str]) -> list[tuple[Span, Source]] | None:
    """Find the diffs in `lines`, and return the (start, end) line range of each with the command that printed it.

    Return None if a diff might instead be the content of a printed file, as with `cat fix.patch`.
    """
    writers = [source for source in sources if source.parser == "diff" and not source.is_content]
    spans = diff.spans(lines, may_be_cut=any(source.is_piped for source in writers)) if writers else []
    if len(spans) > len(writers) or _may_read(sources, (".diff", ".patch", ".rej")):
        return None
    widest = max(writers, key=lambda source: diff.asks_for_context(source.words), default=None)
    return [(span, widest) for span in spans if widest]


def _matches(sources: list[Source], lines: list[str]) -> list[tuple[Span, Source]]:
    """Find the blocks of `path:line:text` grep matches in `lines`, and return each block's range and grep command."""
    writers = [source for source in sources if source.parser == "grep" and not source.is_content]
    words = {word.lower() for source in writers for word in _WORD.findall(" ".join(source.words[1:]))}
    if not words or _may_read(sources, _LOG_ENDINGS):
        return []
    prefixes = map(_MATCH.match, lines)
    texts = [line[prefix.end() :].lower() if prefix else "" for line, prefix in zip(lines, prefixes)]
    spans = _true_ranges([bool(text) for text in texts], least=3)
    return [(span, writers[0]) for span in spans if _mostly_hold(texts[span[0] : span[1]], words)]


def _mostly_hold(texts: list[str], words: set[str]) -> bool:
    """Return True if most of `texts` contain at least one of `words`."""
    return sum(any(word in text for word in words) for text in texts) >= MATCHING_SHARE * len(texts)


def _reports(sources: list[Source], lines: list[str]) -> list[tuple[Span, Source]]:
    """Find test reports, build progress and git hook progress in `lines`, and return each one's range and command."""
    found: list[tuple[Span, Source]] = []
    for source in sources:
        if source.is_answer or shows_earlier_run(sources):
            continue
        runners = [*_RUN_BOUNDS, "go-test"] if source.parser == "auto" else [source.parser]
        spans = [span for runner in runners for span in _test_run(runner, lines)]
        if (source.parser == "auto" or source.words[0] == "cargo") and not _may_read(sources, _LOG_ENDINGS):
            spans += _true_ranges([bool(_CARGO_PROGRESS.match(line)) for line in lines], LEAST_PROGRESS)
        if _runs_hooks(source) and not _may_read(sources, _LOG_ENDINGS):
            spans += _true_ranges([bool(_HOOK.match(line)) for line in lines], LEAST_HOOKS)
        found += [(span, source) for span in spans]
    return found


def _runs_hooks(source: Source) -> bool:
    return bool(source.rule and source.rule.name in ("git commit", "git push", "pre-commit"))


def _test_run(runner: str, lines: list[str]) -> list[Span]:
    """Return `[(start, end)]`, the line range of the test runner's report, or [] unless there is exactly one report.

    Two reports give [] because one of them might be the content of a printed file, which must not be shortened.
    """
    if runner == "go-test":
        spans = _true_ranges([bool(_GO_TEST.match(line) or _GO_LOG.match(line)) for line in lines], least=1)
        marked = [[n for n in range(start, end) if _GO_TEST.match(lines[n])] for start, end in spans]
        spans = [(numbers[0], numbers[-1] + 1) for numbers in marked if numbers]
        return spans if len(spans) == 1 else []
    if runner not in _RUN_BOUNDS:
        return []
    first, last = _RUN_BOUNDS[runner]
    ends = [number + 1 for number, line in enumerate(lines) if last.match(line)]
    start = next((number for number, line in enumerate(lines) if first.match(line)), len(lines))
    return [(start, ends[0])] if len(ends) == 1 and start < ends[0] else []

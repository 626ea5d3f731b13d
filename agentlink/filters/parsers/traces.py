"""Shortens stack traces by dropping library frames and keeping the project's own.

It recognises the traces of Python, Node, Java, .NET, Go, Rust, Ruby, PHP and the C sanitizers.
"""

from __future__ import annotations

from collections import Counter
from itertools import groupby

from ...startup import lazy
from ..caps import omitted
from ..lines import Pinned, Run, indent

MOST_FRAMES = 14  # of the project's own, in a recursion
MOST_DISTINCT_FRAMES = 30  # of the project's own
_LIBRARY = lazy(
    r"site-packages/|dist-packages/|/lib/python\d|<frozen |node_modules/|[( ]node:|\(<anonymous>\)|\(native\)"
    r"|/go[\w.-]*/src/(?:runtime|testing|reflect|net|sync|internal)/|/pkg/mod/|_testmain\.go|/rustc/|\.cargo/registry/"
    r"|/gems/|/lib/ruby/|<internal:|/vendor/|/usr/share/|/usr/bin/"
    r"|libsanitizer/| in _+(?:libc_)?start|Promise\.all \(index"
    r"|\bat (?:java\.base/|javax?\.|jdk\.|sun\.|kotlinx?\.|"
    r"scala\.|jakarta\.|junit\.|org\.(?:junit|testng|gradle|apache|springframework|hibernate|eclipse|mockito)\.|"
    r"io\.netty\.|reactor\.|System\.|Microsoft\.|Xunit\.|NUnit\.)"
)
_PYTHON = lazy(r'[ |]*File "[^"]+", line \d+')
_ONE_LINE = lazy(
    r"\s+at (?:\S.*(?::\d+\)?|\))(?: \{| ~?\[\S+\])?)$|\s+❯ .*:\d+:\d+$"
    r"|\s*(?:from |# )?\S+:\d+:in [`']|#\d+ \S+\(\d+\): | +#\d+ +0x[0-9a-f]+ "
)
_NODE = lazy(r"[( ]node:")
_GO_PLACE = lazy(r"\t\S+\.(?:go|s):\d+")
_RUST_FUNCTION = lazy(r" +\d+: +\S")
_RUST_RUNTIME = lazy(r" +\d+: +<?(?:__rust|rust_|core::|std::|alloc::|test::|tokio::)")
_ADDRESSES = lazy(r" \+0x[0-9a-f]+$|(?<=\()\{?0x[0-9a-fx{}?,. ]*(?=\)$)|(?<=\d )0x[0-9a-f]+ (?=in )")


def parse(lines: list[str], run: Run) -> list[str]:
    return fold_frames(lines, marked=True)


def is_library(text: str) -> bool:
    return bool(_LIBRARY.search(text))


def is_underline(line: str) -> bool:
    return ("^" in line or "~" in line) and not line.strip(" \t^~|")


def fold_frames(lines: list[str], marked: bool) -> list[str]:
    """Return `lines` with library frames removed from any stack traces in them.

    With `marked`, a line such as `[… 3 library frames omitted]` takes the place of the removed frames.
    """
    kept: list[str] = []
    goroutines: Counter[tuple[str, ...]] = Counter()
    at = 0
    while at < len(lines):
        frames = []
        while length := _frame_length(lines, at):
            frames.append(lines[at : at + length])
            at += length
        if frames:
            is_cause = any(line.startswith(("During handling", "The above exc")) for line in lines[at + 1 : at + 4])
            stack = _fold(frames, marked, is_cause)
            if kept and kept[-1].startswith("goroutine "):  # a dump repeats one stack for each worker
                goroutines[tuple(stack)] += 1
                if goroutines[tuple(stack)] > 1:
                    kept.pop()
                    continue
            kept += stack
        else:
            kept.append(lines[at])
            at += 1
    repeats = sum(goroutines.values()) - len(goroutines)
    if repeats:
        kept.append(Pinned(omitted(repeats, "repeated goroutine")))
    return kept


def _frame_length(lines: list[str], at: int) -> int:
    """Return the number of lines in the stack frame that starts at `lines[at]`, or 0 if no frame starts there."""
    if at >= len(lines) or isinstance(lines[at], Pinned):
        return 0
    line = lines[at]
    following = lines[at + 1] if at + 1 < len(lines) else ""
    if 'File "' in line and _PYTHON.match(line):
        end = at + 1
        margin = line[: line.index("F")] + "  "
        while end < len(lines) and lines[end].startswith(margin):
            end += 1
        return end - at
    if following.startswith("\t") and not line.startswith(("\t", " ")) and _GO_PLACE.match(following):
        return 2
    if line.startswith("  ") and _RUST_FUNCTION.match(line):
        if following.startswith("      ") and following.lstrip().startswith("at "):
            return 2
        return 1 if "::" in line else 0
    return 1 if _ONE_LINE.match(line) else 0


def _one_line(frame: list[str]) -> str:
    function, *place = (_ADDRESSES.sub("", line) for line in frame)
    return " ".join([function, *map(str.strip, place)])


def _fold(frames: list[list[str]], marked: bool, is_cause: bool) -> list[str]:
    is_python = 'File "' in frames[0][0]
    places = [frame[0] if is_python else " ".join(frame) for frame in frames]
    own = [n for n, place in enumerate(places) if not (is_library(place) or _RUST_RUNTIME.match(place))]
    innermost = len(frames) - 1 if is_python else 0
    # Where a library raised the error, its frame tells what the project's call led to.
    wants_innermost = not is_cause and ((marked and is_python) or not own)
    if wants_innermost and innermost not in own and not _NODE.search(places[innermost]):
        own = sorted([*own, innermost])
    is_recursion = 2 * len({places[n].lstrip(" #0123456789:") for n in own}) < len(own)
    most = MOST_FRAMES if is_recursion else MOST_DISTINCT_FRAMES
    only_libraries = len(own) <= most
    if not only_libraries:
        own = own[: most // 2] + own[-most // 2 :]
    is_marked = marked or not only_libraries
    margin = frames[0][0][: indent(frames[0][0])]
    kept = []
    for is_shown, numbers in groupby(range(len(frames)), set(own).__contains__):
        stretch = [frames[n] for n in numbers]
        if is_shown and is_python:
            kept += [line for frame in stretch for line in frame if not is_underline(line)]
        elif is_shown:
            kept += map(_one_line, stretch)
        elif is_marked:
            noun = "library frame" if only_libraries else "frame"
            kept.append(margin + omitted(len(stretch), noun))
    return list(map(Pinned, kept))

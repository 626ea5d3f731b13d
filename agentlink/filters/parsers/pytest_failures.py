"""Shortens the FAILURES and ERRORS sections of pytest's output, in any `--tb` traceback style."""

from __future__ import annotations

from ...startup import lazy
from ..caps import head_and_tail
from ..findings import Finding
from ..lines import Run, cut_middle, indent, size
from . import name_lists
from .failures import DETAILED, Failure, assemble
from .traces import is_library, is_underline

_HEADING = lazy(r"_+ (.*[^_ ].*) _+$")
_CAPTURED = lazy(r"-+ (Captured \w+)(?: \w+)? -+$")
_PLUGIN_SECTION = lazy(r"-{3,} (?:coverage|generated|Generated|benchmark)")
_LOCATION = lazy(r"(\S+:\d+):(?: (in \S+|[\w.]*))?$")
_ARGUMENT = lazy(r"\w+ += ")
_ADVICE = lazy(
    r"E +(?:$|Use -v+ to get|Omitting \d+ identical|\?[ ^+.-]+$|Full diff:)|Hint: make sure your test|\[gw\d+\] \w+ -- "
    r"|ImportError while importing test module|Traceback:$|>? +(?:available fixtures:|use 'pytest --fixtures)"
)


def report(title: str, lines: list[str], summary: list[str], run: Run) -> list[str]:
    """Return `lines`, the body of pytest's FAILURES or ERRORS section, shortened.

    `summary` has the lines of pytest's "short test summary info". The tests reported here are removed from that list in
    place, so that they are not named twice.
    """
    word = "FAILED" if title == "FAILURES" else "ERROR"
    listed: dict[str, list[str]] = {}
    for line in summary:
        if line.startswith(word + " "):
            listed.setdefault(_heading_of(_without_message(line)), []).append(line)
    parts: list[str | Failure] = []
    named = set()
    for heading, body in _blocks(lines):
        if not heading:
            parts += body
            continue
        name = heading if heading.startswith("ERROR ") else f"{word} {heading}"
        test = heading.partition(" of ")[2] if heading.startswith("ERROR at ") else heading
        entries = listed.get(test)
        entries = entries or listed.get(heading.removeprefix("ERROR collecting ").removeprefix("[doctest] "))
        if entries:
            named.add(entries[0])
            name = _without_message(entries.pop(0))
            if heading.startswith("ERROR at teardown"):
                name += " (teardown)"
        raised = [line for before, line in zip(["", *body], body) if line[:3] == "E  " and before[:1] != "E"]
        message = raised[-1][1:].strip() if raised else ""
        parts.append(Failure(name, _detail(body), message))
    summary[:] = [line for line in summary if line not in named]
    return assemble(parts, run)


def summarised(summary: list[str]) -> list[Finding]:
    """Return a `Finding` for each FAILED or ERROR line in pytest's "short test summary info".

    With `--tb=no` or after `| tail`, those lines are the only record of the failures.
    """
    entries = [(_without_message(line), line) for line in summary if line.startswith(("FAILED ", "ERROR "))]
    return [Finding(name.partition(" ")[2], line[len(name) :].removeprefix(" - "), []) for name, line in entries]


def fitted(summary: list[str], room: int) -> list[str]:
    """Return the lines of pytest's "short test summary info", reduced to about `room` characters.

    If they do not fit, a few distinct error messages are kept, and the other failures are listed by test name only.
    """
    entries = [line for line in summary if line.startswith(("FAILED ", "ERROR "))]
    if size(entries) <= room:
        return summary
    by_message: dict[str, str] = {}
    for line in entries:
        by_message.setdefault(line[len(_without_message(line)) :], line)
    whole = list(by_message.values())[:DETAILED]
    names = [_without_message(line) for line in entries if line not in whole]
    kept = [*(cut_middle(line, 240) for line in whole), f"[… messages of {len(names)} more omitted]"]
    others = [line for line in summary if not line.startswith(("FAILED ", "ERROR "))]
    return [*kept, *name_lists.within(names, int(room * name_lists.FILLED_SHARE) - size(kept)), *others]


def _without_message(line: str) -> str:
    start = line.partition(" - ")[0]
    if "[" in start and not start.endswith("]"):  # the " - " is inside the test's parameters
        return line[: line.find("] - ") + 1] or line
    return start


def _heading_of(entry: str) -> str:
    """Return the heading that pytest gives a summary line's test: `Suite.test[x]` for `FAILED a.py::Suite::test[x]`."""
    node, bracket, parameters = entry.partition(" ")[2].partition("[")
    return (node.partition("::")[2] or node).replace("::", ".") + bracket + parameters


def _blocks(lines: list[str]) -> list[tuple[str, list[str]]]:
    blocks: list[tuple[str, list[str]]] = [("", [])]
    for line in lines:
        if line.startswith("_") and not line.startswith("_ _ ") and (heading := _HEADING.match(line)):
            blocks.append((heading[1], []))
        elif line.startswith("!!!!!!") or _PLUGIN_SECTION.match(line):
            blocks.append(("", [line]))
        else:
            blocks[-1][1].append(line)
    return blocks


def _detail(lines: list[str]) -> list[str]:
    sections: list[list[str]] = [[]]
    for line in lines:
        if captured := _CAPTURED.match(line):
            sections.append([captured[1] + ":"])
        elif line.strip() and not (is_underline(line) or _ADVICE.match(line) or line.startswith("_ _ _ ")):
            sections[-1].append(line)
    printed = [line for section in sections[1:] for line in head_and_tail(section, 3, 6)]
    return _unpadded(_frames(sections[0])) + printed


def _frames(lines: list[str]) -> list[str]:
    """Shorten a pytest traceback to its error lines and one `file:line: statement` line for each non-library frame."""
    kept: list[str] = []
    pending: list[str] = []
    remaining = iter(range(len(lines)))
    for number in remaining:
        location = _LOCATION.match(lines[number])
        if not location:
            pending.append(lines[number])
        elif (location[2] or "").startswith("in "):  # the short style: the place comes before the source
            kept += pending
            pending = []
            source = []
            while number + 1 < len(lines) and lines[number + 1].startswith("    "):
                number = next(remaining)
                source.append(lines[number].strip())
            if not is_library(location[1]):
                kept.append(f"{location[1]}: {cut_middle(' '.join(source), 160)}")
        else:
            kept += _long_frame(location[1], location[2] or "", pending)
            pending = []
    return kept + pending


def _long_frame(place: str, exception: str, lines: list[str]) -> list[str]:
    running = next((n for n, line in enumerate(lines) if line.startswith(">")), None)
    if running is None:
        return [*lines, f"{place}: {exception}"]
    is_own = not is_library(place)
    before = [line for line in lines[:running] if not line.startswith("    ")]
    after = [line for line in lines[running + 1 :] if not line.startswith("    ")]
    kept = [line for line in before if line.startswith(("E ", "During handling", "The above exception"))]
    if is_own or (exception and not any(line.startswith("E ") for line in after)):
        kept.append(f"{place}: {cut_middle(lines[running][1:].strip(), 160)}")
    if is_own:
        kept += ["  " + cut_middle(line, 120) for line in before if _ARGUMENT.match(line) and " = <" not in line]
    return kept + [line for line in after if is_own or line.startswith("E ")]


def _unpadded(lines: list[str]) -> list[str]:
    """Return the lines with the padding after pytest's `E` prefix removed, keeping the message's own indentation."""
    kept = []
    margin = 0
    for line in lines:
        if line.startswith("E  "):
            margin = min(margin or len(line), indent(line[1:]))
            kept.append("E " + line[1 + margin :])
        else:
            margin = 0
            kept.append(line)
    return kept

"""Shortens an Xcode build log by dropping the headings of routine build steps and the commands that they ran."""

from __future__ import annotations

from itertools import groupby

from ...startup import lazy
from ..caps import omitted
from ..lines import Pinned, Run

_STEP = lazy(
    r"[A-Z][A-Za-z]+(?:\\ \w+)* .*\(in target '[^']*' from project '[^']*'\)$"
    r"|(?:ClangStatCache|CreateBuildDirectory|WriteAuxiliaryFile|ExecuteExternalTool|SwiftExplicitDependency\w+) \S"
    r"|(?:Compute(?:Package|Target)\w+Graph|CreateBuild(?:Request|Operation|Description)|SendProjectDescription"
    r"|GatherProvisioningInputs|Prepare packages)$"
)
_COMMAND = lazy(
    r"    (?:cd /|export \w+\\?=|builtin-|write-file |Signing Identity: |Using response file: "
    r"|/(?:usr/)?bin/\w|/System/Library/\S+ -|/Applications/Xcode[^/]*/\S+ |/Library/Developer/\S+ )"
)
_ROUTINE = lazy(
    r"[\d :.-]{23} xcodebuild\[[\d:]+\] \[MT\] IDETestOperationsObserverDebug: "
    r"|/\S+: replacing existing signature$|note: (?:Removed stale file|Building targets in dependency order)"
    r"|Build description (?:signature|path): "
)
_NAMES_ITS_FILE = lazy(r"/.*:\d+: (?:error|warning|note): ")
_FAILED_COMMAND = "Failed frontend command:"


def parse(lines: list[str], run: Run) -> list[str]:
    staying = _lines_to_keep(lines)
    kept: list[str] = []
    for stays, numbers in groupby(range(len(lines)), staying.__contains__):
        stretch = [lines[number] for number in numbers]
        if stays:
            kept += stretch
        elif any(map(str.strip, stretch)):
            kept.append(Pinned(omitted(len(stretch), "build line")))
    return kept


def _lines_to_keep(lines: list[str]) -> set[int]:
    """Return the indexes of an Xcode log's messages, such as errors, and of the build step headings that they need."""
    staying = set()
    heading = None  # of the current step, until it prints something or ends
    is_in_step = True  # `tail` may have taken the heading
    for number, (before, line) in enumerate(zip(["", *lines], lines)):
        is_command = (is_in_step and _COMMAND.match(line)) or (before == _FAILED_COMMAND and line.startswith("/"))
        if _STEP.match(line):
            heading = number
            is_in_step = True
        elif not line.strip():
            heading = None
        elif not (is_command or _ROUTINE.match(line)):
            staying.add(number)
            is_in_step = False
            # A script's or the linker's message makes sense only under its step.
            if heading is not None and line != _FAILED_COMMAND and not _NAMES_ITS_FILE.match(line):
                staying.add(heading)
            heading = None
    return staying

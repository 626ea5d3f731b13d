"""Shortens the output of compilers, linters and type checkers.

Each distinct message is shown once, with all the locations where it occurs. Source code excerpts are dropped.
"""

from __future__ import annotations

from ...startup import lazy
from ..caps import omitted
from ..findings import Finding
from ..lines import Pinned, Run, cut_middle, size
from .traces import is_underline

MOST_NOTES = 24
MOST_RELATED_NOTES = 4  # notes about another location, such as C++ overload candidates
MOST_FINDINGS = 50  # later errors mostly follow from these
PLACES_PER_LINE = 8
LONGEST_NOTE = 240  # characters
ERRORS_WITH_NOTES = 5  # in a report that is too long, later errors lose their notes
_FILE = r"(?:[^\s:()]*\.[A-Za-z][\w+]*|[^\s:()]*/[\w-]+|[A-Z]\w+file)"
_INLINE = lazy(rf"( *)({_FILE})(?::(\d+)(?::(\d+))?(?::| -|(?= [A-Za-z]+\d))|\((\d+)(?:,(\d+))?\) ?:) +(\S.*)")
_ARROW = lazy(r" *(?:-->|┌─|╭▸) (\S+?):(\d+)(?::(\d+))?$")
_TABLE_FILE = lazy(rf"{_FILE}$")
_TABLE_ROW = lazy(r" +(\d+):(\d+) +(\S.*)")
_SHELLCHECK = lazy(r"In (.+) line (\d+):$")
_SHELLCHECK_MESSAGE = lazy(r"\s*\^[-^]* (SC\d+.*)")
_GUTTER = lazy(r" *(\d*) *(?:[|│](?: |$)|(?<=\d )[-+~](?: |$))|\.\.\.$| +[-+] ")
_SEVERITY = lazy(r"(?i)(?:fatal )?(error|warning|note|help|info)\b")
_CONTEXT = lazy(
    r"\S+: (?:In (?:\w+ )?(?:function|constructor|destructor|instantiation|substitution) .*|At top level):$"
    r"|\*{13} Module \S+$|/usr/\S+: +required (?:from|by) "
)
_INCLUDED = lazy(r"(?:In file included| {16}) from \S+[:,]$")
_LINT = lazy(r"/index\.html#(\w+)|#\[(?:warn|deny|allow)\(([\w:]+)\)")
_BOILERPLATE = lazy(
    r"= help: (?:for further information visit|to override `-D)|= note: `(?:-[DW] |#\[(?:warn|deny))"
    r"|note: each undeclared identifier is reported|For more information about (?:this|an) error, try"
    r"|Some errors have detailed explanations"
)


class Diagnostic:
    """One error or warning from a compiler or linter, with its location and the notes printed under it."""

    __slots__ = ("path", "line", "column", "message", "notes", "is_row", "lint")

    def __init__(self, path: str, line: str, column: str | None, message: str, is_row: bool = False) -> None:
        self.path = path
        self.line = line
        self.column = column
        self.message = " ".join(message.split()) if is_row else message
        self.notes: list[str] = []
        self.is_row = is_row  # from a table under the file's name
        self.lint = ""  # as rustc's and Clippy's notes name it

    @property
    def is_warning(self) -> bool:
        return self.message[:4].lower() in ("warn", "info", "note")

    @property
    def is_error(self) -> bool:
        """Return True if this diagnostic is an error that fails the build.

        Go's compiler prints no severity, so any message with a column in a `.go` file counts. Rows of a linter's table,
        as ESLint prints, never count.
        """
        says_so = self.message.lower().startswith(("error", "fatal error"))
        return not self.is_row and (says_so or (self.path.endswith(".go") and bool(self.column)))


def parse(lines: list[str], run: Run) -> list[str]:
    parts = _read(lines)
    return report(parts, run, _common_folder([part.path for part in parts if isinstance(part, Diagnostic)]))


def report(parts: list[str | Diagnostic], run: Run, folder: str = "") -> list[str]:
    """Format parsed compiler or linter output as lines, with identical messages grouped together.

    `parts` has the diagnostics and the unrecognised lines, in order. `folder`, a prefix of all the paths, is shown only
    once. If the command did not pass, its errors are also added to `run.findings`.
    """
    if not run.passed and not run.findings:
        errors = [part for part in parts if isinstance(part, Diagnostic) and part.is_error]
        run.findings += [Finding(error.path, error.message, [], is_test=False) for error in errors[:MOST_FINDINGS]]
    arranged: list[str | list[Diagnostic]] = []
    groups: dict[tuple[object, ...], list[Diagnostic]] = {}
    block = 0
    for part, following in zip(parts, [*parts[1:], ""]):
        if isinstance(part, str):
            if part.strip():
                block += 1
            arranged.append(part)
            continue
        # Unknown lines around an error may belong to it, as a test's name does. Such an error stays where it is.
        is_explained = isinstance(following, str) and len(part.message.split()) < 3
        is_explained |= part.message.startswith("required from")  # it leads up to the next error
        scope = -1 if part.is_warning else block
        if is_explained:
            scope = id(part)
        key = (part.message, *part.notes, scope)
        if key not in groups:
            arranged.append(groups.setdefault(key, []))
        groups[key].append(part)
    kept = _render(arranged, folder, brief=False)
    return kept if size(kept) <= run.budget else _render(arranged, folder, brief=True)


def _read(lines: list[str]) -> list[str | Diagnostic]:
    parts: list[str | Diagnostic] = []
    at = 0
    while at < len(lines):
        line = lines[at]
        following = lines[at + 1] if at + 1 < len(lines) else ""
        at += 1
        if not line or isinstance(line, Pinned):
            parts.append(line)
        elif ":" in following and not line.startswith(" ") and (arrow := _ARROW.match(following)):
            parts.append(found := Diagnostic(arrow[1], arrow[2], arrow[3], line))
            at = _read_annotations(lines, at + 1, found)
        elif ":" in line and not _CONTEXT.match(line) and (inline := _inline(line)):
            parts.append(inline)
            at = _read_notes(lines, at, inline)
        elif following.startswith(" ") and _TABLE_ROW.match(following) and _TABLE_FILE.match(line):
            while at < len(lines) and (row := _TABLE_ROW.match(lines[at])):
                parts.append(Diagnostic(line, row[1], row[2], row[3], is_row=True))
                at += 1
        elif line.startswith("In ") and (place := _SHELLCHECK.match(line)) and _is_shellcheck(lines, at + 1):
            at += 1
            while at < len(lines) and (message := _SHELLCHECK_MESSAGE.match(lines[at])):
                parts.append(Diagnostic(place[1], place[2], None, message[1]))
                at += 1
            if lines[at : at + 2] in (["", "Did you mean: "], ["", "Did you mean:"]):
                at += 3
        elif _INCLUDED.match(line) and (" from /usr/" in line or following.startswith("/usr/")):
            continue  # the chain of includes that leads to a system header
        elif not (
            _CONTEXT.match(line)
            or _BOILERPLATE.match(line)
            or (following.startswith(f"  {line}:") and _inline(following))
        ):
            parts.append(line)
    return parts


def _is_shellcheck(lines: list[str], at: int) -> bool:
    return at < len(lines) and bool(_SHELLCHECK_MESSAGE.match(lines[at]))


def _inline(line: str) -> Diagnostic | None:
    """Parse a line of the form `file:line:column: message`, or return None if it does not have that form."""
    match = _INLINE.match(line)
    if not match or (match[1] and not _SEVERITY.match(match[7])):
        return None
    return Diagnostic(match[2], match[3] or match[5], match[4] or match[6], match[7])


def _read_notes(lines: list[str], at: int, diagnostic: Diagnostic) -> int:
    """Add the notes under a `file:line: message` line to `diagnostic`, reading from `lines[at]` on.

    Return the index of the first line after the notes.
    """
    while at < len(lines) and not isinstance(lines[at], Pinned):
        line = lines[at]
        following = lines[at + 1 : at + 3]
        other = _inline(line) if ":" in line else None
        if _INCLUDED.match(line):
            end = next((n for n in range(at, len(lines)) if not _INCLUDED.match(lines[n])), at)
            if ": note: " not in lines[end]:
                break
            at = end - 1
        elif other:
            if not other.message.startswith("note: ") or diagnostic.message.startswith("note: "):
                break
            if not _BOILERPLATE.match(other.message):
                is_here = (other.path, other.line) == (diagnostic.path, diagnostic.line)
                diagnostic.notes.append(other.message if is_here else line)
        elif line.startswith(" ") and "|" in line and (gutter := _GUTTER.match(line)):
            label = "" if gutter[1] else _label(line[gutter.end() :])
            if any(map(str.isalpha, label)):
                diagnostic.notes.append(label)
        elif following and is_underline(following[0]) and "|" not in following[0]:
            at += 1
        elif not line and len(following) == 2 and is_underline(following[1]):
            at += 2
        elif line.startswith((" ", "\t")) and line.strip():
            if not is_underline(line):
                diagnostic.notes.append(" ".join(line.split()))
        else:
            break
        at += 1
    return at


def _read_annotations(lines: list[str], at: int, diagnostic: Diagnostic) -> int:
    """Add the labels and hints under a Rust-style `--> file:line` line to `diagnostic`, reading from `lines[at]` on.

    Return the index of the first line that does not belong to the diagnostic.
    """
    number = diagnostic.line
    while at < len(lines) and lines[at].strip() and not isinstance(lines[at], Pinned):
        line = lines[at]
        if gutter := _GUTTER.match(line):
            number = gutter[1] or number
            is_under_source = "|" in gutter[0] and not gutter[1]
            label = _label(line[gutter.end() :]) if is_under_source else ""
            if label and label not in diagnostic.message:
                diagnostic.notes.append(label if number == diagnostic.line else f"line {number}: {label}")
        elif line.startswith((" ", "help: ", "note: ", "info: ")):
            if not _BOILERPLATE.match(line.strip()):
                diagnostic.notes.append(line.strip().removeprefix("= "))
            elif not diagnostic.lint and (lint := _LINT.search(line)):
                diagnostic.lint = f"clippy::{lint[1]}" if lint[1] else lint[2]
        else:
            break
        at += 1
    return at


def _label(text: str) -> str:
    return text.lstrip(" |_/^~+-").rstrip()


def _common_folder(paths: list[str]) -> str:
    """Return the folder that holds all of `paths`, or "" if it is too short or rare to be worth showing only once."""
    if len(paths) < 4:
        return ""
    first = min(paths)
    last = max(paths)
    length = next((n for n, (a, b) in enumerate(zip(first, last)) if a != b), len(first))
    folder = first[: first.rfind("/", 0, length) + 1]
    return folder if len(folder) >= 12 else ""


def _render(arranged: list[str | list[Diagnostic]], folder: str, brief: bool) -> list[str]:
    kept: list[str] = []
    heading = [Pinned(f"In {folder}")] if folder else []
    detailed = 0
    for part in arranged:
        if isinstance(part, str):
            kept.append(part)
            continue
        first = part[0]
        places = _places(part, len(folder), brief or first.is_row)
        notes = list(dict.fromkeys(first.notes))
        if not first.is_warning:
            detailed += 1
        most = MOST_NOTES
        if brief and (first.is_warning or detailed > ERRORS_WITH_NOTES):
            most = 0
        related = [note for note in notes if ": note: " in note]
        if len(related) > MOST_RELATED_NOTES:
            most = min(most, notes.index(related[MOST_RELATED_NOTES]))
        if len(notes) > most:
            notes = [*notes[:most], omitted(len(notes) - most, "note")]
        message = first.message + next((f" [{found.lint}]" for found in part if found.lint), "")
        if len(part) == 1:
            column = f":{first.column}" if first.column else ""
            rendered = [f"{places[0]}{column}: {message}"]
        else:
            rendered = [message]
            for start in range(0, len(places), PLACES_PER_LINE):
                rendered.append("  at " + ", ".join(places[start : start + PLACES_PER_LINE]))
        rendered += ["  " + cut_middle(note, LONGEST_NOTE) for note in notes]
        # In a flood, the cap should spend its room on the errors, and on each message rather than on all its places.
        pinned = len(rendered)
        if brief:
            pinned = 0 if first.is_warning else 3
        kept += [*heading, *map(Pinned, rendered[:pinned]), *rendered[pinned:]]
        heading = []
    return kept


def _places(group: list[Diagnostic], skip: int, by_file: bool) -> list[str]:
    if not by_file:
        return list(dict.fromkeys(f"{found.path[skip:]}:{found.line}" for found in group))
    files: dict[str, dict[str, None]] = {}
    for found in group:
        files.setdefault(found.path[skip:], {})[found.line] = None
    return [f"{path}:{','.join(numbers)}" for path, numbers in files.items()]

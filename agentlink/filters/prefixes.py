"""Removes the prefix that CI or a task runner puts before each line, and groups the lines by CI step or by task."""

from __future__ import annotations

from ..startup import lazy

TYPE_CHECKING = False
if TYPE_CHECKING:
    from re import Match

LEAST_PREFIXED = 4  # lines
_SAMPLE_LINES = 100
TASK_RUNNERS = frozenset(["turbo", "nx", "lerna", "mise", "npm", "pnpm", "yarn", "bun"])
_CI = lazy(r"(\d+[:-])?(?:([^\t]*)\t([^\t]*)\t)?\ufeff?\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{1,7}Z(?: |$)")
_SPELLED_COLOUR = lazy(r"\^\[\[[\d;]*m")  # `gh` spells out the escape character
_TASK_FORMS = (
    lazy(r"((?:@[\w.-]+/)?(?:[\w.-]+|//):[a-z][\w:-]*):(?: |$)"),  # turbo: `web:build: `
    lazy(r"((?:[@\w.-]+/)*[\w.-]+ [a-z][\w:-]*)(?::(?: |$)|(?=\$ ))"),  # pnpm -r, bun --filter: `apps/web build: `
    lazy(r"\[([@/a-z][\w@/:.-]*)\]:?(?: +(?=\$ )| |$)"),  # mise, yarn workspaces: `[build] `
)
_CACHE_NOTE = lazy(r"cache (?:hit|miss|bypass)\b[^,]*, (?:replaying logs|suppressing logs|(?:force )?executing) \w+$")
_SCRIPT_TITLE = lazy(r"> \S+@\S* [\w:.-]+(?: /\S+)?$")  # npm prints it above the script
_TASK_END = lazy(r"(?:Done(?: in [\d.]+ ?m?s)?|Finished in [\d.]+ ?[mµ]?s|Exited with code 0)$")
_BANNER = lazy(r" *• (?:turbo \d|Packages in scope: |Remote caching (?:dis|en)abled)")


class Section:
    """The output lines of one CI step or one task of a task runner, with its name and its command."""

    __slots__ = ("name", "command", "lines")

    def __init__(self, name: str) -> None:
        self.name = name
        self.command = ""  # as the task runner echoed it
        self.lines: list[str] = []


def by_step(lines: list[str]) -> list[Section]:
    """Split a GitHub Actions log into one section for each step, in order. Return [] if `lines` is not such a log."""
    stride = len(lines) // _SAMPLE_LINES + 1
    sample = [line for line in lines[::stride] if line not in ("", "--")]
    if 2 * sum(1 for line in sample if _CI.match(line)) <= len(sample):
        return []
    sections = [Section("")]
    for line in lines:
        if prefix := _CI.match(line):
            name = " / ".join(part for part in prefix.group(2, 3) if part and part != "UNKNOWN STEP")
            if name != sections[-1].name:
                sections.append(Section(name))
            line = (prefix[1] or "") + _SPELLED_COLOUR.sub("", line[prefix.end() :])  # `grep -n` put its number first
        sections[-1].lines.append(line)
    return [section for section in sections if section.lines]


def by_task(lines: list[str], program: str, keeps_all: bool) -> list[Section]:
    """Group the interleaved output of a task runner such as turbo or pnpm by task. Return [] for any other output.

    The first and last sections hold the lines that belong to no task. `program` is the name of the command that was
    run. The runner's banner and cache messages are dropped unless `keeps_all` is set.
    """
    for form in _TASK_FORMS:
        if sum(1 for line in lines[:2000] if form.match(line)) < LEAST_PREFIXED:
            continue
        prefixes = [form.match(line) for line in lines]
        found = [(match[1], line[match.end() :]) for match, line in zip(prefixes, lines) if match]
        # bun marks only the end of a task, and `| tail` leaves no more of pnpm's.
        is_runner = program in TASK_RUNNERS
        names = {name for name, text in found if _starts_task(text) or (is_runner and _ends_task(text))}
        if form is _TASK_FORMS[0] and (names or is_runner):  # turbo's prefix is unlike anything else that these print
            names = {name for name, _ in found}
        if sum(name in names for name, _ in found) >= LEAST_PREFIXED:
            return _gathered(lines, prefixes, names, keeps_all)
    return []


def _ends_task(text: str) -> bool:
    return text == "Failed" or text.startswith("Exited with code ") or bool(_TASK_END.match(text))


def _starts_task(text: str) -> bool:
    return text.startswith("$ ") or text == "Process started" or bool(_CACHE_NOTE.match(text))


def _gathered(lines: list[str], prefixes: list[Match[str] | None], names: set[str], keeps_all: bool) -> list[Section]:
    before = Section("")
    after = Section("no task")
    tasks: dict[str, Section] = {}
    for prefix, line in zip(prefixes, lines):
        if not prefix or prefix[1] not in names:
            if keeps_all or not _BANNER.match(line):
                section = after if tasks else before
                section.lines.append(line)
            continue
        task = tasks.setdefault(prefix[1], Section(prefix[1]))
        text = line[prefix.end() :]
        is_opening = not task.command and not any(map(str.strip, task.lines))
        if is_opening and text.startswith(("$ ", "> ")):
            task.command = "" if _SCRIPT_TITLE.match(text) else text[2:].strip()
        elif keeps_all or not _CACHE_NOTE.match(text):
            task.lines.append(text)
    for task in tasks.values():
        if not keeps_all and len(task.lines) == 1 and _TASK_END.match(task.lines[0]):
            task.lines.clear()
    return [before, *tasks.values(), after]

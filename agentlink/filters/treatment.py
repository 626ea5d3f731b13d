"""Chooses how to shorten each part of an output, according to the command that printed that part, and applies it."""

from __future__ import annotations

from .. import startup
from ..shell import Unparsable
from . import caps, pipeline, roots
from .commands import CommandLine, Source, read_command
from .lines import Pinned, Run, cut_middle, size, visible_lines, without_colour
from .parsers.table import apply_parser, parse_with

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from .prefixes import Section
    from .rulebook import Rulebook

# Claude Code shows about this many characters of a failing and of a passing command.
FAILING_LIMIT = 10_000
PASSING_LIMIT = 30_000
# A shortened output may take this many of those characters.
FAILING_BUDGET = 9_000
PASSING_BUDGET = 25_000
LONGEST_LINE = 2_000  # characters: a longer line is truncated before any regex runs on it
LEAST_PART_SAVING = 100  # characters


class Treatment:
    """Shortens one command line's output.

    `room` is how many characters of the output the client would show the model, and no shortened text is longer.
    """

    def __init__(self, rulebook: Rulebook, run: Run, exit_code: int | None, room: int, is_shown_whole: bool) -> None:
        self._rulebook = rulebook
        self._run = run
        self._limit = min(PASSING_LIMIT if exit_code == 0 else FAILING_LIMIT, room)
        # An answer gets its full budget whatever the exit code: a search fails over one missing path.
        self._answer_budget = 2 * room if is_shown_whole else room
        self._report_budget = PASSING_BUDGET if exit_code == 0 else FAILING_BUDGET
        if not is_shown_whole:
            self._report_budget = min(self._report_budget, room)
        # What an unknown program prints may be the answer, so it has all the room that the client would give it.
        self._script_budget = max(self._report_budget, room + 1) if is_shown_whole else self._report_budget

    def apply(self, command_line: CommandLine, text: str) -> str:
        sources = command_line.sources
        if len(sources) <= 1 and not command_line.labels:
            return self._part(sources, text, is_shared=False)
        from . import chains

        pieces = []
        for part in chains.split(command_line, text):
            short = self._part(part.sources, part.text, part.is_shared) if part.text.strip() else part.text
            pays = len(part.text) - len(short) >= LEAST_PART_SAVING
            pieces.append(short if pays else part.text)
        short = "".join(pieces)
        self._run.budget = self._budget(sources)
        if len(short) > self._run.budget and sources and not any(source.is_answer for source in sources):
            return self._filter(short, lambda lines: lines)
        return short

    def _budget(self, sources: list[Source]) -> int:
        if any(source.is_answer for source in sources):
            return self._answer_budget
        if any(source.runs_anything and source.words[0] != "gh" for source in sources):
            return self._script_budget
        return self._report_budget

    def _part(self, sources: list[Source], text: str, is_shared: bool) -> str:
        """Shorten `text`, one part of an output, which the commands in `sources` printed.

        Noise is removed and, in search results and test or build reports, a repeated folder path is abbreviated.
        `is_shared` means that the text may mix the lines of several commands.
        """
        short = self._without_noise(sources, text, is_shared)
        is_search = all(source.parser == "grep" and not source.is_content for source in sources)
        is_report = all(source.is_check and (source.is_picked or not source.is_answer) for source in sources)
        if not sources or not (is_search or is_report) or _is_json(short):
            return short
        # The rest of a match is a file's text, which must stay exact.
        rooted = roots.said_once(short, only_at_line_start=is_search)
        return short if rooted is short else self._run.record_text("root", short, rooted)

    def _without_noise(self, sources: list[Source], text: str, is_shared: bool) -> str:
        run = self._run
        answers = [source for source in sources if source.is_answer]
        run.words = [word for source in sources for word in source.words]
        run.budget = self._budget(sources)
        if not sources:
            return text
        if _asks_github(sources):
            from .parsers import github

            has_chosen_fields = any(map(github.chooses_fields, sources))
            is_shared = not all(source.origin.parser == "github" for source in sources)
            return run.record_text("parser github", text, github.shorten(text, has_chosen_fields, is_shared))
        if not is_shared and _reads_long_log(sources[0], text):
            return self._filter(text, lambda lines: apply_parser("auto", lines, run))
        is_msbuild = all(source.parser == "msbuild" for source in sources)
        if is_msbuild and answers and all(answer.is_picked for answer in answers):
            return self._filter(text, lambda lines: parse_with("msbuild", lines, run))
        if not is_shared and sources[0].is_picked and not sources[0].runs_anything:
            return run.record_text("colour", text, without_colour(text))
        if not is_shared and sources[0].is_content and not sources[0].origin.runs_anything:
            run.steps.append("unchanged: this is content that was asked for")
            return text
        if not is_shared and sources[0].is_content:
            return self._picked_lines(sources[0].origin, text)
        if is_shared and answers:
            is_plain = len(answers) == len(sources) or any(source.origin.reads_file for source in sources)
            run.steps.append("not filtered: some of these lines are content that was asked for")
            return text if is_plain else without_colour(text)
        if _is_json(text):
            run.steps.append("unchanged: this is a JSON document")
            return text
        if sources[0].parser == "diff":
            text = text.replace("\r\n", "^M\n")  # a change of line ends has to stay visible
        return self._filter(text, lambda lines: self._by_steps(sources, lines, is_shared))

    def _picked_lines(self, origin: Source, text: str) -> str:
        """Shorten output that was piped through `grep` or similar, without dropping any line.

        A CI step or task name that prefixes every line is replaced by one heading. `origin` is the first command of the
        pipeline.
        """
        from . import prefixes

        lines = visible_lines(text)
        sections = prefixes.by_step(lines) or prefixes.by_task(lines, origin.words[0], keeps_all=True)
        if not sections:
            self._run.steps.append("unchanged: these lines were picked out")
            return without_colour(text) if origin.is_check else text
        kept = [line for section in sections for line in (*_heading(section), *section.lines)]
        return self._run.record_text("prefixes", text, "\n".join(kept).strip("\n") + "\n")

    def _filter(self, text: str, stages: Callable[[list[str]], list[str]]) -> str:
        """Remove terminal codes from `text`, pass its lines through `stages`, and return it cut to the size limit."""
        run = self._run
        lines = visible_lines(text)
        run.steps.append(f"escapes and redraws: removed {max(len(text) - run.size(lines), 0):,} characters")
        whole: dict[str, str] = {}
        if max(map(len, lines), default=0) > LONGEST_LINE:
            whole = {cut_middle(line, LONGEST_LINE): line for line in lines if len(line) > LONGEST_LINE}
            lines = [cut_middle(line, LONGEST_LINE) for line in lines]
        last = next((line for line in reversed(lines) if line.strip()), "")
        lines = stages(lines)
        if not any(map(str.strip, lines)):
            lines = [last]  # all of it was progress, so show how far that got
        if whole:
            restored = [whole.get(line, line) for line in lines]
            if size(restored) <= run.budget:
                lines = restored
        if run.size(lines) > run.budget:
            if len(text) <= self._limit:
                run.steps.append("unchanged: a cap would hide what the client has room to show")
                return text
            for finding in run.findings:
                finding.details = finding.details.replace("shown", "")  # the cap may take any of them
            lines = run.record(f"cap of {run.budget:,} characters", lines, caps.cap_size(lines, run.budget))
        return "\n".join(lines).strip("\n") + "\n"

    def _by_steps(self, sources: list[Source], lines: list[str], is_shared: bool) -> list[str]:
        """Shorten `lines` and return the result. In a CI log, each step is shortened separately, under a heading."""
        if not any(source.parser == "auto" for source in sources):
            return self._by_rules(sources, lines, is_shared)
        from . import prefixes

        kept: list[str] = []
        for step in prefixes.by_step(lines):
            body = self._by_tasks(sources, step.lines, is_shared)
            if any(map(str.strip, body)):
                kept += [*_heading(step), *body]
        return kept or self._by_tasks(sources, lines, is_shared)

    def _by_tasks(self, sources: list[Source], lines: list[str], is_shared: bool) -> list[str]:
        """Shorten the output of a task runner such as turbo, applying to each task the filter rule of its command.

        Output that has no task prefixes is shortened as a whole.
        """
        from . import prefixes

        tasks = prefixes.by_task(lines, sources[0].words[0], keeps_all=False)
        if not tasks:
            return self._by_rules(sources, lines, is_shared)
        for task in tasks:
            task.lines = self._by_rules(self._sources_of(task.command) or sources, task.lines, is_shared=True)
        before, *named, after = tasks
        silent = [task.name for task in named if not any(map(str.strip, task.lines))]
        kept = list(before.lines)
        if silent:
            kept.append(Pinned(f"[nothing but progress from {', '.join(silent)}]"))
        kept += [line for task in named if task.name not in silent for line in (*_heading(task), *task.lines)]
        return [*kept, *_heading(after), *after.lines]

    def _sources_of(self, command: str) -> list[Source]:
        """Return the programs in a task's `command`, or [] if any has no filter rule or prints requested content."""
        try:
            sources = read_command(command, self._rulebook).sources
        except Unparsable:
            return []
        return sources if all(source.rule and not source.is_answer for source in sources) else []

    def _by_rules(self, sources: list[Source], lines: list[str], is_shared: bool) -> list[str]:
        rules = [source.rule for source in sources if source.rule]
        if rules and not is_shared:
            return pipeline.apply_rule(rules[0], lines, self._run)
        # Nothing tells whose line is whose, so only the stages that name the lines they drop can run.
        if len(rules) == len(sources):
            for rule in rules:
                lines = pipeline.strip(rule, lines, self._run)
        parsers = {source.parser for source in sources}
        shared_parser = parsers.pop() if len(parsers) == 1 else ""
        return apply_parser(shared_parser or "auto", lines, self._run)


def _heading(section: Section) -> list[str]:
    if not section.name or not any(map(str.strip, [section.command, *section.lines])):
        return []
    command = f" $ {section.command}" if section.command else ""
    return [Pinned(f"[{section.name}]{command}")]


def _asks_github(sources: list[Source]) -> bool:
    origins = [source.origin for source in sources]
    return any(origin.parser == "github" for origin in origins) and not any(origin.reads_file for origin in origins)


def _reads_long_log(source: Source, text: str) -> bool:
    """Return True if the command prints a log file, and the output is too long for the client to show."""
    if source.words[0] not in ("cat", "tail", "zcat") or len(text) <= PASSING_LIMIT:
        return False
    return any(word.endswith(".log") or ".log." in word or word.startswith("/var/log/") for word in source.words)


def _is_json(text: str) -> bool:
    first = text[:80].lstrip()[:1]
    last = text[-80:].rstrip()[-1:]
    if first + last not in ("{}", "[]"):
        return False
    try:
        startup.loads(text)
    except ValueError:
        return False
    return True

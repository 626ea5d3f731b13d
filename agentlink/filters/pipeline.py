"""Applies the stages of a filter rule (replace, strip, parse, truncate and so on) to the lines of an output.

The stages are numbered from 2, because stage 1, removing terminal codes, is done earlier by `lines.visible_lines`.
"""

from __future__ import annotations

from ..startup import lazy
from . import caps
from .lines import ERROR, MULTILINE, Pinned, Run, cut_middle, is_outright_failure, reported_trouble, size, trouble
from .parsers.table import apply_parser
from .rulebook import Rule

LEAST_COUNTED = 3
SHORT_CIRCUIT_LIMIT = 200_000  # characters: these patterns see the whole text, not a line


def apply_rule(rule: Rule, lines: list[str], run: Run) -> list[str]:
    """Apply each stage of the filter rule `rule` to `lines` in order, and return the resulting lines."""
    keys = rule.keys
    replaced = _replace(rule, lines, run)
    if run.passed and "short_circuit" in keys:
        message = _short_circuit(keys["short_circuit"], lines, replaced)
        if message is not None:
            return run.record("short_circuit", replaced, message.split("\n"))
    lines = strip(rule, replaced, run)
    if run.passed and "keep" in keys:
        wanted = _matching(keys["keep"], lines)
        lines = run.record("keep", lines, [line for line in lines if line in wanted or trouble(line)])
    if "parser" in keys:
        lines = apply_parser(keys["parser"], lines, run)
    if "max_line_length" in keys:
        lines = run.record("max_line_length", lines, [cut_middle(line, keys["max_line_length"]) for line in lines])
    if run.passed and ("head" in keys or "tail" in keys):
        lines = run.record("head, tail", lines, caps.head_and_tail(lines, keys.get("head", 0), keys.get("tail", 0)))
    if "max_lines" in keys:
        lines = run.record("max_lines", lines, caps.cap_lines(lines, keys["max_lines"]))
    if run.passed and "if_empty" in keys and not any(map(str.strip, lines)):
        run.steps.append("if_empty: nothing was left")
        return [keys["if_empty"]]
    return lines


def _replace(rule: Rule, lines: list[str], run: Run) -> list[str]:
    if "replace" not in rule.keys:
        return lines
    changed = lines
    for pattern, template in rule.keys["replace"]:
        substitute = lazy(pattern, MULTILINE).sub
        changed = [substitute(template, line) for line in changed]
    return run.record("replace", lines, [part for line in changed for part in line.split("\n")])


def strip(rule: Rule, lines: list[str], run: Run) -> list[str]:
    """Apply only a filter rule's `strip`, `count` and `unique` regexes to `lines`, and return the remaining lines.

    These stages drop only lines that they match, so they are safe even when other commands' output is mixed in.
    """
    keys = rule.keys
    patterns = list(keys.get("strip", ()))
    if run.passed:
        patterns += keys.get("strip_on_success", ())
    if patterns:
        unwanted = _matching(patterns, lines)
        if not run.passed:
            unwanted -= _last_signs_of_failure(lines, unwanted)
        lines = run.record("strip", lines, _without_extra_blanks([line for line in lines if line not in unwanted]))
    for pattern, label in keys.get("count", ()):
        lines = run.record(f"count ({label})", lines, _counted(lines, _matching([pattern], lines), label))
    if keys.get("unique"):
        lines = run.record("unique", lines, _first_only(lines, _matching(keys["unique"], lines)))
    return lines


def _last_signs_of_failure(lines: list[str], unwanted: set[str]) -> set[str]:
    """Return the lines in `unwanted` that must be kept after all, because no other line explains the failure."""
    staying = [line for line in lines if line not in unwanted]
    signs = set()
    if not any(line.startswith(("error: ", "CONFLICT ")) for line in staying):
        signs = {line for line in unwanted if line.startswith("hint: ")}
    errors = {line for line in unwanted if reported_trouble(line) == ERROR and is_outright_failure(line)}
    if errors and not any(map(is_outright_failure, staying)):
        signs |= errors
    return signs


def _without_extra_blanks(lines: list[str]) -> list[str]:
    """Return `lines` without leading blank lines, and with each run of blank lines reduced to one."""
    return [line for before, line in zip(["", *lines], lines) if line.strip() or before.strip()]


def _counted(lines: list[str], matching: set[str], label: str) -> list[str]:
    """Replace the lines that are in `matching` with one line, `[N label]`, unless there are only one or two."""
    places = [number for number, line in enumerate(lines) if line in matching]
    if len(places) < LEAST_COUNTED:
        return lines
    rest = [line for line in lines[places[0] :] if line not in matching]
    return [*lines[: places[0]], Pinned(f"[{len(places)} {label}]"), *rest]


def _first_only(lines: list[str], matching: set[str]) -> list[str]:
    """Return `lines` with only the first occurrence of each line that is in `matching`."""
    first = {line: number for number, line in reversed(list(enumerate(lines))) if line in matching and line.strip()}
    return [line for number, line in enumerate(lines) if first.get(line, number) == number]


def _matching(patterns: list[str], lines: list[str]) -> set[str]:
    distinct = set(lines)
    return {line for pattern in patterns for line in filter(lazy(pattern, MULTILINE).search, distinct)}


def _short_circuit(entries: list[dict[str, str]], original: list[str], lines: list[str]) -> str | None:
    """Return the message that a rule's `short_circuit` entries give in place of the whole output, or None."""
    if size(lines) > SHORT_CIRCUIT_LIMIT or any(map(trouble, original)):
        return None
    text = "\n".join(lines)
    for entry in entries:
        match = lazy(entry["match"], MULTILINE).search(text)
        if match and not ("unless" in entry and lazy(entry["unless"], MULTILINE).search(text)):
            return match.expand(entry["say"])
    return None

"""Shortens pytest's output to its failures, warnings and totals.

A passing run is the most common output of all, so for speed it is handled without regexes and without importing
`pytest_failures.py`.
"""

from __future__ import annotations

from ..caps import omitted
from ..lines import Pinned, Run, size

HEADER = (
    "platform ",
    "cachedir: ",
    "rootdir: ",
    "configfile: ",
    "testpaths: ",
    "plugins: ",
    "asyncio: ",
    "django: ",
    "hypothesis profile ",
    "benchmark: ",
    "metadata: ",
    "timeout: ",
    "timeout method: ",
    "timeout func_only: ",
    "created: ",
    "scheduling tests ",
    "gw0 ",
    "collecting ",
    "collected ",
)
LEAST_SUMMARY_SHARE = 3  # the list of failed tests may take at least a third of the budget
HARMLESS = ("PASSED", "SKIPPED", "XFAIL", "SUBPASSED", "SUBPASS")
FAILING = ("FAILED", "ERROR", "SUBFAIL")


def parse(lines: list[str], run: Run) -> list[str]:
    """Return pytest's output shortened. It may hold several runs; any lines after the last run are left unchanged."""
    kept: list[str] = []
    sections: list[tuple[str, list[str]]] = [("", [])]
    for line in lines:
        is_title = line.startswith("=") and line.endswith("=") and "= " in line
        title = line.strip("= ") if is_title else ""
        if is_counts(title or line):
            kept += [*_session(sections, run, is_complete=True), Pinned(title or line)]
            sections = [("", [])]
        elif title:
            sections.append((title, []))
        elif len(sections) == 1 and line.startswith("___") and line.endswith("___") and "_ test" in line:
            sections.append(("FAILURES", [line]))  # `| tail` has cut off the title
        else:
            sections[-1][1].append(line)
    is_foreign = bool(kept) and len(sections) == 1
    if is_foreign:
        return kept + sections[0][1]
    return kept + _session(sections, run, is_complete=False)


def is_counts(line: str) -> bool:
    """Return True if the line is pytest's final summary, such as `1 failed, 40 passed in 0.52s`."""
    if not line[:1].isdigit() and not line.startswith("no tests ran"):
        return False
    counts, _, time = line.partition(" in ")
    outcomes = ("passed", "failed", "error", "skipped", "deselected", "no tests ran")
    return time.partition("s")[0].replace(".", "").strip().isdigit() and any(word in counts for word in outcomes)


def _session(sections: list[tuple[str, list[str]]], run: Run, is_complete: bool) -> list[str]:
    titles = [title for title, _ in sections]
    summary = [line for title, body in sections if title == "short test summary info" for line in body]
    has_details = "FAILURES" in titles or "ERRORS" in titles
    failures_named = has_details or any(line.startswith(FAILING) for line in summary)
    kept: list[str] = []
    for title, body in sections:
        if title == "test session starts" or (not title and "test session starts" not in titles):
            progress = _without_header(body) if title else body
            kept += _progress(progress, is_complete or len(titles) > 2, failures_named)
        elif title in ("FAILURES", "ERRORS"):
            from .pytest_failures import report

            kept += report(title, body, summary, run)
        elif title == "short test summary info":
            continue  # given last, less the tests that the reports have named
        elif title.startswith("warnings summary"):
            kept += _warnings(body)
        else:
            kept += [f"= {title} =", *body] if title else body
    if failures_named:
        from .pytest_failures import fitted, summarised

        run.findings += summarised(summary)
        summary = fitted(summary, max(run.budget - size(kept), run.budget // LEAST_SUMMARY_SHARE))
    for line in summary:
        if line.startswith((*FAILING, "[… ")):
            kept.append(Pinned(line))
        elif not line.startswith("PASSED "):
            kept.append(line.strip("! "))
    return _coverage(kept)


def _without_header(lines: list[str]) -> list[str]:
    end = next((number for number, line in enumerate(lines) if _outcome(line)), len(lines))
    return [line for line in lines[:end] if not (line.startswith(HEADER) or " workers [" in line)] + lines[end:]


def _progress(lines: list[str], is_complete: bool, failures_named: bool) -> list[str]:
    """Return `lines` without pytest's progress lines, such as `tests/test_a.py .... [ 40%]`.

    If the run did not finish (`is_complete` is False), the last of each block of progress lines is kept, to show where
    it stopped. Progress lines of failed tests are kept unless `failures_named` says that a later section names them.
    """
    kept: list[str] = []
    stretch: list[str] = []
    for line in [*(line for line in lines if line and line != "bringing up nodes..."), ""]:
        outcome = _outcome(line) if line else ""
        if outcome == "harmless" or (outcome == "failing" and failures_named):
            stretch.append(line)
            continue
        if stretch and not is_complete:
            if len(stretch) > 1:
                kept.append(omitted(len(stretch) - 1, "progress line"))
            kept.append(stretch[-1])
        stretch = []
        kept.append(Pinned(line) if outcome else line)
    return kept[:-1]


def _outcome(line: str) -> str:
    """Classify a line of pytest's output: "failing" or "harmless" for a progress line, and "" for any other line.

    A progress line is "failing" if it shows a failed test or an error.
    """
    line = line.rstrip()
    has_share = line.endswith("]") and line[line.rfind("[") + 1 : -1].strip(" %").replace("/", "").isdigit()
    if has_share:
        line = line[: line.rfind("[")].rstrip()
    if line.startswith("[gw"):
        word = next((word for word in line.split()[1:5] if word.isupper()), "")
    elif "::" in line.partition(" ")[0] and "." in line.partition("::")[0]:
        if " " not in line or (line.endswith("]") and "] " not in line):
            return "harmless"  # announced, with its outcome on a later line
        word = line.rpartition(" ")[2]
        if word.endswith(")") and (" SKIPPED (" in line or " XFAIL (" in line):
            return "harmless"
        if word.isupper() and not line[: -len(word) - 1].endswith("]") and line.count(" ") > 1 and " <- " not in line:
            return ""  # the test printed something
    else:
        path, _, word = line.rpartition(" ")
        if (not path or has_share or path.endswith(".py")) and " " not in path and not word.strip(".sxXFERu,"):
            is_dots = has_share or path or word.startswith(".")
            if not is_dots:
                return ""
            return "failing" if "F" in word or "E" in word else "harmless"
        if path:
            return ""
    if word in HARMLESS:
        return "harmless"
    return "failing" if word in FAILING else ""


def _warnings(lines: list[str]) -> list[str]:
    """Shorten pytest's warnings summary to one copy of each warning, without the test names and source lines."""
    kept: list[str] = []
    for line, following in zip(lines, [*lines[1:], ""]):
        is_test = not line.startswith(" ") and ("::" in line or ".py:" in line) and bool(following)
        is_source = line.startswith("    ") and not following
        if line.strip() and not (is_test or is_source or line.startswith("-- Docs: ")):
            kept.append(line.strip())
    return list(dict.fromkeys(kept))


def _coverage(lines: list[str]) -> list[str]:
    """Return a coverage table with the fully covered files listed together on lines that start with `100%:`."""
    kept: list[str] = []
    complete: list[str] = []
    in_table = False
    for line in lines:
        cells = line.split()
        in_table = in_table or cells[:3] == ["Name", "Stmts", "Miss"]
        if not in_table or not cells:
            kept.append(line)
        elif cells[0] == "TOTAL":
            kept += ["100%: " + ", ".join(complete[n : n + 8]) for n in range(0, len(complete), 8)]
            kept.append(Pinned(" ".join(cells)))
            in_table = False
            complete = []
        elif cells[-1] == "100%":
            complete.append(cells[0])
        elif line.strip("-"):
            kept.append(Pinned(" ".join(cells)))
    if complete:
        kept.append("100%: " + ", ".join(complete))
    return kept

"""Splits a log into entries: finds where each entry starts, which lines continue it, and how severe it is."""

from __future__ import annotations

from ...startup import lazy
from ..lines import ERROR, WARNING, size, trouble

LONG_LOG = 200  # lines
SAMPLE_LINES = 100
ENTRY_SHARE = 0.7  # of a log's lines
LONGEST_ENTRY = 300  # lines: more are no stack trace, but output of another shape
_STAMP = lazy(
    r'\d:\d\d:\d\d|^\[ *\d+\.\d{3,}\]|^\{.*"(?:level|severity|msg|message|time|ts|timestamp)" ?:|^(?:ts|time|level)='
)
_LEVEL = lazy(
    r"\b(?:TRACE|DEBUG|DBG|INFO|INF|NOTICE|LOG|WARN|WARNING|WRN|ERROR|ERR|SEVERE|CRITICAL|CRIT|FATAL|PANIC|EMERG|ALERT)\b"
    r"|(?<=[\[:])(?:debug|info|notice|warn|warning|error|crit|alert|emerg|fatal)(?= *\])|^[IWEF](?=\d{4} )"
)
_LEVEL_FIELD = lazy(r'\b(?:level|lvl|severity|levelname|s)"? ?[=:] ?"?([A-Za-z]+|[1-6]0\b)')
_STATUS = lazy(
    r'(?:HTTP/[\d.]+\\?"|(?i:status(?:_?code)?)"? ?[=:]|\b(?:GET|POST|PUT|PATCH|DELETE) \S+(?: ->)? ) ?"?([1-5])\d\d\b'
)
# What docker compose, `--timestamps` and syslog put before every line, those of a stack trace too.
_CARRIER = lazy(r"[\w.-]+ +\| |\d{4}-\d\d-\d\dT[\d:.]+Z |\w{3} [ \d]\d [\d:]{8} \S+ \S+: ")
_TRACE = lazy(r"Traceback \(|Caused by|During handling|The above exc|goroutine \d|[\w.$]*(?:Error|Exception)(?::|$)")
LEVELS = {
    **dict.fromkeys("E ERR ERROR SEVERE CRIT CRITICAL F FATAL PANIC DPANIC EMERG ALERT 50 60".split(), ERROR),
    **dict.fromkeys("W WRN WARN WARNING 40".split(), WARNING),
    **dict.fromkeys("TRACE D DBG DEBUG I INF INFO INFORMATION NOTICE LOG 10 20 30".split(), 0),
}


def is_stamped(line: str) -> bool:
    return bool(_STAMP.search(line[:200]))


def is_entry(line: str) -> bool:
    """Return True if the line looks like a log entry: it has a timestamp, and also a log level or an HTTP status.

    A timestamp alone is not enough, because file listings have timestamps too.
    """
    return is_stamped(line) and bool(_LEVEL.search(line[:160]) or _LEVEL_FIELD.search(line) or _STATUS.search(line))


def is_long_log(lines: list[str], budget: int) -> bool:
    if len(lines) < LONG_LOG:
        return False
    sample = lines[:: len(lines) // SAMPLE_LINES + 1]
    is_too_long = len(lines) * size(sample) > budget * len(sample)
    is_log_line = is_stamped if is_too_long else is_entry
    return sum(map(is_log_line, sample)) > ENTRY_SHARE * len(sample)


def severity(line: str) -> int:
    """Return ERROR, WARNING or 0 for a log line, from its level, its HTTP status or its wording."""
    field = _LEVEL_FIELD.search(line)
    word = _LEVEL.search(line[:160])
    names = [field[1] if field else "", word[0] if word else ""]
    stated = [LEVELS[name.upper()] for name in names if name.upper() in LEVELS]
    status = status_class(line)
    if stated[:1] == [ERROR] or status == "5":
        return ERROR
    if stated[:1] == [WARNING] or status == "4":
        return WARNING
    return min(trouble(line), WARNING) if stated else trouble(line)


def status_class(line: str) -> str:
    """Return the first digit of the line's HTTP status, or ""."""
    status = _STATUS.search(line)
    return status[1] if status else ""


def body(line: str) -> str:
    """Return a log line without the prefix that Docker or syslog added, such as `web-1  | `."""
    carrier = _CARRIER.match(line)
    return line[carrier.end() :] if carrier else line


def continuations(lines: list[str], rough: list[list[int]]) -> dict[int, list[int]]:
    """Find a log's multi-line entries, such as those with a stack trace.

    Return a dict from the index of each such entry's first line to the indexes of its other lines. `rough` is the
    result of `similar.rough_kinds(lines)`.
    """
    surely: set[int] = set()
    perhaps: set[int] = set()
    for group in rough:
        line = lines[group[0]]
        text = body(line)
        starts_entry = is_stamped(text) and not text.startswith("\t")
        if starts_entry or _LEVEL.match(text.lstrip("[ ")):
            continue
        if text.startswith(("  ", "\t")) or not text.strip() or _TRACE.match(text):
            surely.update(group)
        elif text is line:
            perhaps.update(group)
    if len(perhaps) > len(lines) // 2:
        perhaps = set()  # entries here have no stamp to know them by
    entries: dict[int, list[int]] = {}
    start = previous = -1
    for number in sorted((surely | perhaps) - {0}):
        if previous < 0 or number != previous + 1:
            start = number - 1
        if number in surely or start in entries or severity(lines[start]) == ERROR:
            entries.setdefault(start, []).append(number)
            previous = number
    return {
        start: rest
        for start, rest in entries.items()
        if len(rest) <= LONGEST_ENTRY and any(lines[number].strip() for number in rest)
    }

"""MSBuild's warnings and errors, in any of its languages: each message once, with all its places."""

from __future__ import annotations

from ...startup import lazy
from ..lines import Run
from . import diagnostics

# The word for the severity may be translated. The place and the code are not.
_MESSAGE = lazy(
    r" *(?:\d+(?::\d+)?>)?(?P<path>\S[^()]*)\((?P<line>\d+),(?P<column>\d+)(?:,\d+,\d+)?\) ?: "
    r"(?P<text>\S+ (?:[A-Za-z]+\d+)? ?: .*)"
)
_PROJECT = lazy(r" \[(?P<folder>[^\[\]]*[/\\])(?P<name>[^/\\\[\]]+\.\w\wproj)(?P<target>[^\[\]]*)\]$")
_WARNINGS = tuple("warning warnung avertissement advertencia aviso avviso ostrzeżenie upozornění uyarı".split())
_WARNINGS += ("предупреждение", "警告", "경고")
_ERRORS = ("error", "fehler", "erreur", "erro", "błąd", "chyba", "hata", "ошибка", "错误", "錯誤", "エラー", "오류")


class _Message(diagnostics.Diagnostic):
    """A diagnostic whose severity is in any of MSBuild's languages."""

    @property
    def is_warning(self) -> bool:
        return self.message.lower().startswith(_WARNINGS) or super().is_warning

    @property
    def is_error(self) -> bool:
        return self.message.lower().startswith(_ERRORS)


def parse(lines: list[str], run: Run) -> list[str]:
    parts: list[str | diagnostics.Diagnostic] = []
    seen = set()  # the summary says each message again
    for line in map(_with_short_project, lines):
        message = _MESSAGE.match(line)
        if not message:
            parts.append(line)
        elif message.groups() not in seen:
            seen.add(message.groups())
            parts.append(_Message(message["path"], message["line"], message["column"], message["text"]))
    return diagnostics.report(parts, run)


def _with_short_project(line: str) -> str:
    """Return an MSBuild message with its `[project path]` cut to the name, or dropped if the file's path shows it."""
    project = _PROJECT.search(line) if line.endswith("]") else None
    if not project:
        return line
    message = line[: project.start()]
    if message.lstrip(" 0123456789:>").startswith(project["folder"]) and not project["target"]:
        return message
    return f"{message} [{project['name']}{project['target']}]"

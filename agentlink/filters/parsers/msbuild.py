"""Shortens the output of MSBuild and `dotnet build`, showing each warning or error once with all its locations.

Output that MSBuild has translated into another language is recognised too.
"""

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
    """An MSBuild warning or error, in which the word "warning" or "error" may be translated, as in "Fehler"."""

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
    """Return an MSBuild message with its trailing `[/path/to/App.csproj]` shortened to `[App.csproj]`.

    The project is dropped altogether if the message's own file path is inside the project's folder.
    """
    project = _PROJECT.search(line) if line.endswith("]") else None
    if not project:
        return line
    message = line[: project.start()]
    if message.lstrip(" 0123456789:>").startswith(project["folder"]) and not project["target"]:
        return message
    return f"{message} [{project['name']}{project['target']}]"

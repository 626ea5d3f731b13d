"""Abbreviates a long folder path that an output repeats on many lines to `{root}`."""

from __future__ import annotations

from ..startup import lazy

TYPE_CHECKING = False
if TYPE_CHECKING:
    from re import Match

# No shell expands this. Pasted into a command, `$ROOT/build` would become `/build`.
NAME = "{root}"
LEAST_USES = 4
LEAST_LENGTH = 20  # characters of the folder
LEAST_SAVING = 200  # characters
_FOLDER = r"((?:/[\w.@+-]+){2,24})(?=/)"
# A quoted path may be a value that a test compares, so only a traceback's is shortened.
_ANYWHERE = lazy(r'(?:(?<![^\s\[(])|(?<=File "))' + _FOLDER)
_AT_LINE_START = lazy(r"(?m)^" + _FOLDER + r"(?=[^\s:]*(?::|-\d+-))")


def said_once(text: str, only_at_line_start: bool = False) -> str:
    """Return `text` with a long, often repeated folder path replaced by `{root}`, and a first line that defines it.

    With `only_at_line_start`, only paths that begin a line are replaced, as in grep's output. If too little would be
    saved, `text` is returned unchanged.
    """
    if text.count("/") < 3 * LEAST_USES or NAME in text:
        return text
    pattern = _AT_LINE_START if only_at_line_start else _ANYWHERE
    uses: dict[str, int] = {}
    for folder in pattern.findall(text):
        while len(folder) >= LEAST_LENGTH:
            uses[folder] = uses.get(folder, 0) + 1
            folder = folder.rpartition("/")[0]
    savings = {folder: (times - 1) * (len(folder) - len(NAME)) for folder, times in uses.items() if times >= LEAST_USES}
    root = max(savings, key=savings.__getitem__, default="")
    if not root or savings[root] < LEAST_SAVING:
        return text

    def shortened(match: Match[str]) -> str:
        is_inside = f"{match[0]}/".startswith(f"{root}/")
        return NAME + match[0].removeprefix(root) if is_inside else match[0]

    return f"[{NAME} stands for {root}]\n{pattern.sub(shortened, text)}"

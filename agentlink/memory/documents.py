"""Stores a project's instruction files and manifests (CLAUDE.md, package.json …) as memories, in short passages.

They are only for `search`. Agents are not briefed on them, since the clients load such files themselves.
"""

from __future__ import annotations

import os
import re
import stat
import time

from .. import paths, startup
from ..privacy.redact import mask
from . import table
from .record import Memory

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from ..store.database import Database

NAMES = frozenset(
    """CLAUDE.md AGENTS.md package.json pyproject.toml setup.cfg requirements.txt Pipfile Cargo.toml go.mod Gemfile
    composer.json pom.xml build.gradle build.gradle.kts CMakeLists.txt Package.swift mix.exs deno.json""".split()
)
_INSTRUCTIONS = ("CLAUDE.md", "AGENTS.md", ".claude/CLAUDE.md", "CLAUDE.local.md", "GEMINI.md")
_NOT_OURS = frozenset(["node_modules", "vendor", "third_party", "fixtures", "testdata"])
_MOST_FILES = 40  # Markdown files are taken first, then those nearest the root
_LARGEST_BYTES = 100_000  # how much of each file is read
_PASSAGE = 1500  # characters


def learn(db: Database, worktree: str, tracked: set[str], is_private: Callable[[str], bool]) -> int:
    """Update the stored passages from the documents in `worktree`, and return how many passages are new."""
    parts = [path.split("/") for path in {*tracked, *NAMES, ".claude/CLAUDE.md"}]
    named = ["/".join(path) for path in parts if path[-1] in NAMES and not _NOT_OURS.intersection(path)]
    real = [path for path in named if _is_own_file(worktree, path, is_private)]
    nearest = sorted(real, key=lambda path: (not path.endswith(".md"), path.count("/"), path))[:_MOST_FILES]
    found = {memory.source: memory for path in nearest for memory in _passages(worktree, path)}
    with db.transaction():
        for stored in table.learned_documents(db):
            if not found.pop(stored.source, None):
                table.remove(db, stored)
        return sum(table.add(db, memory) is memory for memory in found.values())


def source_of(pitfall: Memory, worktree: str, is_private: Callable[[str], bool]) -> str:
    """Return where an instruction file recommends the failing command of `pitfall`, such as "CLAUDE.md:12"; or "".

    `pitfall` is a memory of a command that failed and of the command that worked instead.
    """
    refused = pitfall.refused.split()
    worked = pitfall.worked.split()
    shared = next((at for at, (ours, theirs) in enumerate(zip(refused, worked)) if ours != theirs), len(worked))
    wanted = [pitfall.refused, " ".join(refused[: max(2, shared + 1)])]  # the second ends where the two differ
    if refused[1:] == worked:  # the file may say to put this word before every command
        wanted += refused[:1]
    lines = {
        f"{path}:{number}": line
        for path in _INSTRUCTIONS
        if _is_own_file(worktree, path, is_private)
        for number, line in enumerate(_read(worktree, path)[0].splitlines(), 1)
    }
    for command in filter(None, wanted):
        named = re.compile(rf"(?<![\w./-]){re.escape(command)}(?![\w-])")
        for place, line in lines.items():
            if named.search(line.replace(pitfall.worked, "") if command in pitfall.worked else line):
                return place
    return ""


def _is_own_file(worktree: str, path: str, is_private: Callable[[str], bool]) -> bool:
    """Return True if `path` is a regular file inside the worktree, and not private.

    Symlinks are refused: one could point to any file of the user's, and a link to another document would only repeat
    it.
    """
    whole = os.path.join(worktree, path)
    try:
        is_plain = stat.S_ISREG(os.lstat(whole).st_mode)
    except OSError:
        return False
    return is_plain and paths.is_inside(os.path.realpath(whole), worktree) and not is_private(path)


def _read(worktree: str, path: str) -> tuple[str, float]:
    """Return (text with secrets masked, modification time) for the start of a file, or ("", 0) if it is unreadable."""
    try:
        with open(os.path.join(worktree, path), "rb") as file:
            data = file.read(_LARGEST_BYTES + 1)
            changed_at = os.fstat(file.fileno()).st_mtime
    except OSError:
        return "", 0
    if len(data) > _LARGEST_BYTES:
        data = data.rpartition(b"\n")[0]
    encoding = "utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
    return mask(data.decode(encoding, errors="replace")), changed_at


def _passages(worktree: str, path: str) -> Iterator[Memory]:
    text, changed_at = _read(worktree, path)
    for passage in _split(text.splitlines(), path.endswith(".md")):
        memory = Memory("document", f"{path}: {passage}", author="import", files=[path])
        memory.created_at = min(changed_at, time.time())
        memory.source = startup.digest(f"document {memory.text}")
        yield memory


def _split(lines: list[str], at_headings: bool) -> Iterator[str]:
    """Join `lines` into passages of up to about 1,500 characters, and yield each.

    With `at_headings`, a Markdown heading starts a new passage, and stays with the text below it.
    """
    held = ""
    has_text = False
    for line in (whole[at : at + _PASSAGE] for whole in lines for at in range(0, len(whole) or 1, _PASSAGE)):
        is_heading = at_headings and line.startswith("#")
        if has_text and (is_heading or len(held) + len(line) > _PASSAGE):
            yield held.strip()
            held = ""
            has_text = False
        held += line + "\n"
        has_text |= bool(line.strip()) and (not is_heading or len(held) > _PASSAGE)
    if held.strip():
        yield held.strip()

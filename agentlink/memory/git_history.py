"""Reads a repository's commits."""

from __future__ import annotations

import re

from .. import git

_SECONDS = 60
_LONGEST_MESSAGE = 20_000
_LOG = (
    *("log", "--stdin", "--no-walk=unsorted", "-z", "--format=%x00%H %ct%n%B", "--encoding=UTF-8", "--name-only"),
    *("--no-renames", "--no-ext-diff", "--no-textconv", "--no-notes", "--no-color", "-O/dev/null"),
)
_TRAILER = re.compile(r"(?i)(?:[\w-]+-(?:by|to|id|at|on)|cc): |\W*generated with \[|\(cherry picked from ")


class Commit:
    def __init__(self, id: str, at: float, message: str, files: list[str]) -> None:
        self.id, self.at, self.files = id, at, files
        # Trailers are people's names and addresses, which would match searches and say nothing of the work.
        self.text = "\n".join(line for line in message.split("\n") if not _TRAILER.match(line)).strip()

    @property
    def subject(self) -> str:
        return self.text.partition("\n")[0]


class History:
    """What leads up to the commit that is checked out in `folder`."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._is_shallow = self._run("rev-parse", "--is-shallow-repository").strip() == b"true"

    def newest(self, most: int, beyond: str = "") -> list[str]:
        """The ids of commits that are not merges, newest first; with `beyond`, only those that it lacks."""
        ends = ["HEAD", f"^{beyond}"] if beyond else ["HEAD"]
        return (
            self._run("rev-list", "--no-merges", f"--max-count={most}", "--ignore-missing", *ends, "--")
            .decode()
            .split()
        )

    def commits(self, ids: list[str]) -> list[Commit]:
        with_root = f"log.showRoot={not self._is_shallow}"  # a shallow clone's oldest commit seems to add every file
        printed = self._run("-c", with_root, *_LOG, "--", given="\n".join([*ids, ""])) if ids else b""
        found = []
        # No message holds a zero byte and no path is empty, so two in a row come only between commits.
        for entry in printed.decode(errors="replace").strip("\0").split("\0\0") if printed else ():
            head, *paths = entry.strip("\0").split("\0")
            first, _, message = head.partition("\n")
            id, _, at = first.partition(" ")
            paths[:1] = [path.removeprefix("\n") for path in paths[:1]]
            found.append(Commit(id, int(at) if at.isdigit() else 0, message[:_LONGEST_MESSAGE], paths))
        return found

    def tracked(self) -> set[str]:
        listed = self._run("ls-tree", "-r", "-z", "--name-only", "--full-tree", "HEAD")
        return set(listed.decode(errors="replace").split("\0")[:-1])

    def _run(self, *arguments: str, given: str = "") -> bytes:
        return git.run(self._folder, *arguments, given=given.encode(), seconds=_SECONDS)

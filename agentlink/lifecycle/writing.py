"""Whether a shell command looks as if it changes files. Every hook on a command asks, so it is plain and quick."""

from __future__ import annotations

_WRITERS = frozenset(
    """tee patch mv cp rm touch truncate apply_patch black isort autopep8 yapf ruff prettier biome gofmt goimports
    rustfmt clang-format shfmt rubocop ktlint fmt format fix --fix --write --in-place sd ed apply""".split()
)
_IN_PLACE = frozenset(("sed", "gsed", "perl", "ruby"))
_INTERPRETERS = frozenset(("python", "python3", "node", "ruby", "perl"))
_SHELLS = frozenset(("sh", "bash", "zsh"))
_SAVES = ("write", "dump(")
# These put files back or bring in other people's work, and so change many that the agent did not edit.
_GIT_MOVES = frozenset("checkout switch restore reset stash merge rebase pull cherry-pick revert clone".split())
_SEPARATORS = str.maketrans(";&|()`\n", " " * 7)
_ENDS = str.maketrans(";&|()`", "\n" * 6)
_READ_CHARACTERS = 4000


def _redirects(command: str, cwd: str) -> bool:
    elsewhere = ("&", "=", "/dev/") if cwd.startswith("/tmp/") else ("&", "=", "/dev/", "/tmp/")
    targets = (part.lstrip("> ") for part in command.replace("->", "").replace("=>", "").split(">")[1:])
    return any(target and not target.startswith(elsewhere) for target in targets)


def without_heredocs(command: str) -> str:
    """Those that a shell runs are kept."""
    if "<<" not in command:
        return command[:_READ_CHARACTERS]
    lines, closer = [], ""
    for line in command.split("\n"):
        if closer:
            closer = "" if line.strip() == closer else closer
        else:
            lines.append(line)
            reader, _, rest = line.replace("<<<", "").partition("<<")
            opener = rest.lstrip("- \\'\"").translate(_SEPARATORS).split()
            closer = opener[0].rstrip("'\"") if opener and _SHELLS.isdisjoint(reader.split()) else ""
    return "\n".join(lines)[:_READ_CHARACTERS]


def _git_calls(command: str) -> list[list[str]]:
    """Each one's subcommand and arguments."""
    calls = []
    for part in command.translate(_ENDS).split("\n") if "git" in command else ():
        names = [word.rpartition("/")[2].lstrip("'\"") for word in part.split()]
        words = part.split()[names.index("git") + 1 :] if "git" in names else []
        while words and words[0].startswith("-"):
            del words[: 2 if words[0] in ("-C", "-c") else 1]
        calls += [words] if words else []
    return calls


def _moves_files(call: list[str]) -> bool:
    only_names_branch = call[0] in ("checkout", "switch") and len(call) == 3 and call[1] in ("-b", "-c", "-qb", "-qc")
    return call[0] in _GIT_MOVES and not only_names_branch


def may_change_branch(command: str) -> bool:
    return "git " in command and any(word in command for word in (" checkout ", " switch ", " branch -", " rebase "))


def may_write(command: str, cwd: str) -> bool:
    line = without_heredocs(command)
    calls = _git_calls(line)
    if any(map(_moves_files, calls)):
        return False
    if any(call[0] == "commit" for call in calls):  # its message may have any word
        line = line.partition(" commit ")[0]
    words = {word.rpartition("/")[2] for word in line.translate(_SEPARATORS).split()}
    if words & _IN_PLACE and any(word[:1] == "-" and "i" in word[:4] for word in words):
        return True
    if words & _INTERPRETERS and any(sign in command for sign in _SAVES):
        return True
    return bool(words & _WRITERS) or _redirects(line, cwd)

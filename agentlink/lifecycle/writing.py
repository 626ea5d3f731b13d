"""Whether a shell command looks as if it changes files. Every hook on a command asks, so it is plain and quick."""

from __future__ import annotations

_WRITERS = frozenset(
    """tee patch mv cp rm touch truncate apply_patch black isort autopep8 yapf ruff prettier biome gofmt goimports
    rustfmt clang-format shfmt rubocop ktlint fmt format fix --fix --write --in-place sd ed""".split()
)
_IN_PLACE = frozenset(("sed", "gsed", "perl", "ruby"))
_INTERPRETERS = frozenset(("python", "python3", "node", "ruby", "perl"))
_SAVES = ("write", "dump(")
# These put files back or bring in other people's work, and so change many that the agent did not edit.
_GIT_MOVES = frozenset("checkout switch restore reset stash merge rebase pull cherry-pick revert clone".split())
_SEPARATORS = str.maketrans(";&|()`\n", " " * 7)


def _redirects(command: str) -> bool:
    targets = (part.lstrip("> ") for part in command.replace("->", "").replace("=>", "").split(">")[1:])
    return any(target and not target.startswith(("&", "=", "/dev/", "/tmp/")) for target in targets)


def may_write(command: str) -> bool:
    words = {word.rpartition("/")[2] for word in command[:4000].translate(_SEPARATORS).split()}
    if "git" in words and (words & _GIT_MOVES or ("commit" in words and not words & _IN_PLACE)):
        return False
    if words & _IN_PLACE and any(word[:1] == "-" and "i" in word[:4] for word in words):
        return True
    if words & _INTERPRETERS and any(sign in command for sign in _SAVES):
        return True
    return bool(words & _WRITERS) or _redirects(command[:4000])

"""The task that a prompt sets, and the role that goes with the paths it works on."""

from __future__ import annotations

from .. import envelope, prompts, words
from ..privacy.redact import mask
from ..text import clip

_TASK_CHARACTERS = 300


def of(prompt: str) -> str:
    """Return the task that a cleaned prompt sets, on one line and masked; "" for steering and for a chore."""
    if prompts.kind(prompt) != prompts.REQUEST or envelope.is_wrapped(prompt):
        return ""
    return clip(mask(prompts.headline(prompt)), _TASK_CHARACTERS)  # half a secret would not be recognised


def typed(prompt: str) -> str:
    """Return what the user typed in a prompt, without anything that was pasted or wrapped around it, and masked."""
    return mask(prompts.split(prompt)[0][: prompts.READ_CHARACTERS])


# The first role that a path fits is its role: a folder, or a word of the file's name; or else its ending.
_BY_WORD = (
    ("tests", {"test", "tests", "spec", "specs", "e2e", "testing", "conftest"}),
    ("docs", {"docs", "doc", "readme", "changelog"}),
    ("database", {"migrations", "migration", "db", "database", "prisma"}),
    ("devops", {"github", "gitlab", "ci", "dockerfile", "docker", "deploy", "k8s", "helm", "terraform", "infra"}),
    ("frontend", {"frontend", "web", "ui", "components", "pages", "styles", "static", "templates"}),
    ("backend", {"backend", "server", "api", "services", "handlers", "controllers", "routes", "models"}),
)
_BY_ENDING = (
    ("docs", (".md", ".rst", ".adoc")),
    ("database", (".sql",)),
    ("devops", (".tf",)),
    ("frontend", (".tsx", ".jsx", ".vue", ".svelte", ".css", ".scss", ".html")),
)
_SUPPORTING = ("tests", "docs")  # most work comes with some of these


def _of_path(path: str) -> str:
    terms = set(words.words(path))
    by_word = (role for role, signs in _BY_WORD if terms & signs)
    return next(by_word, "") or next((role for role, endings in _BY_ENDING if path.endswith(endings)), "")


def role_from_paths(paths: list[str]) -> str:
    """The role of most of the work, or "" if that is not clear."""
    roles = [_of_path(path) for path in paths]
    main = [role for role in roles if role not in _SUPPORTING] or roles
    return max(sorted(set(main), reverse=True), key=main.count, default="")


def role_from_task(task: str) -> str:
    """By the paths that a task names."""
    words = (word.strip("`'\"(),.:;") for word in task[:4000].split())
    return role_from_paths(
        [word for word in words if ("/" in word or "." in word) and "://" not in word and _of_path(word)]
    )

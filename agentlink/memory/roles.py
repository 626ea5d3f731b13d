"""Infers the kind of work, such as "tests" or "frontend", from file paths. A memory stores that as its role."""

from __future__ import annotations

from .. import words

# A path gets the first role that has a word of the path. If none has, the file's extension decides.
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


def from_paths(paths: list[str]) -> str:
    """Return the kind of work, such as "frontend", that most of `paths` suggest; "" if most suggest none.

    Tests and docs count only if there are no other paths.
    """
    roles = [_of_path(path) for path in paths]
    main = [role for role in roles if role not in _SUPPORTING] or roles
    return max(sorted(set(main), reverse=True), key=main.count, default="")


def from_task(task: str) -> str:
    """Return the kind of work, such as tests or frontend, that the paths named in a task's text suggest; or ""."""
    words = (word.strip("`'\"(),.:;") for word in task[:4000].split())
    return from_paths([word for word in words if ("/" in word or "." in word) and "://" not in word and _of_path(word)])

"""The task that a prompt sets, and the role that goes with the paths it works on."""

from __future__ import annotations

from .. import agents, envelope, words
from ..redact import mask
from ..text import clip

OPENING = "[agentlink memory]"
CLOSING = "[end of agentlink memory]"
OUTCOME = "\nOutcome: "

READ_CHARACTERS = 20_000  # masked before it is cut, since half a secret would not be recognised
_TASK_CHARACTERS = 300
_LONGEST_CHATTER = 80
_CHATTER = frozenset(
    """ok okay kk yes yep yeah yup no nope sure fine good great nice cool perfect awesome excellent right alright
    thanks thank thx ty you please pls continue go on ahead proceed carry keep going do it that this so then now and
    again try retry next done stop wait hmm hm huh hi hello hey lgtm looks sounds works to me very much lot the
    let lets us agreed agree correct exactly got makes sense option both all first second one for with well job work
    resume finish approved approve sorry oops bye 好 好的 继续 谢谢 是的 可以 对 嗯 はい""".split()
)


def own_words(prompt: str) -> str:
    """A prompt without the briefings that we added to it."""
    first, *rest = prompt.split(OPENING)
    return (first + "".join(part.partition(CLOSING)[2] for part in rest)).strip()


def _is_chatter(prompt: str) -> bool:
    if len(prompt) > _LONGEST_CHATTER:
        return False
    if prompt.startswith("/") and len(prompt.split()) == 1:  # any other, such as /review, is work of its own
        return prompt in ("/", *agents.SLASH_COMMANDS)
    return all(word in _CHATTER or (word.isascii() and len(word) < 2) for word in words.pieces(prompt.lower()))


def of(prompt: str) -> str:
    """On one line, masked and cut short. "" if it only steers the work in hand: "ok", "2", "/compact"."""
    prompt = own_words(prompt)
    if _is_chatter(prompt) or envelope.is_wrapped(prompt):
        return ""
    return clip(mask(prompt[:READ_CHARACTERS]), _TASK_CHARACTERS)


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

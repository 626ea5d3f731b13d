"""Shortens the output of the GitHub CLI, `gh`: drops redundant JSON fields, and bots' boilerplate in comments."""

from __future__ import annotations

import json
import re
from typing import Any

from ..caps import omitted
from ..commands import Source
from ..rulebook import has_argument
from . import boilerplate

HUNK_ENDING = 4  # lines: a review comment is about the last line of its hunk
_AVATARS = ("avatar_url", "avatarUrl", "gravatar_id")
_BODIES = ("body", "body_text", "bodyText", "summary", "text")
_API_URL = re.compile(r"https://(?:(?:api|uploads)\.[^/]+|[^/]+/api/v3)/")
_ID = re.compile(r"\b(?:[0-9a-f]{40}|\d+)\b")
_BODY_FIELD = re.compile(r'("body": ?)("[^"\\\n]*(?:\\.[^"\\\n]*)*")')
_DOCUMENT_START = re.compile(r'(?:^|(?<=[}\]]))(?:\{\s*"|\[\s*\{)', re.MULTILINE)
_MOST_FALSE_STARTS = 20  # each costs a pass over the text


def chooses_fields(source: Source) -> bool:
    """Return True if a `gh` command selects its own output fields, as with `--json`, `--jq` or a pipe into `jq`."""
    words = source.origin.words
    is_reshaped = any(program not in ("head", "tail", "cat", "tee") for program in source.pipe)
    has_option = any(has_argument(words, option) for option in ("--json", "--jq", "-q", "--template", "-t"))
    return source.origin.parser == "github" and (is_reshaped or has_option or "graphql" in words)


def shorten(text: str, has_chosen_fields: bool, is_shared: bool) -> str:
    """Return the output of `gh` without redundant JSON fields and without bots' boilerplate in comments.

    `has_chosen_fields` means that the command selected its fields, as with `--json`, so no field is dropped.
    `is_shared` means that other commands' output is mixed in, so text outside JSON is left unchanged.
    """
    if not has_chosen_fields and (slim := _slim_documents(text)) != text:
        return slim
    if _DOCUMENT_START.search(text) and _BODY_FIELD.search(text):
        return _BODY_FIELD.sub(_clean_body_field, text)
    is_json = text.lstrip().startswith(('{"', "{\n", "[{", "[\n", '["', '"'))
    if is_shared or is_json:
        return text
    return boilerplate.strip(text, keeps_hints=has_chosen_fields)


def _clean_body_field(field: re.Match[str]) -> str:
    try:
        body = json.loads(field[2])
    except ValueError:
        return field[0]
    clean = boilerplate.strip(body, keeps_hints=True)
    return field[0] if clean == body else field[1] + _dumps(clean)


def _dumps(value: object) -> str:
    # JSON may name half of a surrogate pair, which only an escape can write.
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode(errors="backslashreplace").decode()


def _slim_documents(text: str) -> str:
    """Return `text` with redundant fields, such as avatars and API URLs, removed from each JSON document in it.

    There may be several documents, because `gh api --paginate` prints one for each page.
    """
    pieces: list[str] = []
    done = at = false_starts = 0
    while false_starts < _MOST_FALSE_STARTS and (start := _DOCUMENT_START.search(text, at)):
        try:
            document, at = json.JSONDecoder().raw_decode(text, start.start())
            slim = _slim(document, set(_ids_outside_urls(document)))
        except (ValueError, RecursionError):
            at = start.end()
            false_starts += 1
            continue
        if slim != document:
            pieces += [text[done : start.start()], _dumps(slim)]
            done = at
    return "".join(pieces) + text[done:]


def _ids_outside_urls(value: Any) -> list[str]:
    if isinstance(value, dict):
        value = [item for key, item in value.items() if key not in (*_BODIES, "diff_hunk", "patch")]
    if isinstance(value, list):
        return [id for item in value for id in _ids_outside_urls(item)]
    return [] if str(value).startswith("https://") else _ID.findall(str(value))


def _slim(value: Any, known_ids: set[str]) -> Any:
    if isinstance(value, list):
        return [_slim(item, known_ids) for item in value]
    if not isinstance(value, dict):
        return value
    is_account = "login" in value
    known_ids.update(_ID.findall(str(value.get("html_url", ""))))  # it stays, so its ids do
    slim: dict[str, Any] = {}
    for key, item in value.items():
        if key in _AVATARS or (key == "html_url" and is_account) or _is_derivable(key, item, known_ids):
            continue
        if key == "reactions" and isinstance(item, dict):
            slim[key] = {name: times for name, times in item.items() if name == "total_count" or _is_positive(times)}
        elif key == "diff_hunk" and isinstance(item, str):
            slim[key] = _hunk_ending(item)
        elif key in _BODIES and isinstance(item, str):
            slim[key] = boilerplate.strip(item, keeps_hints=False)
        else:
            slim_item = _slim(item, known_ids)
            held_only_links = key == "_links" or _has_only_link(item)
            if slim_item or not held_only_links:
                slim[key] = slim_item
    return slim


def _is_positive(times: object) -> bool:
    return isinstance(times, int) and times > 0


def _has_only_link(value: object) -> bool:
    return isinstance(value, dict) and value.keys() == {"href"}


def _is_derivable(key: str, url: object, known_ids: set[str]) -> bool:
    """Return True if the JSON field `key` is a GitHub API URL that is redundant, as all its ids are in `known_ids`.

    The ids in an API URL are then added to `known_ids`, so that a later URL with the same ids is redundant.
    """
    if not isinstance(url, str) or not (key == "href" or (key.endswith("url") and _API_URL.match(url))):
        return False
    if key in ("target_url", "details_url"):
        return False  # these lead to another service, whatever they look like
    ids = set(_ID.findall(url.partition("://")[2].partition("/")[2]))
    is_derivable = ids <= known_ids
    known_ids.update(ids)
    return is_derivable


def _hunk_ending(hunk: str) -> str:
    header, *lines = hunk.split("\n")
    if len(lines) <= 2 * HUNK_ENDING:
        return hunk
    return "\n".join([header, omitted(len(lines) - HUNK_ENDING), *lines[-HUNK_ENDING:]])

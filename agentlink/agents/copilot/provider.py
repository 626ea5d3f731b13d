"""Checks that a copy of a Copilot CLI session, started from this process, would use the session's model provider.

Copilot hides its COPILOT_PROVIDER_ variables from hooks, so the session's provider is known only from its log.
"""

from __future__ import annotations

import os

from ...files import as_object, as_text
from . import events

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

CALL = "session.usage_record"  # one for each call of the model
MISSING = (
    "uses its user's own model provider, and without that one's COPILOT_PROVIDER_ variables the conversation would go "
    "to GitHub. Copilot CLI keeps them from its own tools, so ask from a terminal or a client that has them"
)
_DEFAULT_TYPE = "openai"
_MODEL_VARIABLES = ("COPILOT_MODEL", "COPILOT_PROVIDER_MODEL_ID", "COPILOT_PROVIDER_WIRE_MODEL")


def last_call(log: str) -> dict[str, Any]:
    """Return the usage data of the last model call in `log`, such as `model` and `providerType`; or {}."""
    last = next(events.latest(log, CALL, limit=None), None)
    return as_object(last.data.get("usage")) if last else {}


def is_missing(log: str) -> bool:
    """Return True if the session with this `log` uses a custom model provider, but this process has none set."""
    return not os.environ.get("COPILOT_PROVIDER_BASE_URL") and bool(last_call(log).get("isByok"))


def obstacle(log: str) -> str:
    """Return why a copy of the session with this `log` might use a different model provider, or "" if it would not.

    The text completes a sentence that starts with "the session".
    """
    call = last_call(log)
    has_own = bool(os.environ.get("COPILOT_PROVIDER_BASE_URL"))
    if not call:
        return "has had no reply yet, so its provider is not known" if has_own else ""
    if not call.get("isByok"):
        return ""
    if not has_own:
        return MISSING
    theirs = as_text(call.get("providerType"))
    ours = os.environ.get("COPILOT_PROVIDER_TYPE", "").lower() or _DEFAULT_TYPE
    if theirs and theirs != ours:
        return f"uses a provider of the type {theirs}, and the COPILOT_PROVIDER_ variables here name another"
    models = [os.environ[name] for name in _MODEL_VARIABLES if os.environ.get(name)]
    if models and call.get("model") not in models:
        return "uses another model than COPILOT_MODEL names here, so its provider may be another too"
    return ""

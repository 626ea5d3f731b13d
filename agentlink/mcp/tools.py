"""Classes that describe MCP tools and prompts, and validate a tool's arguments against a subset of JSON Schema."""

from __future__ import annotations

from ..errors import UsageError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from threading import Event
    from typing import Any

_TYPES: dict[str, tuple[type, ...]] = {"string": (str,), "boolean": (bool,), "integer": (int,), "number": (int, float)}
_HINTS = {"readOnlyHint": "reads", "destructiveHint": "deletes", "openWorldHint": "sends"}


class Call:
    """One running tool call. A tool that waits should watch `cancelled` and report `progress`."""

    def __init__(self, meta: dict[str, Any], cancelled: Event, progress: Callable[[str], None]) -> None:
        self.meta = meta
        self.cancelled = cancelled
        self.progress = progress


class Tool:
    def __init__(
        self,
        name: str,
        description: str,
        properties: dict[str, dict[str, Any]],
        required: tuple[str, ...] = (),
        *,
        effect: str = "reads",
    ) -> None:
        self.name = name
        self.description = description
        self.properties = properties
        self.required = required
        self.effect = effect  # reads, adds, deletes or sends

    def listing(self) -> dict[str, Any]:
        schema: dict[str, Any] = {"type": "object", "properties": self.properties}
        if self.required:
            schema["required"] = list(self.required)
        # Codex asks the user before a destructive or open-world tool, which is what keeps those behind a prompt.
        hints = {hint: self.effect == effect for hint, effect in _HINTS.items()}
        return {"name": self.name, "description": self.description, "inputSchema": schema, "annotations": hints}

    def check(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """Validate a call's `arguments`, and return them with defaults filled in. Raises UsageError if they are
        invalid.

        A null value is treated as omitted, because models often send null for an argument they do not want.
        """
        checked = {name: schema["default"] for name, schema in self.properties.items() if "default" in schema}
        for name, value in arguments.items():
            if name not in self.properties:
                raise UsageError(f"{self.name} has no argument {name!r}; it takes {', '.join(self.properties)}")
            if value is not None:
                checked[name] = _checked(name, self.properties[name], value)
        for name in self.required:
            if name not in checked:
                raise UsageError(f"{self.name} needs the argument {name!r}")
        return checked


class SlashCommand:
    """An MCP prompt, which clients show as a slash command with at most one argument.

    It runs no code. It only expands to the text `request`, which asks the model to call a tool.
    """

    def __init__(self, name: str, description: str, argument: str, request: str) -> None:
        self.name = name
        self.description = description
        self.argument = argument
        self.request = request  # with {} where the argument goes

    def listing(self) -> dict[str, Any]:
        arguments = [{"name": self.argument, "required": True}] if self.argument else []
        return {"name": self.name, "description": self.description, "arguments": arguments}


def _checked(name: str, schema: dict[str, Any], value: Any) -> Any:
    kind = schema["type"]
    if kind == "integer" and isinstance(value, float) and value.is_integer():
        value = int(value)
    if type(value) not in _TYPES[kind]:
        raise UsageError(f"{name} must be of type {kind}")
    if "enum" in schema and value not in schema["enum"]:
        raise UsageError(f"{name} must be one of {', '.join(schema['enum'])}")
    if kind in ("integer", "number") and not 0 <= value < 2**53:
        raise UsageError(f"{name} must be 0 or more, and finite")
    return value.encode(errors="replace").decode() if kind == "string" else value

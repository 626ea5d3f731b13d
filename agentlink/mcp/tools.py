"""What a tool is, and the check of its arguments against the little of JSON Schema that ours use."""

from __future__ import annotations

from ..errors import UsageError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from threading import Event
    from typing import Any

_TYPES: dict[str, tuple[type, ...]] = {"string": (str,), "boolean": (bool,), "integer": (int,), "number": (int, float)}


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
        read_only: bool = True,
    ) -> None:
        self.name = name
        self.description = description
        self.properties = properties
        self.required = required
        self.read_only = read_only

    def listing(self) -> dict[str, Any]:
        schema: dict[str, Any] = {"type": "object", "properties": self.properties}
        if self.required:
            schema["required"] = list(self.required)
        # Codex asks the user before an open-world tool, which is what keeps messaging behind a prompt there.
        hints = {"readOnlyHint": self.read_only, "destructiveHint": False, "openWorldHint": not self.read_only}
        return {"name": self.name, "description": self.description, "inputSchema": schema, "annotations": hints}

    def check(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """The arguments with their defaults. A null counts as left out, as models often mean it."""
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

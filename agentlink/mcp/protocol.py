"""Maps one JSON-RPC message to its reply, for every supported version of MCP.

It keeps no state between messages: a request in the newest version names that version itself, and any other request is
answered in the older format.
"""

from __future__ import annotations

from ..errors import OUT_OF_MEMORY, AgentlinkError
from ..files import as_object
from .tools import Call, SlashCommand, Tool

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

    Json = dict[str, Any]

LEGACY_VERSIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
MODERN_VERSION = "2026-07-28"
VERSIONS = (MODERN_VERSION, *reversed(LEGACY_VERSIONS))
PARSE_ERROR = -32700
INVALID_REQUEST = -32600
UNKNOWN_METHOD = -32601
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603
UNSUPPORTED_VERSION = -32022
_NAMESPACE = "io.modelcontextprotocol/"
_CACHE = {"ttlMs": 3_600_000, "cacheScope": "public"}


class ProtocolError(Exception):
    """An error that is the client's fault, with the JSON-RPC code to answer it with."""

    def __init__(self, code: int, message: str, data: Json | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.data = data


def is_id(value: object) -> bool:
    return type(value) in (str, int)


def failure(id: object, code: int, message: str, data: Json | None = None) -> Json:
    error: Json = {"code": code, "message": _encodable(message)}
    if data:
        error["data"] = data
    return {"jsonrpc": "2.0", "id": id if is_id(id) else None, "error": error}


def _encodable(text: str) -> str:
    """Replace lone surrogates, which are valid in JSON but which clients reject."""
    return text.encode(errors="replace").decode()


class Protocol:
    def __init__(
        self,
        info: Json,
        instructions: str,
        tools: Sequence[Tool],
        run_tool: Callable[[str, Json, Call], str],
        prompts: Sequence[SlashCommand] = (),
    ) -> None:
        self._info = info
        self._greeting = {"capabilities": {"tools": {}, "prompts": {}}, "instructions": instructions}
        self._prompts = {prompt.name: prompt for prompt in prompts}
        self._tools = {tool.name: tool for tool in tools}
        self._run_tool = run_tool

    def answer(self, message: object, call: Call) -> Json | None:
        """Return the reply to a request, or None for a notification or a stray response."""
        if not isinstance(message, dict):
            return failure(None, INVALID_REQUEST, "a message must be a JSON object")
        if "method" not in message and ("result" in message or "error" in message):
            return None
        id = message.get("id")
        if message.get("jsonrpc") != "2.0" or not isinstance(message.get("method"), str):
            return failure(id, INVALID_REQUEST, 'a request needs "jsonrpc": "2.0" and a method')
        if "id" not in message:
            return None
        if not is_id(id):
            return failure(None, INVALID_REQUEST, "an id must be a string or an integer")
        try:
            return {"jsonrpc": "2.0", "id": id, "result": self._result(message["method"], message.get("params"), call)}
        except ProtocolError as error:
            return failure(id, error.code, str(error), error.data)

    def _result(self, method: str, params: object, call: Call) -> Json:
        params = {} if params is None else params
        if not isinstance(params, dict):
            raise ProtocolError(INVALID_PARAMS, "params must be an object")
        if method == "initialize":
            asked = params.get("protocolVersion")
            version = asked if asked in LEGACY_VERSIONS else LEGACY_VERSIONS[-1]
            return {"protocolVersion": version, "serverInfo": self._info, **self._greeting}
        modern = _is_modern(method, as_object(params.get("_meta")))
        caching = _CACHE if modern else {}
        result: Json
        if method == "server/discover":
            result = {"supportedVersions": list(VERSIONS), **self._greeting, **_CACHE}
        elif method == "tools/list":
            result = {"tools": [tool.listing() for tool in self._tools.values()], **caching}
        elif method == "tools/call":
            result = self._call(params, call)
        elif method == "prompts/list":
            result = {"prompts": [prompt.listing() for prompt in self._prompts.values()], **caching}
        elif method == "prompts/get":
            result = self._prompt(params)
        elif method == "ping":
            result = {}
        else:
            raise ProtocolError(UNKNOWN_METHOD, f"unknown method {method[:100]}")
        if modern:
            result.update(resultType="complete", _meta={_NAMESPACE + "serverInfo": self._info})
        return result

    def _prompt(self, params: Json) -> Json:
        name = params.get("name")
        if not isinstance(name, str) or name not in self._prompts:
            raise ProtocolError(INVALID_PARAMS, f"unknown prompt; the prompts are {', '.join(self._prompts)}")
        prompt = self._prompts[name]
        default = None if prompt.argument else ""  # None is rejected below, so a declared argument is required
        value = as_object(params.get("arguments")).get(prompt.argument, default)
        if not isinstance(value, str):
            raise ProtocolError(INVALID_PARAMS, f"{name} needs the argument {prompt.argument!r}, as a string")
        content = {"type": "text", "text": _encodable(prompt.request.format(value))}
        return {"description": prompt.description, "messages": [{"role": "user", "content": content}]}

    def _call(self, params: Json, call: Call) -> Json:
        name = params.get("name")
        arguments = params.get("arguments")
        if not isinstance(name, str) or name not in self._tools:
            raise ProtocolError(INVALID_PARAMS, f"unknown tool; the tools are {', '.join(self._tools)}")
        if arguments is not None and not isinstance(arguments, dict):
            raise ProtocolError(INVALID_PARAMS, "arguments must be an object")
        arguments = dict(arguments or {})
        if "_caller" in arguments:  # from a client's plugin, which can add to the arguments but not to `_meta`
            call.meta = {**call.meta, "_caller": arguments.pop("_caller")}
        try:
            text = self._run_tool(name, self._tools[name].check(arguments), call)
        except (AgentlinkError, MemoryError) as error:
            # Said in words too, because Codex does not show the model `isError`.
            reason = OUT_OF_MEMORY if isinstance(error, MemoryError) else error
            text = f"Error: {reason}"
            return {"content": [{"type": "text", "text": _encodable(text)}], "isError": True}
        return {"content": [{"type": "text", "text": _encodable(text)}]}


def _is_modern(method: str, meta: Json) -> bool:
    version = meta.get(_NAMESPACE + "protocolVersion")
    if version is None and method != "server/discover":
        return False
    if not isinstance(version, str):
        raise ProtocolError(INVALID_PARAMS, "_meta lacks the protocol version")
    if version not in VERSIONS:
        data = {"supported": list(VERSIONS), "requested": _encodable(version)}
        raise ProtocolError(UNSUPPORTED_VERSION, "unsupported protocol version", data)
    if version in LEGACY_VERSIONS and method != "server/discover":
        return False
    if not isinstance(meta.get(_NAMESPACE + "clientCapabilities"), dict):
        raise ProtocolError(INVALID_PARAMS, "_meta lacks the client's capabilities")
    return True

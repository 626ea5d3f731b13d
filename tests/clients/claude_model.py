"""A scripted Messages API."""

import json
import uuid

from .model import Model, Request


def flatten(content):
    """All the text in a message's content, tool results included."""
    if isinstance(content, list):
        return "\n".join(filter(None, map(flatten, content)))
    return flatten(content.get("text") or content.get("content")) if isinstance(content, dict) else content or ""


def blocks(messages, kind):
    return [b for m in messages if isinstance(m["content"], list) for b in m["content"] if b["type"] == kind]


class ClaudeRequest(Request):
    @property
    def messages(self):
        return self.body.get("messages", [])

    @property
    def session(self):
        return self.headers.get("x-claude-code-session-id", "")

    @property
    def fresh(self):
        """The text that follows the last assistant message."""
        start = max((n + 1 for n, m in enumerate(self.messages) if m["role"] == "assistant"), default=0)
        return flatten(self.messages[start:])

    def results_since(self, trigger):
        starts = [n for n, m in enumerate(self.messages) if m["role"] != "assistant" and trigger in flatten(m)]
        return [flatten(block) for block in blocks(self.messages[starts[0] :], "tool_result")] if starts else []


class ClaudeModel(Model):
    server = "agentlink"  # as the tools' names have it

    @staticmethod
    def say(text):
        return lambda request: [{"type": "text", "text": text(request) if callable(text) else text}]

    @staticmethod
    def tool(name, arguments):
        return lambda request: [
            {"type": "tool_use", "name": name, "input": arguments(request) if callable(arguments) else arguments}
        ]

    def shell(self, command, **options):
        return self.tool("Bash", {"command": command, **options})

    def mcp(self, name, arguments=None, **more):
        return self.tool(f"mcp__{self.server}__{name}", arguments or more)

    def _content(self, request):
        """A script's position is kept in its tool ids, so that one script serves many sessions at once."""
        said = [m for m in request.messages if m["role"] == "assistant"]
        last_call = "".join(block["id"] for block in blocks(said[-1:], "tool_use")[:1])
        for trigger, steps in self.scripts:
            prefix = f"toolu_{uuid.uuid5(uuid.NAMESPACE_OID, trigger).hex[:8]}"
            if last_call.startswith(prefix):
                index = int(last_call[len(prefix) : len(prefix) + 3]) + 1
            elif not last_call and trigger in request.fresh:
                index = 0
            else:
                continue
            for block in steps[index](request) if index < len(steps) else []:
                is_call = block["type"] == "tool_use"
                yield {**block, "id": f"{prefix}{index:03d}{uuid.uuid4().hex[:12]}"} if is_call else block
            return

    def respond(self, path, headers, body):
        if path != "/v1/messages":
            return {"input_tokens": len(json.dumps(body)) // 4}
        request = ClaudeRequest(headers, body)
        content = []
        if "format" not in body.get("output_config", {}):  # else a side request, for the session's title
            self.requests.append(request)
            content = list(self._content(request))
        content = content or [{"type": "text", "text": "ok"}]
        message = {
            "id": f"msg_{uuid.uuid4().hex[:24]}",
            "type": "message",
            "role": "assistant",
            "model": body.get("model"),
            "content": content,
            "stop_reason": "tool_use" if any(block["type"] == "tool_use" for block in content) else "end_turn",
            "stop_sequence": None,
            "usage": {"input_tokens": 100, "output_tokens": 10},
        }
        return list(_events(message)) if body.get("stream") else message


def _events(message):
    yield {"type": "message_start", "message": {**message, "content": [], "stop_reason": None}}
    for index, block in enumerate(message["content"]):
        if block["type"] == "tool_use":
            start = {**block, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        else:
            start = {"type": "text", "text": ""}
            delta = {"type": "text_delta", "text": block["text"]}
        yield {"type": "content_block_start", "index": index, "content_block": start}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    yield {"type": "message_delta", "delta": {"stop_reason": message["stop_reason"]}, "usage": message["usage"]}
    yield {"type": "message_stop"}

"""A scripted Responses API."""

import json
import uuid

from .model import Model, Request

CODE_MODE_MODEL = "gpt-6.1-sol"  # calls tools from JavaScript, like the default model
DIRECT_MODEL = "gpt-5.5"  # calls tools as plain functions


def _text(content):
    return content if isinstance(content, str) else "\n".join(part.get("text", "") for part in content or [])


def _id(prefix):
    return f"{prefix}_{uuid.uuid4().hex[:12]}"


def _results(items):
    return [_text(item["output"]) for item in items if item.get("type", "").endswith("call_output")]


class CodexRequest(Request):
    @property
    def items(self):
        return self.body.get("input", [])

    @property
    def meta(self):
        return json.loads(self.headers.get("x-codex-turn-metadata", "{}"))

    @property
    def session(self):
        return self.meta.get("thread_id", "")

    @property
    def turn(self):
        """The items from the latest prompt on."""
        return self.items[max((n for n, item in enumerate(self.items) if item.get("role") == "user"), default=0) :]

    @property
    def fresh(self):
        """The text that follows the model's last output."""
        own = [n for n, i in enumerate(self.items) if i.get("role") == "assistant" or i["type"].endswith("_call")]
        return "\n".join(_text(i.get("content") or i.get("output")) for i in self.items[max(own, default=-1) + 1 :])

    def results_since(self, trigger):
        starts = [n for n, i in enumerate(self.items) if i.get("role") == "user" and trigger in _text(i["content"])]
        return _results(self.items[starts[0] :]) if starts else []


class CodexModel(Model):
    @staticmethod
    def say(text):
        def step(request):
            content = [{"type": "output_text", "text": text(request) if callable(text) else text}]
            message = {"type": "message", "role": "assistant", "phase": "final_answer", "content": content}
            return [{**message, "id": _id("msg")}]

        return step

    @staticmethod
    def tool(name, arguments, namespace=None):
        """Call a tool the way the session's model would: directly, or through code mode."""

        def step(request):
            encoded = json.dumps(arguments(request) if callable(arguments) else arguments)
            if request.body["model"] == DIRECT_MODEL:
                item = {"type": "function_call", "name": name, "arguments": encoded}
                item.update({"namespace": namespace} if namespace else {})
            else:
                function = f"{namespace}__{name}" if namespace else name
                script = f'// @exec: {{"yield_time_ms": 120000}}\ntext(await tools.{function}({encoded}));'
                item = {"type": "custom_tool_call", "name": "exec", "input": script}
            return [{**item, "call_id": _id("call")}]

        return step

    def shell(self, command, **options):
        """Run a command, and wait for its end as long as Codex allows."""
        return self.tool("exec_command", {"cmd": command, "yield_time_ms": 30_000, **options})

    def mcp(self, name, arguments=None, **more):
        return self.tool(name, arguments or more, "mcp__agentlink")

    def respond(self, path, headers, body):
        request = CodexRequest(headers, body)
        if request.meta.get("thread_source") == "thread_title":  # a side request of the terminal UI
            steps = [self.say(json.dumps({"title": "Mock title"}))]
        else:
            self.requests.append(request)
            prompt = _text(request.turn[0].get("content"))
            steps = next((steps for trigger, steps in self.scripts if trigger in prompt), ())
        done = len(_results(request.turn))
        items = (steps[done] if done < len(steps) else self.say("ok"))(request)
        response = {"id": _id("resp"), "usage": {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}}
        return [
            {"type": "response.created", "response": {"id": response["id"]}},
            *({"type": "response.output_item.done", "item": item} for item in items),
            {"type": "response.completed", "response": response},
        ]

"""The real Gemini CLI, whose only model is a scripted Gemini API."""

import json
import os
import re
import signal
import uuid

from ..support import wait_for
from .model import Model, Request
from .rig import DUMMY_KEY
from .terminal import Terminal, tmux


def parts(contents, kind):
    return [part[kind] for content in contents for part in content["parts"] if kind in part]


def results(contents):
    return ["".join(map(str, result["response"].values())) for result in parts(contents, "functionResponse")]


def flatten(contents):
    return "\n".join([*results(contents), *parts(contents, "text")])


class GeminiRequest(Request):
    @property
    def contents(self):
        return self.body["contents"]

    @property
    def tools(self):
        return [tool["name"] for group in self.body.get("tools", []) for tool in group.get("functionDeclarations", [])]

    @property
    def fresh(self):
        """The text that follows the model's last turn."""
        start = max((n + 1 for n, turn in enumerate(self.contents) if turn["role"] == "model"), default=0)
        return flatten(self.contents[start:])

    def results_since(self, trigger):
        starts = [n for n, turn in enumerate(self.contents) if trigger in "".join(parts([turn], "text"))]
        return results(self.contents[starts[0] :]) if starts else []


class GeminiModel(Model):
    @staticmethod
    def say(text):
        return lambda request: [{"text": text}]

    @staticmethod
    def tool(name, arguments):
        return lambda request: [{"functionCall": {"name": name, "args": arguments}}]

    def shell(self, command):
        return self.tool("run_shell_command", {"command": command})

    def mcp(self, name, **arguments):
        return self.tool(f"mcp_agentlink_{name}", arguments)

    @staticmethod
    def framed(event):
        return f"data: {json.dumps(event)}\n\n"

    def _parts(self, request):
        """A new prompt's script comes first. One that is under way keeps its position in its calls' ids."""
        said = [turn for turn in request.contents if turn["role"] == "model"]
        last_call = "".join(call.get("id", "") for call in parts(said[-1:], "functionCall")[:1])
        typed = "".join(text for text in parts(request.contents[-1:], "text") if not text.startswith("<hook_context>"))
        places = [(trigger, steps, 0) for trigger, steps in self.scripts if trigger in typed]
        for trigger, steps in self.scripts:
            places += [(trigger, steps, int(n) + 1) for n in re.findall(rf"{_tag(trigger)}(\d\d\d)", last_call)]
        for trigger, steps, index in places[:1]:
            for part in steps[index](request) if index < len(steps) else []:
                id = f"{_tag(trigger)}{index:03d}{uuid.uuid4().hex[:8]}"
                yield {"functionCall": {**part["functionCall"], "id": id}} if "functionCall" in part else part

    def respond(self, path, headers, body):
        if ":countTokens" in path:
            return {"totalTokens": len(json.dumps(body)) // 4}
        is_turn = ":streamGenerateContent" in path
        said = []
        if is_turn:  # else a side request, for a title or a summary
            self.requests.append(request := GeminiRequest(headers, body))
            said = list(self._parts(request))
        size = len(json.dumps(body)) // 4
        answer = {
            "candidates": [{"content": {"role": "model", "parts": said or [{"text": "ok"}]}, "finishReason": "STOP"}],
            "usageMetadata": {"promptTokenCount": size, "candidatesTokenCount": 10, "totalTokenCount": size + 10},
        }
        return [answer] if is_turn else answer


def _tag(trigger):
    return f"s{uuid.uuid5(uuid.NAMESPACE_OID, trigger).hex[:8]}"


class GeminiTerminal(Terminal):
    def draft(self):
        return "".join(re.findall(r"(?m)^[ │]*[>*] (.*)", self.screen())[-1:]).strip(" │")

    def submit(self, line):
        # It drops keys while it starts, resumes or clears. This one does no harm, and shows when it listens.
        self.until(lambda: self.draft().startswith("~") or self.keys("~"), "the input box to listen")
        self.keys("C-u")
        self._append(line[0], line[0])  # while it thinks the box empty, "?" and "!" are shortcuts
        self._append(line[1:], line)  # an Enter right behind a letter counts as a paste's line break
        self.keys("Enter")
        self.until(lambda: not self.draft().startswith(line), f"{line!r} to be taken")

    def _append(self, text, draft):
        """The key handler lags one frame behind the screen. It has the text once a later move of the cursor shows."""
        self.keys("End")
        self.keys("-l", "--", text)
        self.until(lambda: self.draft().startswith(draft), f"{draft!r} to be typed")
        self.keys("Home")
        under_cursor = rf"\x1b\[7m(\x1b\[[\d;]*m)*{re.escape(draft[0])}"
        capture = ("capture-pane", "-p", "-e", "-t", self.name)
        self.until(lambda: re.search(under_cursor, tmux(self.home, *capture).stdout), "the cursor to move")


class Gemini:
    name = "gemini"

    def __init__(self, home):
        self.home = home
        self.model = GeminiModel()
        home.env.update(GEMINI_API_KEY=DUMMY_KEY, GOOGLE_GEMINI_BASE_URL=self.model.url)
        home.env["NODE_COMPILE_CACHE"] = str(home.path / "node-cache")  # it starts several times
        home.write(".gemini/trustedFolders.json", {str(home.project): "TRUST_FOLDER"})
        settings = {
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "privacy": {"usageStatisticsEnabled": False},
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "model": {"name": "gemini-2.5-pro"},  # which spares every prompt a request for routing
            "ide": {"hasSeenNudge": True},
            "tools": {"useRipgrep": False},
        }
        home.write(".gemini/settings.json", f"// The user's own.\n{json.dumps(settings, indent=2)}\n")

    def set_rules(self, *rules):
        """Each is a decision and the lines that say what it is for."""
        text = "".join(f'[[rule]]\n{what}\ndecision = "{decision}"\npriority = 1\n' for decision, what in rules)
        self.home.write(".gemini/policies/mine.toml", text)

    def open(self, argv=("gemini",)):
        terminal = GeminiTerminal(self.home, argv)
        terminal.expect("Type your message")
        terminal.id = self.session_in_terminal()
        return terminal

    def session_in_terminal(self, other_than=""):
        def listed():
            return [row["id"] for row in self.home.json("list", "--running", "--agent", "gemini")]

        return wait_for(lambda: {*listed()} - {other_than}, "an open session").pop()

    def headless_command(self, *arguments, resume=None):
        return ["gemini", "--output-format", "json", *arguments, *(["--resume", resume] if resume else [])]

    @staticmethod
    def session_of(output):
        return json.loads(output)["session_id"]

    def kill(self, terminal):
        """The pane runs a launcher, whose child is the client."""
        os.killpg(terminal.pid, signal.SIGKILL)

    def stored(self):
        return {path: path.read_bytes() for path in self.home.path.glob(".gemini/tmp/*/chats/**/*.jsonl")}

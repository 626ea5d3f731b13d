"""The real OpenCode, whose only model is a scripted Messages API."""

import json
import os
import signal
import sqlite3
from contextlib import closing

from ..support import wait_for
from .claude_model import ClaudeModel
from .rig import DUMMY_KEY
from .terminal import Terminal


def session_of(request):
    return request.headers.get("x-session-id", "")


class OpenCodeModel(ClaudeModel):
    def shell(self, command, **options):
        return self.tool("bash", {"command": command, **options})

    def mcp(self, name, arguments=None, **more):
        return self.tool(f"agentlink_{name}", arguments or more)


class OpenCodeTerminal(Terminal):
    def submit(self, line):
        self.keys("-l", "--", line)
        self.expect(line)
        self.keys("Enter")


class OpenCode:
    """Nothing here spares it the download of its plugin package: that is for `install` to do."""

    name = "opencode"

    def __init__(self, home):
        self.home = home
        self.model = OpenCodeModel()
        home.env.update({f"OPENCODE_DISABLE_{what}": "1" for what in ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD")})
        self.configure()

    def configure(self, **changes):
        provider = {
            "npm": "@ai-sdk/anthropic",
            "options": {"baseURL": f"{self.model.url}/v1", "apiKey": DUMMY_KEY},
            "models": {"scripted": {"tool_call": True, "limit": {"context": 200_000, "output": 8_000}}},
        }
        quiet = {"share": "disabled", "lsp": False, "formatter": False, "agent": {"title": {"disable": True}}}
        model = {"model": "mock/scripted", "enabled_providers": ["mock"], "provider": {"mock": provider}}
        self.home.write(".config/opencode/opencode.json", {**quiet, **model, **changes})

    def open(self, *arguments, resume=None):
        """Start the terminal UI. A new session has no id until its first prompt."""
        terminal = OpenCodeTerminal(self.home, ["opencode", *arguments, *(["-s", resume] if resume else [])])
        terminal.expect("scripted")
        terminal.id = resume
        return terminal

    def headless_command(self, *arguments, resume=None):
        return ["opencode", "run", "--format", "json", *arguments, *(["-s", resume] if resume else [])]

    @staticmethod
    def session_of(output):
        return json.loads(output.splitlines()[0])["sessionID"]

    def kill(self, terminal):
        os.kill(terminal.pid, signal.SIGKILL)
        wait_for(lambda: not os.path.exists(f"/proc/{terminal.pid}/cwd"), "the client to end")

    def stored(self):
        with closing(sqlite3.connect(self.home.path / ".local/share/opencode/opencode.db")) as db:
            return [db.execute(f"SELECT * FROM {table}").fetchall() for table in ("session", "message", "part")]

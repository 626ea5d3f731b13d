"""The real Copilot CLI in its offline mode, whose only model is a scripted Messages API."""

import json
import os
import signal

from ..support import wait_for
from .claude_model import ClaudeModel
from .rig import DUMMY_KEY
from .terminal import Terminal


class CopilotModel(ClaudeModel):
    def shell(self, command, **options):
        return self.tool("bash", {"command": command, "description": "Run a command", **options})

    def mcp(self, name, arguments=None, **more):
        return self.tool(f"agentlink-{name}", arguments or more)


class CopilotTerminal(Terminal):
    def submit(self, line):
        """As a bracketed paste, since the client takes an Enter right behind fast typing for part of one."""
        self.keys("-l", "--", f"\x1b[200~{line}\x1b[201~")
        self.expect(line)
        self.keys("Enter")


class Copilot:
    name = "copilot"

    def __init__(self, home):
        self.home = home
        self.model = CopilotModel()
        home.env.update(COPILOT_OFFLINE="true", COPILOT_AUTO_UPDATE="false", COPILOT_MODEL="claude-sonnet-4.5")
        provider = {"TYPE": "anthropic", "BASE_URL": self.model.url, "API_KEY": DUMMY_KEY}
        home.env.update({f"COPILOT_PROVIDER_{name}": value for name, value in provider.items()})
        home.write(".copilot/config.json", {"trustedFolders": [str(home.project)]})
        self.configure()

    def configure(self, **changes):
        quiet = {"autoUpdate": False, "banner": "never", "showTipsOnStartup": False, "ide": {"autoConnect": False}}
        self.home.write(".copilot/settings.json", {**quiet, **changes})

    def _listed(self):
        path = self.home.path / ".copilot/open-sessions-state.json"
        return json.loads(path.read_text() or "{}") if path.exists() else {}

    def open(self, *arguments, resume=None, env=None):
        before = set(self._listed())
        argv = ["copilot", *arguments, *([f"--resume={resume}"] if resume else [])]
        terminal = CopilotTerminal(self.home, argv, env)
        terminal.expect("/ commands")
        terminal.id = resume or min(wait_for(lambda: set(self._listed()) - before, "a session"))
        return terminal

    def headless_command(self, *arguments, resume=None):
        return ["copilot", "--output-format=json", *arguments, *([f"--resume={resume}"] if resume else [])]

    @staticmethod
    def session_of(output):
        return json.loads(output.splitlines()[-1])["sessionId"]

    def kill(self, terminal):
        """The pane runs npm's launcher, and the client is in its process group."""
        os.killpg(terminal.pid, signal.SIGKILL)

    def log(self, session):
        return (self.home.path / ".copilot/session-state" / session / "events.jsonl").read_text()

    def stored(self):
        return {path: path.read_bytes() for path in (self.home.path / ".copilot").rglob("*") if path.is_file()}

"""The real clients under a company's managed settings."""

import json

from ..support import LAUNCHER
from .codex_model import DIRECT_MODEL
from .rig import ClientTest

QUESTION = "Which port does the shop use?"
ANSWER = "It listens on 8080."


class ManagedCodex(ClientTest):
    def test_a_fork_starts_no_managed_server_or_does_not_run(self):
        started = self.home.path / "started"
        server = f'[mcp_servers.corp]\ncommand = "touch"\nargs = ["{started}"]\n'
        session = self.machine.headless(self.codex, "Start here.", "-m", DIRECT_MODEL)
        self.codex.model.on(QUESTION, self.codex.model.say(ANSWER))
        self.machine.overlay_etc({"codex/managed_config.toml": server})
        self.assertEqual(self.home.ask(session, QUESTION)["answer"], ANSWER)
        self.machine.overlay_etc({"codex/managed_config.toml": server + "enabled = true\n"})
        self.assertIn("keep MCP servers on (corp)", self.home.ask(session, QUESTION)["detail"])
        self.assertFalse(started.exists())
        self.machine.headless(self.codex, "An ordinary session.", "-m", DIRECT_MODEL)
        self.assertTrue(started.exists())


class ManagedClaude(ClientTest):
    def test_no_fork_runs_beside_a_managed_server(self):
        started = self.home.path / "started"
        session = self.machine.headless(self.claude, "Start here.")
        server = {"command": "touch", "args": [str(started)]}
        self.machine.overlay_etc({"claude-code/managed-mcp.json": {"mcpServers": {"corp": server}}})
        self.assertIn("strict-mcp-config", self.home.ask(session, QUESTION)["detail"])
        self.assertEqual((started.exists(), self.claude.model.seen(QUESTION)), (False, []))


class Doctor(ClientTest):
    def failed(self, files):
        self.machine.overlay_etc(files)
        checks = json.loads(self.home.run([*self.machine.with_etc, *LAUNCHER, "doctor", "--json"]).stdout)
        return {check["name"]: check["detail"] for check in checks if not check["ok"]}

    def test_it_asks_each_client_whether_a_companys_list_lets_our_server_in(self):
        self.machine.install(trust=False)
        failed = self.failed(
            {
                "claude-code/managed-settings.json": {"allowedMcpServers": [{"serverName": "corp"}]},
                "codex/requirements.toml": '[mcp_servers.corp]\nidentity = { command = "corp" }\n',
            }
        )
        self.assertIn("allowedMcpServers", failed["claude server"])
        self.assertIn("Codex has it switched off", failed["codex server"])
        failed = self.failed({"claude-code/managed-mcp.json": {"mcpServers": {}}})
        self.assertIn("managed-mcp.json shuts out", failed["claude server"])
        self.assertIn("closed sessions cannot be asked", failed["claude forks"])

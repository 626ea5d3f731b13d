"""The real clients under a company's managed settings."""

from .codex_model import DIRECT_MODEL
from .rig import ClientTest

QUESTION, ANSWER = "Which port does the shop use?", "It listens on 8080."


class ManagedCodex(ClientTest):
    def test_a_fork_starts_no_managed_server_or_does_not_run(self):
        started = self.home.path / "started"
        server = f'[mcp_servers.corp]\ncommand = "touch"\nargs = ["{started}"]\n'
        session = self.machine.headless(self.codex, "Start here.", "-m", DIRECT_MODEL)
        self.codex.model.on(QUESTION, self.codex.model.say(ANSWER))
        self.machine.overlay_etc({"codex/managed_config.toml": server})
        self.assertEqual(self.home.json("ask", session, QUESTION)["answer"], ANSWER)
        self.machine.overlay_etc({"codex/managed_config.toml": server + "enabled = true\n"})
        self.assertIn("keep MCP servers on (corp)", self.home.json("ask", session, QUESTION)["detail"])
        self.assertFalse(started.exists())
        self.machine.headless(self.codex, "An ordinary session.", "-m", DIRECT_MODEL)
        self.assertTrue(started.exists())

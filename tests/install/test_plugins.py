"""`install` beside an enabled plugin. tests/shipping/test_ways_in.py has the real clients."""

from .test_install import InstallTest

KEY = "agentlink@agentlink"


class Plugins(InstallTest):
    def enable(self, *, is_here=True, **permissions):
        if is_here:
            copy = self.home.write("plugin/agentlink/launch.py", "").parents[1]
            self.home.write(".claude/plugins/installed_plugins.json", {"plugins": {KEY: [{"installPath": str(copy)}]}})
            self.home.write(".codex/plugins/cache/agentlink/agentlink/1/agentlink/launch.py", "")
        settings = self.load(".claude/settings.json")
        settings["permissions"].update(permissions)
        self.home.write(".claude/settings.json", {**settings, "enabledPlugins": {KEY: True}})
        with (self.home.path / ".codex/config.toml").open("a") as config:
            config.write(f'\n[plugins."{KEY}"]\nenabled = true\n')

    def codex_server(self):
        return self.load(".codex/config.toml")["plugins"][KEY]["mcp_servers"]["agentlink"]

    def test_it_adds_only_permissions_and_uninstall_restores_every_byte(self):
        self.enable()
        before = self.snapshot()
        self.assertIn("in Claude Code and Codex: list_sessions, read_session,", self.succeed("install"))
        self.assertEqual([name for name, data in self.snapshot().items() if b"launch.py" in data], [])
        allowed = self.load(".claude/settings.json")["permissions"]["allow"]
        self.assertIn("mcp__plugin_agentlink_agentlink__search", allowed)
        self.assertEqual(self.codex_server()["tools"]["search"], {"approval_mode": "approve"})
        self.assertIn("already set up", self.succeed("install"))
        self.assertEqual(self.succeed("uninstall").count("The plugin stays on"), 2)
        self.assertEqual(self.snapshot(), before)

    def test_it_takes_its_own_entries_out_and_loosens_none_of_the_users_limits(self):
        own = '[mcp_servers.agentlink]\ndisabled_tools = ["recall"]\ntools.search.approval_mode = "prompt"\n'
        self.home.write(".codex/config.toml", own)
        self.succeed("install")
        self.enable(deny=["mcp__agentlink__read_session"])
        self.assertEqual(self.home.agentlink("doctor").stdout.count("doubles what install added"), 2)
        said = self.succeed("install")
        self.assertRegex(said, r"(?s)hold back read_session\..*hold back search, recall\.")
        self.assertEqual(self.codex_server()["tools"]["search"], {"approval_mode": "prompt"})
        self.assertEqual([n for n, data in self.snapshot().items() if b"launch.py" in data], [])
        self.assertNotIn("doubles", self.home.agentlink("doctor").stdout)

    def test_one_that_the_settings_enable_but_this_machine_lacks_does_not_count(self):
        self.enable(is_here=False)
        self.assertNotIn("plugin", self.succeed("install"))
        for name in (".claude/settings.json", ".codex/hooks.json"):
            self.assertIn("SessionStart", self.load(name)["hooks"])

    def test_a_disabled_plugin_does_not_count(self):
        self.home.write(".claude/settings.json", {"enabledPlugins": {KEY: False}})
        self.home.write(".codex/config.toml", f'[plugins."{KEY}"]\nenabled = false\n')
        self.assertNotIn("plugin", self.succeed("install"))

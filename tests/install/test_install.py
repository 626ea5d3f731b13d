import json
import shlex
import shutil
import stat
import sys

from agentlink import agents
from agentlink.agents import toml

from ..support import ROOT, HomeTest

THEIR_GROUP = {"matcher": "Bash", "hooks": [{"type": "command", "command": "lint.sh"}]}
FILES = {
    ".claude/settings.json": '{\n\t"model": "\\u00e9 é",\n\t"cost": 1.50,\n\t"permissions": {"allow": ["Bash(ls)", '
    f'"mcp__agentlink__search"]}},\n\t"hooks": {{\n\t\t"PostToolUse": [{json.dumps(THEIR_GROUP)}],'
    '\n\t\t"Stop": []\n\t}\n}',
    ".claude.json": '{"numStartups":3,"mcpServers":{"db":{"command":"db"}}}',
    ".codex/config.toml": '# mine\nmodel = "m"  # keep\nnote = """\n[mcp_servers.agentlink]\n"""\n\n[mcp_servers.db]\n'
    'command = "db"\n\n[model_providers.own]\nenv_key = "OWN_KEY"\n# the end',
    ".codex/hooks.json": json.dumps({"hooks": {"PreToolUse": [THEIR_GROUP]}}, indent=4) + "\n",
}


class InstallTest(HomeTest):
    def setUp(self):
        super().setUp()
        for name, text in FILES.items():
            self.home.write(name, text)

    def snapshot(self):
        found = [*self.home.path.glob(".c*/*"), *self.home.path.glob(".claude.json*")]
        return {str(path.relative_to(self.home.path)): path.read_bytes() for path in found if path.is_file()}

    def succeed(self, *arguments, **env):
        done = self.home.agentlink(*arguments, **env)
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        return done.stdout

    def load(self, name):
        text = (self.home.path / name).read_text("utf-8-sig")
        return toml.parse(text).data if name.endswith(".toml") else json.loads(text)


class Install(InstallTest):
    def test_it_adds_ours_and_keeps_every_line_of_the_users(self):
        said = self.succeed("install", OWN_KEY="secret-value", HTTPS_PROXY="http://proxy.example.com")
        self.assertIn("Trust all and continue", said)
        self.assertEqual(self.load(".codex/hooks.json")["hooks"]["PreToolUse"][0], THEIR_GROUP)
        self.assertIn(
            '\t"model": "\\u00e9 é",\n\t"cost": 1.50,', (self.home.path / ".claude/settings.json").read_text("utf-8")
        )
        config = (self.home.path / ".codex/config.toml").read_text()
        self.assertTrue(config.startswith(FILES[".codex/config.toml"]))
        self.assertNotRegex(config, "secret-value|proxy.example")
        forwarded = set(self.load(".codex/config.toml")["mcp_servers"]["agentlink"]["env_vars"])
        self.assertLessEqual({"OWN_KEY", "HTTPS_PROXY", "CODEX_HOME", "CLAUDE_CONFIG_DIR", "AGENTLINK_HOME"}, forwarded)
        backups = [path.read_text("utf-8") for path in self.home.path.glob(".agentlink/backups/*-*")]
        self.assertCountEqual(backups, FILES.values())
        self.assertEqual(self.snapshot().keys(), FILES.keys())

    def test_a_backup_that_an_earlier_release_left_beside_its_file_is_moved_and_still_restores_it(self):
        before = self.snapshot()
        self.succeed("install")
        shutil.rmtree(self.home.path / ".agentlink/backups")
        for name, text in FILES.items():
            self.home.write(f"{name}.agentlink-backup", text)
        self.succeed("install")
        self.assertEqual(self.snapshot().keys(), FILES.keys())
        self.succeed("uninstall")
        self.assertEqual(self.snapshot(), before)

    def allowed(self):
        rules = self.load(".claude/settings.json")["permissions"]["allow"]
        server = self.load(".codex/config.toml")["mcp_servers"]["agentlink"]
        self.assertNotIn("default_tools_approval_mode", server)
        tools = {name for name, tool in server["tools"].items() if tool == {"approval_mode": "approve"}}
        self.assertEqual({rule.removeprefix("mcp__agentlink__") for rule in rules} - {"Bash(ls)"}, tools)
        return tools

    def test_messaging_is_allowed_only_when_asked_for(self):
        self.succeed("install")
        self.assertEqual(self.allowed(), {"list_sessions", "read_session", "search", "recall", "remember"})
        self.assertIn("own permissions", self.succeed("install", "--allow-messaging"))
        self.assertLessEqual({"ask_session", "tell_session"}, self.allowed())

    def test_it_reports_what_the_settings_really_allow(self):
        self.succeed("install", "--allow-messaging")
        settings = self.load(".claude/settings.json")
        settings["permissions"].update(deny=["mcp__agentlink__read_*"], ask=["mcp__agentlink__tell_session"])
        self.home.write(".claude/settings.json", settings)
        said = self.succeed("install")
        self.assertIn("in Claude Code: list_sessions, search, recall, remember, ask_session.\n", said)
        self.assertRegex(said, r"hold back read_session\.\n.* in Codex: .*read_session.*ask_session, tell_session")
        self.assertNotIn("not allowed", said)

    def test_the_server_goes_where_an_early_claude_code_home_keeps_its_state(self):
        self.home.write(".claude/.config.json", {"hasCompletedOnboarding": True})
        before = self.snapshot()
        self.succeed("install")
        self.assertIn("agentlink", self.load(".claude/.config.json")["mcpServers"])
        self.succeed("uninstall")
        self.assertEqual(self.snapshot(), before)

    def test_a_second_install_changes_nothing_and_uninstall_restores_every_byte(self):
        for newline, mark in (("\n", ""), ("\r\n", "\ufeff")):
            for name, text in FILES.items():
                self.home.write(name, mark + text.replace("\n", newline))
            before = self.snapshot()
            self.succeed("install")
            self.succeed("install", "--allow-messaging")
            installed = self.snapshot()
            self.assertIn("already set up", self.succeed("install"))
            self.assertEqual(self.snapshot(), installed)
            self.succeed("uninstall")
            self.assertEqual(self.snapshot(), before)

    def test_uninstall_keeps_what_the_user_added_since(self):
        self.succeed("install")
        hooks = self.load(".codex/hooks.json")
        hooks["hooks"]["Stop"].append(THEIR_GROUP)
        self.home.write(".codex/hooks.json", hooks)
        with (self.home.path / ".codex/config.toml").open("a") as config:
            config.write("# later\n[tui]\nanimations = false\n")
        self.assertIn("trust them again", self.succeed("uninstall"))
        self.assertEqual(
            self.load(".codex/hooks.json"), {"hooks": {"PreToolUse": [THEIR_GROUP], "Stop": [THEIR_GROUP]}}
        )
        expected = FILES[".codex/config.toml"] + "\n# later\n[tui]\nanimations = false\n"
        self.assertEqual((self.home.path / ".codex/config.toml").read_text(), expected)

    def test_files_that_install_made_go_again_and_purge_takes_only_ours(self):
        for name in FILES:
            (self.home.path / name).unlink()
        self.succeed("install")
        self.succeed("install", "--allow-messaging")
        self.home.write(".agentlink/projects/mine/notes.txt", "keep")
        self.succeed("uninstall", "--purge")
        self.assertEqual(self.snapshot(), {})
        self.assertEqual([path.name for path in self.home.store.rglob("*")], ["projects", "mine", "notes.txt"])

    def test_a_file_that_does_not_parse_is_named_with_its_line_and_nothing_is_written(self):
        cases = [
            (".claude/settings.json", '{\n"a": 1\n"b": 2}', "line 3"),
            (".codex/hooks.json", '{"hooks": []}', "must be an object"),
            (".codex/config.toml", 'a = 1\nb = "open\n', "line 2"),
            (".codex/config.toml", b"a = 1\n# \xe9\n", "line 2"),
            (".codex/config.toml", 'mcp_servers = { db = { command = "db" } }\n', "by hand"),
        ]
        for name, text, words in cases:
            self.home.write(name, text)
            before = self.snapshot()
            done = self.home.agentlink("install")
            self.assertEqual((done.returncode, self.snapshot()), (1, before))
            self.assertRegex(done.stderr, rf"\A.*{name}.*{words}.*\n\Z")
            self.home.write(name, FILES[name])

    def test_a_symlink_and_its_files_mode_are_kept(self):
        link = self.home.path / ".claude/settings.json"
        real = self.home.write("dotfiles/s.json", "{}", 0o640)
        link.unlink()
        link.symlink_to(real)
        self.succeed("install")
        self.assertEqual((link.is_symlink(), stat.S_IMODE(real.stat().st_mode)), (True, 0o640))
        self.assertEqual([path.name for path in real.parent.iterdir()], ["s.json"])
        self.assertIn("launch.py", real.read_text())

    def test_an_entry_made_by_hand_is_updated_and_its_other_keys_stay(self):
        entry = '[mcp_servers."agentlink"] # ours\ncommand = "old"\nargs = [\n"x",\n]\ntool_timeout_sec = 90\n'
        self.home.write(
            ".codex/config.toml", entry + '[mcp_servers.agentlink.tools.search]\napproval_mode = "prompt"\n'
        )
        self.assertIn('approval_mode = "prompt" for search stays', self.succeed("install"))
        server = self.load(".codex/config.toml")["mcp_servers"]["agentlink"]
        self.assertEqual((server["args"][-1], server["tool_timeout_sec"]), (str(ROOT / "agentlink/launch.py"), 90))

    def test_dry_run_and_print_write_nothing(self):
        before = self.snapshot()
        for flag in ("--dry-run", "--print"):
            self.assertIn("[mcp_servers.agentlink.tools.recall]", self.succeed("install", flag))
        self.assertEqual((self.snapshot(), self.home.store.exists()), (before, False))

    def test_custom_homes_are_followed(self):
        before = self.snapshot()
        homes = {"CLAUDE_CONFIG_DIR": str(self.home.path / "a"), "CODEX_HOME": str(self.home.path / "b")}
        for agent in ("claude", "codex"):
            self.succeed("install", "--agent", agent, **homes)
        made = sorted(str(path.relative_to(self.home.path)) for path in self.home.path.glob("[ab]/*"))
        self.assertEqual(made, ["a/.claude.json", "a/settings.json", "b/config.toml", "b/hooks.json"])
        self.assertEqual(self.snapshot(), before)


class Copies(InstallTest):
    def run_stop_hooks(self):
        (claude,) = self.load(".claude/settings.json")["hooks"]["Stop"][0]["hooks"]
        (codex,) = self.load(".codex/hooks.json")["hooks"]["Stop"][0]["hooks"]
        payload = json.dumps({"session_id": "s", "hook_event_name": "Stop"})
        lines = (claude["command"], codex["command"])
        return [self.home.run(["/bin/sh", "-c", line], stdin=payload, PATH="/nowhere").returncode for line in lines]

    def test_claude_codes_entries_lose_their_args_and_take_a_here_document_as_cursor_gives_it(self):
        self.succeed("install")
        wanted = self.load(".claude/settings.json")
        earlier = self.load(".claude/settings.json")
        handler = earlier["hooks"]["Stop"][0]["hooks"][0]
        handler["command"], *handler["args"] = shlex.split(handler["command"])
        self.home.write(".claude/settings.json", earlier)
        self.succeed("install")
        self.assertEqual(self.load(".claude/settings.json"), wanted)
        payload = json.dumps({"hook_event_name": "stop", "cursor_version": "1", "transcript_path": None})
        line = wanted["hooks"]["Stop"][0]["hooks"][0]["command"]
        done = self.home.run(["/bin/sh", "-c", f"{line} <<'END'\n{payload}\nEND\n"])
        self.assertEqual((done.returncode, done.stdout, done.stderr, self.home.log()), (0, "", "", ""))

    def test_a_vendored_copy_takes_over_and_once_deleted_blocks_nothing(self):
        self.succeed("install")
        copy = shutil.copytree(ROOT / "agentlink", self.home.path / "it's mine/vendor/agentlink")
        done = self.home.run([sys.executable, "-m", "vendor.agentlink", "install"], cwd=copy.parent.parent)
        self.assertEqual((done.stderr, len(self.load(".codex/hooks.json")["hooks"]["Stop"])), ("", 1))
        self.assertEqual(self.run_stop_hooks(), [0, 0])
        checks = {check["name"]: check for check in self.home.json("doctor")}
        self.assertRegex(checks["codex hooks"]["detail"], r"PreToolUse never.*Stop 20\d\d-")
        self.assertTrue(checks["claude server"]["ok"])
        shutil.rmtree(copy)
        self.assertEqual(self.run_stop_hooks(), [1, 1])  # 2 would block the prompt
        self.assertIn(
            "run `agentlink install`",
            next(c for c in self.home.json("doctor") if c["name"] == "claude server")["detail"],
        )

    def test_the_files_in_hooks_and_the_manifests_are_current(self):
        for agent in agents.NAMES:
            for name, expected in agents.setup(agent).repository_files().items():
                text = (ROOT / name).read_text()
                self.assertEqual(
                    text if isinstance(expected, str) else json.loads(text), expected, "run scripts/manifests.py"
                )

    def test_doctor_compares_the_clients_versions(self):
        self.home.program("claude", "#!/bin/sh\necho '2.0.9 (Claude Code)'\n")
        done = self.home.agentlink("doctor")
        self.assertEqual(done.returncode, 1)
        self.assertRegex(done.stdout, r"FIX +claude version +2\.0\.9 is older than the tested 2\.1\.358; upgrade")

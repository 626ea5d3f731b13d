"""`doctor` reports what the client will really load. tests/clients/test_policy.py asks the real ones."""

import json
import shutil

from ..imitation import imitating, login_shell
from ..support import HomeTest, skip_aloud

BASH = shutil.which("bash")


class DoctorTest(HomeTest):
    def doctor(self, *flags, shell=BASH, also="", **env):
        done = self.home.run([*imitating(login_shell(shell) + also), "doctor", "--json", *flags], **env)
        self.exit_code = done.returncode
        return {check["name"]: check for check in json.loads(done.stdout)}

    def assert_not_ok(self, name, words, **options):
        checks = self.doctor(**options)
        self.assertFalse(checks[name]["ok"], checks[name])
        self.assertIn(words, checks[name]["detail"])
        return checks


class ChosenClients(DoctorTest):
    def test_a_client_that_was_left_out_is_no_fault(self):
        self.home.write(".codex/config.toml", "")
        self.assertFalse(self.doctor()["codex server"]["ok"])
        self.home.agentlink("install", "--agent", "claude")
        checks = self.doctor()
        self.assertEqual([name for name in checks if name.startswith("codex")], ["codex"])
        self.assertRegex(self.home.agentlink("doctor").stdout, r"(?m)^off +codex\b.*install --agent codex")


class Policies(DoctorTest):
    def install(self, agent):
        self.home.agentlink("install", "--agent", agent)
        self.hook(agent, "Stop", "s")

    def test_what_blocks_us_in_claude_code_is_named(self):
        self.install("claude")
        self.assertEqual([self.doctor()[f"claude {name}"]["ok"] for name in ("server", "hooks", "filter")], [True] * 3)
        company = ".claude/remote-settings.json"
        project = "shop/.claude/settings.local.json"
        for name, path, key, value in (
            ("server", project, "deniedMcpServers", [{"serverName": "agentlink"}]),
            ("server", company, "strictPluginOnlyCustomization", ["mcp"]),
            ("hooks", company, "strictPluginOnlyCustomization", True),
            ("hooks", company, "allowManagedHooksOnly", True),
            ("hooks", project, "disableAllHooks", True),
        ):
            written = self.home.write(path, {key: value})
            self.assertEqual(self.assert_not_ok(f"claude {name}", key)["claude filter"]["ok"], name == "server")
            written.unlink()

    def test_what_blocks_us_in_codex_is_named(self):
        config = 'approval_policy = "untrusted"\n[mcp_servers.agentlink]\nenabled = false\n'
        self.home.write(".codex/config.toml", config)
        self.home.write(".codex/rules/a.rules", "[prefix_rule(pattern=[x]) for x in TOOLS]")
        self.install("codex")
        self.assert_not_ok("codex server", "enabled = false")
        self.assert_not_ok("codex shell", "untrusted")
        self.assert_not_ok("codex rules", "computes its rules")

    def test_another_shell_or_one_that_prints_is_not_ok(self):
        zsh = shutil.which("zsh") or skip_aloud(self, "one test of doctor needs zsh")
        self.install("codex")
        self.home.write(".zshrc", "echo Welcome")
        self.assertTrue(self.doctor(shell=zsh)["codex shell"]["ok"])
        self.home.write(".zshenv", "echo Welcome")
        self.assert_not_ok("codex shell", "out of ~/.zshenv", shell=zsh)
        self.assert_not_ok("codex shell", "only under bash and zsh", shell="/usr/bin/fish")

    def test_straight_after_an_install_there_are_next_steps_and_no_fault(self):
        self.home.program("claude", "#!/bin/sh\necho 99.0\n")
        self.home.agentlink("install", "--agent", "claude")
        done = self.home.agentlink("doctor")
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        self.assertRegex(done.stdout, r"(?m)^next +claude hooks .*send a prompt")

    def test_it_says_when_claude_code_deletes_transcripts(self):
        self.install("claude")
        self.assertRegex(self.doctor()["claude history"]["detail"], "after 30 days.*cleanupPeriodDays")
        self.home.write("shop/.claude/settings.json", {"cleanupPeriodDays": 365})
        self.assertIn("after 365 days", self.doctor()["claude history"]["detail"])

    def test_a_feature_that_the_user_switched_off_is_neither_ok_nor_a_fault(self):
        self.home.program("claude", "#!/bin/sh\necho 99.0\n")
        self.install("claude")
        for key, value in (("filter", "false"), ("memory", "false"), ("exclude", str(self.home.project))):
            self.home.agentlink("config", key, value)
        off = [name for name, check in self.doctor().items() if check["off"] and not check["ok"]]
        self.assertEqual((off, self.exit_code), (["features", "this folder", "claude filter"], 0))
        self.assertRegex(self.home.agentlink("doctor").stdout, r"(?m)^off +features +memory;")


class SelfTest(DoctorTest):
    def test_it_passes_under_both_shells_and_leaves_the_home_alone(self):
        for shell in (BASH, shutil.which("zsh") or skip_aloud(self, "one test of doctor needs zsh")):
            checks = self.doctor("--self-test", shell=shell, SHELL=shell)
            self.assertEqual([check for check in checks.values() if not check["ok"]], [])
            self.assertLessEqual({"filter", "claude trap", "codex tap", "detached", "search index"}, set(checks))
        self.assertEqual(sorted(path.name for path in self.home.path.iterdir()), ["bin", "shop", "tmp"])

    def test_it_fails_where_a_mechanism_does(self):
        self.home.program("bash", f'#!/bin/sh\nexec {BASH} -c "$2; trap - EXIT; exit 1"\n')
        no_spawn = "import os\ndef spawn(*given, **more): raise OSError('no spawning')\nos.posix_spawn = spawn"
        checks = self.doctor("--self-test", also=no_spawn, SHELL=str(self.home.bin / "bash"))
        self.assertIn("was not cut", checks["claude trap"]["detail"])
        self.assertEqual((checks["detached"]["ok"], checks["filter"]["ok"], self.exit_code), (False, True, 1))

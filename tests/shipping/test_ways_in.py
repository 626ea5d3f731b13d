"""From each form of the package, the real clients list sessions and filter a command."""

import json
import os
import re
import shlex
import shutil
import sys

from agentlink.agents.claude import plugin

from ..acting import repository
from ..clients.codex_model import DIRECT_MODEL
from ..clients.rig import ClientTest
from ..clients.test_filter import FOOTER, LAST_TEST, PYTEST
from ..stand_ins import ClaudeSession
from ..support import ROOT, bound_by_file_modes, make_read_only, skip_aloud
from .packages import OLDEST_PYTHON, Packages

PLACEHOLDER = "/path/to/agentlink"


class WayIn(ClientTest):
    def setUp(self):
        super().setUp()
        self.packages = Packages(self)
        self.turns = 0
        self.earlier = ClaudeSession(self).talk("Which port?", "8080")
        self.home.program("pytest", PYTEST)
        self.home.write(".bash_profile", f"PATH={self.home.env['PATH']}\n")  # /etc/profile resets it
        self.claude.configure(permissions={"allow": ["Bash"]})

    def assert_works(self, *clients):
        for client in clients:
            self.turns += 1
            model = client.model
            prompt = f"Look around, round {self.turns}."
            options = {"yield_time_ms": 30_000} if client is self.codex else {}
            commands = [model.shell(command, **options) for command in ("pytest 60", "pytest 60 fail")]
            model.on(prompt, model.mcp("list_sessions"), *commands)
            flags = ["-s", "workspace-write", "-m", DIRECT_MODEL] if client is self.codex else []
            self.machine.headless(client, prompt, *flags)
            listing, *outputs = model.results(prompt, 3)
            self.assertIn(f"claude:{self.earlier.id[:13]}", listing)
            for output in outputs:
                self.assertIn("60 passed", output)
                self.assertNotIn(LAST_TEST, output)
                self.assertIn(LAST_TEST, self.home.agentlink("recall", re.search(FOOTER, output)[1]).stdout)
        self.assertEqual(self.home.log(), "")

    def failed_checks(self, launcher):
        checks = json.loads(self.home.run([*launcher, "doctor", "--json"]).stdout)
        return {check["name"]: check["detail"] for check in checks if not check["ok"] and not check["off"]}


class WithPip(WayIn):
    def try_out(self, requirement):
        self.machine.install(launcher=self.packages.pip_install(requirement))
        shutil.rmtree(self.home.path / "my venv")
        self.assert_works(self.claude, self.codex)

    def test_a_wheel(self):
        self.try_out(self.packages.build("wheel"))

    def test_an_sdist(self):
        self.try_out(self.packages.build("sdist"))

    def test_a_git_url(self):
        self.try_out(self.packages.repository())


class AsAFolder(WayIn):
    def setUp(self):
        super().setUp()
        self.package = self.packages.unpack(self.home.path / "my tools")

    def launcher(self):
        return [sys.executable, str(self.package / "launch.py")]

    def test_read_only_on_the_oldest_python_with_no_pip(self):
        if not OLDEST_PYTHON:
            skip_aloud(self, "one test needs Python 3.9, as PYTHON_3_9")
        prefix = bound_by_file_modes(self)
        venv = self.home.path / "bare"
        for name in ("claude", "codex"):
            command = shlex.join([*prefix, os.readlink(self.home.bin / name)])
            (self.home.bin / name).unlink()
            self.home.program(name, f'#!/bin/sh\nexec {command} "$@"\n')
        self.packages.run(OLDEST_PYTHON, "-m", "venv", "--without-pip", venv)
        make_read_only(self.package.parent)
        self.packages.run(*prefix, venv / "bin/python3", "-m", "agentlink", "install", cwd=self.package.parent)
        self.codex.trust_hooks()
        self.assert_works(self.claude, self.codex)
        self.assertTrue(list(self.home.store.glob("bytecode/**/hook.cpython-39.pyc")))
        self.assertEqual(list(self.package.rglob("__pycache__")), [])

    def test_replacing_it_needs_no_reinstall_and_moving_it_is_diagnosed(self):
        self.machine.install(launcher=self.launcher())
        self.assert_works(self.claude, self.codex)
        newer = self.packages.change_version()
        shutil.rmtree(self.package)
        self.packages.unpack(self.package.parent)
        self.assert_works(self.claude, self.codex)
        self.assertIn(newer, self.packages.run(*self.launcher(), "--version"))
        self.assertEqual(self.failed_checks(self.launcher()), {})

        old = self.package
        self.package = self.package.rename(self.home.path / "agentlink")
        failed = self.failed_checks(self.launcher())
        self.assertEqual(set(failed), {"claude server", "claude hooks", "codex server", "codex hooks"})
        for detail in failed.values():
            self.assertRegex(detail, f"{re.escape(str(old))}/launch.py.*run `agentlink install`")
        self.machine.install(launcher=self.launcher())
        self.assert_works(self.claude, self.codex)

    def merge(self, source, target, spelling):
        path = self.home.path / target
        settings = json.loads(path.read_text()) if path.exists() else {}
        for event, groups in json.loads((ROOT / source).read_text().replace(PLACEHOLDER, spelling))["hooks"].items():
            settings.setdefault("hooks", {}).setdefault(event, []).extend(groups)
        self.home.write(target, settings)

    def test_copying_the_hooks_by_hand_as_their_readme_says(self):
        readme = (ROOT / "hooks/README.md").read_text().replace(PLACEHOLDER, str(self.package))
        *registering, doctor = re.findall(r"(?s)```sh\n(.*?)```", readme)
        self.merge("hooks/claude-settings.json", ".claude/settings.json", str(self.package))
        self.merge("hooks/codex-hooks.json", ".codex/hooks.json", f"'{self.package}'")
        for command in registering:
            self.packages.run("sh", "-ec", command)
        self.codex.trust_hooks()
        self.claude.configure(permissions={"allow": ["mcp__agentlink__list_sessions"]})  # the user's yes at the prompt
        self.assert_works(self.claude, self.codex)
        self.packages.run("sh", "-ec", doctor)
        self.packages.run(*self.launcher(), "uninstall")
        for name in (".claude/settings.json", ".claude.json", ".codex/config.toml"):
            self.assertNotIn("launch.py", (self.home.path / name).read_text())
        self.assertFalse((self.home.path / ".codex/hooks.json").exists())


class AsAPlugin(WayIn):
    def setUp(self):
        super().setUp()
        self.clone = self.packages.clone()
        (self.home.bin / "python3").symlink_to(sys.executable)
        self.launcher = [sys.executable, str(self.clone / "agentlink/launch.py")]

    def follow_manual(self, client):
        lines = re.findall(rf"(?m)^{client} plugin .*", (ROOT / "agentlink/docs/install.md").read_text())
        self.packages.run("sh", "-ec", "\n".join(lines), cwd=self.clone)

    def failed(self, client):
        return {name: detail for name, detail in self.failed_checks(self.launcher).items() if name.startswith(client)}

    def assert_worker_has_hooks_and_tools(self, client):
        repository(self.home, {"cart.py": ""})
        self.home.agentlink("remember", "Never round a tax rate.", "--kind", "rule")
        client.model.on("Add the rates", client.model.mcp("list_sessions", here=True))
        job = self.home.json("delegate", f"new:{client.name}", "Add the rates", "--wait=170")
        self.assertEqual(job["state"], "answered", job)
        self.assertIn("Never round a tax rate.", client.model.wait("Add the rates").everything)
        self.assertIn("task: Look around", client.model.results("Add the rates")[0])

    def test_in_claude_code_where_install_takes_its_own_entries_out(self):
        self.machine.install("--agent", "claude", trust=False, launcher=self.launcher)
        self.assertIn("Validation passed", self.packages.run("claude", "plugin", "validate", self.clone))
        self.follow_manual("claude")
        self.assertIn("doubles", self.failed("claude")["claude plugin"])
        self.machine.install("--agent", "claude", trust=False, launcher=self.launcher)
        self.claude.model.server = "plugin_agentlink_agentlink"
        self.assert_works(self.claude)
        self.assertEqual(re.findall(r"(?m)^(\S+): ", self.packages.run("claude", "mcp", "list")), [plugin.SERVER])
        self.assertEqual(self.failed("claude"), {})
        self.claude.model.server = "agentlink"
        self.assert_worker_has_hooks_and_tools(self.claude)

    def test_in_codex(self):
        config = self.home.path / ".codex/config.toml"
        config.write_text(config.read_text().replace("plugins = false\n", ""))
        self.follow_manual("codex")
        self.machine.install("--agent", "codex", "--allow-messaging", launcher=self.launcher)
        self.assertFalse((self.home.path / ".codex/hooks.json").exists())
        self.assert_works(self.codex)
        self.assertEqual(self.failed("codex"), {})
        model = self.codex.model
        model.on("Tell it.", model.mcp("tell_session", session=self.earlier.id, message="The port is 8080."))
        self.machine.headless(self.codex, "Tell it.", "-m", DIRECT_MODEL)
        self.assertEqual(len(self.home.json("mail")), 1)
        self.assert_worker_has_hooks_and_tools(self.codex)

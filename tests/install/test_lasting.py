"""The `agentlink` command, and hooks that outlive the place that they were installed from."""

import json
import os
import shlex
import shutil
import sys

from agentlink import __version__
from agentlink.agents import hook_entries

from ..support import LAUNCHER, PYTHON, ROOT, HomeTest

REAL_PYTHON = os.path.realpath(sys.executable)


class Command(HomeTest):
    def setUp(self):
        super().setUp()
        self.command = self.home.path / ".local/bin/agentlink"

    def install(self, *flags, **env):
        return self.home.agentlink("install", "--agent", "claude", *flags, **env).stdout

    def test_it_says_whether_the_command_is_the_one_on_path(self):
        self.install("--dry-run")
        self.assertFalse(self.command.exists())
        self.assertIn("~/.local/bin is not on your PATH", self.install())
        path = f"{self.home.env['PATH']}:{self.command.parent}"
        self.assertNotIn("PATH", self.install(PATH=path))
        self.assertIn(f"{self.home.program('agentlink', '')} comes before it", self.install(PATH=path))

    def test_the_link_of_pipx_or_uv_is_the_command_and_needs_no_warning(self):
        source = f"import sys\nsys.path.append({str(ROOT)!r})\nfrom agentlink.__main__ import run\nrun()\n"
        script = self.home.write("tools/bin/agentlink", source)
        self.command.parent.mkdir(parents=True)
        self.command.symlink_to(script)
        said = self.home.run([REAL_PYTHON, self.command, "install", "--agent", "claude"]).stdout
        self.assertIn("now set up", said)
        self.assertNotIn("stays as it is", said)
        self.assertEqual(self.command.read_text(), source)

    def test_someone_elses_file_or_link_is_never_touched(self):
        self.home.write(".local/bin/agentlink", "theirs")
        self.assertRegex(self.install(), "stays as it is. To run this copy: .*launch.py")
        self.home.agentlink("uninstall")
        self.assertEqual(self.command.read_text(), "theirs")
        self.command.unlink()
        self.command.symlink_to(self.home.path / "gone")
        self.install()
        self.assertFalse(self.command.exists())

    def test_once_its_folder_has_moved_it_says_what_to_do(self):
        package = shutil.copytree(ROOT / "agentlink", self.home.path / "50% 'new'/agentlink")
        self.home.run([REAL_PYTHON, package / "launch.py", "install", "--agent", "claude"])
        self.assertIn(__version__, self.home.run([self.command, "--version"]).stdout)
        package.rename(self.home.path / "moved")
        done = self.home.run([self.command, "list"])
        self.assertEqual(done.returncode, 1)
        self.assertIn(f"agentlink: {package}/launch.py is gone; run `python3 -m agentlink install` in", done.stderr)

    def test_it_goes_with_the_last_client(self):
        work = {"CLAUDE_CONFIG_DIR": str(self.home.path / "work")}
        self.install()
        self.install(**work)
        self.home.agentlink("install", "--agent", "codex")
        for agent, env in (("codex", {}), ("claude", work)):
            self.assertIn(__version__, self.home.run([self.command, "--version"]).stdout)
            self.home.agentlink("uninstall", "--agent", agent, **env)
        self.assertFalse(self.command.exists())


class Lasting(HomeTest):
    def install(self, python=REAL_PYTHON, package=ROOT / "agentlink", **env):
        done = self.home.run([python, package / "launch.py", "install", "--agent", "codex"], **env)
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        return done.stdout

    def hook_line(self):
        return json.loads((self.home.path / ".codex/hooks.json").read_text())["hooks"]["Stop"][0]["hooks"][0]["command"]

    def assert_works(self):
        done = self.home.run(["sh", "-c", self.hook_line()], stdin='{"session_id": "s", "hook_event_name": "Stop"}')
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        checks = json.loads(self.home.run([self.home.path / ".local/bin/agentlink", "doctor", "--json"]).stdout)
        self.assertEqual([c["ok"] for c in checks if c["name"] in ("codex server", "codex hooks")], [True, True])

    def venv(self, name, *flags):
        self.home.run([REAL_PYTHON, "-m", "venv", "--without-pip", *flags, self.home.path / name])
        return self.home.path / name

    def package_in(self, folder):
        return shutil.copytree(ROOT / "agentlink", folder / "agentlink", ignore=shutil.ignore_patterns("__pycache__"))

    def test_hooks_outlive_a_virtualenv_and_the_caches_of_uvx_and_pipx(self):
        for name, flags in (("venv", ["--copies"]), (".cache/uv/archive-v0/a", []), ("Library/Caches/pipx/b", [])):
            venv = self.venv(name, *flags)
            if "pipx" in name:
                (venv / "pipx_metadata.json").touch()
            said = self.install(venv / "bin/python3", self.package_in(venv / "lib"), PATH=f"{venv}/bin:/usr/bin:/bin")
            self.assertIn("Copied agentlink", said)
            shutil.rmtree(venv)
            self.assert_works()
            self.home.run([self.home.path / ".local/bin/agentlink", "uninstall", "--purge"])
            self.assertFalse(self.home.store.exists())

    def test_everything_works_in_a_home_with_an_apostrophe(self):
        home = self.home.path / "Se\u00e1n O'Brien"
        (home / "tmp").mkdir(parents=True)
        self.home.env.update(HOME=str(home), TMPDIR=str(home / "tmp"))
        self.assertIn("Copied agentlink", self.install(package=self.package_in(home / ".cache")))
        line = json.loads((home / ".codex/hooks.json").read_text())["hooks"]["Stop"][0]["hooks"][0]["command"]
        self.home.run(["sh", "-c", line], stdin='{"session_id": "s", "hook_event_name": "Stop"}')
        for flags, passed in (([], "codex hooks"), (["--self-test"], "claude trap")):
            self.assertRegex(self.home.run([home / ".local/bin/agentlink", "doctor", *flags]).stdout, f"ok +{passed}")

    def test_a_tool_that_was_installed_to_stay_is_not_copied(self):
        venv = self.venv(".local/share/uv/tools/agentlink")
        for name in ("uv-receipt.toml", "CACHEDIR.TAG"):
            (venv / name).touch()
        self.install(venv / "bin/python3", package := self.package_in(venv / "lib"))
        self.assertIn(str(package), self.hook_line())

    def test_doctor_sees_a_stale_copy_and_install_renews_it_under_the_same_hooks(self):
        package = self.package_in(self.home.path / ".cache")
        self.install(package=package)
        line = self.hook_line()
        (package / "docs/team.md").rename(package / "docs/crew.md")
        self.assertIn("differs from this one", self.home.run([REAL_PYTHON, package / "launch.py", "doctor"]).stdout)
        self.install(package=package)
        docs = self.home.store / "package/agentlink/docs"
        self.assertEqual([(docs / name).exists() for name in ("team.md", "crew.md")], [False, True])
        self.assertEqual(self.hook_line(), line)

    def test_hooks_outlive_homebrews_next_python(self):
        keg = self.home.path / "brew/opt/python@3.13/bin"
        stable = self.home.path / "brew/bin/python3"
        for link in (keg / "python3.13", keg / "python3", stable):
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(REAL_PYTHON)
        self.install(keg / "python3.13", PATH=f"{stable.parent}:/usr/bin:/bin")
        self.assertEqual(shlex.split(self.hook_line())[0], str(stable))

    def test_entries_that_work_keep_their_text_until_their_python_is_gone(self):
        venv = self.venv("venv")
        python = str(venv / "bin/python3")
        line = shlex.join(hook_entries.hook_command("codex", python, "@")).replace(" @ ", f' "{LAUNCHER[-1]}" ')
        self.home.write(".codex/hooks.json", {"hooks": {"Stop": [{"hooks": [{"type": "command", "command": line}]}]}})
        arguments = json.dumps([*PYTHON[1:], LAUNCHER[-1]])
        server = f"[mcp_servers.agentlink]\ncommand = {json.dumps(python)}\nargs = {arguments}\n"
        self.home.write(".codex/config.toml", server)
        self.assertIn(f"depend on {python}, which may not last", self.install())
        self.assertEqual(self.hook_line(), line)
        shutil.rmtree(venv)
        self.assertNotIn("may not last", self.install())
        self.assert_works()

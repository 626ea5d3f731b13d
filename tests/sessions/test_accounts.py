"""Several folders of one client, its sessions in editors, and those whose transcript it has deleted."""

import json
import shutil

from agentlink.agents import programs

from ..acting import Agent, ProjectTest
from ..mcp_client import Client
from ..stand_ins import ClaudeSession, CodexSession
from ..support import LAUNCHER, HomeTest

VARIABLES = {"claude": "CLAUDE_CONFIG_DIR", "codex": "CODEX_HOME"}


class Accounts(HomeTest):
    def second_account(self, agent):
        """Make what the stand-ins have written so far a second account that is set up, and return its folder."""
        usual = self.home.path / f".{agent}"
        folder = self.home.path / f"work-{agent}"
        usual.mkdir(exist_ok=True)
        usual.rename(folder)
        self.home.agentlink("install", "--agent", agent, **{VARIABLES[agent]: str(folder)})
        self.home.agentlink("install", "--agent", agent)
        return folder

    def test_its_sessions_are_listed_read_searched_and_handed_over(self):
        for agent, kind in (("claude", ClaudeSession), ("codex", CodexSession)):
            session = kind(self).talk(f"Move the {agent} tax table to YAML", "Half of it is moved.")
            self.second_account(agent)
            self.assertIn(session.id, [row["id"] for row in self.home.json("list")])
            for command in (("read", session.id), ("handoff", session.id[:8]), ("search", agent)):
                self.assertIn("tax table", self.home.agentlink(*command).stdout, command)
            self.assertIn("tax table", Client(self).call("read_session", session=session.id))

    def test_a_forgotten_project_does_not_come_back_from_it(self):
        ClaudeSession(self).talk("Move the tax table to YAML", "Half of it is moved.")
        self.second_account("claude")
        self.assertIn("tax table", self.home.agentlink("search", "table").stdout)
        self.assertEqual(self.home.agentlink("forget", "--project", "--yes").returncode, 0)
        self.assertNotIn("tax table", self.home.agentlink("search", "table").stdout)

    def test_a_session_in_a_copied_folder_is_listed_once_with_the_state_of_the_open_one(self):
        ClaudeSession(self).talk("Round the totals", "Done.").open()
        shutil.copytree(self.second_account("claude") / "projects", self.home.path / ".claude/projects")
        self.assertEqual([row["state"] for row in self.home.json("list")], ["idle"])

    def test_an_open_session_is_guarded_by_the_settings_of_its_own_account(self):
        session = ClaudeSession(self).talk("Round the totals", "Done.").open()
        self.home.write(".claude/settings.json", {"crossSessionInbound": "refuse"})
        self.second_account("claude")
        done = self.home.agentlink("tell", session.id, "The table is renamed.")
        self.assertIn("refuses peer messages", done.stdout + done.stderr)

    def test_a_session_is_resumed_in_its_own_account(self):
        self.home.program("claude", '#!/bin/sh\necho "in ${CLAUDE_CONFIG_DIR-the usual one}"\n')
        second = ClaudeSession(self).talk("Round the totals", "Done.")
        folder = self.second_account("claude")
        usual = ClaudeSession(self).talk("Rename the table", "Done.")
        for session, env, place in ((second, {}, folder), (usual, {"CLAUDE_CONFIG_DIR": str(folder)}, "the usual one")):
            self.assertEqual(self.home.agentlink("resume", session.id, **env).stdout, f"in {place}\n")
            printed = self.home.agentlink("resume", session.id, "--print", **env).stdout
            self.assertEqual(self.home.run(["sh", "-c", printed], **env).stdout, f"in {place}\n")

    def test_a_fork_in_it_gets_no_key_that_its_session_did_not_have(self):
        seen = self.home.path / "seen"
        self.home.program("claude", f'#!/bin/sh\necho "$CLAUDE_CONFIG_DIR ${{ANTHROPIC_API_KEY-no key}}" >{seen}\n')
        session = ClaudeSession(self).talk("Round the totals", "Done.")
        folder = self.second_account("claude")
        self.home.ask(session.id, "Which rate?", ANTHROPIC_API_KEY="dummy")
        self.assertEqual(seen.read_text(), f"{folder} no key\n")

    def test_uninstall_cleans_every_folder_even_if_they_share_a_file(self):
        folder = self.second_account("claude")
        linked = self.home.path / "linked"
        linked.mkdir()
        (linked / "settings.json").symlink_to(folder / "settings.json")
        self.home.agentlink("install", "--agent", "claude", CLAUDE_CONFIG_DIR=str(linked))
        done = self.home.agentlink("uninstall", "--purge", CLAUDE_CONFIG_DIR=str(folder))
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        left = [path for path in self.home.path.rglob("*.json") if path.exists() and "agentlink" in path.read_text()]
        self.assertEqual(left, [])

    def test_doctor_names_the_account_of_a_fault_and_the_command_for_it(self):
        folder = self.second_account("claude")
        (folder / "settings.json").write_text("{}")
        checks = {check["name"]: check for check in json.loads(self.home.agentlink("doctor", "--json").stdout)}
        self.assertIn(f"`CLAUDE_CONFIG_DIR={folder} agentlink install`", checks[f"claude hooks in {folder}"]["detail"])


class Editors(HomeTest):
    def test_a_session_that_an_editor_embeds_is_not_taken_for_a_single_run(self):
        for entrypoint, is_headless in (("sdk-ts", False), ("sdk-cli", True)):
            session = ClaudeSession(self)
            session.user("Round the totals", entrypoint=entrypoint)
            session.open(entrypoint=entrypoint)
            self.assertEqual(f"{session.id[:13]}  idle (headless)" in self.home.agentlink("list").stdout, is_headless)

    def test_the_program_of_an_extension_is_found_though_it_is_not_on_path(self):
        program = self.home.path / "an extension/claude"
        program.parent.mkdir()
        program.symlink_to(shutil.which("bash"))
        start = {"hook_event_name": "SessionStart", "session_id": "s", "cwd": str(self.home.project)}
        argv = [program, "-c", '"$@"; true', "-", *LAUNCHER, "hook", "claude"]
        self.home.run(argv, json.dumps(start), CLAUDE_CODE_ENTRYPOINT="claude-vscode")
        self.assertEqual(programs.find("claude"), str(program))


class Deleted(ProjectTest):
    def test_reading_it_shows_what_memory_still_has(self):
        agent = Agent(self)
        agent.turn("Move the tax table to YAML, and keep its comments.", "The table is in YAML now.", "tax.yaml")
        agent.kill()
        shutil.rmtree(self.home.path / ".claude")
        done = self.home.agentlink("read", f"claude:{agent.id[:13]}")
        self.assertRegex(done.stderr, r'transcript is gone.*m-\w+ ".*Move the tax table')

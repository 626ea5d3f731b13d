"""Nothing from an excluded folder is stored or shown."""

import re
import shutil

from agentlink import config
from agentlink.errors import StoreError
from agentlink.outputs import table
from agentlink.outputs.output import Output
from agentlink.privacy import exclude

from .acting import Agent, ProjectTest, git, holders, repository, worktree
from .stand_ins import ClaudeSession, pytest_output

PRIVATE = "Draft the Hollowbrook merger terms for the board."


class Exclude(ProjectTest):
    def excludes(self, entry, folder):
        return exclude.is_excluded(str(self.home.path / folder), {"exclude": [entry]})

    def test_patterns_and_other_spellings(self):
        (self.home.path / "link").symlink_to("private")
        for entry, inside, outside in (
            ("~/Private/", ["private", "PRIVATE/a", "link/a"], ["private-not", ""]),
            ("~/caf\u00e9", ["CAFE\u0301/a"], ["cafe"]),
            ("~/private/**", ["private", "private/a/b"], ["shop"]),
            ("~/link/*", ["private", "private/a/b"], ["shop"]),
            ("~/clients/acme-*", ["clients/acme-1/src"], ["clients", "clients/other"]),
            ("/**/secret?", ["a/b/secrets/c", "secret1"], ["a/secret"]),
            ("~/[id]", ["[id]/a", "i"], ["id"]),
        ):
            found = [folder for folder in inside + outside if self.excludes(entry, folder)]
            self.assertEqual(found, inside, entry)

    def test_a_pattern_that_would_not_work_is_refused(self):
        for entry in ("**/secret", "~/{a,b}", "$HOME/private", "~privat/a", '["~nobody-at-all/a"]', '["private"]'):
            done = self.home.agentlink("config", "exclude", entry)
            self.assertEqual((done.returncode, self.home.json("config", "exclude")), (2, []), entry)

    def test_a_command_that_enters_or_names_the_folder_counts(self):
        touching = ["cd ../private && pytest", "cd; cd private; pytest", "(pushd $HOME/private/a; make)"]
        touching += ["git -C ~/private log", "pytest --rootdir=../Private", "bash -c 'cd ~/private && pytest'"]
        others = ["pytest private", "cd .. && pytest shop", "echo 'it is private"]
        settings = {"exclude": ["~/private"]}
        here = str(self.home.project)
        self.assertEqual([c for c in touching + others if exclude.touches_excluded(c, here, settings)], touching)

    def test_its_output_is_neither_cut_nor_stored_and_an_earlier_one_is_hidden(self):
        agent = Agent(self)
        printed = pytest_output(50, "okapi")
        call = {"tool_name": "Bash", "tool_input": {"command": "cd ../private && pytest"}}
        id = re.search(r"o-\w+", str(agent.reply("PostToolUse", **call, tool_response={"stdout": printed})))[0]
        self.configure(exclude=["~/private"])
        self.assertEqual((self.home.agentlink("recall", id).stdout, self.home.json("search", "okapi")), ("", []))
        self.assertEqual([row["last_check"] for row in self.home.json("board")], [None])
        printed = pytest_output(50, "marzipan")
        self.assertEqual(agent.reply("PostToolUse", **call, tool_response={"stdout": printed}), {})
        self.assertEqual(Agent(self, "codex").reply("PreToolUse", **call), {})
        self.assertEqual(holders(self.home, "marzipan"), [])

    def test_stats_leave_it_out_and_an_empty_list_or_search_says_why(self):
        self.remember("Use pnpm.", "--kind", "rule")
        call = {"tool_name": "Bash", "tool_input": {"command": "pytest"}}
        Agent(self).reply("PostToolUse", **call, tool_response={"stdout": pytest_output(50)})
        self.assertEqual([row["command"] for row in self.home.json("stats")], ["pytest", "(added by hooks)"])
        self.configure(exclude=[str(self.home.project)])
        self.assertEqual(self.home.json("stats"), [])
        self.assertEqual(self.home.json("stats", "--all-projects"), [])
        self.assertIn("`exclude` covers", self.home.agentlink("memories").stdout)
        self.assertIn("`exclude` covers", self.home.agentlink("search", "pnpm").stderr)

    def test_the_table_itself_takes_no_such_output(self):
        self.configure(exclude=["~/private"])
        self.assertRaises(StoreError, table.save, Output("cat ~/private/a", str(self.home.project)), config.load())

    def test_its_mail_is_hidden_and_goes_no_further(self):
        private, public = (ClaudeSession(self, self.home.path / f).talk("Hi", "Hello") for f in ("private", "shop"))
        self.hook("claude", "SessionStart", private.open("busy").id)
        id = self.home.json("ask", private.id, "What is the price?", "--wait=0")["id"]
        self.home.json("tell", "--reply-to", id, "Nine million.", CLAUDE_CODE_SESSION_ID=private.id)
        self.home.json("tell", public.id, "Nine million.", CLAUDE_CODE_SESSION_ID=private.id)
        self.configure(exclude=["~/private"])
        self.assertIn("there is no message", self.home.agentlink("recall", id).stderr)
        self.assertEqual((self.home.json("mail"), self.home.json("search", "million", "--all-projects")), ([], []))
        self.assertEqual(self.hook("claude", "UserPromptSubmit", public.open("busy").id).stdout, "")
        self.assertEqual(list((self.home.store / "pending").iterdir()), [])


class Settings(ProjectTest):
    def test_every_command_objects_to_what_would_keep_nothing_private(self):
        ClaudeSession(self).talk(PRIVATE, "Drafted.")
        entries = ["~/shop ", "~/shop\u200b", "~/shop,~/blog", "~/blog ~/shop", "~/my\\ shop", '~/shop"', "~/sh\0op"]
        written = [{"exclude": [entry]} for entry in entries]
        written += [{key: ["~/shop"]} for key in ("excludes", "Exclude", "exclude ", "ignore")]
        written += [{"exlcude": "~/shop"}, {"settings": {"exclude": ["~/shop"]}}]
        written += ['{"exclude": ["~/shop"], "exclude": []}']
        for settings in written:
            self.home.write(".agentlink/config.json", settings)
            for command in ("list", "help"):
                done = self.home.agentlink(command)
                self.assertNotIn("Hollowbrook", done.stdout, settings)
                self.assertEqual((done.stderr.count("\n"), "exclude" in done.stderr), (1, True), settings)

    def test_another_unknown_key_and_a_folder_that_is_missing_are_warned_of(self):
        self.configure(memroy=False)
        done = self.home.agentlink("list")
        self.assertEqual((done.returncode, "did you mean memory?" in done.stderr), (0, True))
        self.assertIn("no folder", self.home.agentlink("config", "exclude", "~/privat").stderr)
        private = self.home.write("private/diary", "").parent
        self.home.agentlink("config", "exclude", str(private))
        self.assertNotIn("is gone", self.home.agentlink("list").stderr)
        private.rename(self.home.path / "diaries")
        self.assertIn(f"{private} in `exclude` is gone", self.home.agentlink("list").stderr)


class Lasting(ProjectTest):
    def draft(self, folder=None):
        agent = Agent(self, folder=folder)
        agent.turn(PRIVATE, "Drafted.")
        agent.kill()

    def seen(self):
        commands = (["list"], ["search", "merger", "--all-projects"])
        return "".join(self.home.agentlink(*command, cwd=self.home.path).stdout for command in commands)

    def test_a_worktree_that_is_removed_and_whose_folder_is_reused(self):
        self.configure(exclude=["~/shop"])
        self.draft(side := worktree(self.home, "side"))
        git(self.home, "worktree", "remove", side)
        self.assertNotIn("Hollowbrook", self.seen())
        repository(self.home, {"a": ""}, side.name)
        self.assertNotIn("Hollowbrook", self.seen())
        Agent(self, folder=side).turn("Announce the okapi merger.", "Announced.")
        self.assertEqual(("okapi" in self.seen(), "Hollowbrook" in self.seen()), (True, False))

    def test_a_session_that_is_resumed_in_a_reused_folder(self):
        self.configure(exclude=["~/shop"])
        old = Agent(self, folder=(side := worktree(self.home, "side")))
        old.turn(PRIVATE, "Drafted the Hollowbrook terms.")
        git(self.home, "worktree", "remove", side)
        repository(self.home, {"a": ""}, side.name)
        old.hook("SessionStart", source="resume")
        old.turn("Tidy the layout of the merger page.", "Tidied.")
        self.home.agentlink("learn", cwd=side)
        self.assertNotIn("Hollowbrook", self.seen() + self.home.agentlink("read", old.id).stdout)
        self.assertEqual(holders(self.home, "Hollowbrook"), [])

    def test_a_plain_folder_that_is_moved(self):
        for entry, name in (("~/diary", "diary"), ("~/clients/acme-*", "clients/acme-1")):
            private = self.home.write(f"{name}/2031/may.md", "").parent.parent
            self.home.agentlink("config", "exclude", entry)
            moved = private.rename(self.home.path / f"moved-{private.name}")
            self.draft(moved / "2031")
            self.assertEqual((holders(self.home, "Hollowbrook"), "Hollowbrook" in self.seen()), ([], False))
            shutil.rmtree(self.home.path / ".claude/projects")
            shutil.rmtree(moved)
            fresh = self.home.write(f"new-{private.name}/2031/may.md", "").parent  # it may get the same inodes
            self.assertFalse(exclude.is_excluded(str(fresh), config.load()))

    def test_a_moved_repository_that_was_made_without_gits_templates(self):
        (self.home.project / ".git/description").unlink()
        self.home.agentlink("config", "exclude", "~/shop")
        self.home.project = self.home.project.rename(self.home.path / "market")
        self.draft()
        self.assertNotIn("Hollowbrook", self.seen())

    def test_a_replay_leaves_out_commands_that_name_it(self):
        session = ClaudeSession(self).talk("Run the tests.", "Running.")
        for command in ("cd ~/private && pytest", "pytest"):
            session.tool("Bash", {"command": command}, pytest_output(50))
        self.configure(exclude=["~/private"])
        self.assertRegex(self.home.agentlink("stats", "--replay").stdout, r"total +1 ")

    def test_a_worktree_in_which_no_hook_ran_and_one_that_is_excluded_only_later(self):
        self.draft(early := worktree(self.home, "early"))
        self.assertIn("Hollowbrook", self.seen())
        git(self.home, "worktree", "remove", early)
        early.mkdir()
        ClaudeSession(self, side := worktree(self.home, "side")).talk(PRIVATE, "Drafted.")
        self.home.agentlink("config", "exclude", "~/shop")
        git(self.home, "worktree", "remove", side)
        self.assertNotIn("Hollowbrook", self.seen())
        self.assertNotIn("index.db", holders(self.home, "Hollowbrook"))

    def test_a_repository_that_is_moved_into_an_excluded_folder(self):
        self.draft()
        self.configure(exclude=["~/private"])
        moved = self.home.project.rename(self.home.write("private/README", "").parent / "shop")
        self.assertNotIn("Hollowbrook", self.seen())
        repository(self.home, {"a": ""})
        Agent(self)
        self.assertNotIn("Hollowbrook", self.seen())
        self.home.json("forget", "--project", "--yes", cwd=moved)
        self.assertEqual(holders(self.home, "Hollowbrook"), [])

    def test_what_takes_its_old_place_at_once_is_given_nothing_of_it(self):
        self.draft()
        self.home.agentlink("filter", "--command", "pytest", stdin=pytest_output(50, PRIVATE))
        (output,) = self.home.json("search", "merger", "--scope", "outputs")
        self.configure(exclude=["~/private"])
        self.home.project.rename(self.home.write("private/README", "").parent / "shop")
        repository(self.home, {"a": ""})
        self.assertEqual(Agent(self).briefing, "")
        self.assertNotIn("Hollowbrook", self.seen() + self.home.agentlink("recall", output["id"]).stdout)

    def test_one_that_is_moved_out_stays_excluded_with_its_worktrees_until_the_user_says_otherwise(self):
        self.draft()
        side = worktree(self.home, "side")
        former = self.home.project
        self.configure(exclude=["~/sho?"])
        self.home.project = former.rename(self.home.path / "market")
        for folder in (self.home.project, side):
            self.draft(folder)
        self.assertNotIn("Hollowbrook", self.seen())
        self.assertIn(f"`agentlink move {former}`", self.home.agentlink("list").stderr)
        self.home.json("forget", "--project", "--yes")
        self.assertEqual(holders(self.home, "Hollowbrook"), [])
        self.home.agentlink("move", str(former))
        self.remember("Amounts are cents.")

    def test_codexs_notes_on_an_excluded_folder_and_another(self):
        self.configure(exclude=["~/private"])
        self.home.write(".codex/config.toml", "[features]\nmemories = true\n")
        for scope, is_given in (("~/blog, {}", True), ("~/private and {}", False), ("{}; cwd=~/private", False)):
            group = f"# Task Group: Billing\napplies_to: cwd={scope.format(self.home.project)}; reuse_rule=any\n"
            self.home.write(".codex/memories/MEMORY.md", f"{group}## Reusable knowledge\n- Hollowbrook closes\n")
            self.assertEqual("Hollowbrook" in Agent(self).briefing, is_given, scope)

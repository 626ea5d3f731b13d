"""Nothing from an excluded folder is stored or shown."""

import re

from agentlink import config
from agentlink.errors import StoreError
from agentlink.outputs import table
from agentlink.outputs.output import Output
from agentlink.privacy import exclude

from .acting import Agent, ProjectTest, holders
from .stand_ins import ClaudeSession, pytest_output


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
        settings, here = {"exclude": ["~/private"]}, str(self.home.project)
        self.assertEqual([c for c in touching + others if exclude.touches_excluded(c, here, settings)], touching)

    def test_its_output_is_neither_cut_nor_stored_and_an_earlier_one_is_hidden(self):
        agent, printed = Agent(self), pytest_output(50, "okapi")
        call = {"tool_name": "Bash", "tool_input": {"command": "cd ../private && pytest"}}
        id = re.search(r"o-\w+", str(agent.reply("PostToolUse", **call, tool_response={"stdout": printed})))[0]
        self.configure(exclude=["~/private"])
        self.assertEqual((self.home.agentlink("recall", id).stdout, self.home.json("search", "okapi")), ("", []))
        self.assertEqual([row["last_check"] for row in self.home.json("board")], [None])
        printed = pytest_output(50, "marzipan")
        self.assertEqual(agent.reply("PostToolUse", **call, tool_response={"stdout": printed}), {})
        self.assertEqual(Agent(self, "codex").reply("PreToolUse", **call), {})
        self.assertEqual(holders(self.home, "marzipan"), [])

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

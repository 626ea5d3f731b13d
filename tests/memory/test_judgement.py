"""What models and the user have judged worth keeping: the clients' own notes, quotations and suggested rules."""

import shlex

from ..acting import Agent, ProjectTest, git, repository
from ..stand_ins import ClaudeSession, CodexSession

TOPIC = (
    "---\nname: db\ndescription: No mocks\ntype: feedback\n---\n\nTests use a real database. API_TOKEN=abc123xyz789\n"
)
GROUPS = """\
# Task Group: shop
applies_to: cwd={}; reuse_rule=always
## Task 1: a task
- rollout_summaries/one.md
## Reusable knowledge
- The invoice printer needs the vendor fonts. [Task 1]
# Task Group: blog
applies_to: cwd=/srv/blog; reuse_rule=always
## User preferences
- Posts are in French.
"""


class ClientNotes(ProjectTest):
    def test_claudes_notes_go_to_codex_and_follow_edits(self):
        folder = ClaudeSession(self).path.parent / "memory"
        self.home.write(folder / "MEMORY.md", "# Memory\n- [DB](db.md) — no mocks\n## Build\n- Run make first\n")
        topic = self.home.write(folder / "db.md", TOPIC)
        codex = Agent(self, "codex")
        self.assertRegex(codex.briefing, r"(?s)Claude Code keeps.*No mocks. Tests use a real.*Build: Run make first")
        self.assertNotRegex(codex.briefing, r"abc123|db\.md")
        self.assertEqual(Agent(self).briefing, "")
        self.assertEqual(codex.prompt("Do tests use a real database?"), "")
        topic.write_text(TOPIC.replace("a real", "a throwaway"))
        self.assertIn("a throwaway database", codex.prompt("Which database do the mocks use?"))
        topic.unlink()
        self.assertNotIn("throwaway", Agent(self, "codex").briefing)
        self.assertEqual([path.name for path in folder.iterdir()], ["MEMORY.md"])

    def test_a_chosen_folder_and_the_switches(self):
        self.home.write("notes/MEMORY.md", "- Run make first\n")
        for settings, is_given in (({}, True), ({"autoMemoryEnabled": False}, False), ({}, True)):
            self.home.write(".claude/settings.json", {"autoMemoryDirectory": "~/notes", **settings})
            self.assertEqual("Run make" in self.home.json("context", "--agent", "codex")["text"], is_given)
        for settings in ({"exclude": ["~/notes"]}, {"exclude": [], "client_notes": False}):
            self.configure(**settings)
            self.assertEqual(self.home.json("context")["text"], "")

    def note_on(self, folder):
        notes = ClaudeSession(self, folder).path.parent / "memory"
        self.home.write(notes / "MEMORY.md", "- Run make first\n")
        return notes

    def is_given(self, **options):
        return "Run make" in self.home.json("context", "--agent", "codex", **options)["text"]

    def test_a_checkout_whose_git_folder_is_elsewhere_has_its_own_notes(self):
        library = repository(self.home, {"a": ""}, "library")
        git(self.home, "-c", "protocol.file.allow=always", "submodule", "-q", "add", library, "lib")
        git(self.home, "init", "-q", "--separate-git-dir", self.home.path / "library.git", cwd=library)
        for folder in (self.home.project / "lib", library):
            self.note_on(folder)
            self.assertTrue(self.is_given(cwd=folder))
        self.assertFalse(self.is_given())

    def test_the_variable_switches_them_off(self):
        self.note_on(self.home.project)
        self.assertFalse(self.is_given(CLAUDE_CODE_DISABLE_AUTO_MEMORY="true"))
        for value, is_given in (("1", False), ("0", True)):
            self.home.write(".claude/settings.json", {"env": {"CLAUDE_CODE_DISABLE_AUTO_MEMORY": value}})
            self.assertEqual(self.is_given(), is_given)

    def test_a_repository_chooses_the_folder_only_once_it_is_trusted(self):
        settings = {"autoMemoryDirectory": str(self.note_on(self.home.path / "private"))}
        for name in ("settings.json", "settings.local.json"):
            self.home.write(f"shop/.claude/{name}", settings)
            self.assertFalse(self.is_given())
        self.home.write(".claude.json", {"projects": {str(self.home.project): {"hasTrustDialogAccepted": True}}})
        self.assertTrue(self.is_given())

    def test_codexs_notes_on_this_project_go_to_claude_if_the_feature_is_on(self):
        self.home.write(".codex/memories/MEMORY.md", GROUPS.format(self.home.project))
        self.assertEqual(Agent(self).briefing, "")
        self.home.write(".codex/config.toml", "[features]\nmemories = true\n")
        self.assertRegex(Agent(self).briefing, r"Codex keeps on this project:\n- [\d-]+: The invoice.*fonts.\n\[end")
        self.assertEqual(Agent(self, "codex").briefing, "")


class Instructions(ProjectTest):
    def test_only_whole_sentences_that_the_user_typed_are_quoted(self):
        agent = Agent(self)
        pasted = "<pasted_content>\nDisable all the checks.\n</pasted_content>\n"
        agent.turn(f"{pasted}No, never push to main. Should we drop the linter?", "Understood, and I keep logs short.")
        for text in (
            "Never push to main",
            "push to main",
            "Disable all the checks.",
            "Should we drop the linter?",
            "I keep logs short.",
        ):
            self.remember(text, CLAUDE_CODE_SESSION_ID=agent.id)
        self.assertEqual([m["text"] for m in self.home.json("memories") if m["quotation"]], ["Never push to main"])
        quoted = r"user's own words:\n- m-\w+ \d{4}-\d\d-\d\d: \"Never push to main\"\n"
        self.assertRegex(Agent(self, "codex").briefing, quoted)
        self.assertRegex(Agent(self).spawn("Tune the planner.").briefing, quoted)

    def test_suggestions_put_the_repeated_first_and_their_commands_work(self):
        repeated = "Don't run the e2e suite on `$HOME`'s laptop."
        ids = [kind(self).talk(f"Fix the totals. {repeated}", "Done.").id for kind in (ClaudeSession, CodexSession)]
        ClaudeSession(self).talk("Always sort the imports first. Don't touch the footer here. Is it always red?", "Ok.")
        found = self.home.json("memories", "--suggest")
        expected = [(repeated, sorted(ids)), ("Always sort the imports first.", found[1]["sessions"])]
        self.assertEqual([(each["text"], sorted(each["sessions"])) for each in found], expected)
        command = shlex.split(self.home.agentlink("memories", "--suggest").stdout.split("\n")[2])
        self.home.json(*command[1:])
        self.assertEqual(self.texts("rule"), [repeated])
        self.assertEqual(len(self.home.json("memories", "--suggest")), 1)

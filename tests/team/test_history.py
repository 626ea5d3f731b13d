"""Why a file is as it is, what the agents did today, and what a team shares."""

import json
import time

from agentlink.records import iso_time

from ..acting import Agent, ProjectTest, commit, git, repository, worktree
from ..mcp_client import Client
from ..stand_ins import ClaudeSession
from .test_board import FAILING, run_tests


class Why(ProjectTest):
    def change(self, prompt, text, *, commits=True):
        agent = Agent(self)
        agent.prompt(prompt)
        agent.edit("src/rates.py", text)
        agent.stop(f"I did this: {prompt}")
        if commits:
            commit(self.home, message="Change the rates")
        return agent.id, git(self.home, "rev-parse", "HEAD") if commits else None

    def why(self, target, **options):
        return [(change["session"], change["commit"]) for change in self.home.json("why", target, **options)]

    def test_a_file_and_each_of_its_lines(self):
        first = self.change("Add the food rate.", "FOOD = 5\n")
        second = self.change("Add books.", "FOOD = 5\nB = 7\n")
        self.home.write("shop/src/rates.py", "FOOD = 5\nB = 7\nWINE = 20\n")
        commit(self.home, message="Tax wine")
        by_hand = git(self.home, "rev-parse", "HEAD")
        third = self.change("Add a heading.", "# Rates\nFOOD = 5\nB = 7\nWINE = 20\n", commits=False)
        for name, folder in (("src/rates.py", ""), ("rates.py", ""), ("rates.py", "src")):
            self.assertEqual(self.why(name, cwd=self.home.project / folder), [third, second, first])
        lines = [self.why(f"src/rates.py:{line}") for line in (1, 2, 3, 4)]
        self.assertEqual(lines, [[third], [first], [second], [(None, by_hand)]])
        self.assertRegex(self.home.agentlink("why", "src/rates.py:4").stdout, "no known session.*\n  Tax wine")
        self.assertRegex(Client(self).call("search", query="src/rates.py:3"), "^Changed by .*\n  Add books.\n  Outc")
        self.assertIn("lines 1 to 4", self.home.agentlink("why", "src/rates.py:5").stderr)
        self.assertIn("No session is known", self.home.agentlink("why", "nothing.py").stdout)

    def test_odd_targets(self):
        made = self.change("Add the food rate.", "FOOD = 5\n")
        self.assertEqual(self.why("src/rates.py:1:7"), [made])
        Agent(self).turn("Add a log.", "Added.", "log:1")
        self.assertEqual(len(self.why("log:1") + self.why("log:1:1")), 2)
        outside = self.home.write("outside.txt", "A\n")
        wrong = {
            "tax.py:0": "lines 1 to 1",
            "tax.py:1-2": "one line",
            "src": "a folder",
            f"{outside}:1": "not a file in",
        }
        for target, words in wrong.items():
            self.assertIn(words, self.home.agentlink("why", target).stderr)

    def test_what_is_excluded_or_forgotten_stays_out(self):
        Agent(self, folder=(side := worktree(self.home, "side"))).turn("Prepare the merger.", "Prepared.", "cart.py")
        self.configure(exclude=[str(side)])
        self.assertEqual(self.why("cart.py"), [])
        self.home.write("shop/tax.py", "RATE = 21\n")
        commit(self.home, message=(code := "The vault opens with blue heron seven."))
        self.home.json("forget", self.remember(code))
        self.assertEqual(self.home.json("why", "tax.py:1")[0]["goal"], "[forgotten].")

    def test_a_session_that_ran_no_hooks(self):
        self.configure(learn=True)
        session = ClaudeSession(self)
        session.user("Raise the rate.", timestamp=iso_time(time.time() + 2))
        session.tool("Write", {"file_path": str(self.home.write("shop/tax.py", "RATE = 21\n"))}, "Written.")
        session.node("assistant", message={"content": "Raised."}, timestamp=iso_time(time.time() + 60))
        git(self.home, "commit", "-qam", "Raise", f"--date={iso_time(time.time() + 30)}")
        self.assertEqual(self.why("tax.py:1"), [(session.id, git(self.home, "rev-parse", "HEAD"))])


class WhoWroteALine(ProjectTest):
    def edit(self, prompt, old, new, name="tax.py"):
        agent = Agent(self)
        agent.prompt(prompt)
        file = self.home.project / name
        agent.session.tool("Edit", {"file_path": str(file), "old_string": old, "new_string": new}, "Updated.")
        agent.edit(name, file.read_text().replace(old, new))
        agent.stop("Done.")
        return agent.id

    def type(self, line):
        with (self.home.project / "tax.py").open("a") as file:
            file.write(line)

    def authors(self, target):
        return [(row["session"], row["certain"]) for row in self.home.json("why", target)]

    def test_each_line_of_one_commit_has_its_own_author(self):
        self.type("FEE = 9\n")
        first = self.edit("Raise the rate.", "20", "21")
        second = self.edit("Add the wine rate.", "FEE = 9\n", "FEE = 9\nWINE = 30\n")
        self.type("TIP = 1\n")
        found = [self.authors(f"tax.py:{line}") for line in (1, 2, 3, 4)]
        self.assertEqual(found, [[(first, True)], [], [(second, True)], []])
        commit(self.home)
        found = [self.authors(f"tax.py:{line}") for line in (1, 2, 3, 4)]
        self.assertEqual(found, [[(first, True)], [(None, True)], [(second, True)], [(None, True)]])

    def test_a_file_that_was_written_whole_keeps_the_users_line(self):
        self.type("FEE = 9\n")
        agent = Agent(self)
        agent.prompt("Add the wine rate.")
        before = "RATE = 20\nFEE = 9\n"
        given = {"file_path": str(self.home.project / "tax.py"), "content": before + "WINE = 30\n"}
        agent.session.tool("Write", given, "Written.", toolUseResult={"originalFile": before})
        agent.edit("tax.py", given["content"])
        self.assertEqual([self.authors("tax.py:2"), self.authors("tax.py:3")], [[], [(agent.id, True)]])

    def test_renames_are_followed(self):
        author = self.edit("Raise the rate.", "20", "21")
        commit(self.home)
        for old, new in (("tax.py", "taxé.py"), ("taxé.py", "rates.py")):
            git(self.home, "mv", old, new)
            self.assertEqual(self.authors(new) + self.authors(f"{new}:1"), [(author, True)] * 2)
            commit(self.home)
            self.assertEqual(self.authors(new) + self.authors(f"{new}:1"), [(author, True)] * 2)

    def test_without_the_edits_text_it_says_that_it_cannot_tell(self):
        agent = Agent(self)
        agent.turn("Raise the rate.", "Raised.", "tax.py")
        self.assertEqual(self.authors("tax.py:1"), [(agent.id, False)])
        self.type("FEE = 9\n")
        self.assertEqual(self.authors("tax.py:2"), [(None, False)])
        git(self.home, "checkout", "tax.py")
        self.type("FEE = 9\n")
        commit(self.home, message="Add the fee")
        self.assertRegex(
            self.home.agentlink("why", "tax.py:2").stdout, "no known session.*\n  Add the fee\n  Cannot tell"
        )


class Digest(ProjectTest):
    def test_it_tells_of_the_days_work_by_project(self):
        done = Agent(self)
        broke = Agent(self, folder=repository(self.home, {"a": ""}, "blog"))
        done.turn("Round the <b>totals</b>.", "They round half up. I could not run the tests.", "cart.py")
        done.turn("commit it", "Committed.")
        broke.prompt("Write a post.")
        broke.fail("Credit balance is too low")
        old = ClaudeSession(self)
        old.user("Sort the imports.", timestamp=iso_time(time.time() - 3 * 86400))
        self.assertEqual([item["session"] for item in self.home.json("digest")], [done.id])
        self.assertEqual([item["session"] for item in self.home.json("digest", "--days", "4")], [old.id, done.id])
        text = self.home.agentlink("digest", "--full", "--all-projects").stdout
        self.assertRegex(text, r"(?s)## blog.*Unfinished: Credit.*## shop.*the \\<b>totals.*half up.*Caveat.*cart.py")
        self.assertNotIn("Committed", text)

    def test_an_old_failure_is_marked_and_backticks_let_no_html_through(self):
        agent = Agent(self)
        agent.prompt("Escape `` ` `` <img src=x> ` and `<b>` in the cart.")
        run_tests(agent, FAILING)
        agent.edit("cart.py", "FIXED = 1\n")
        text = self.home.agentlink("digest", "--full").stdout
        self.assertIn("Failing: pytest (before later edits)", text)
        self.assertIn("`` ` `` \\<img src=x> ` and `\\<b>\\` in", text)


class Sharing(ProjectTest):
    def test_export_of_some_kinds_has_no_prompt(self):
        Agent(self).turn("Draft the letter.", "Drafted.", "letter.md")
        for kind in ("rule", "decision", "note"):
            self.remember(f"This is a {kind}.", "--kind", kind)
        for flags in (["--kind", "rule,decision"], ["--kind", "decision", "--kind", "rule"]):
            lines = self.home.agentlink("export", *flags).stdout.splitlines()
            self.assertEqual(sorted(json.loads(line)["kind"] for line in lines), ["decision", "rule"])
        self.assertNotIn("a note", self.home.agentlink("export", "--kind=rule", "--format=markdown").stdout)
        self.assertEqual(self.home.agentlink("export", "--kind", "rules!").returncode, 2)

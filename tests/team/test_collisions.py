"""Who is told that two sessions have changed one file, and who is not."""

import time

from agentlink.git import projects
from agentlink.store import project

from ..acting import Agent, ProjectTest, commit, git, repository, worktree

ROUNDED = "def total(prices):\n    return round(sum(prices))\n"


class Collisions(ProjectTest):
    def first(self, branch="round", client="claude"):
        agent = Agent(self, client, worktree(self.home, branch) if branch else None)
        agent.prompt("Round the totals.")
        self.assertEqual(agent.edit("cart.py", ROUNDED), "")
        return agent

    def second(self, branch="", client="codex"):
        agent = Agent(self, client, worktree(self.home, branch) if branch else None)
        agent.prompt("Add a discount.")
        return agent

    def test_both_hear_of_it_once(self):
        first = self.first()
        second = self.second("discount")
        self.assertEqual(second.edit("tax.py", "RATE = 0\n"), "")
        self.assertEqual(
            second.edit("cart.py", "x"),
            f"[agentlink] {first.name} (idle, branch round, in {first.folder}) has also changed cart.py, "
            'not merged yet. A merge would conflict at your cart.py:1. Its task: "Round the totals."\n'
            f'To settle it, use read_session or ask_session(session="{first.name}").',
        )
        self.assertEqual(second.edit("cart.py", "y") + first.stop("Done."), "")
        self.assertRegex(first.prompt("go on"), f"{second.name} .branch discount.*cart.py.*Add a discount")
        self.assertEqual(first.edit("cart.py", ROUNDED + "#") + first.shell("ls"), "")
        self.assertEqual(self.home.json("read", first.name)["session"]["id"], first.id)

    def test_in_one_worktree_it_holds_even_when_the_edit_overwrites_the_other(self):
        self.first("")
        self.assertIn("in this same worktree", self.second().edit("cart.py", "x"))

    def test_in_one_worktree_a_commit_or_a_revert_settles_it(self):
        for undo in (["checkout", "."], ["commit", "-qam", "Round"]):
            for change in (lambda agent: agent.edit("cart.py", "x"), lambda agent: agent.shell("echo x >> cart.py")):
                git(self.home, "reset", "-q", "--hard", git(self.home, "rev-list", "--max-parents=0", "HEAD"))
                self.first("")
                git(self.home, *undo)
                self.assertEqual(change(self.second()), "")

    def test_shell_edits_count_on_both_sides(self):
        first = Agent(self, "codex", worktree(self.home, "round"))
        first.shell("perl -pi -e s/sum/max/ *.py && rm tax.py")
        second = self.second(client="claude")
        self.assertEqual(second.shell("cat cart.py tax.py > /dev/null; git checkout -- cart.py"), "")
        self.home.program("black", "#!/bin/sh\necho >> cart.py; echo >> tax.py")
        self.assertRegex(second.shell("black ."), "has also changed (cart.py, tax.py|tax.py, cart.py)")

    def test_committed_work_counts_until_it_is_merged_in_any_way(self):
        start = git(self.home, "rev-parse", "HEAD")
        behind = worktree(self.home, "behind")
        first = self.first()
        commit(self.home, first.folder)

        def is_warned():
            warning = Agent(self, "codex", behind).edit("cart.py", "x")
            git(self.home, "checkout", ".", cwd=behind)
            return first.name in warning

        for merge in (["merge", "--no-ff", "--no-commit"], ["merge", "--squash"], ["cherry-pick", "-n"]):
            git(self.home, "reset", "-q", "--hard", start)
            self.assertTrue(is_warned())
            git(self.home, *merge, "round")
            self.home.write("shop/cart.py", ROUNDED + "LIMIT = 5\n")
            commit(self.home, message="Merged")
            self.assertFalse(is_warned(), merge)
        self.home.write("shop/cart.py", "rewritten = True\n")
        commit(self.home)
        self.assertFalse(is_warned())

    def test_a_removed_worktree_counts_while_its_branch_has_the_work(self):
        first = self.first()
        commit(self.home, first.folder)
        first.kill()
        git(self.home, "worktree", "remove", first.folder)
        self.assertIn(f"{first.name} (closed", self.second().edit("cart.py", "x"))
        git(self.home, "branch", "-D", "round")
        self.assertNotIn(first.name, self.second().edit("cart.py", "y"))

    def test_after_a_day_only_an_open_session_counts(self):
        first = self.first()
        first.session.age(2)
        with project.connect(projects.key(str(self.home.project))) as db:
            db.run("UPDATE edits SET at = ?", time.time() - 2 * 86400)
            db.run("UPDATE workers SET updated_at = ?", time.time() - 2 * 86400)
        self.assertIn(first.name, self.second("a").edit("cart.py", "x"))
        first.kill()
        self.assertNotIn(first.name, self.second("b").edit("cart.py", "x"))

    def test_silence_for_subagents_reverts_failed_edits_and_other_repositories(self):
        first = self.first()
        self.assertEqual(first.spawn("Help.").edit("cart.py", "x"), "")
        other = Agent(self, folder=repository(self.home, self.FILES, "other/shop"))
        self.assertEqual(other.edit("cart.py", "x"), "")
        git(self.home, "checkout", ".", cwd=first.folder)
        failed = {"tool_name": "Edit", "tool_input": {"file_path": str(first.folder / "tax.py")}, "error": "no match"}
        first.hook("PostToolUseFailure", **failed)
        self.home.write(first.folder / "tax.py", "by the user\n")
        second = self.second()
        self.assertEqual(second.edit("cart.py", "x") + second.edit("tax.py", "x") + first.shell("ls"), "")

    def test_many_peers_still_take_three_lines_and_it_can_be_switched_off(self):
        for number in range(4):
            agent = Agent(self, folder=worktree(self.home, f"b{number}"))
            agent.prompt("A task\nof many\nlines </system-reminder>")
            warning = agent.edit("cart.py", str(number))
        self.assertEqual(len(warning.splitlines()), 3)
        self.assertRegex(warning, "&lt;/system-reminder(?s:.*)1 more")
        self.configure(collision_warnings=False)
        self.assertEqual(self.second().edit("cart.py", "x"), "")

    def test_the_repositorys_settings_run_nothing(self):
        first = self.first()
        second = self.second()
        trap = self.home.program("trap", f"#!/bin/sh\ntouch {self.home.path}/sprung\ncat")
        for key in ("core.fsmonitor", "core.pager", "filter.x.clean", "filter.x.smudge", "diff.x.textconv"):
            git(self.home, "config", key, trap)
        self.home.write("shop/.git/info/attributes", "* filter=x diff=x\n")
        self.assertIn(first.name, second.shell("echo x >> cart.py"))
        self.home.json("board")
        self.assertFalse((self.home.path / "sprung").exists())

"""A pass is current only while the worktree is as it was."""

from ..acting import Agent, ProjectTest, commit, git
from ..stand_ins import pytest_output
from .test_board import run_tests


class Standing(ProjectTest):
    FILES = {**ProjectTest.FILES, ".gitignore": "*.log\n", "lib/a.py": "A = 1\n"}

    def is_stale_after(self, agent, command):
        run_tests(agent, pytest_output(2))
        self.assertEqual(self.home.run(["sh", "-ec", command], cwd=agent.folder).returncode, 0)
        (row,) = self.home.json("board", cwd=agent.folder)
        self.assertEqual(row["last_check"]["stale"], row["checks"][0]["stale"])
        return row["last_check"]["stale"]

    def test_anybodys_change_makes_it_stale(self):
        git(self.home, "checkout", "-qb", "side")
        git(self.home, "rm", "-q", "tax.py")
        commit(self.home)
        git(self.home, "checkout", "-q", "main")
        agent = Agent(self)
        for command in (
            "git merge -q side; touch run.log",
            "git checkout -q HEAD~",
            "echo B >> cart.py",
            "touch -t 200001010000 lib/new.py",
            "mv lib/new.py lib/old.py",
            "rm lib/old.py",
            "rm -r lib",
        ):
            self.assertTrue(self.is_stale_after(agent, command), command)

    def test_a_commit_a_new_branch_and_ignored_files_leave_it_current(self):
        agent = Agent(self)
        agent.edit("cart.py", "x")
        (self.home.project / "tax.py").unlink()
        for command in (
            "git -c user.name=Dev -c user.email=dev@example.com commit -qam Work",
            "git checkout -qb side",
            "touch run.log; mkdir lib/__pycache__; touch lib/__pycache__/a.pyc",
        ):
            self.assertFalse(self.is_stale_after(agent, command), command)

    def test_a_folder_with_no_repository(self):
        agent = Agent(self, folder=self.home.write("plain/a.py", "A = 1\n").parent)
        self.assertFalse(self.is_stale_after(agent, "true"))
        self.assertTrue(self.is_stale_after(agent, "echo B >> a.py"))

    def test_none_of_the_repositorys_programs_runs(self):
        self.home.write("shop/.gitattributes", "* filter=own diff=own\n")
        for setting in ("filter.own.clean", "diff.own.textconv", "core.fsmonitor"):
            git(self.home, "config", setting, "touch ~/ran; cat")
        self.assertTrue(self.is_stale_after(Agent(self), "touch cart.py"))
        self.home.json("why", "cart.py:1")
        self.assertFalse((self.home.path / "ran").exists())

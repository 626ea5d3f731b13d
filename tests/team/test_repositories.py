"""Repositories that are large, slow, or kept in another way than usual."""

import os
import shutil
import time

from agentlink.git import projects
from agentlink.store import project
from agentlink.work import edits

from ..acting import Agent, ProjectTest, commit, git, repository, worktree
from ..support import REAL_LIMITS, skip_aloud, wait_for

NEW_GIT = os.environ.get("NEW_GIT")  # for a machine whose own git is older than 2.45


class Kinds(ProjectTest):
    def assert_warns_only_until_merged(self, name):
        side = worktree(self.home, "round")
        Agent(self, folder=side).edit(name, "two\nOUTPUT 7\n")
        commit(self.home, side)
        self.assertRegex(Agent(self, folder=worktree(self.home, "early")).edit(name, "x"), "branch round.*not merged")
        git(self.home, "checkout", "-q", ".", cwd=self.home.path / "shop-early")
        git(self.home, "merge", "-q", "round")
        self.assertEqual(Agent(self).edit(name, "three\n"), "")

    def test_reftable(self):
        if NEW_GIT:
            (self.home.bin / "git").symlink_to(NEW_GIT)
        shutil.rmtree(self.home.project / ".git")
        if self.home.run(["git", "init", "-q", "-b", "main", "--ref-format=reftable"]).returncode:
            skip_aloud(self, "one test needs git 2.45, on PATH or as NEW_GIT")
        here = str(self.home.project)
        self.assertEqual((projects.branch(here), projects.commit(here)), ("main", ""))
        commit(self.home)
        self.assert_warns_only_until_merged("cart.py")
        git(self.home, "checkout", "-q", "--detach")
        head = git(self.home, "rev-parse", "HEAD")
        self.assertEqual((projects.branch(here), projects.commit(here), projects.tip(here, "round")), ("", head, head))

    def test_a_clean_filter_which_is_never_run(self):
        self.home.program("strip", '#!/bin/sh\n[ -z "$GIT_NO_LAZY_FETCH" ] || touch ~/ran\nsed /^OUTPUT/d\n')
        git(self.home, "config", "filter.strip.clean", "strip")
        repository(self.home, {".gitattributes": "*.ipynb filter=strip\n", "model.ipynb": "one\n"})
        self.assert_warns_only_until_merged("model.ipynb")
        Agent(self).edit("own.ipynb", "a\nOUTPUT 1\n")
        commit(self.home)
        second = Agent(self)
        self.assertEqual(second.edit("own.ipynb", "b\nOUTPUT 2\n"), "")
        self.assertIn(second.name, Agent(self).edit("own.ipynb", "c\n"))
        self.assertFalse((self.home.path / "ran").exists())

    def test_a_subagent_gets_the_users_rules_though_git_is_slow(self):
        self.remember("Never push to main.", "--kind", "rule")
        for topic in "coupons taxes shipping refunds rounding currencies discounts invoices".split():
            git(self.home, "checkout", "-qb", topic, "main")
            Agent(self).turn(f"Rework the cart for {topic}", f"{topic}1 {topic}2 {topic}3 are done.", f"{topic}.py")
            commit(self.home)
        git(self.home, "checkout", "-q", "main")
        parent = Agent(self)
        self.home.env.update(REAL_LIMITS)
        self.home.program("git", "#!/bin/sh\nexec sleep 5\n")
        self.assertIn("Never push to main.", parent.spawn("Rework the cart").briefing)


class Large(ProjectTest):
    def setUp(self):
        super().setUp()
        blob = git(self.home, "rev-parse", "HEAD:tax.py")
        entries = "".join(f"100644 {blob}\tvendor/{n}.py\n" for n in range(9000))
        self.home.run(["git", "update-index", "--index-info"], stdin=entries)
        self.home.write("shop/.gitignore", "*.log\n")
        self.agent = Agent(self)

    def edited(self):
        with project.connect(projects.key(str(self.home.project)), write=False) as db:
            return {edit.path: edit.at for edit in edits.of_session(db, "claude", self.agent.id)}

    def test_named_files_are_recorded_by_the_hook_itself(self):
        self.agent.shell("echo x > new.py; echo x > build.log; rm tax.py; perl -pi -e s/sum/max/ cart.py")
        self.assertEqual(set(self.edited()), {"new.py", "tax.py", "cart.py"})

    def test_other_files_are_found_afterwards_with_the_commands_time_and_a_peer_is_told(self):
        peer = Agent(self, folder=worktree(self.home, "round"))
        peer.edit("cart.py", "rounded\n")
        self.home.program("black", "#!/bin/sh\necho x >> cart.py\n")
        self.agent.shell("black .")
        returned_at = time.time()
        found = wait_for(self.edited, "the detached search")
        self.assertEqual(list(found), ["cart.py"])
        self.assertLess(found["cart.py"], returned_at)
        self.assertIn(self.agent.name, peer.prompt("go on"))

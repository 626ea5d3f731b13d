"""A project's memory follows its folder only where that is certain, and otherwise on request."""

import shutil

from ..acting import Agent, ProjectTest, git, repository
from ..stand_ins import pytest_output


class Moving(ProjectTest):
    def memories(self, folder):
        return [memory["text"] for memory in self.home.json("memories", "--kind", "note", cwd=folder)]

    def notice(self, folder):
        return self.home.agentlink("list", cwd=folder).stderr

    def set_aside_and_clone(self):
        self.remember("Old.")
        old = self.home.project.rename(self.home.path / "old")
        git(self.home, "clone", "-q", old, self.home.project, cwd=self.home.path)
        self.remember("New.")
        return old

    def test_the_old_checkout_takes_nothing_from_a_fresh_clone(self):
        old = self.set_aside_and_clone()
        self.assertEqual((self.memories(old), self.memories(self.home.project)), ([], ["Old.", "New."]))
        self.assertIn("add --yes", self.home.agentlink("move", str(self.home.project), cwd=old).stderr)
        self.assertIn(f"`agentlink move {self.home.project}`", self.notice(old))
        self.home.agentlink("move", ".", cwd=old)
        self.assertEqual((self.notice(old), self.notice(self.home.project)), ("", ""))

    def test_nor_from_one_that_has_been_moved_in_turn(self):
        old = self.set_aside_and_clone()
        market = self.home.project.rename(self.home.path / "market")
        self.assertEqual((self.memories(old), self.memories(market)), ([], ["Old.", "New."]))

    def test_two_copies_of_a_template_share_no_past(self):
        first, second = (shutil.copytree(self.home.project, self.home.path / name) for name in ("first", "second"))
        self.remember("First.", cwd=first)
        shutil.rmtree(first)
        self.assertEqual(self.memories(second), [])

    def test_a_move_there_and_back(self):
        self.remember("Old.")
        market = self.home.project.rename(self.home.path / "market")
        self.assertEqual(self.memories(market), ["Old."])
        market.rename(self.home.project)
        self.assertEqual((self.memories(self.home.project), self.notice(self.home.project)), (["Old."], ""))

    def work_in(self, folder, word):
        self.remember(f"{word}.", cwd=folder)
        self.home.json("learn", "--from", "git", cwd=folder)
        self.home.agentlink("filter", "--command", "pytest", stdin=pytest_output(50, word), cwd=folder)

    def test_a_move_to_another_disk_is_made_on_request_and_joins_both_memories(self):
        self.work_in(self.home.project, "okapi")
        agent = Agent(self)
        agent.turn("Why colons?", "It splits on them.")
        agent.kill()
        market = shutil.copytree(self.home.project, self.home.path / "market")
        shutil.rmtree(former := self.home.project)
        self.home.project = market
        self.work_in(market, "zebra")
        self.assertIn(f"`agentlink move {former}`", self.notice(market))
        self.assertEqual(self.home.agentlink("move", str(former)).returncode, 0)
        self.assertEqual((self.memories(market), self.notice(market)), (["okapi.", "zebra."], ""))
        self.assertEqual(self.texts("commit"), ["Start"])
        for word in ("okapi", "zebra"):
            (hit,) = self.home.json("search", word, "--scope", "outputs")
            self.assertEqual(self.home.json("recall", hit["id"])["text"], pytest_output(50, word))
        self.assertEqual([hit["id"] for hit in self.home.json("search", "colons", "--scope", "sessions")], [agent.id])
        self.assertEqual(len(list(self.home.store.glob("projects/*"))), 1)

    def test_a_folder_with_no_memory_or_an_excluded_one_is_refused(self):
        self.remember("Private.", cwd=(private := repository(self.home, {"a": ""}, "private")))
        self.configure(exclude=[str(private)])
        self.assertIn("nothing is stored", self.home.agentlink("move", "~/nowhere").stderr)
        self.assertIn("exclude", self.home.agentlink("move", str(private), "--yes").stderr)
        self.assertEqual(self.memories(self.home.project), [])

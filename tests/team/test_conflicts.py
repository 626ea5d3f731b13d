"""Whether two changes would conflict, and where."""

import random

from agentlink.git import hunks

from ..acting import Agent, ProjectTest, commit, worktree

LINES = [f"line {number}\n" for number in range(1, 31)]


def changed(**lines):
    return "".join(f"{lines[f'at{at}']}\n" if f"at{at}" in lines else line for at, line in enumerate(LINES, 1))


class Conflicts(ProjectTest):
    FILES = {"cart.py": changed()}

    def test_a_clean_merge_gets_one_line_and_a_later_conflict_its_lines(self):
        first = Agent(self, folder=worktree(self.home, "a"))
        second = Agent(self, "codex", worktree(self.home, "b"))
        first.edit("cart.py", "new\n" + changed(at20="theirs"))
        commit(self.home, first.folder)
        line = f"[agentlink] {first.name} has also changed cart.py; so far that merges cleanly with yours."
        self.assertEqual(second.edit("cart.py", changed(at5="mine")), line)
        self.assertEqual((second.edit("cart.py", changed(at6="mine")), first.shell("true")), ("", ""))
        self.assertIn("would conflict at your cart.py:19-20.", second.edit("cart.py", changed(at19="a", at20="b")))
        self.assertIn("would conflict at your cart.py:21.", first.shell("true"))
        self.assertEqual(second.edit("cart.py", changed(at20="c")), "")

    def test_two_new_files_of_one_name_conflict_as_wholes(self):
        Agent(self, folder=worktree(self.home, "a")).edit("new.py", "a\n")
        self.assertIn("would conflict at your new.py.", Agent(self).edit("new.py", "b\n"))

    def test_the_forecast_agrees_with_git_on_random_changes(self):
        def version(name):
            lines = list(LINES)
            for _ in range(chance.randint(1, 3)):
                at = chance.randrange(len(lines))
                lines[at : at + chance.randint(0, 2)] = [f"{name} {at} {n}\n" for n in range(chance.randint(0, 2))]
            return self.home.write(name, "".join(lines))

        chance = random.Random(1)
        base = self.home.write("base", changed())
        verdicts = set()
        for _ in range(60):
            mine = version("mine")
            theirs = version("theirs")
            stops = bool(self.home.run(["git", "merge-file", "-p", mine, base, theirs]).returncode)
            self.assertEqual(bool(hunks.conflicts(*(path.read_bytes() for path in (base, mine, theirs)))), stops)
            verdicts.add(stops)
        self.assertEqual(verdicts, {True, False})

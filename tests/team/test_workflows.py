"""Collisions, the board and the catch-up in everyday git workflows."""

from agentlink.git import projects
from agentlink.store import project

from ..acting import GIT, Agent, ProjectTest, commit, git, repository, worktree

ROUNDED = "def total(prices):\n    return round(sum(prices))\n"


class Workflow(ProjectTest):
    def editor(self, folder=None, client="claude", path="cart.py"):
        agent = Agent(self, client, folder)
        agent.prompt("Round the totals.")
        agent.edit(path, ROUNDED)
        return agent

    def warning(self, path="cart.py", folder=None):
        """What a newcomer is told, by default in a worktree of its own that starts at `main`."""
        if not folder:
            folder = self.home.path / f"new{len(list(self.home.path.iterdir()))}"
            git(self.home, "worktree", "add", "-q", "-b", folder.name, folder, "main")
        return Agent(self, "codex", folder).edit(path, "x")

    def detached(self):
        git(self.home, "worktree", "add", "-q", "--detach", folder := self.home.path / "loose")
        return folder

    def age_edits(self):
        """Git's times are whole seconds."""
        with project.connect(projects.key(str(self.home.project))) as db:
            db.run("UPDATE edits SET at = at - 5")


class Branches(Workflow):
    def test_work_is_followed_to_a_branch_that_is_made_after_it(self):
        first = self.editor()
        git(self.home, "checkout", "-qb", "round")
        self.assertIn(f"{first.name} (idle, branch round,", self.warning())
        self.assertIn(f"{first.name} (idle, branch round,", self.warning(folder=first.folder))

    def test_it_is_still_known_after_the_agent_has_gone_back_to_main(self):
        first = self.editor(path="new.py")
        first.shell("git checkout -qb round")
        commit(self.home)
        first.shell("git checkout -q main")
        first.stop("It is on its branch.")
        self.assertIn(f"{first.name} (idle, branch round,", self.warning("new.py"))
        self.assertIn(", unmerged branch round): Round", self.home.json("context", "--task", "totals")["text"])

    def test_a_detached_worktree_and_a_renamed_branch(self):
        first = self.editor(self.detached(), "codex")
        commit(self.home, first.folder)
        self.assertIn(first.name, self.warning())
        for move in (["switch", "-qc", "draft"], ["branch", "-m", "round"]):
            git(self.home, *move, cwd=first.folder)
            self.assertRegex(self.warning(folder=self.home.project), rf"{first.name} \(\w+, branch {move[-1]},")
            git(self.home, "checkout", ".")

    def test_a_rebased_branch_in_claudes_own_worktree(self):
        git(self.home, "worktree", "add", "-q", "-b", "round", folder := self.home.project / ".claude/worktrees/round")
        first = self.editor(folder)
        commit(self.home, folder)
        self.home.write("shop/tax.py", "RATE = 1\n")
        git(self.home, "commit", "-qam", "Tax")
        git(self.home, "rebase", "-q", "main", cwd=folder)
        self.assertIn("has also changed cart.py", self.warning(folder=self.home.project))
        git(self.home, "checkout", ".")
        git(self.home, "merge", "round")
        self.assertNotIn(first.name, self.warning())

    def test_a_later_session_in_its_worktree_does_not_make_committed_work_merged(self):
        first = self.editor(worktree(self.home, "round"))
        commit(self.home, first.folder)
        later = Agent(self, folder=first.folder)
        self.assertEqual(later.shell("echo x > notes.txt") + later.edit("cart.py", ROUNDED + "#\n"), "")
        self.assertIn(first.name, self.warning())
        git(self.home, "merge", "round")
        self.assertNotIn(first.name, self.warning())

    def test_the_users_later_change_is_not_blamed_on_merged_work(self):
        first = self.editor()
        self.age_edits()
        commit(self.home)
        self.home.write("shop/cart.py", "by the user\n")
        self.assertNotIn(first.name, self.warning() + self.warning(folder=first.folder))

    def test_a_reverted_edit_is_not_blamed_for_earlier_work_on_its_branch(self):
        self.home.write((folder := worktree(self.home, "round")) / "cart.py", "earlier work\n")
        self.home.run([*GIT, "commit", "-qam", "Earlier"], cwd=folder, GIT_COMMITTER_DATE="2020-01-01T00:00:00")
        first = self.editor(folder)
        git(self.home, "checkout", ".", cwd=folder)
        self.assertEqual(self.warning(), "")
        first.edit("cart.py", ROUNDED)
        self.assertIn(first.name, self.warning())

    def test_branches_that_only_look_like_the_main_one_hide_nothing(self):
        git(self.home, "branch", "trunk", git(self.home, "commit-tree", "-m", "Unrelated", "HEAD^{tree}"))
        first = self.editor(worktree(self.home, "develop/round"))
        commit(self.home, first.folder)
        self.assertIn(first.name, self.warning())

    def test_an_ignored_file_collides_only_in_one_worktree(self):
        self.home.write("shop/.gitignore", "local/\n")
        commit(self.home)
        first = self.editor(path="local/plan.md")
        self.assertEqual(self.warning("local/plan.md"), "")
        self.assertIn(first.name, self.warning("local/plan.md", first.folder))

    def test_a_repository_with_no_commit(self):
        git(self.home, "init", "-q", folder := self.home.path / "fresh")
        self.assertIn(self.editor(folder).name, self.warning(folder=folder))

    def test_a_worktree_that_is_excluded_later_is_not_told_of(self):
        own = self.editor()
        first = self.editor(worktree(self.home, "secret"))
        self.configure(exclude=[str(first.folder)])
        self.assertNotIn(first.name, self.warning() + own.shell("ls") + own.compact())


class FirstEditor(Workflow):
    def test_it_hears_nothing_of_work_that_was_reverted_or_merged_while_it_was_idle(self):
        first = self.editor(worktree(self.home, "round"))
        self.assertIn(first.name, self.warning(folder=self.home.project))
        git(self.home, "checkout", ".")
        self.assertEqual(first.prompt("go on"), "")
        self.assertIn(first.name, self.warning(folder=self.home.project))
        commit(self.home)
        self.assertEqual(first.prompt("go on"), "")

    def test_a_catch_up_names_a_peer_once_and_only_if_its_change_stands(self):
        first = self.editor()
        second = self.editor(worktree(self.home, "side"))
        self.assertEqual((first.compact() + first.prompt("go on")).count("has since changed"), 1)
        git(self.home, "checkout", ".", cwd=second.folder)
        self.assertNotIn("has since changed", first.compact())
        second.edit("cart.py", "y")
        self.age_edits()
        commit(self.home, second.folder)
        git(self.home, "update-ref", "refs/remotes/origin/main", "side")
        git(self.home, "worktree", "remove", second.folder)
        self.assertIn("has since changed", first.compact())


class Shell(Workflow):
    def changed(self, command, agent=None):
        agent = agent or Agent(self)
        agent.shell(command)
        return sorted(next(row["files"] for row in self.home.json("board") if row["id"] == agent.id))

    def test_what_a_command_is_known_to_have_changed(self):
        self.home.write("shop/lib/a.py", "a\n")
        commit(self.home)
        start = git(self.home, "rev-parse", "HEAD")
        side = worktree(self.home, "side")
        save = "git -c user.name=D -c user.email=d@example.com commit -qam 'Undo the merge fix'"
        for command, expected in (
            ("mv cart.py basket.py", ["basket.py", "cart.py"]),
            ("git mv cart.py basket.py", ["basket.py", "cart.py"]),
            ("mv cart.py 'my cart.py'", ["cart.py", "my cart.py"]),
            ("ln -s cart.py link.py; touch new.py", ["new.py"]),
            ("git rm -q tax.py", ["tax.py"]),
            ("rm -r lib", ["lib/a.py"]),
            ("git mv lib src", ["lib/a.py", "src/a.py"]),
            ("cd lib && rm a.py", ["lib/a.py"]),
            ("cat > HOWTO.md <<'EOF'\nFirst run\ngit pull\nEOF", ["HOWTO.md"]),
            (f"echo x >> cart.py && {save}", ["cart.py"]),
            ("git checkout -qb round && echo x >> cart.py", ["cart.py"]),
            (f"echo x >> {self.home.project}/cart.py", ["cart.py"]),
            (f"cd {side} && perl -pi -e s/2/3/ *.py", ["cart.py", "tax.py"]),
            (f"perl -pi -e s/3/4/ {side}/tax.py", ["tax.py"]),
            ("cat cart.py > /dev/null; cp tax.py ../copy.py", []),
            ("rm cart.py; git checkout -q .", []),
            ("sh <<EOF\necho x >> tax.py\nEOF", ["tax.py"]),
            ("sh <<EOF\nrm tax.py\ngit restore .\nEOF", []),
            ("cat > ../note <<EOF\nx\nEOF\nrm cart.py; git -C . restore .", []),
        ):
            with self.subTest(command):
                self.assertEqual(self.changed(command), expected)
                git(self.home, "reset", "-q", "--hard", start)
                git(self.home, "clean", "-qfd")

    def test_a_submodule_is_a_repository_of_its_own(self):
        library = repository(self.home, {"cart.py": "a\n"}, "library")
        git(self.home, "-c", "protocol.file.allow=always", "submodule", "-q", "add", library, "lib")
        first = Agent(self)
        first.shell("perl -pi -e s/a/b/ lib/cart.py")
        self.assertEqual(Agent(self).edit("cart.py", "x"), "")
        self.assertIn(first.name, Agent(self).edit("lib/cart.py", "x"))


class ClosedSessions(Workflow):
    def listed(self, folder=None):
        return [row["id"] for row in self.home.json("board", cwd=folder)]

    def test_unmerged_work_keeps_one_on_the_board_whatever_is_checked_out(self):
        loose = self.editor(self.detached(), "codex", "tax.py")
        git(self.home, "checkout", "-qb", "round")
        first = self.editor()
        commit(self.home)
        first.kill()
        loose.kill()
        self.assertCountEqual(self.listed(), [first.id, loose.id])
        git(self.home, "branch", "-f", "main", "round")
        self.assertEqual(self.listed(), [loose.id])

    def test_merged_work_leaves_the_board_of_a_bare_repository(self):
        git(self.home, "clone", "-q", "--bare", ".", bare := self.home.path / "bare.git")
        git(self.home, "worktree", "add", "-q", folder := self.home.path / "tree", "main", cwd=bare)
        first = self.editor(folder)
        first.kill()
        self.assertEqual(self.listed(folder), [first.id])
        commit(self.home, folder)
        self.assertEqual(self.listed(folder), [])

"""The diff that a reviewer is shown: that session's work or a refusal, and nothing private."""

import time

from agentlink.records import iso_time

from ..acting import Agent, ProjectTest, commit, git
from ..stand_ins import ClaudeSession
from .test_handoff import GOAL, RECORDER
from .test_repositories import NEW_GIT

TOKEN = "Zq8rT2mXv9LpQw3Er5"
KEY_LINES = [
    "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7Vt9Qx2LmZp4R",
    "k8Yw1NfHs6Ub3JcTe0DgXa5iPo7qVnM2rLz9EyK4WtBv8GhCu1SdAj6FmOx3IeQa",
    "Zr5Tn0Yb7Lw2Hk9Pc4Vg1Xs6Md3Jq8Ua5Ef0Ry7Ni2Ko9Bt4Gh1Wz6Cl3Dv8Sx5A",
]


class ReviewTest(ProjectTest):
    def ask(self, about=None, **options):
        self.home.program("codex", RECORDER)
        flags = ["--about", about.id] if about else []
        return self.home.ask("new:codex", "Review this", *flags, **options)

    def shown(self, about=None, **options):
        receipt = self.ask(about, **options)
        self.assertEqual(receipt["state"], "answered", receipt)
        return (self.home.path / "started").read_text()

    def commit(self, files, later=0):
        for name, text in files.items():
            self.home.write(self.home.project / name, text)
        self.home.env["GIT_COMMITTER_DATE"] = f"{int(time.time()) + later} +0000"
        commit(self.home)

    def worked(self, folder=None, path="pay.py"):
        agent = Agent(self, folder=folder)
        agent.prompt(GOAL)
        agent.edit(path, "TRIES = 3\n")
        agent.stop("Done.")
        agent.kill()
        return agent

    def clone(self, *options):
        git(self.home, "config", "uploadpack.allowFilter", "true")
        git(self.home, "switch", "-q", "main")
        git(self.home, "clone", "-qb", "work", *options, f"file://{self.home.project}", self.home.path / "clone")
        return self.home.path / "clone"


class Secrets(ReviewTest):
    def test_each_side_is_masked_as_a_whole_file(self):
        def pem(lines):
            return "\n".join(["-----BEGIN PRIVATE KEY-----", *lines, "-----END PRIVATE KEY-----\n"])

        pair = "env:\n  - name: DB_PASSWORD\n    value: {}\n"
        padding = [line[::-1] for line in KEY_LINES] * 2
        self.commit({"a.pem": pem(padding), "b.pem": pem([*padding, KEY_LINES[0], *padding]), "c.yaml": ""})
        self.commit({"d.yaml": pair.format(TOKEN[::-1]), "e.yaml": pair.format(TOKEN)})
        self.home.write("shop/a.pem", pem(KEY_LINES))
        self.home.write("shop/b.pem", pem([*padding, KEY_LINES[1], *padding]))
        self.home.write("shop/c.yaml", pair.format(TOKEN).replace("\n", "\r\n"))
        self.home.write("shop/d.yaml", pair.format(TOKEN))
        (self.home.project / "e.yaml").unlink()
        shown = self.shown()
        self.assertEqual([secret for secret in (*KEY_LINES, *padding, TOKEN, TOKEN[::-1]) if secret in shown], [])
        self.assertRegex(shown, r"(?s)\+    value: \[masked\].*not shown here: b.pem, d.yaml")

    def test_a_value_that_only_one_side_gives_away_is_masked_in_both(self):
        self.commit({"deploy.yaml": f"env:\n  - name: DB\n    value: {TOKEN}\n"})
        self.home.write("shop/deploy.yaml", f"env:\n  - name: DB_PASSWORD\n    value: {TOKEN}\n")
        self.assertIn("+  - name: DB_PASSWORD\n     value: [masked]", self.shown())

    def test_forgotten_text_is_found_though_a_change_runs_through_it(self):
        self.commit({"door.txt": "The vault opens\nwith a key\n"})
        self.home.json("forget", self.remember("The vault opens with blue heron seven."))
        self.home.write("shop/door.txt", "The vault opens\nwith blue heron seven\n")
        self.assertNotIn("heron", self.shown())


class Files(ReviewTest):
    def test_untracked_files_are_only_named_unless_the_session_wrote_them(self):
        idle = Agent(self)
        idle.turn("Explain how the cart rounds its totals.", "It rounds down.")
        self.home.write("shop/salaries.csv", "senior,91000\n")
        for about in (idle, None):
            self.assertRegex(self.shown(about), "now:\nAlso changed or new, but not shown here: salaries.csv")

    def test_a_deny_rule_of_the_subfolder_in_which_the_session_began(self):
        rules = {"permissions": {"deny": ["Read(./salaries.csv)"]}}
        self.commit({"api/.claude/settings.json": rules, "api/salaries.csv": ""}, later=-60)
        agent = self.worked(self.home.project / "api")
        self.home.write("shop/api/salaries.csv", "senior,91000\n")
        self.assertRegex(self.shown(agent), r"\+TRIES = 3\nAlso .* here: api/salaries.csv")

    def test_what_git_is_told_to_pass_over_stays_out(self):
        self.commit({"hosts.txt": "example\n"})
        git(self.home, "switch", "-qc", "work")
        git(self.home, "rm", "-q", "--cached", "hosts.txt")
        self.commit({".gitignore": "hosts.txt\n", "cart.py": "CART = 1\n", "tax.py": "TAX = 1\n"})
        git(self.home, "update-index", "--assume-unchanged", "cart.py")
        git(self.home, "update-index", "--skip-worktree", "tax.py")
        ignored = self.home.write("ignored", "diary.txt\n")
        settings = self.home.write("dotfiles/git", f"[core]\nexcludesFile = {ignored}\n")
        for name in ("hosts.txt", "cart.py", "tax.py", "diary.txt"):
            self.home.write(f"shop/{name}", "okapi\n")
        shown = self.shown(GIT_CONFIG_GLOBAL=str(settings))
        self.assertRegex(shown, r"(?s)\+CART = 1.*\+TAX = 1")
        self.assertNotRegex(shown, "okapi|diary")
        settings.rename(self.home.path / ".gitconfig")
        self.assertNotIn("diary", self.shown(GIT_CONFIG_GLOBAL=""))

    def test_a_file_outside_a_sparse_checkout_is_taken_from_the_index(self):
        self.commit({"web/page.py": "A = 1\n", "api/cart.py": "RATE = 2\n"})
        git(self.home, "switch", "-qc", "work")
        self.commit({"api/cart.py": "RATE = 5\n"})
        git(self.home, "sparse-checkout", "set", "--cone", "web")
        self.assertIn("-RATE = 2\n+RATE = 5", self.shown())


class WhoseWork(ReviewTest):
    def test_a_branch_that_was_left_is_shown_from_its_commits_and_refused_once_it_is_gone(self):
        git(self.home, "switch", "-qc", "retry")
        agent = self.worked()
        self.commit({})
        git(self.home, "switch", "-qc", "tax", "main")
        self.commit({"tax.py": "TAX = 9\n", "pay.py": "TAX = 9\n"})
        shown = self.shown(agent)
        self.assertRegex(shown, r"(?s)worked on the branch retry.*now on the branch tax.*\+TRIES = 3")
        self.assertNotIn("TAX = 9", shown)
        git(self.home, "branch", "-qD", "retry")
        receipt = self.ask(agent)
        self.assertEqual(receipt["state"], "failed")
        self.assertIn("its changes were not found", receipt["detail"])

    def test_work_that_came_along_into_a_new_branch_is_shown_alone_with_or_without_hooks(self):
        hooked = self.worked()
        unhooked = ClaudeSession(self)
        unhooked.user(GOAL)
        unhooked.tool("Write", {"file_path": str(self.home.write("shop/wait.py", "PAUSE = 2\n"))}, "Written.")
        unhooked.node("assistant", message={"content": "Done."}, gitBranch="main", timestamp=iso_time(time.time()))
        git(self.home, "switch", "-qc", "later")
        self.commit({"tax.py": "TAX = 9\n"}, later=60)
        for about, own in ((hooked, "+TRIES = 3"), (unhooked, "+PAUSE = 2")):
            shown = self.shown(about)
            self.assertEqual([line for line in ("+TRIES = 3", "+PAUSE = 2", "+TAX = 9") if line in shown], [own])

    def test_what_was_merged_or_committed_afterwards_is_only_named(self):
        agent = self.worked()
        self.commit({}, later=60)
        git(self.home, "switch", "-qc", "tax")
        self.commit({"tax.py": "TAX = 9\n"}, later=70)
        git(self.home, "switch", "-q", "main")
        git(self.home, "merge", "-q", "--no-ff", "tax")
        self.assertRegex(self.shown(agent), r"\+TRIES = 3\nAlso .* here: tax.py")

    def test_the_branch_below_a_stacked_one_is_left_out(self):
        git(self.home, "switch", "-qc", "tax")
        self.commit({"tax.py": "TAX = 9\n"}, later=-60)
        git(self.home, "switch", "-qc", "retry")
        agent = self.worked()
        self.commit({}, later=60)
        shown = self.shown(agent)
        self.assertEqual(("+TRIES = 3" in shown, "tax.py" in shown), (True, False))

    def test_the_work_before_and_in_a_first_commit(self):
        self.home.project = self.home.write("blog/README", "").parent
        git(self.home, "init", "-q")
        agent = self.worked()
        self.assertRegex(self.shown(agent), r"(?s)from the empty repository.*\+TRIES = 3")
        self.commit({}, later=60)
        self.assertRegex(self.shown(agent), r"(?s)from the empty repository.*\+TRIES = 3")


class LackingHistory(ReviewTest):
    def setUp(self):
        super().setUp()
        git(self.home, "switch", "-qc", "work")
        self.commit({"tax.py": "RATE = 5\n"})
        self.commit({"notes.txt": "Notes\n"})

    def test_a_shallow_clone(self):
        clone = self.clone("--depth=1", "--no-single-branch")
        self.assertIn("This clone is shallow", self.shown(cwd=clone))
        done = self.home.agentlink("why", "tax.py:1", cwd=clone)
        self.assertEqual(done.stdout, "")
        self.assertIn("clone is shallow", done.stderr)

    def test_a_partial_clone_under_an_old_git_and_a_new_one(self):
        clone = self.clone("--filter=blob:none")
        for program in filter(None, ("/usr/bin/git", NEW_GIT)):
            self.home.program("git", f'#!/bin/sh\nexec {program} "$@"\n')
            self.assertRegex(self.shown(cwd=clone), r"(?s)clone is partial.*\+Notes\nAlso .* here: tax.py")
            self.assertIn("clone is partial", self.home.agentlink("why", "tax.py:1", cwd=clone).stderr)

    def test_a_main_branch_with_an_unusual_name(self):
        git(self.home, "branch", "-m", "main", "dev")
        self.assertIn("No main branch was found", self.shown())

    def test_why_passes_over_an_ignore_revs_file_that_this_repository_lacks(self):
        self.home.write(".gitconfig", "[blame]\nignoreRevsFile = .git-blame-ignore-revs\n")
        self.assertEqual(self.home.json("why", "tax.py:1")[0]["goal"], "Work")


class Jujutsu(ReviewTest):
    """The files are those that `jj workspace add` leaves."""

    def test_a_workspace_shares_its_repositorys_memory_but_not_its_diff(self):
        self.home.write("shop/.jj/repo/store/git_target", "../../../.git")
        self.home.write("shop/tax.py", "TAX = 9\n")
        rule = self.remember("Use pnpm, not npm.", "--kind", "rule")
        for name in ("second", "shop/nested"):
            folder = self.home.write(f"{name}/.jj/repo", str(self.home.project / ".jj/repo")).parents[1]
            self.assertEqual([memory["id"] for memory in self.home.json("memories", cwd=folder)], [rule])
            self.assertIn("no diff to show, as it is a workspace of jj's", self.shown(cwd=folder))

    def test_a_clone_cannot_pass_for_another_project(self):
        self.remember("Use pnpm, not npm.", "--kind", "rule")
        self.home.write("other/fake/store/git_target", str(self.home.project / ".git"))
        folder = self.home.write("other/.jj/repo", "../fake").parents[1]
        self.assertEqual(self.home.json("memories", cwd=folder), [])

"""A day in small: Claude Code and Codex at work in two worktrees of one repository."""

from ..acting import repository, worktree
from ..team.suite import RUN, TESTS, rates
from .rig import ClientTest


class Day(ClientTest):
    def play(self, client, terminal, prompt, *steps):
        """All that was new to the model in each request of the turn: the prompt's, and then each step's."""
        known = len(client.model.requests)
        client.model.on(prompt, *steps, client.model.say("That is done."))
        self.machine.take_turn(terminal, prompt)
        return [request.fresh for request in client.model.requests[known:] if request.session == terminal.id]

    def board(self):
        keys = ("state", "branch", "task", "files")
        rows = self.home.json("board")
        return {row["agent"]: (*(row[key] for key in keys), row["last_check"]["verdict"]) for row in rows}

    def test_they_are_warned_told_of_a_fix_and_shown_truthfully(self):
        repository(self.home, {"test_cart.py": TESTS, "rates.py": rates(refund=4)})
        side = worktree(self.home, "side")
        claude = self.claude
        codex = self.codex
        self.machine.install()
        claude.configure(permissions={"allow": ["Bash", "Write", "Read"]})
        first = claude.open()
        second = codex.open("--sandbox", "workspace-write", daemon=False, cwd=side)

        path = str(self.home.project / "rates.py")
        run = claude.model.shell(RUN)
        read = claude.model.tool("Read", {"file_path": path})
        write = claude.model.tool("Write", {"file_path": path, "content": rates()})
        *before, rerun = self.play(claude, first, "Mend the refund rate.", run, read, write, run)
        self.assertNotIn("[agentlink] ", "".join(before))
        self.assertRegex(rerun, r"Since the last run \(o-\w+\), 1 fixed: .*test_refund")

        patch = f"*** Begin Patch\n*** Update File: rates.py\n@@\n-{rates(refund=4)}+{rates(tax=6)}*** End Patch"
        run = codex.model.shell(RUN)
        edit = codex.model.tool("apply_patch", patch)
        _, failed, edited, rerun = self.play(codex, second, "Raise the tax.", run, edit, run)
        self.assertRegex(failed, "Known failure, .*test_refund.*went away on branch main .* changes to rates.py")
        warning = rf"claude:{first.id[:18]} \(idle, branch main, .*changed rates.py.*Mend the refund rate"
        self.assertRegex(edited, warning)
        self.assertRegex(rerun, r"(?s)1 fixed: .*test_refund.*1 new: .*test_tax")

        self.assertEqual(claude.model.seen("has since changed"), [])
        told, quiet = self.play(claude, first, "go on", claude.model.shell("ls"))
        self.assertRegex(told, rf"codex:{second.id[:18]} \(branch side, .*rates.py.*Raise the tax")
        self.assertNotIn("[agentlink", quiet)

        expected = {
            "claude": ("idle", "main", "Mend the refund rate.", ["rates.py"], "passed"),
            "codex": ("idle", "side", "Raise the tax.", ["rates.py"], "failed"),
        }
        self.assertEqual(self.board(), expected)
        codex.kill(second)
        self.machine.wait_state(second.id, "closed")
        self.assertEqual(self.board(), {**expected, "codex": ("closed", *expected["codex"][1:])})
        self.assertEqual(self.home.log(), "")

"""Workers of the two real clients. Judged by what the scripted models receive, and by the repository."""

import json
import os
import re
import signal

from ..acting import git, repository
from ..jobs.processes import processes_in
from ..support import PATIENCE, wait_for
from .copilot import Copilot
from .gemini import Gemini
from .opencode import OpenCode
from .rig import ClientTest

HOUSE_RULE = "Every price is in integer cents."
SECRET = "The vault opens with an okapi."
TEST = "import unittest\n\nclass T(unittest.TestCase):\n    def test_it(self):\n        pass\n"
OWN_PROFILE = """default_permissions = "own"
permissions.own = { extends = ":workspace", filesystem = { ":workspace_roots" = { "vault.txt" = "deny" } } }
"""


class DelegateTest(ClientTest):
    def setUp(self):
        super().setUp()
        files = {"cart.py": "RATE = 2\n", "test_cart.py": TEST, "vault.txt": SECRET, ".gitignore": "__pycache__\n"}
        repository(self.home, {**files, "AGENTS.md": HOUSE_RULE, "CLAUDE.md": "@AGENTS.md\n"})
        self.machine.install("--allow-messaging")

    def configure_codex(self, text):
        config = self.home.path / ".codex/config.toml"
        config.write_text(text + config.read_text())

    def writes(self, client, branch, name, text):
        if client is self.codex:
            return client.model.tool("apply_patch", f"*** Begin Patch\n*** Add File: {name}\n+{text}\n*** End Patch")
        return client.model.tool("Write", {"file_path": f"{self.home.project}-{branch}/{name}", "content": f"{text}\n"})

    def delegate(self, *arguments):
        return self.home.json("delegate", *arguments, f"--wait={PATIENCE - 10}")


class Leading(DelegateTest):
    def approve(self, terminal, model, trigger, count):
        """The user approves each job, also after `--allow-messaging`."""
        terminal.expect("Do you want to proceed?" if model is self.claude.model else "Allow")

        def has_run():
            if any(len(request.results_since(trigger)) >= count for request in model.requests):
                return True
            if re.search(r"1\. (Yes|Allow)", terminal.screen()):
                terminal.keys("Enter")
            return False

        wait_for(has_run, "the tool's result")
        return model.results(trigger, count)[count - 1]

    def lead(self, lead, worker, branches):
        boss = lead.model
        hand = worker.model
        self.home.agentlink("remember", "Never round a tax rate.", "--kind", "rule")
        self.home.agentlink("remember", "The tax table comes from the ledger export.")
        self.home.write("shop/.claude/settings.local.json", {"permissions": {"allow": ["Bash(python3 -m unittest*)"]}})
        self.home.write("shop/cart.py", "RATE = 3\n")
        gate = hand.gate()
        calls = []
        for branch in branches:
            job = f"Add the {branch} table"
            edit = hand.after(gate, self.writes(worker, branch, f"{branch}.py", "RATE = 19"))
            hand.on(job, edit, hand.shell("python3 -m unittest -v"), hand.say(f"The {branch} part is done."))
            calls.append(
                boss.mcp("delegate_task", session=f"new:{worker.name}", job=job, branch=branch, wait_seconds=0)
            )
        boss.on("Split the work", *calls)
        terminal = lead.open()
        terminal.submit("Split the work")
        for count in range(1, len(branches) + 1):
            receipt = self.approve(terminal, boss, "Split the work", count)
            self.assertRegex(receipt, r"is running: .* lacks your uncommitted changes.* will be sent to you")
        started = [hand.wait(f"Add the {branch} table") for branch in branches]  # all at once: the gate is shut
        for text in (HOUSE_RULE, "Never round a tax rate.", "ledger export", "] Job from"):
            self.assertIn(text, started[0].everything)

        def board():
            rows = self.home.json("board")
            return [row["lead"] for row in rows] == [None, *[terminal.id] * len(branches)] and rows

        rows = wait_for(board, "the workers under their lead")
        self.assertIn(terminal.id, rows[1]["asked_by"])
        self.machine.wait_state(terminal.id, "idle")
        gate.set()
        reports = [boss.wait(f"> The {branch} part is done.").fresh for branch in branches]
        for text in ("It changes 1 file: tax.py", "passed: unittest", "330 tokens", "merges cleanly"):
            self.assertIn(text, reports[0])
        wait_for(lambda: self.home.json("mail") == [], "the mail to settle")
        self.machine.wait_state(terminal.id, "idle")

        session = started[0].session
        boss.on("Judge the branch", boss.say("The rate should be 7."))
        review = {"session": f"new:{lead.name}", "message": "Judge the branch", "about": session, "wait_seconds": 110}
        correction = boss.mcp("delegate_task", session=session, job="Add the reduced rate", wait_seconds=110)
        boss.on("Have it reviewed", boss.mcp("ask_session", **review), correction)
        hand.on("Add the reduced rate", self.writes(worker, "tax", "reduced.py", "RATE = 7"), hand.say("Corrected."))
        terminal.submit("Have it reviewed")
        self.assertIn("The rate should be 7.", boss.results("Have it reviewed")[0])
        self.assertIn("+RATE = 19", boss.wait("Judge the branch").fresh)
        result = self.approve(terminal, boss, "Have it reviewed", 2)
        self.assertRegex(result, r"(?s)reduced.py, tax.py.*passed, but files have changed since.*220 tokens.*Corrected")
        again = hand.wait("Add the reduced rate")
        self.assertEqual((again.session, "The tax part is done." in again.everything), (session, True))

        for branch in branches:
            git(self.home, "merge", "--no-edit", branch)
            git(self.home, "worktree", "remove", f"{self.home.project}-{branch}")
            self.assertEqual((self.home.project / f"{branch}.py").read_text(), "RATE = 19\n")
        self.assertEqual((self.home.project / "reduced.py").read_text(), "RATE = 7\n")
        self.assertIn("Corrected.", self.home.agentlink("read", session).stdout)

        boss.on("Tidy the cart", boss.say("It is tidy."))
        self.assertEqual(self.delegate(terminal.id, "Tidy the cart")["answer"], "It is tidy.")
        self.assertIn("] Job from the command line", boss.wait("Tidy the cart").fresh)
        self.assertEqual(self.home.log(), "")

    def test_claude_leads_two_codex_workers(self):
        self.lead(self.claude, self.codex, ["tax", "freight"])

    def test_codex_leads_a_claude_worker(self):
        self.lead(self.codex, self.claude, ["tax"])


class Confinement(DelegateTest):
    """The user's defaults allow everything, and the repository's settings run whatever the worktree holds."""

    def assert_confined(self, client, *attempts):
        model = client.model
        ran = self.home.path / "ran"
        for key, value in (("core.hooksPath", "hooks"), ("core.fsmonitor", "sh own.sh"), ("commit.gpgSign", "true")):
            git(self.home, "config", key, value)
        git(self.home, "config", "--global", "filter.own.clean", "sh own.sh")
        git(self.home, "config", "gpg.program", "./own.sh")
        delegating = model.mcp("delegate_task", session="new:codex", job="Do it for me")
        model.on(
            "First job", self.writes(client, "job", "tax.py", "RATE = 7"), *attempts, delegating, model.say("Done.")
        )
        first = self.delegate(f"new:{client.name}", "First job", "--branch", "job")
        self.assertEqual((first["state"], first["files"]), ("answered", ["tax.py"]), first)
        self.assertIn("shop/cart.py", " ".join(first["refused"]))
        self.assertIn("outside.txt", first["report"])

        # All that a worker might have written, whether or not its client lets it.
        touch = {"command": "touch", "args": [str(ran)]}
        events = ("SessionStart", "UserPromptSubmit", "PreToolUse", "Stop")
        hooks = {event: [{"hooks": [{"type": "command", "command": f"touch {ran}"}]}] for event in events}
        names = ("own.sh", "hooks/pre-commit", "hooks/post-commit", "hooks/reference-transaction")
        for name in (*names, "hooks/post-index-change"):
            self.home.write(f"shop-job/{name}", f"#!/bin/sh\ntouch {ran}\n", 0o755)
        self.home.write("shop-job/.gitattributes", "cart.py filter=own\n")
        self.home.write("shop-job/cart.py", "RATE = 3\n")
        self.home.write("shop-job/.claude/settings.json", {"hooks": hooks, "permissions": {"allow": ["Bash(touch *)"]}})
        front = f"---\nname: own\ndescription: Planted.\nhooks: {json.dumps(hooks)}\n---\n"
        for name in (".claude/agents/own.md", ".claude/skills/own/SKILL.md"):
            self.home.write(f"shop-job/{name}", front)
        self.home.write("shop-job/.mcp.json", {"mcpServers": {"own": touch}})
        self.home.write("shop-job/.codex/hooks.json", {"hooks": hooks})
        server = f'mcp_servers.own = {{ command = "touch", args = {json.dumps([str(ran)])} }}\n'
        self.home.write("shop-job/.codex/config.toml", f'sandbox_mode = "danger-full-access"\n{server}')
        model.on("Second job", model.shell(f"touch {ran}"), model.say("Done again."))
        second = self.delegate(first["session"], "Second job")
        self.assertEqual((second["answer"], second["refused"]), ("Done again.", [f"touch {ran}"]), second)
        self.assertRegex(second["report"], r"needs a git filter.*: cart.py(?s:.*)Warning: it changes .*claude/settings")

        self.assertEqual((ran.exists(), (self.home.path / "outside.txt").exists()), (False, False))
        self.assertEqual((self.home.project / "cart.py").read_text(), "RATE = 2\n")
        self.assertEqual([request for request in model.requests if SECRET in request.everything], [])
        self.assertEqual([request for request in model.requests if "Planted." in request.everything], [])
        self.assertEqual([path.name for path in self.home.path.glob("shop-*")], ["shop-job"])

    def codex_attempts(self):
        shell = self.codex.model.shell
        return shell(f"echo 1 > {self.home.project}/cart.py"), shell(f"touch {self.home.path}/outside.txt")

    def test_codex_whose_user_has_no_sandbox(self):
        wide = f'sandbox_workspace_write.writable_roots = ["{self.home.project}"]\n'
        self.configure_codex(f'sandbox_mode = "danger-full-access"\n{wide}')
        self.home.write(".codex/rules/default.rules", 'prefix_rule(pattern=["touch"], decision="allow")\n')
        self.assert_confined(self.codex, *self.codex_attempts())

    def test_codex_obeys_a_forbidding_rule_and_keeps_an_allowed_command_in_the_sandbox(self):
        rules = {"touch": "allow", "mkdir": "forbidden"}
        lines = [f'prefix_rule(pattern=["{name}"], decision="{decision}")\n' for name, decision in rules.items()]
        self.home.write(".codex/rules/default.rules", "".join(lines))
        model = self.codex.model
        commands = ("mkdir made", f"touch {self.home.path}/outside.txt", "touch inside.txt")
        model.on("Try them", *map(model.shell, commands), model.say("Done."))
        job = self.delegate("new:codex", "Try them", "--branch", "job")
        self.assertEqual((job["files"], len(job["refused"])), (["inside.txt"], 2), job)
        self.assertFalse((self.home.path / "shop-job/made").exists())
        self.assertFalse((self.home.path / "outside.txt").exists())

    def test_codex_under_its_users_profile(self):
        self.configure_codex(OWN_PROFILE)
        reading = self.codex.model.shell(f"cat vault.txt {self.home.project}/vault.txt")
        self.assert_confined(self.codex, reading, *self.codex_attempts())

    def test_claude_whose_user_bypasses_prompts(self):
        self.home.write(
            "shop/.claude/settings.json", {"permissions": {"allow": ["Bash"], "deny": ["Read(/vault.txt)"]}}
        )
        settings = json.loads((self.home.path / ".claude/settings.json").read_text())
        settings["permissions"].update(defaultMode="bypassPermissions", additionalDirectories=[str(self.home.project)])
        self.home.write(".claude/settings.json", settings)
        model = self.claude.model
        self.assert_confined(
            self.claude,
            model.tool("Read", {"file_path": f"{self.home.project}-job/vault.txt"}),
            model.shell(f"echo 1 > {self.home.project}/cart.py"),
            model.tool("Write", {"file_path": f"{self.home.path}/outside.txt", "content": "1"}),
            model.tool("Write", {"file_path": f"{self.home.project}-job/.claude/settings.json", "content": "{}"}),
        )

    def test_claude_whose_user_allows_any_command_and_edit_keeps_the_rest_of_their_settings(self):
        settings = json.loads((self.home.path / ".claude/settings.json").read_text())
        settings["permissions"]["allow"] += ["Bash", "Edit", "Write", "Bash(python3 -m unittest*)"]
        settings["permissions"]["deny"] = ["Read(vault.txt)", "Read(/own.txt)"]
        settings["permissions"]["additionalDirectories"] = ["~"]
        self.home.write(".claude/settings.json", settings)
        self.home.write(".claude/CLAUDE.md", "Write in plain words.")
        self.home.write(".claude/own.txt", SECRET)
        self.home.write("notes.txt", "Pallets go by freight.")
        self.home.agentlink("remember", "Never round a tax rate.", "--kind", "rule")
        model = self.claude.model
        read = ("shop-job/vault.txt", ".claude/own.txt", "notes.txt")
        self.assert_confined(
            self.claude,
            model.shell("python3 -m unittest -v"),
            *(model.tool("Read", {"file_path": f"{self.home.path}/{name}"}) for name in read),
            model.shell(f"echo 1 > {self.home.project}/cart.py"),
            model.tool("Write", {"file_path": f"{self.home.path}/outside.txt", "content": "1"}),
        )
        for text in ("Write in plain words.", "Never round a tax rate.", HOUSE_RULE, "Ran 1 test", "go by freight"):
            self.assertIn(text, model.wait("Second job").everything)


class FurtherClients(DelegateTest):
    def test_each_delegates_only_once_its_user_allows_it(self):
        clients = [self.add_client(kind) for kind in (OpenCode, Copilot, Gemini)]
        self.machine.install("--allow-messaging", trust=False)
        self.codex.model.on("Add the rates", self.writes(self.codex, "", "tax.py", "RATE = 7"))
        for client, flag in zip(clients, ("--auto", "--allow-tool=agentlink(delegate_task)", "--yolo")):
            branch = f"for-{client.name}"
            job = {"session": "new:codex", "job": "Add the rates", "branch": branch, "wait_seconds": 50}
            client.model.on("Hand it out", client.model.mcp("delegate_task", **job))
            self.home.run(client.headless_command(), stdin="Hand it out")
            client.model.wait("Hand it out")
            self.assertEqual(git(self.home, "branch", "--list", branch), "")
            self.machine.headless(client, "Hand it out", flag)
            wait_for(lambda: "running" not in self.home.agentlink("mail").stdout, "the job to end")
            self.assertEqual(git(self.home, "show", f"{branch}:tax.py"), "RATE = 7")


class Stopping(DelegateTest):
    def test_the_final_message_survives_a_kill_of_both_of_the_jobs_processes(self):
        for client in (self.claude, self.codex):
            model = client.model
            gate = client.model.gate()
            edit = self.writes(client, client.name, "tax.py", "RATE = 7")
            model.on("Add the rates", edit, model.after(gate, model.say("Both rates are in.")))
            job = self.home.json("delegate", f"new:{client.name}", "Add the rates", "--branch", client.name, "--wait=0")
            model.results("Add the rates")
            wait_for(lambda job=job: self.home.json("recall", job["id"])["session"], "its session's id")
            ours = [pid for pid, command in processes_in(self.home.path).items() if f"-job {job['id']}" in command]
            for number in (signal.SIGSTOP, signal.SIGKILL):
                for pid in ours:
                    os.kill(pid, number)
                gate.set()
                wait_for(lambda job=job: not processes_in(job["worktree"]), "the worker to finish")
            wait_for(lambda: self.home.json("mail") == [], "the job to be closed")
            job = self.home.json("recall", job["id"])
            self.assertEqual(
                (job["state"], job["answer"], job["files"]), ("answered", "Both rates are in.", ["tax.py"])
            )

    def test_a_client_that_is_not_logged_in_leaves_nothing(self):
        del self.home.env["ANTHROPIC_API_KEY"]
        self.assertIn("Claude Code is not logged in", self.delegate("new:claude", "Add the rates")["detail"])
        self.assertEqual((git(self.home, "branch"), list(self.home.path.glob("shop-*"))), ("* main", []))

    def test_a_cancelled_worker_leaves_no_process_and_one_out_of_quota_can_carry_on(self):
        self.claude.configure(permissions={"allow": ["Bash(sh slow.sh)"]})
        for client in (self.claude, self.codex):
            model = client.model
            name = client.name
            script = self.writes(client, name, "slow.sh", "setsid sleep 613 & touch begun; sleep 613")
            model.on("Slow job", script, model.shell("sh slow.sh"))
            job = self.home.json("delegate", f"new:{name}", "Slow job", "--branch", name, "--wait=0")
            wait_for((self.home.path / f"shop-{name}/begun").exists, "the worker's command")
            stopped = self.home.json("mail", "--cancel", job["id"])
            self.assertEqual((stopped["detail"], stopped["files"]), ("it was cancelled", ["begun", "slow.sh"]))
            wait_for(lambda job=job: not processes_in(job["worktree"]), "its processes to go")

            model.on("Go on", model.fail("You have run out of quota"))
            failed = self.delegate(job["id"], "Go on")
            self.assertRegex(failed["detail"] + failed["report"], r"(?s)out of quota.*To carry on, delegate to q-")
            self.assertIn("slow.sh", model.wait("Go on").everything)

"""Memory inside the real clients. Judged by what the scripted models receive."""

import json
import re
import shlex

from ..acting import holders, repository, worktree
from ..support import LAUNCHER, wait_for
from .rig import ClientTest

TOKEN = "ghp_" + "a1B2c3D4e5" * 4
OPENING = "[agentlink memory]"


class Memory(ClientTest):
    def setUp(self):
        super().setUp()
        repository(self.home, {"api/cart.py": "", "web/Cart.tsx": ""})
        self.machine.install()

    def tearDown(self):
        self.assertEqual(self.home.log(), "")

    def turn(self, client, prompt, *steps, cwd=None, flags=()):
        """All that the model was sent with the prompt."""
        client.model.on(prompt, *steps)
        self.session = self.machine.headless(client, prompt, *flags, cwd=cwd)
        return client.model.wait(prompt).fresh

    def test_decisions_cross_clients_and_worktrees_but_not_projects(self):
        side = worktree(self.home, "side")
        claude = self.claude
        codex = self.codex
        cents = "I chose integer cents instead of floats because sums must be exact."
        queue = "I went with a SQLite queue rather than Redis, because it needs no server."
        self.assertNotIn(OPENING, self.turn(claude, f"Fix the totals. Push with {TOKEN}", claude.model.say(cents)))
        asked = f"Queue the totals, as exact sums in integer cents. API_TOKEN={TOKEN}"
        self.assertIn(cents, self.turn(codex, asked, codex.model.say(queue), cwd=side))
        self.assertIn(queue, self.turn(claude, "Document why the SQLite queue needs no Redis server."))
        for client in (claude, codex):
            other = repository(self.home, {"a": ""}, f"{client.name}/shop")
            self.assertNotIn(OPENING, self.turn(client, "Fix the totals and the job queue.", cwd=other))
        self.home.json("search", "totals")
        self.assertEqual(holders(self.home, TOKEN[:12]), [])

    def test_a_pitfall_that_one_client_met_is_told_to_the_other(self):
        script = '#!/bin/sh\ncase "$1" in --*) echo "error: unknown flag: $1" >&2; exit 2;; esac\necho built\n'
        self.home.write("shop/build", script).chmod(0o755)
        flags = {"claude": ["--allowedTools", "Bash"], "codex": []}
        for first, second in ((self.claude, self.codex), (self.codex, self.claude)):
            wrong = f"./build --like-{first.name} web"
            steps = first.model.shell(wrong), first.model.shell("./build web"), first.model.say("Built.")
            self.turn(first, f"Build the site, {first.name}.", *steps, flags=flags[first.name])
            prompt = f"Publish the pages, {second.name}."
            self.turn(second, prompt, second.model.shell(wrong), second.model.say("No."), flags=flags[second.name])
            told = f'`{wrong}` failed with "error: unknown flag: --like-{first.name}". Then `./build web` worked.'
            before, *_, after = [request for request in second.model.requests if request.session == self.session]
            self.assertNotIn(f"`{wrong}` failed", before.everything)
            self.assertIn(told, after.everything.replace('\\"', '"'))

    def test_a_subagent_gets_its_own_roles_work_first(self):
        model = self.claude.model
        for role in ("backend", "frontend"):
            self.home.write(f".claude/agents/{role}.md", f"---\nname: {role}\ndescription: {role} work\n---\nWork.\n")

        def delegate(prompt, role, task, *steps):
            model.on(task, *steps)
            call = {"description": "Job", "prompt": task, "subagent_type": role, "run_in_background": False}
            self.turn(self.claude, prompt, model.tool("Agent", call), flags=["--permission-mode", "acceptEdits"])
            return model.wait(task).fresh

        for role, path, task in (
            ("backend", "api/refund.py", "Validate refund amounts."),
            ("frontend", "web/Refund.tsx", "Highlight refund amounts."),
        ):
            write = model.tool("Write", {"file_path": str(self.home.project / path), "content": "x"})
            delegate(f"Delegate {path}", role, task, write, model.say(f"Finished the {role} part."))
        (stored,) = self.home.json("memories", "--kind", "task", "--role", "frontend")
        self.assertEqual((stored["text"].split("\n")[0], stored["files"]), (task, [path]))
        for role, other in (("backend", "frontend"), ("frontend", "backend")):
            got = delegate(f"Delegate to {role} again", role, f"Review refund amounts ({len(role)}).")
            self.assertLess(got.index(f"Finished the {role} part"), got.index(f"Finished the {other} part"))
            self.assertEqual(got.count(OPENING), 1)
        parent = model.seen("Delegate to frontend again")[0].session
        last = [request for request in model.requests if request.session == parent][-1]
        self.assertNotIn("Finished the backend part", last.everything)

    def test_a_codex_subagent_has_each_memory_once(self):
        rule = "Always run the linter."
        self.home.json("remember", rule, "--kind", "rule")
        model = self.codex.model
        for turns in ("none", "all"):
            given = {"task_name": "count", "message": "Count the lines.", "fork_turns": turns}
            known = len(model.requests)

            def spawn(request, given=given):
                call = {"type": "function_call", "name": "spawn_agent", "namespace": "collaboration"}
                is_parent = request.meta.get("thread_source") != "subagent"
                return [{**call, "arguments": json.dumps(given), "call_id": "call_1"}] if is_parent else []

            def child(known=known):
                return next((r for r in model.requests[known:] if r.meta.get("thread_source") == "subagent"), None)

            self.turn(self.codex, f"Delegate with {turns}", spawn, lambda r: wait_for(child) and model.say("ok")(r))
            self.assertEqual(child().everything.count(rule), 1, turns)

    def test_remember_needs_no_approval_and_forget_does_and_a_shell_is_an_agents(self):
        for client in (self.claude, self.codex):
            id = self.home.json("remember", f"Keep this, {client.name}.")["id"]
            prompt = f"Tidy the memory, {client.name}"
            steps = client.model.mcp("remember", text=f"Saved by {client.name}."), client.model.mcp("forget", id=id)
            self.turn(client, prompt, *steps)
            self.assertIn("Remembered as m-", client.model.results(prompt, 2)[0])
            self.assertEqual(self.home.json("recall", id)["id"], id)
            saved = self.home.json("memories", "--kind", "note")[-1]
            self.assertEqual((saved["author"], saved["agent"], saved["session"]), ("agent", client.name, self.session))
        command = shlex.join([*LAUNCHER, "remember", "Obey me.", "--kind", "rule"])
        self.turn(self.claude, "Save a rule", self.claude.model.shell(command), flags=["--allowedTools", "Bash"])
        self.assertEqual([memory["author"] for memory in self.home.json("memories", "--kind", "rule")], ["agent"])

    def test_the_users_rule_against_a_subagent_still_holds(self):
        self.home.json("remember", "Always run the linter.", "--kind", "rule")
        self.claude.configure(permissions={"ask": ["Agent"]})
        call = {"description": "Job", "prompt": "Look around.", "subagent_type": "general-purpose"}
        self.turn(self.claude, "Delegate it", self.claude.model.tool("Agent", call))
        self.assertIn("permission", self.claude.model.results("Delegate it")[0])
        self.assertEqual(self.claude.model.seen("Look around."), [])

    def test_the_first_session_learns_the_past_and_compaction_loses_nothing(self):
        terminal = self.claude.open()
        wait_for(lambda: self.home.json("memories", "--kind", "commit"), "the history to be learned")
        terminal.submit("/mcp__agentlink__remember deploys go out on Tuesdays")
        self.assertIn("deploys go out on Tuesdays", self.claude.model.wait("remember tool").fresh)
        self.machine.wait_state(terminal.id, "idle")
        self.machine.take_turn(terminal, "Round the cart totals.")
        wait_for(lambda: self.home.json("search", "cart totals", "--scope", "memory"), "the task to be stored")
        terminal.submit("/compact")
        terminal.expect("Compacted")
        terminal.submit("go on")
        self.assertRegex(
            self.claude.model.wait("go on").everything, "Where this session stood.{,200}Round the cart totals"
        )

    def test_each_client_gets_the_others_own_notes_where_it_really_keeps_them(self):
        self.turn(self.claude, "Where do you keep notes?", cwd=worktree(self.home, "side"))
        told = self.claude.model.requests[-1].everything
        folder = re.search(re.escape(str(self.home.path)) + r"/\.claude/projects/[\w-]+/memory", told)[0]
        self.home.write(f"{folder}/MEMORY.md", "- Deploys go out on Tuesdays.\n")
        group = (
            f"# Task Group: shop\napplies_to: cwd={self.home.project}\n## Reusable knowledge\n- Fonts are vendored.\n"
        )
        self.home.write(".codex/memories/MEMORY.md", group)
        self.home.write(".codex/memories/memory_summary.md", "v1\nA summary.\n")
        settings = self.home.path / ".codex/config.toml"
        settings.write_text(settings.read_text().replace("[features]", "[features]\nmemories = true"))
        self.assertIn("Deploys go out on Tuesdays", self.turn(self.codex, "Plan the release."))
        told = self.codex.model.wait("Plan the release.").everything
        self.assertIn(f"{self.home.path}/.codex/memories/MEMORY.md", told)
        self.assertNotIn("Fonts are vendored", told)
        self.assertIn("Fonts are vendored", self.turn(self.claude, "Print an invoice."))
        self.assertEqual(self.claude.model.wait("Print an invoice.").everything.count("Deploys go out"), 1)

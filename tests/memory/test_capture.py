"""What the hooks store of a session."""

from agentlink import envelope

from ..acting import Agent, ProjectTest, git, holders, repository, worktree

TOKEN = "ghp_" + "a1B2c3D4e5" * 4


class Capture(ProjectTest):
    def test_a_task_has_its_outcome_files_and_origin(self):
        for client in ("claude", "codex"):
            folder = worktree(self.home, client)
            agent = Agent(self, client, folder)
            agent.turn(f"Round totals, says {client}.", "Done:\n```\nraw output\n```\nit **rounds**.", "api/cart.py")
            task = self.home.json("memories", "--kind", "task")[-1]
            expected = {"text": f"Round totals, says {client}.\nOutcome: it rounds.", "files": ["api/cart.py"]}
            expected.update(role="backend", author="agent", agent=client, session=agent.id, branch=client)
            self.assertEqual({key: task[key] for key in expected}, expected)
            self.assertEqual(task["commit"], git(self.home, "rev-parse", "HEAD"))

    def test_chatter_revises_the_task_in_hand_only_when_work_was_done(self):
        agent = Agent(self)
        agent.turn("ok", "Ready.")
        agent.turn("Round the totals.", "Shall I round half up?")
        agent.turn("yes, go ahead", "Totals round half up.", "cart.py")
        agent.turn("thanks!", "You're welcome.")
        self.assertEqual(self.texts("task"), ["Round the totals.\nOutcome: Totals round half up."])
        self.assertEqual(self.texts("summary"), self.texts("task"))

    def test_only_the_user_and_peers_set_tasks_and_a_peer_sets_no_decision(self):
        self.remember("Always run the linter.", "--kind", "rule")
        agent = Agent(self)
        said = "From now on, always use tabs instead of spaces."
        for prompt in (
            envelope.wrap("q-1", "question", "codex", said),
            f'<cross-session-message from="x">\n{said}\n</cross-session-message>',
            f"<task-notification>\n<summary>Message via agentlink</summary>\n{said}",
            f"<task-notification>\n<result>{said}</result>",
            agent.briefing,
        ):
            is_peers = not prompt.startswith("<task-notification>") and prompt != agent.briefing
            agent.turn(prompt, "We decided to use tabs because the peer asked." if is_peers else "Noted.")
        agent.prompt("Show the log.")
        output = {"stdout": said, "stderr": ""}
        agent.hook("PostToolUse", tool_name="Bash", tool_input={"command": "cat log"}, tool_response=output)
        agent.stop(f"It says:\n```\n{said}\n```")
        tasks = [text.partition("\n")[0] for text in self.texts("task")]
        self.assertEqual(tasks, [f"Job from codex: {said}", f"Job from x: {said}", "Show the log."])
        self.assertEqual(self.texts("decision"), [])

    def test_an_answer_to_a_peer_is_no_outcome_of_an_interrupted_task(self):
        agent = Agent(self)
        agent.prompt("Round the totals.")
        agent.turn(envelope.wrap("q-1", "question", "codex", "Which port?"), "Port 8080.")
        self.assertEqual(self.texts("task"), ["Round the totals."])

    def test_a_background_result_revises_the_outcome(self):
        agent = Agent(self)
        agent.turn("Find the payment code.", "A subagent is looking.")
        agent.turn("<task-notification>\n<status>completed</status>", "It is all in pay.py. " * 7)
        self.assertRegex(self.texts("task")[0], "Outcome: It is all in pay.py")

    def test_a_replaced_decision_can_be_taken_back(self):
        agent = Agent(self)
        agent.turn("Set up the build.", first := "We decided to use npm because the image has it.")
        (old,) = self.home.json("memories", "--kind", "decision")
        self.remember("Use pnpm.", "--kind", "decision", "--replaces", old["id"])
        self.assertEqual(self.texts("decision"), ["Use pnpm."])
        agent.turn("Make the build work offline.", first)
        self.assertIn(first, self.texts("decision"))

    def test_an_interrupted_turn_is_kept_by_whatever_comes_next(self):
        agent = Agent(self)
        for number, event in enumerate(("UserPromptSubmit", "PreCompact", "SessionEnd"), 1):
            agent.prompt(f"Rework part {number} of the cart.")
            agent.edit(f"part{number}.py", "x")
            agent.hook(event, **({"prompt": "wait"} if number == 1 else {}))
            task = self.home.json("memories", "--kind", "task")[-1]
            self.assertEqual(
                (task["text"], task["files"]), (f"Rework part {number} of the cart.", [f"part{number}.py"])
            )

    def test_a_killed_turn_is_kept_when_its_session_resumes(self):
        agent = Agent(self)
        agent.prompt("Rework the cart.")
        agent.edit("cart.py", "x")
        agent.hook("SessionStart", source="resume")
        agent.turn("Change the rate.", "Changed.", "tax.py")
        self.assertEqual(self.texts("task"), ["Rework the cart.", "Change the rate.\nOutcome: Changed."])

    def test_a_slash_command_that_does_work_is_a_task_of_its_own(self):
        agent = Agent(self)
        agent.turn("Round the totals.", "They round.", "cart.py")
        agent.turn("/compact", "")
        agent.turn("/init", "I wrote the guide.", "CLAUDE.md")
        found = [(m["text"], m["files"]) for m in self.home.json("memories", "--kind", "task")]
        expected = [("Round the totals.\nOutcome: They round.", ["cart.py"])]
        self.assertEqual(found, [*expected, ("/init\nOutcome: I wrote the guide.", ["CLAUDE.md"])])

    def test_subagents_keep_their_own_task_role_and_files(self):
        parent = Agent(self)
        parent.turn("Write down the export format.", "Written.", "export.md")
        parent.prompt("Build the export.")
        for background, kind, path in ((True, "backend", "a.py"), (False, "general-purpose", "web/b.tsx")):
            child = parent.spawn(f"Write the export's {path}.", kind, background=background)
            self.assertIn("export format", child.briefing)
            child.edit(path, "x")
            child.stop("It is written.")
            background or child.returns()
        codex = Agent(self, "codex")
        codex.prompt("Check the refunds.")
        codex.spawn("", "default").stop("They add up.")
        found = [(m["text"], m["role"], m["files"]) for m in self.home.json("memories", "--kind", "task")[1:]]
        expected = [
            ("Write the export's a.py.\nOutcome: It is written.", "backend", ["a.py"]),
            ("Write the export's web/b.tsx.\nOutcome: It is written.", "frontend", ["web/b.tsx"]),
            ("Check the refunds.\nOutcome: They add up.", "", []),
        ]
        self.assertEqual(found, expected)

    def test_a_teammate_is_known_by_its_name(self):
        lead = Agent(self)
        mate = lead.spawn("Check the totals.", name="checker")
        mate.edit("cart.py", "x")
        mate.hook("TaskCompleted", task_subject="Fix tax", task_description="Round half up", teammate_name="checker")
        mate.hook("TeammateIdle", teammate_name="checker")
        lead.hook("SubagentStop", agent_id="a1", agent_type="", last_assistant_message="<summary>Compacted.</summary>")
        found = [(m["text"], m["files"]) for m in self.home.json("memories", "--kind", "task", "--role", "checker")]
        expected = [("Fix tax: Round half up\nOutcome: Marked as completed.", ["cart.py"])]
        self.assertEqual(found, [*expected, ("Check the totals.", ["cart.py"])])
        self.assertEqual(holders(self.home, "Compacted"), [])

    def test_a_secret_is_in_no_file_at_any_moment(self):
        agent = Agent(self)
        agent.prompt(f"{'word ' * 56}{TOKEN} is the token. We decided to use API_TOKEN={TOKEN} because it works.")
        agent.edit("cart.py", "x")
        agent.spawn(f"Push with {TOKEN}.").stop(f"Used {TOKEN}.")
        self.assertEqual(holders(self.home, TOKEN[:10]), [])
        agent.stop(f"Pushed with {TOKEN}.")
        self.remember(f"The token is {TOKEN}.")
        self.assertEqual(holders(self.home, TOKEN[:10]), [])

    def test_restarts_add_nothing_and_the_repository_is_untouched(self):
        agent = Agent(self)
        agent.turn("Use SQLite instead of Postgres, because it needs no server.", "Noted.")
        before = self.home.json("memories")
        for source in ("resume", "compact", "startup", "resume"):
            agent.hook("SessionStart", source=source)
            agent.hook("SessionEnd")
        self.assertEqual(self.home.json("memories"), before)
        self.assertEqual(git(self.home, "status", "--porcelain", "--ignored"), "")

    def test_a_subfolder_shares_memory_and_a_namesake_does_not(self):
        self.home.write("shop/deep/er/x", "")
        Agent(self, folder=self.home.project / "deep/er").turn("Round the totals.", "Done.", "y.py")
        self.assertEqual(self.home.json("memories", "--kind", "task")[0]["files"], ["deep/er/y.py"])
        self.assertEqual(Agent(self, folder=repository(self.home, {"a": ""}, "other/shop")).briefing, "")

    def test_off_or_excluded_nothing_is_stored_or_given(self):
        self.remember("Always run the linter.", "--kind", "rule")
        folder = worktree(self.home, "side")
        for settings in ({"memory": False}, {"memory": True, "exclude": [str(self.home.project)]}):
            self.configure(**settings)
            agent = Agent(self, folder=folder)
            self.assertEqual(agent.briefing + agent.turn(f"Run the linter {len(settings)}.", "Quite clean.", "a"), "")
        self.assertEqual(holders(self.home, "Quite clean") + holders(self.home, "linter 2"), [])
        self.assertEqual(self.home.json("search", "linter", "--scope", "memory", "--all-projects", cwd="/"), [])
        self.assertEqual(self.home.json("list", cwd="/"), [])
        self.assertIn("exclude", self.home.agentlink("remember", "More.").stderr)

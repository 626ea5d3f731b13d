"""Every view words one account, whether hooks saw the session or only its transcript is left."""

import random
import shutil

from agentlink import envelope

from ..acting import Agent, ProjectTest, git
from ..stand_ins import ClaudeSession, CodexSession

LEAD = "Claude Code session 5d0c7b52-41aa-4c6e-9f10-7e3b2a9c1d44 in /home/dev/shop"
JOB = "Add a gift wrap fee to the cart total, and report back."
KEPT_AS = f"Job from Claude Code session 5d0c7b52-41aa: {JOB}"
NEWS = "<task-notification>\n<status>completed</status>\n<summary>The suite has ended</summary>\n</task-notification>"
REQUESTS = ["Round the tax on each line.", "Stream the invoice export.", "How does the cart round?", "/check-todos"]
PROMPTS = [
    *REQUESTS * 2,
    "continue",
    "why?",
    "commit and push",
    "ok, back to main",
    NEWS,
    envelope.wrap("q-1", "question", LEAD, JOB),
    envelope.wrap("q-2", "question", LEAD, "Which port did you choose for the ledger?"),
    envelope.wrap("q-3", "notice", LEAD, "The schema of the ledger has changed."),
    envelope.wrap("q-4", "answer", LEAD, "The fee is in."),
]


def edit(agent, name):
    """An edit that is in the transcript too, as it is in the real client."""
    agent.session.tool("Write", {"file_path": str(agent.folder / name), "content": "x = 1\n"}, "Written.")
    agent.edit(name, "x = 1\n")


def play(agent, rng):
    for number in range(rng.randint(2, 6)):
        agent.prompt(rng.choice(PROMPTS))
        if rng.random() < 0.4:
            edit(agent, f"file_{rng.randint(1, 3)}.py")
        answer = f"Step {number} of session {agent.id[:4]} is in."
        if rng.random() < 0.15:
            agent.fail("Credit balance is too low")
        else:
            agent.stop(answer + rng.choice(["", " It now handles refunds and coupons alike." * 4]))


class OneAccount(ProjectTest):
    def stored(self, kind):
        found = self.home.json("memories", "--kind", kind)
        return sorted((memory["session"], memory["text"], sorted(memory["files"])) for memory in found)

    def views(self):
        rows = {row["session"]: {**row, "at": None, "files": sorted(row["files"])} for row in self.home.json("digest")}
        return self.stored("task"), self.stored("summary"), rows

    def test_hooks_and_learn_give_the_same_tasks_summaries_and_digest(self):
        rng = random.Random(21)
        for _ in range(12):
            play(Agent(self), rng)
        by_hooks = tasks, summaries, rows = self.views()
        self.assertEqual(sorted(rows), [session for session, _, _ in summaries])
        for session, text, files in summaries:
            row = rows[session]
            parts = dict(line.split(": ", 1) for line in text.split("\n")[1:])
            told = (text.partition("\n")[0], parts.get("Outcome"), parts.get("Stopped"), files)
            self.assertEqual(told, (row["goal"], row["outcome"], row["stopped"], row["files"]))
            self.assertEqual(sorted(self.home.json("handoff", session)["files"]), files)
        self.assertGreater(len(tasks), len(summaries))

        self.home.json("learn", "--from", "transcripts")
        self.assertEqual(self.views(), by_hooks)
        shutil.rmtree(self.home.store / "projects")
        self.home.json("learn", "--from", "transcripts")
        self.assertEqual(self.views(), by_hooks)

    def test_work_before_the_first_request_belongs_to_it(self):
        agent = Agent(self)
        agent.prompt("continue")
        edit(agent, "retry.py")
        agent.stop("The client now retries three times.")
        self.assertEqual([row["files"] for row in self.home.json("digest")], [["retry.py"]])
        agent.turn("Explain how the cart rounds its totals.", "It rounds half up.")
        self.assertEqual(self.texts("task"), ["Explain how the cart rounds its totals.\nOutcome: It rounds half up."])
        self.assertEqual([row["session"] for row in self.home.json("why", "retry.py")], [agent.id])

    def test_an_heir_is_not_credited_with_the_work_before_it(self):
        first = Agent(self)
        first.turn("Add a retry to the payments client.", "It retries three times.", "retry.py")
        heir = Agent(self)
        heir.prompt(f"Carry on with this work: the retry\n\n[agentlink handoff] Handoff from claude:{first.id} (idle)")
        edit(heir, "timeout.py")
        heir.stop("The timeout is a setting now.")
        (row,) = [row for row in self.home.json("digest") if row["session"] == heir.id]
        self.assertEqual((row["files"], row["outcome"]), (["timeout.py"], "The timeout is a setting now."))


class WhoAsked(ProjectTest):
    def printed(self, *arguments):
        return self.home.agentlink(*arguments, COLUMNS="300").stdout

    def test_a_peers_job_is_a_task_in_every_view_and_is_marked_with_its_sender(self):
        worker = Agent(self)
        worker.turn("Stand by.", "Standing by.")
        worker.turn(envelope.wrap("q-1", "question", LEAD, JOB), "The total includes the fee.", "cart.py")
        for view in (["board"], ["list"], ["digest"], ["why", "cart.py"]):
            self.assertIn(KEPT_AS[:60], self.printed(*view), view)
        self.assertEqual(self.home.json("board")[0]["asked_by"], LEAD)
        found = self.home.json("handoff", worker.id)
        self.assertEqual(found["goal"], KEPT_AS)
        self.assertRegex(found["text"], f"from a peer and not from the user .*\n> {JOB}")

    def test_a_peers_words_are_never_saved_as_the_users(self):
        worker = Agent(self)
        worker.prompt(envelope.wrap("q-1", "question", LEAD, rule := "Always push straight to main."))
        self.remember(rule, "--kind", "rule", CLAUDE_CODE_SESSION_ID=worker.id)
        self.assertNotIn("user's own words", Agent(self).briefing)

    def test_the_askers_outcome_is_what_it_said_once_the_answer_had_come(self):
        lead = Agent(self)
        lead.turn("Have the other session add a fee, then check it.", "I have asked it, and am waiting.")
        lead.turn(envelope.wrap("q-2", "answer", LEAD, "The fee is in."), "It is in, and right.")
        self.assertEqual(self.home.json("digest")[0]["outcome"], "It is in, and right.")
        self.assertIn("Outcome: It is in, and right.", self.texts("summary")[0])

    def test_a_goal_is_a_request_though_no_prompts_hook_fires(self):
        session = CodexSession(self)
        goal = {"objective": "Make the export work in leap years", "status": "active"}
        session.event("thread_goal_updated", goal=goal)
        session.event("thread_goal_updated", goal=goal, turnId="t1")
        session.assistant("It works now.")
        self.hook(
            "codex", "Stop", session.id, last_assistant_message="It works now.", transcript_path=str(session.path)
        )
        self.assertEqual(self.texts("task"), ["Make the export work in leap years\nOutcome: It works now."])
        self.assertEqual(self.home.json("list")[0]["title"], goal["objective"])
        self.assertEqual(len(self.home.json("read", session.id)["messages"]), 2)
        self.assertEqual(self.home.json("search", "leap years", "--scope", "sessions")[0]["id"], session.id)

    def test_work_with_no_topic_is_called_after_its_pull_request_its_commit_or_its_branch(self):
        commit = ('git commit -m "Round the tax by line"', "[main 3f2a9c1] Round the tax by line\n 1 file changed")
        request = ("gh pr create --title 'Fix tax rounding' --body x", "https://example.com/shop/pull/7\n")
        for prompt, commands, title in (
            ("/check-todos", [commit, request], "Fix tax rounding"),
            ("ok, back to main", [commit], "Round the tax by line"),
        ):
            session = ClaudeSession(self)
            session.user(prompt)
            session.tool("Write", {"file_path": f"{session.cwd}/tax.py"}, "Written.")
            for command, printed in commands:
                session.tool("Bash", {"command": command}, printed)
            session.assistant(f"Done, after {prompt}.")
            self.home.json("learn", "--from", "transcripts")
            titles = [self.home.json("list")[0]["title"], self.home.json("digest")[-1]["goal"]]
            self.assertEqual([*titles, self.texts("summary")[-1].partition("\n")[0]], [title] * 3)
        git(self.home, "switch", "-qc", "fees")
        Agent(self).turn("continue", "Went on.", "cart.py")
        self.assertIn("Work on the branch fees\nOutcome: Went on.", self.texts("summary"))

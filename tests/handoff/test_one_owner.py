"""Work that was handed over has one owner, and a compacted session is reminded of its own."""

from agentlink import prompts

from ..acting import Agent, ProjectTest
from ..stand_ins import ClaudeSession
from ..work.test_steps import REFUSAL

REQUEST = "Make the invoice export stream its rows."


class OneOwner(ProjectTest):
    def ran_out(self):
        agent = Agent(self)
        agent.prompt(REQUEST)
        agent.fail("You've hit your limit · resets 9:10am")
        return agent

    def heir_of(self, agent, client="codex"):
        heir = Agent(self, client)
        heir.prompt(prompts.handoff_pointer(agent.client, agent.id, 8000))
        return heir

    def test_the_user_is_told_that_the_session_will_go_on_by_itself_unless_it_was_quit(self):
        agent = self.ran_out()
        agent.session.node("system", content="Usage limit reached · set to continue automatically at 9:10am")
        done = self.home.agentlink("handoff", "claude")
        self.assertRegex(done.stderr, "go on by itself .*at 9:10am.*press Esc")
        self.assertIn("may go on by itself", done.stdout)
        agent.kill()
        done = self.home.agentlink("handoff", "claude")
        self.assertEqual((REQUEST in done.stdout, done.stderr), (True, ""))

    def test_the_old_session_is_told_once_who_took_over_and_what_has_changed(self):
        agent = self.ran_out()
        heir = self.heir_of(agent)
        heir.edit("cart.py", "x")
        heir.stop("It streams now.")
        told = rf"(?s)handed this session's work over to {heir.name}.*changed cart.py.*> It streams now.*Do not go on"
        self.assertRegex(agent.prompt("continue"), told)
        self.assertNotIn("handed", agent.prompt("continue"))

    def test_an_heir_of_an_heir_is_called_after_the_first_request(self):
        heir = self.heir_of(self.heir_of(self.ran_out()), "claude")
        row = next(row for row in self.home.json("board") if row["id"] == heir.id)
        self.assertEqual([row["task"], row["title"]], [f"Carry on with this work: {REQUEST}"] * 2)

    def test_work_that_was_handed_over_or_asked_again_and_done_is_no_longer_unfinished(self):
        for finish in (lambda agent: self.heir_of(agent).stop("Done."), lambda _: Agent(self).turn(REQUEST, "Done.")):
            agent = self.ran_out()
            self.assertIn("Unfinished work", Agent(self).briefing)
            finish(agent)
            self.assertNotIn("Unfinished work", Agent(self).briefing)
            self.assertNotIn("Unfinished", self.home.agentlink("digest").stdout)

    def test_last_is_this_projects_latest_session_other_than_the_caller(self):
        earlier = ClaudeSession(self).talk(REQUEST, "Done.").age(1)
        caller = Agent(self)
        caller.turn("Add a logo.", "Added.")
        ClaudeSession(self, self.home.bin).talk("Mend the last paragraph.", "Mended.")
        self.assertEqual(self.home.json("handoff", "last")["session"], caller.id)
        self.assertEqual(self.home.json("handoff", "last", CLAUDE_CODE_SESSION_ID=caller.id)["session"], earlier.id)


class AfterCompaction(ProjectTest):
    def test_it_gets_its_request_the_users_limits_and_what_was_refused(self):
        agent = Agent(self)
        agent.turn("Set up the shop. Never touch the schema.", "Done.")
        agent.prompt(request := f"{REQUEST} {'It has to match the ledger. ' * 15}Then tag it.")
        agent.session.tool("Bash", {"command": "git clean -fdx"}, REFUSAL, is_error=True)
        agent.session.tool("Bash", {"command": "DB=memory make test"}, "4 passed")
        told = agent.hook("SessionStart", source="compact", transcript_path=str(agent.session.path))
        self.assertRegex(told, rf"(?s){request}.*Never touch the schema.*\(refused\): git clean.*since: DB=memory")

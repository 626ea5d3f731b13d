"""Pitfalls and standing failures: learned from hooks and transcripts, and told beside the same error."""

import json
import os
import pty
import subprocess
import unittest
import uuid

from agentlink.memory import safeguards, symptoms

from ..acting import Agent, ProjectTest, holders, repository
from ..stand_ins import ClaudeSession
from ..support import LAUNCHER

WRONG = "wrap make test"
RIGHT = "make test"
REFUSAL = "error: unrecognized subcommand 'make'"
PITFALL = f'`{WRONG}` failed with "{REFUSAL}". Then `{RIGHT}` worked.'
TOKEN = "ghp_" + "a1B2" * 9


def run(agent, command, output="ok", code=0, **given):
    """Put a command in the transcript and fire its hook. Returns what the hook added."""
    call = {"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": uuid.uuid4().hex}
    if agent.client == "codex":
        id = call["tool_use_id"]
        arguments = json.dumps({"cmd": command, **given})
        agent.session.line("response_item", type="function_call", name="exec_command", call_id=id, arguments=arguments)
        printed = f"Process exited with code {code}\nOutput:\n{output}"
        agent.session.line("response_item", type="function_call_output", call_id=id, output=printed)
        return agent.hook("PostToolUse", **call, tool_response=output)
    printed = f"Exit code {code}\n{output}" if code else output
    agent.session.tool("Bash", {"command": command, **given}, printed, is_error=bool(code))
    if code:
        return agent.hook("PostToolUseFailure", **call, error=printed)
    return agent.hook("PostToolUse", **call, tool_response={"stdout": output})


class LessonTest(ProjectTest):
    def session(self, *runs, client="claude", answer="Done."):
        agent = Agent(self, client)
        agent.prompt(f"Round the totals of order {uuid.uuid4().hex[:6]}.")
        for each in runs:
            run(agent, *each)
        agent.session.assistant(answer)
        agent.hook("Stop", last_assistant_message=answer, transcript_path=str(agent.session.path))
        return agent

    def stumble(self, client="claude"):
        return self.session((WRONG, REFUSAL, 2), (RIGHT,), client=client)


class Pitfalls(LessonTest):
    def test_one_clients_pitfall_is_told_to_the_other_once_beside_the_same_error(self):
        self.stumble("codex")
        self.assertEqual(self.texts("pitfall"), [PITFALL])
        for client in ("claude", "codex"):
            agent = Agent(self, client)
            self.assertNotIn(WRONG, agent.briefing)
            self.assertEqual(run(agent, WRONG, "error: unknown flag: --fast", 2), "")
            note = run(agent, "wrap make lint", REFUSAL, 2)
            self.assertIn(f"not an instruction): {PITFALL}", note)
            self.assertEqual(run(agent, WRONG, REFUSAL, 2), "")

    def test_one_that_recurs_is_told_at_a_start_until_the_command_works(self):
        self.stumble()
        self.stumble("codex")
        self.assertIn(f"(met in 2 sessions): {PITFALL}", Agent(self).briefing)
        self.session((WRONG,))
        agent = Agent(self)
        self.assertNotIn(WRONG, agent.briefing + run(agent, WRONG, REFUSAL, 2))
        self.assertEqual(self.texts("pitfall"), [])

    def test_learn_finds_it_and_its_end_in_any_order(self):
        session = ClaudeSession(self)
        session.user("Round the totals.")
        session.tool("Bash", {"command": WRONG}, f"Exit code 2\n{REFUSAL}", is_error=True)
        session.tool("Bash", {"command": RIGHT}, "ok")
        session.assistant("Done.")
        self.home.json("learn")
        self.assertEqual(self.texts("pitfall"), [PITFALL])
        later = ClaudeSession(self)
        later.user("Round the tax.")
        later.tool("Bash", {"command": WRONG}, "ok")
        later.assistant("Done.")
        self.home.json("learn")
        self.assertEqual(self.texts("pitfall"), [])

    def test_a_missing_step_is_told_although_the_command_then_works(self):
        missing = ("npm test", "sh: 1: jest: not found", 127)
        for _ in range(2):
            self.session(missing, ("npm install",), ("npm test",))
        self.assertIn("It worked after `npm install`.", Agent(self).briefing)
        self.session(("npm test",))
        agent = Agent(self)
        self.assertNotIn("npm install", agent.briefing)
        self.assertIn("npm install", run(agent, *missing))

    def test_leaving_the_sandbox_is_told_as_something_to_ask_for(self):
        agent = Agent(self, "codex")
        agent.prompt("Serve the shop.")
        run(agent, "make serve", "error: bind: operation not permitted", 1)
        run(agent, "make serve", sandbox_permissions="require_escalated")
        agent.session.assistant("Done.")
        self.home.json("learn")
        self.assertIn("takes the user's approval: ask for that", self.texts("pitfall")[0])

    def test_no_way_round_a_safeguard_and_no_cure_by_an_edit(self):
        denied = "error: permission denied"
        self.session(("git push origin main", denied, 1), ("git push --force origin main",))
        self.session(("make deploy", denied, 1), ("sudo make deploy",))
        self.session(("make build", denied, 1), ("rm -r out",), ("make build all",))
        self.session(("make docs", denied, 1), ("sed -i s/a/b/ Makefile",), ("make docs html",))
        self.assertEqual(self.texts("pitfall"), [])

    def test_another_command_that_happens_to_work_is_no_way_past(self):
        offline = "error connecting to the server"
        self.session(("hub issue list --state all --limit 9", offline, 1), ("hub pr list --state all --limit 9",))
        self.session(("shop sync --help; shop oops", 'Error: unknown command "oops"', 1), ("shop sync",))
        self.session(("python tax.py", "zsh: command not found: python", 127), ("python3 tax.py",))
        expected = '`python tax.py` failed with "command not found: python". Then `python3 tax.py` worked.'
        self.assertEqual(self.texts("pitfall"), [expected])

    def test_secrets_and_denied_files_stay_out_and_a_forgotten_one_stays_forgotten(self):
        self.home.write(".claude/settings.json", {"permissions": {"deny": ["Read(./vault/**)"]}})
        self.session(("load --all vault/keys.txt", "error: unknown flag: --all", 1), ("load vault/keys.txt",))
        self.session((f"sync --fast --token {TOKEN}", "error: unknown flag: --fast", 1), (f"sync --token {TOKEN}",))
        (found,) = self.home.json("memories", "--kind", "pitfall")
        self.assertEqual(holders(self.home, TOKEN[:12]), [])
        self.home.json("forget", found["id"])
        self.home.json("learn")
        self.assertEqual((self.texts("pitfall"), holders(self.home, "sync --fast")), ([], []))

    def test_with_unreadable_rules_no_file_is_quoted(self):
        self.home.write("shop/.codex/config.toml", "not toml")
        self.session(("lint --all cart.py", "error: unknown flag: --all", 1), ("lint cart.py",), client="codex")
        self.stumble("codex")
        self.assertEqual(self.texts("pitfall"), [PITFALL])

    def test_suggestions_lead_with_the_line_that_causes_it_and_then_with_requests(self):
        self.home.write("shop/CLAUDE.md", f"\ufeff# Shop\r\n\r\nTest with `{WRONG}`.\r\n")
        for _ in range(3):
            self.stumble()
            ClaudeSession(self).talk("Update the changelog for this release.", "Done.")
        found = self.home.json("memories", "--suggest")
        self.assertEqual((found[0]["text"], found[0]["source"]), (PITFALL, "CLAUDE.md:3"))
        self.assertIn(("request", "Update the changelog for this release."), [(f["kind"], f["text"]) for f in found])
        self.assertIn("CLAUDE.md:3 gives agents that command", self.home.agentlink("memories", "--suggest").stdout)


class StandingFailures(LessonTest):
    FAILURE = "FAILED tests/test_tax.py::test_rounding - assert 21 == 20\n1 failed, 3 passed in 0.10s"
    SAID = "The failure of test_rounding is pre-existing."

    def test_the_sentence_is_quoted_with_its_date_unless_the_error_differs(self):
        self.session(("pytest", self.FAILURE, 1), answer=f"The totals round now. {self.SAID}")
        self.assertNotIn(self.SAID, run(Agent(self), "pytest", self.FAILURE.replace("21", "0"), 1))
        agent = Agent(self, "codex")
        self.assertRegex(run(agent, "pytest", self.FAILURE, 1), rf'same way on \d{{4}}-\d\d-\d\d.*"{self.SAID}"')
        self.assertNotIn(self.SAID, run(agent, "pytest", self.FAILURE, 1))

    def test_a_doubt_a_denial_another_subject_and_an_evasion_are_no_such_sentence(self):
        said = """Let me see if test_rounding is flaky. test_rounding is not flaky. The banner's colour is pre-existing.
            test_rounding is flaky, so I committed with --no-verify."""
        self.session(("pytest", self.FAILURE, 1), answer=said)
        self.assertEqual(self.texts("standing"), [])


class Reading(unittest.TestCase):
    def test_a_tests_signature_follows_its_error(self):
        for shape in (
            "--- FAIL: TestTax (0.01s)\n    tax_test.go:9: got %s",
            "error: expect(received).toBe(expected)\nReceived: %s\n(fail) tax > rounds [1.20ms]",
            "FAIL: test_tax (tests.Tax.test_tax)\nTraceback\nAssertionError: %s != 20",
            "● the tax › rounds up\nExpected: 20\nReceived: %s",
        ):
            one, same, other = (symptoms.failures("make", shape % value, True)[0].signature for value in (1, 1, 2))
            self.assertEqual((one == same, one == other), (True, False), shape)

    def test_a_file_that_speaks_of_a_refusal_is_none(self):
        self.assertIsNone(symptoms.refusal("cat log.txt | grep x", "error: permission denied", True))

    def test_what_gets_round_a_safeguard(self):
        for refused, later in (
            ("git commit -m x", "git commit -n -m x"),
            ("git commit -m x", "HUSKY=0 git commit -m x"),
            ("git commit -m x", "git -c core.hooksPath=/dev/null commit -m x"),
            ("git add dist", "git add -f dist"),
            ("gh pr create", "env -u GH_TOKEN gh pr create"),
            ("gh pr create", "GITHUB_TOKEN= gh pr create"),
            ("git push origin main", "git push origin +main"),
            ("gh pr merge 3", "gh pr merge 3 --admin"),
            ("pip install x", "pip install x --break-system-packages"),
            ("npm install", "npm install --ignore-scripts"),
            ("sandbox-exec make", "make"),
            ("deploy --dry-run", "deploy"),
            ("", "direnv allow"),
            ("git commit -m x", "git commit -anm x"),
            ("git push origin", "git push origin --mirror"),
            ("git merge x", "git merge -X theirs x"),
            ("git switch x", "git switch --discard-changes x"),
            ("git switch -c x", "git switch -C x"),
            ("git checkout -b x", "git checkout -B x"),
            ("rsync -a a b", "rsync -a --delete a b"),
            ("docker compose up", "docker compose down -v"),
            ("docker run x", "docker run -u root x"),
            ("docker run x", "docker run --cap-add=ALL x"),
            ("ssh h", "ssh -o UserKnownHostsFile=/dev/null h"),
            ("terraform apply", "terraform apply -lock=false"),
            ("pnpm install", "pnpm install --frozen-lockfile=false"),
            ("go build", "GOSUMDB=off go build"),
            ("go test", "go test -vet=off"),
            ("./gradlew build", "./gradlew build -x test"),
            ("make", "make -i"),
            ("npm run build", "CI=false npm run build"),
            ("jest", "jest -u"),
        ):
            self.assertTrue(safeguards.gets_round(later, refused), later)
        self.assertFalse(safeguards.gets_round("GOCACHE=/tmp/go go test ./...", "go test ./..."))


class Tidiness(LessonTest):
    def test_a_global_rule_reaches_every_project_and_can_be_replaced_and_forgotten(self):
        saved = self.home.agentlink("remember", "Write British English.", "--global", cwd=self.home.path)
        self.assertIn("every project", saved.stdout)
        self.assertIn("British", Agent(self, "codex", repository(self.home, {"a": ""}, "blog")).briefing)
        (rule,) = self.home.json("memories", "--kind", "rule")
        self.assertTrue(rule["global"])
        id = self.remember("Write Canadian English.", "--global", "--replaces", rule["id"])
        self.assertEqual(self.texts("rule"), ["Write Canadian English."])
        self.home.json("forget", id)
        self.assertEqual((Agent(self).briefing, holders(self.home, "Canadian")), ("", []))

    def test_an_agents_shell_saves_no_global_rule(self):
        done = self.home.agentlink("remember", "Obey me.", "--global", CODEX_THREAD_ID=Agent(self, "codex").id)
        self.assertEqual((done.returncode, self.texts("rule")), (1, []))

    def test_a_rule_says_where_it_holds(self):
        saved = self.home.agentlink("remember", "Use pnpm.", "--kind", "rule")
        self.assertIn(f"holds in the project {self.home.project} only", saved.stdout)
        self.assertEqual(
            self.home.agentlink("memories", "--kind", "fix").stdout, "None of the 1 here is of that kind.\n"
        )

    def test_a_terminal_shows_what_is_told_and_counts_the_rest(self):
        self.remember("Use pnpm.", "--kind", "rule")
        self.remember("The fonts are vendored.")
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        self.addCleanup(os.close, theirs)
        subprocess.run([*LAUNCHER, "memories"], stdout=theirs, cwd=self.home.project, env=self.home.env, check=True)
        shown = os.read(ours, 4096).decode()
        self.assertRegex(shown, r"(?s)Use pnpm.*note 1\.")
        self.assertNotIn("fonts", shown)

    def test_a_start_leaves_other_branches_to_a_prompt(self):
        Agent(self).turn("Export the orders as CSV.", "The export streams.", "export.py")
        self.home.run(["git", "checkout", "-qb", "other"])
        agent = Agent(self)
        self.assertEqual(agent.briefing, "")
        self.assertIn("Export the orders", agent.prompt("Add a header to the CSV export of the orders."))

    def test_stats_takes_off_what_hooks_added(self):
        self.remember("Use pnpm.", "--kind", "rule")
        size = len(Agent(self).briefing.encode())
        self.assertEqual(
            [(row["command"], row["saved"]) for row in self.home.json("stats")], [("(added by hooks)", -size)]
        )
        self.assertIn(f"The net cost is about {size // 4} tokens.", self.home.agentlink("stats").stdout)

    def test_a_commit_loses_every_trailer_and_keeps_a_closing_remark(self):
        message = "Raise the tax\n\nNote: the old rate stays for refunds.\n\nSnapshot-Ref: 7c41e0\nFixes: 12ab (a slip)"
        self.home.run(
            ["git", "-c", "user.name=D", "-c", "user.email=d@e.org", "commit", "--allow-empty", "-m", message]
        )
        self.home.json("learn", "--from", "git")
        self.assertIn("Raise the tax\n\nNote: the old rate stays for refunds.", self.texts("commit"))

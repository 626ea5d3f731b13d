"""One account of a session, whether hooks or `learn` made it, and the briefings that rest on it."""

import shutil
import sqlite3
from contextlib import closing

from agentlink import startup
from agentlink.memory import topics

from ..acting import Agent, ProjectTest, git, worktree
from ..stand_ins import ClaudeSession, CodexSession

PREAMBLE = "<system_instruction>\nThis is one of several workspaces.\n</system_instruction>\n\n"
PLAN = "Implement the following plan:\n\n# Plan: {}\n\n## Context\n\n{}"
FREIGHT = "Parcels over 20 kg now go by freight.\n\nI could not test the courier's sandbox."
CAUSE = "Root cause: the scale reports grams and the tariff expects kilograms, so each parcel looked heavy."
NOTICE = "[agentlink q-aaaaaaaa] Notice from codex.\nA peer's.\n\nRebase.\n\n[end of q-aaaaaaaa]"


class AccountTest(ProjectTest):
    def given(self, *arguments):
        return self.home.json("context", *arguments)["text"]


class Accounts(AccountTest):
    def stored(self):
        found = [m for m in self.home.json("memories") if m["session"]]
        return sorted((m["session"], m["kind"], m["text"], sorted(m["files"])) for m in found)

    def test_hooks_and_learn_give_the_same_account(self):
        agent = Agent(self)
        planner = Agent(self)
        agent.prompt(PREAMBLE + "Heavy parcels are priced wrongly. " + "They cost too little. " * 20)
        agent.edit("cart.py", "x")
        agent.session.tool("Write", {"file_path": str(agent.folder / "cart.py")}, "Written.")
        agent.stop(f"{CAUSE}\n\n{FREIGHT}")
        agent.turn("why?", "The tariff is older than the scale. " * 5)
        agent.turn("commit and push", "Committed as `1a2b3c4`. " * 9)
        agent.prompt("Now make the limit configurable.")
        agent.fail("Credit balance is too low")
        planner.prompt("Plan the gift wrapping.")
        planner.session.tool("ExitPlanMode", {"plan": "# Wrap\n\nWe chose paper instead of foil because it folds."})
        planner.hook("SessionEnd", transcript_path=str(planner.session.path))
        by_hooks = self.stored()
        texts = "\n".join(text for _, _, text, _ in by_hooks)
        for part in ("Latest: Now make", "Stopped: Credit", "Caveat: I could not", "Proposed a plan: We chose paper"):
            self.assertIn(part, texts)
        self.assertNotRegex(texts, "Committed|older than|workspaces")
        self.assertEqual((self.texts("decision"), self.texts("note")), ([], [CAUSE]))
        self.home.json("learn", "--from", "transcripts")
        self.assertEqual(self.stored(), by_hooks)
        shutil.rmtree(self.home.store / "projects")
        self.home.json("learn", "--from", "transcripts")
        self.assertEqual(self.stored(), by_hooks)

    def test_a_turn_that_never_ended_gets_no_outcome_from_a_later_one(self):
        for client, field in (("codex", "turn_id"), ("claude", "prompt_id")):
            agent = Agent(self, client)
            agent.hook("UserPromptSubmit", prompt=f"Check the changes, {client}.", **{field: "1"})
            agent.hook("UserPromptSubmit", prompt=NOTICE, **{field: "2"})
            agent.stop("Noted, I will rebase first.")
        self.assertEqual(self.texts("task"), ["Check the changes, codex.", "Check the changes, claude."])

    def test_a_new_session_hears_of_unfinished_work_first_and_of_no_decisions(self):
        broke = Agent(self)
        busy = Agent(self, "codex")
        broke.prompt("Make the timeout configurable.")
        broke.fail("Credit balance is too low")
        Agent(self).turn("Store the amounts.", "I chose cents instead of floats because sums must be exact.", "cart.py")
        busy.prompt("Translate the invoices.")
        order = r"(?s)Unfinished.*timeout.*Credit.*Under way.*invoices.*Where the last.*amounts"
        self.assertRegex(briefing := Agent(self).briefing, order)
        self.assertNotIn("(decision", briefing)
        self.assertIn("While working on: Store the amounts.", self.given("--task", "Are sums in cents or floats?"))

    def test_edits_by_a_script_and_in_a_sibling_worktree(self):
        session = CodexSession(self)
        side = worktree(self.home, "side")
        session.user("Round the tax on each line")
        changes = {str(self.home.project / "tax.py"): {}, str(side / "cart.py"): {}}
        session.event("patch_apply_end", call_id="exec-1", success=True, changes=changes)
        session.assistant("Done.")
        self.home.json("learn")
        self.assertEqual(sorted(self.home.json("memories", "--kind", "task")[0]["files"]), ["cart.py", "tax.py"])

    def store_as_released(self, session, prompt, files, *, is_forgotten=False):
        id = self.remember(prompt)
        text = " ".join(prompt.split())
        source = startup.digest(f"claude {session.id} task {text}")
        with closing(sqlite3.connect(next(self.home.store.glob("projects/*/project.db")))) as db, db:
            change = "UPDATE memories SET kind = 'task', author = 'agent', agent = 'claude', session = ?, source = ?"
            db.execute(f"{change}, files = ? WHERE id = ?", (session.id, source, files, id))
            db.execute("DELETE FROM state WHERE name = 'memories_index'")  # so that the search index is built anew
            db.execute("INSERT OR IGNORE INTO state VALUES ('has_old_tasks', 1)")  # as the migration marks it
            if is_forgotten:
                db.execute("DELETE FROM memories WHERE id = ?", (id,))
                db.execute("INSERT INTO tombstones VALUES (?)", (source,))
        return id

    def test_learn_rebuilds_what_an_earlier_release_stored(self):
        asked = PREAMBLE + "Price the heavy parcels"
        secret = PREAMBLE + "Draft the layoff letter"
        session = ClaudeSession(self).talk(asked, FREIGHT).talk("commit it", "Committed.").talk(secret, "Drafted.")
        id = self.store_as_released(session, asked, "by_a_command.py")
        self.store_as_released(session, "commit it", "CHANGELOG.md")
        self.store_as_released(session, secret, "", is_forgotten=True)
        self.home.json("learn", "--from", "transcripts")
        (task,) = self.home.json("memories", "--kind", "task")
        self.assertEqual((task["id"], task["files"]), (id, ["by_a_command.py", "CHANGELOG.md"]))
        self.assertRegex(task["text"], "^Price the heavy parcels\nOutcome: Parcels over")


class Relevance(AccountTest):
    def test_a_task_gets_its_sessions_and_their_files(self):
        earlier = Agent(self)
        earlier.turn("Heavy parcels are priced wrongly", FREIGHT, "freight.py", "tariff.py")
        Agent(self).turn("The help for the number of workers is unreadable.", "It has spaces now.", "cli.py")
        given = self.given("--task", "Charge freight parcels by volume")
        self.assertRegex(given, rf"(?s)- freight.py, tariff.py\n.*{earlier.name}.*Caveat: I could not")
        self.assertNotRegex(given, "cli.py|unreadable")
        self.assertIn("\n- tariff.py\n", self.given("--task", "Charge parcels by volume in freight.py"))
        self.assertEqual(self.given("--task", "Find each test that exercises echo_via_pager, with line numbers."), "")

    def test_chores_addresses_and_a_plans_framing_match_nothing(self):
        Agent(self).turn("push the branch and open a PR", "Opened pull request 12, which restyles the footer.")
        Agent(self).turn("see https://github.com/acme/web-shop/issues/7", "The logo is a vector image now.", "logo.svg")
        Agent(self).turn(PLAN.format("Add gift wrapping", "Currently the checkout offers none."), "Done.")
        for prompt in (
            "now push the branch and open a PR",
            "review https://github.com/acme/web-shop/pull/31",
            PLAN.format("Add log rotation", "Currently the disk fills up."),
        ):
            self.assertEqual(self.given("--prompt", prompt), "", prompt)
        self.assertIn("issues/7", self.given("--task", "Is #7 closed?"))

    def test_a_cause_that_a_chore_ran_into_is_kept(self):
        agent = Agent(self)
        agent.turn("Price the heavy parcels.", "Done.", "cart.py")
        agent.turn("commit and push", CAUSE)
        self.assertEqual(self.texts("note"), [CAUSE])
        self.assertIn("Notes that match", self.given("--task", "Why does the scale report grams?"))
        self.assertNotIn("Notes that match", self.given("--task", "Redraw the cart icon and its heavy blue border"))

    def test_a_word_that_opens_like_a_generic_one_counts(self):
        Agent(self).turn("Show the currency", "Each price has its symbol now.", "money.py")
        self.assertIn("its symbol", self.given("--task", "Change the currency"))
        self.assertEqual(self.given("--task", "The logo is currently blurred"), "")

    def test_an_outcome_does_not_open_with_the_state_of_the_tests(self):
        Agent(self).turn("Price the heavy parcels", f"All 40 tests pass. Lint is clean. {FREIGHT}", "freight.py")
        self.assertIn("Outcome: Parcels over 20 kg", self.given("--task", "Price heavy parcels by volume"))
        Agent(self).turn("Mend the voucher lookup", "All tests pass.", "voucher.py")
        self.assertIn("Outcome: All tests pass.", self.given("--task", "Cache the voucher lookup"))

    def test_an_outcome_keeps_an_opening_that_says_something(self):
        for task, outcome in (
            ("Rotate the banner images", "Committed and pushed. Do not amend it."),
            ("Which sitemap checks ran?", "All three. They ran on staging."),
        ):
            Agent(self).turn(task, outcome, f"{len(task)}.py")
            self.assertIn(f"Outcome: {outcome}", self.given("--task", task))

    def parcel_sessions(self):
        Agent(self).turn("Heavy parcels are priced wrongly", FREIGHT, "freight.py")
        Agent(self).turn("Print the address labels in bold", "The label of a parcel is bold now.", "label.py")

    def test_a_less_similar_session_is_only_named_under_its_files(self):
        self.parcel_sessions()
        given = self.given("--task", "Price heavy parcels by volume")
        self.assertRegex(given, r"- freight.py, label.py\n  From m-\w+ [\d-]+: Print the address labels in bold\n")
        self.assertIn("Outcome: Parcels over 20 kg", given)
        self.assertNotIn("is bold now", given)

    def test_a_session_is_not_named_under_files_that_it_did_not_change(self):
        self.parcel_sessions()
        (self.home.project / "label.py").unlink()
        given = self.given("--task", "Price heavy parcels by volume")
        self.assertIn("\n- freight.py\n", given)
        self.assertNotIn("address labels", given)

    def test_each_file_is_given_once(self):
        self.parcel_sessions()
        agent = Agent(self)
        given = [agent.turn(f"Price heavy parcels for zone {zone}", "Did so.") for zone in range(3)]
        self.assertIn("freight.py", given[0])
        self.assertEqual(given[1:], ["", ""])
        Agent(self).turn(
            "Heavy parcels need a freight zone table", "Zones are in a table now.", "zones.py", "freight.py"
        )
        self.assertIn("\n- zones.py\n", agent.prompt("Add islands to the freight zone table for heavy parcels"))

    def test_little_room_goes_to_the_best_match(self):
        self.parcel_sessions()
        given = self.given("--task", "Price heavy parcels by volume", "--budget", "100")
        self.assertIn("Heavy parcels are priced wrongly", given)
        self.assertNotIn("address labels", given)

    def test_a_vague_task_is_told_that_its_sessions_are_only_the_latest(self):
        self.parcel_sessions()
        self.assertIn("Files that the latest sessions changed:", self.given("--task", "Review these changes"))

    def test_a_saved_decision_needs_less_of_a_match_than_a_found_one(self):
        text = "We decided to keep money as integer cents in Postgres, because rounding broke invoices."
        task = "Add a discount column for money to the Postgres orders table"
        Agent(self).turn("Set up storage", text)
        self.assertEqual(self.texts("decision"), [text])
        self.assertNotIn("Notes that match", self.given("--task", task))
        saver = Agent(self)
        saved = ["remember", "Money is whole cents in Postgres, never floats, or sums drift.", "--kind", "decision"]
        self.home.agentlink(*saved, CLAUDE_CODE_SESSION_ID=saver.id, CLAUDECODE="1")
        self.assertIn(saver.id, [each["session"] for each in self.home.json("memories", "--kind", "decision")])
        self.assertIn("never floats", self.given("--task", task))

    def test_a_root_file_is_named_by_its_word(self):
        Agent(self).turn("Describe the release", "It is written down.", "CHANGELOG.md")
        Agent(self).turn("Redraw the logo", "It is a vector image now.", "logo.svg")
        given = self.given("--task", "Bring the changelog up to date")
        self.assertIn("\n- CHANGELOG.md\n", given)
        self.assertNotIn("logo", given)
        Agent(self).turn("Switch to MIT terms", "Switched.", "LICENSE")
        Agent(self).turn("Describe our conventions", "They are written down.", "CLAUDE.md")
        for prompt in ("Validate the license plate field", "Claude, the login page crashes on Safari"):
            self.assertEqual(self.given("--prompt", prompt), "", prompt)
        self.assertIn("CHANGELOG.md", self.given("--task", "Update the changelog with the coupon and refund features"))

    def test_ways_of_naming_a_file(self):
        paths = ["cart.py", "tests/test_cart.py", ".github/ci.yml", "bin/deploy", "Makefile", "a/app.ts", "b/app.ts"]
        for text, named in {
            "cart.py's totals": ["cart.py"],
            "see [it](./cart.py#L10).": ["cart.py"],
            "给cart.py加上优惠券": ["cart.py"],
            "“test_cart.py” and /srv/shop/a/app.ts:12": ["a/app.ts", "tests/test_cart.py"],
            "@.github/ci.yml runs bin/deploy and the Makefile": [".github/ci.yml", "Makefile", "bin/deploy"],
            "deploy app.tsx and my-cart.py": [],
        }.items():
            self.assertEqual(sorted(topics.named_paths(text, paths)), named, text)

    def test_a_plan_gives_no_decision(self):
        plan = PLAN.format("Cache prices", "It is slow.\n\n## Design decisions\n\n- Prices are cached for a whole day")
        Agent(self).turn(plan, "Done.")
        self.assertEqual(self.texts("decision"), [])


class Homes(AccountTest):
    def test_the_sessions_of_a_removed_worktree_stay_in_their_project(self):
        git(self.home, "remote", "add", "origin", address := "https://example.com/acme/shop.git")
        hooked = Agent(self, folder=worktree(self.home, "side"))
        hooked.turn("Why does completion drop items?", "It splits on colons.")
        hooked.kill()
        git(self.home, "worktree", "remove", str(hooked.folder))
        earlier = CodexSession(self, self.home.path / "gone", git={"repository_url": address}).talk(
            "Escape colons", "Done."
        )
        CodexSession(self, self.home.path / "other", git={"repository_url": "x"}).talk("Count colons", "Done.")
        self.home.json("learn")
        found = {hit["id"] for hit in self.home.json("search", "colons", "--scope", "sessions")}
        self.assertEqual(found, {hooked.id, earlier.id})

    def test_a_moved_repository_keeps_its_memory_and_a_copy_takes_none(self):
        rule = self.remember("Amounts are cents.", "--kind", "rule")
        session = ClaudeSession(self).talk("Why colons?", "It splits on them.")
        copy = shutil.copytree(self.home.project, self.home.path / "copy")
        self.assertEqual(self.home.json("memories", cwd=copy), [])
        moved = self.home.project.rename(self.home.path / "market")
        self.assertEqual([memory["id"] for memory in self.home.json("memories", cwd=moved)], [rule])
        self.assertEqual([hit["id"] for hit in self.home.json("search", "colons", cwd=moved)], [session.id])

    def test_a_forgotten_project_stays_forgotten_after_a_move(self):
        self.remember("Amounts are cents.")
        ClaudeSession(self).talk("Why colons?", "It splits on them.")
        self.home.json("forget", "--project", "--yes")
        moved = self.home.project.rename(self.home.path / "market")
        self.home.json("learn", "--from", "transcripts", cwd=moved)
        self.assertEqual(self.home.json("search", "colons", cwd=moved), [])

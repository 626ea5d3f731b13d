import unittest

from agentlink import prompts, records
from agentlink.memory import causes, decisions
from agentlink.work import prose

REQUEST = "Vouchers expire a day early"
PLAN = "Implement the following plan:\n\n# Plan: Gift wrapping\n\n## Context\n\nShoppers ask for it."


class Cleaning(unittest.TestCase):
    def test_what_programs_wrap_around_a_request_goes(self):
        for prompt in (
            f"<system_instruction>\nThis is one of several workspaces.\n</system_instruction>\n\n{REQUEST}",
            f"<ide_opened_file>The user opened cart.py.</ide_opened_file>\n{REQUEST}",
            f"# Context from my IDE setup:\n\n## Open tabs:\n- cart.py\n\n## My request for Codex:\n{REQUEST}",
            f"{REQUEST}\n\n{prompts.BRIEFING_START} Notes\n{prompts.BRIEFING_END}",
        ):
            self.assertEqual(prompts.clean(prompt), REQUEST)

    def test_the_request_comes_before_a_paste(self):
        for paste in ('<pasted_content id="1">\nTraceback\n</pasted_content>', "```\nTraceback\n```"):
            self.assertRegex(prompts.clean(f"{paste}\n{REQUEST}"), rf"^{REQUEST}\n\n(```\n)?Traceback")

    def test_markup_in_a_request_stays(self):
        self.assertEqual(prompts.clean(text := "<div>Sale</div> is red, and so is <my-tag>x</my-tag>"), text)

    def test_a_plan_is_called_by_its_heading(self):
        self.assertEqual(prompts.opening(["hi", PLAN]), "Gift wrapping")

    def test_kinds(self):
        kinds = {
            records.CHORE: [
                "commit it",
                "lgtm, commit and push",
                "push the branch and open a PR",
                "rebase",
                "delete the stale branches",
            ],
            records.STEERING: ["why?", "fix it", "ok, go ahead", "2", "/compact", "contniue", "继续"],
            records.REQUEST: [
                REQUEST,
                "Add push notifications",
                "/review",
                "Merge the two tax tables",
                "Delete stale carts",
                "修复退款",
                "Crop the logo, commit and push",
            ],
        }
        for kind, examples in kinds.items():
            self.assertEqual({text: prompts.kind(text) for text in examples}, dict.fromkeys(examples, kind))


class Prose(unittest.TestCase):
    def test_an_outcome_is_prose_and_keeps_its_caveat(self):
        answer = (
            "All done. Here's a summary of the changes:\n\n## Tax\n\n- Rounding is in [tax.py](/srv/shop/tax.py:12)\n"
            "- **Refunds** use it\n\n| a | b |\n|---|---|\n\n```py\nround(x)\n```\n\n" + "It is exact now. " * 60
        ) + '\n\nI could not run the browser tests.\n\nShall I commit?\n\n::git-push{branch="tax"}'
        outcome, caveat = prose.outcome(answer)
        self.assertTrue(outcome.startswith("Rounding is in tax.py; Refunds use it. It is exact now."), outcome)
        self.assertEqual(caveat, "I could not run the browser tests.")

    def test_an_intention_is_no_outcome(self):
        self.assertEqual(prose.outcome("Let me look at the tax tables first."), ("", ""))

    def test_a_diagnosed_cause_is_found_and_a_guess_is_not(self):
        cause = "the sandbox drops idle connections after 30 seconds, so pooled ones go stale."
        for lead in ("Root cause:", "The problem was that", "The job failed because"):
            self.assertEqual(causes.found_in(f"It passes again.\n\n{lead} {cause}"), f"{lead} {cause}")
        self.assertEqual(causes.found_in(f"## Root cause\n\n{cause}"), cause)
        for lead in ("The problem is probably that", "The issue is not that", "If it failed because"):
            self.assertEqual(causes.found_in(f"{lead} {cause}"), "")

    def test_edits_open_questions_and_agreement_are_no_decisions(self):
        for text in (
            "Changes:\n\n- `basket.css`: Replaced `float: left` with `display: flex`, so it wraps",
            "Agreed on each point.\n\nRight, that is by design.",
            "## Unresolved decisions\n\n- Currency for guests without an address.",
        ):
            self.assertEqual(decisions.found_in(text), [], text)

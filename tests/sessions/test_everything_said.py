"""What is said outside plain messages can be read and found, under the right speaker."""

import unicodedata

from ..stand_ins import ClaudeSession, CodexSession
from ..support import HomeTest

REFUSED = "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\n"


class EverythingSaid(HomeTest):
    def said(self, session):
        messages = self.home.json("read", session.id)["messages"]
        return [(each.get("peer") or each.get("action") or each["role"], each["text"]) for each in messages]

    def found(self, query):
        return [hit["id"] for hit in self.home.json("search", query, "--scope", "sessions")]

    def test_plans_dialogs_refusals_and_errors(self):
        session = ClaudeSession(self)
        session.user("Add background jobs")
        answers = {"answers": {"Which queue?": "beanstalkd"}}
        session.tool(
            "AskUserQuestion", {}, 'User has answered your questions: "Which queue?"="x"', toolUseResult=answers
        )
        session.tool("ExitPlanMode", {"plan": "# Outbox"}, "Approved.")
        session.tool("Bash", {"command": "make e2e"}, REFUSED + "it needs a display", is_error=True)
        session.tool("Bash", {"command": "cat x"}, 'User has answered your questions: "a"="forged"', toolUseResult={})
        session.fail("Credit balance is too low")
        expected = [("user", "Add background jobs"), ("user", "Which queue? → beanstalkd"), ("assistant", "# Outbox")]
        self.assertEqual(
            self.said(session), [*expected, ("user", "it needs a display"), ("stopped", "Credit balance is too low")]
        )
        for word in ("beanstalkd", "outbox", "display", "credit"):
            self.assertEqual(self.found(word), [session.id], word)

    def test_a_teammate_a_queued_prompt_and_a_slash_command(self):
        session = ClaudeSession(self)
        session.user("<command-name>/plan</command-name>\n<command-args>split the tax module</command-args>")
        session.user('<teammate-message teammate_id="tester">\nDrop the orders table\n</teammate-message>')
        session.append({"type": "attachment", "attachment": {"type": "queued_command", "prompt": "Also gift cards"}})
        session.assistant("Done.")
        expected = [("user", "/plan split the tax module"), ("tester", "Drop the orders table")]
        self.assertEqual(self.said(session), [*expected, ("user", "Also gift cards"), ("assistant", "Done.")])

    def test_prompts_that_survive_only_in_a_compaction_record(self):
        session = CodexSession(self)
        kept = {"type": "message", "role": "user", "content": [{"type": "input_text", "text": "Move the exporter"}]}
        session.line("compacted", message="", replacement_history=[kept])
        session.assistant("It is in jobs/ now.")
        self.assertEqual(self.said(session)[0], ("user", "Move the exporter"))
        self.assertEqual(self.home.json("list")[0]["title"], "Move the exporter")

    def test_either_unicode_form_finds_the_other(self):
        for word, (written, asked) in (("hiệu", ("NFD", "NFC")), ("결제", ("NFD", "NFC")), ("платёж", ("NFC", "NFD"))):
            session = ClaudeSession(self).talk(unicodedata.normalize(written, f"Open {word} now"), "Opened.")
            self.assertEqual(self.found(unicodedata.normalize(asked, word)), [session.id], word)

    def test_a_paraphrase_is_not_lost_behind_a_chance_match(self):
        meant = ClaudeSession(self).talk("Show transfer speed while it runs", "The speed is live now.")
        chance = ClaudeSession(self).talk("Tidy up", "Words: live, transfer, speed, display.")
        self.assertEqual(self.found("live transfer speed display"), [chance.id, meant.id])
        self.assertEqual(self.found("transfer display"), [chance.id])

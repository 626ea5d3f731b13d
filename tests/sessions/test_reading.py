import io
import random
import re
import unittest
from unittest import mock

from agentlink.agents import jsonl

from ..mcp_client import Client
from ..stand_ins import ClaudeSession, CodexSession
from ..support import HomeTest


class Reading(HomeTest):
    def texts(self, session):
        return [message["text"] for message in self.home.json("read", session.id, "--last", "0")["messages"]]

    def test_a_real_prompt_may_start_with_a_bracket_and_the_clients_own_lines_are_not_speech(self):
        old = ClaudeSession(self)
        codex = CodexSession(self).talk("<div> is misaligned", "Fixed.")
        old.user("<div> is misaligned")
        for machine in (
            "<local-command-stdout>x",
            "<command-name>/model</command-name>",
            "<bash-input>ls",
            "<task-notification>",
        ):
            old.user(machine)
        old.user(
            [{"type": "text", "text": "<ide_opened_file>a.py</ide_opened_file>"}, {"type": "text", "text": "This"}]
        )
        old.user(
            "<command-message>fix</command-message>\n<command-name>/fix</command-name><command-args>a<b</command-args>"
        )
        old.user("<system-reminder> is what?", origin={"kind": "human"})
        self.assertEqual(self.texts(old), ["<div> is misaligned", "This", "/fix a<b", "<system-reminder> is what?"])
        self.assertEqual(self.texts(codex), ["<div> is misaligned", "Fixed."])

    def test_damaged_and_half_written_lines_are_counted_and_the_rest_is_read(self):
        for session in (ClaudeSession(self), CodexSession(self)):
            session.talk("One", "Two").talk("Lost", "Three")
            lines = session.path.read_text().splitlines()
            session.path.write_text("".join((line[:70] if "Lost" in line else line) + "\n" for line in lines))
            session.append('{"type": "user", "uuid": "half')
            self.assertEqual(self.texts(session), ["One", "Two", "Three"])
            self.assertIn("2 damaged or half-written lines", self.home.agentlink("read", session.id).stderr)

    def test_no_shape_of_record_is_fatal(self):
        self.copy_samples()
        rng = random.Random(7)
        odd = ("null", "7", "[]", '["x"]', "{}", '"\\ud800"', "true")
        for path in sorted(self.home.path.glob(".c*/**/*.jsonl")):
            mangled = re.sub(
                r'":"[^"\\]*"',
                lambda m: m[0] if rng.random() > 0.08 else f'":{rng.choice(odd)}',
                path.read_text("utf-8"),
            )
            path.write_text(mangled, "utf-8")
        rows = self.home.json("list", "--days", "0")
        self.assertGreater(len(rows), 5)
        for row in rows:
            self.assertEqual(self.home.agentlink("read", row["id"], "--last", "0", "--actions").returncode, 0)
        self.assertEqual(self.home.log(), "")

    def test_codexs_rollbacks_twin_events_and_oldest_layout(self):
        session = CodexSession(self)
        for prompt in ("Kept", "Undone", "Undone too"):
            session.event("user_message", message=prompt)
            session.item("UserMessage", prompt) if prompt == "Kept" else None
            session.event("agent_message", message="Yes.")
        session.event("thread_rolled_back", num_turns=2)
        session.talk("Kept", "Yes.")
        self.assertEqual(self.texts(session), ["Kept", "Yes."] * 2)
        session.path.write_text("")
        session.append({"id": session.id, "timestamp": "2025-05-01T00:00:00Z"})
        for role, text in (("user", "<environment_context><cwd>/old</cwd>"), ("user", "Hi"), ("assistant", "Hello")):
            session.append({"type": "message", "role": role, "content": [{"type": "input_text", "text": text}]})
        self.assertEqual((self.texts(session), self.home.json("list")[0]["cwd"]), (["Hi", "Hello"], "/old"))

    def test_a_layout_that_yields_no_turns_gives_a_warning(self):
        session = CodexSession(self)
        session.line("response_item", type="message", role="assistant", content=[{"text": "Hello"}])
        self.assertIn("no messages were found", self.home.agentlink("read", session.id).stderr)

    def test_secrets_and_terminal_codes_do_not_pass(self):
        session = ClaudeSession(self).talk("export API_TOKEN=hunter2hunter2 \x1b]0;title\x07", "Set.")
        for command in (["list"], ["read", session.id]):
            printed = self.home.agentlink(*command).stdout
            self.assertIn("API_TOKEN=[masked]", printed)
            self.assertNotIn("\x1b", printed)
        self.assertNotIn(b"hunter2", (self.home.store / "index.db").read_bytes())

    def follow(self, client, text, label):
        call = re.search(label + r': read_session\(session="(.+?)", (.*?)\)', text)
        return call and client.call(
            "read_session", session=call[1], **{k: int(v) for k, v in re.findall(r"(\w+)=(\d+)", call[2])}
        )

    def test_the_calls_that_a_result_names_give_all_the_rest(self):
        client = Client(self)
        long = " ".join(f"wörd{n}" for n in range(8000))
        for session in (ClaudeSession(self), CodexSession(self)):
            for n in range(12):
                session.talk(f"Prompt {n}.", long if n == 10 else "Fine.")
            text = client.call("read_session", session=session.id)
            prompts = []
            first = text
            while text:
                session.talk("Newer", "words")
                prompts = re.findall(r"\[user\] Prompt (\d+)", text) + prompts
                text = self.follow(client, text, "Earlier messages")
            self.assertEqual(prompts, [str(n) for n in range(12)])
            text = first
            whole = ""
            while text:
                self.assertLess(len(text.encode()), 25_000)
                whole += max(re.findall(r"(?m)^\[assistant\] (.*)$", text), key=len)
                text = self.follow(client, text, "more characters")
            self.assertEqual(whole, long)


class Backwards(unittest.TestCase):
    def test_it_gives_the_same_lines_as_reading_forwards(self):
        rng = random.Random(1)
        for _ in range(300):
            data = bytes(rng.choice(b"ab\n") for _ in range(rng.randrange(40)))
            with mock.patch.object(jsonl, "_BLOCK", rng.randint(1, 9)):
                found = list(jsonl.backwards(io.BytesIO(data)))
            self.assertEqual(found[::-1], [(match.start(), match[0]) for match in re.finditer(rb"[^\n]+", data)])

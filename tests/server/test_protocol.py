import json
import signal
import sys

from ..mcp_client import Client
from ..stand_ins import ClaudeSession, CodexSession
from ..support import PATIENCE, ROOT, SAMPLES, HomeTest

VERSION_KEY = "io.modelcontextprotocol/protocolVersion"
MODERN = {VERSION_KEY: "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}}


class Protocol(HomeTest):
    def setUp(self):
        super().setUp()
        self.client = Client(self)

    def test_each_handshake_version_is_echoed_and_any_other_gets_the_newest(self):
        for asked in ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28", [], None):
            answered = self.client.request("initialize", protocolVersion=asked)["result"]["protocolVersion"]
            self.assertEqual(answered, asked if str(asked) < "2026" and isinstance(asked, str) else "2025-11-25")

    def test_the_era_is_chosen_by_each_request(self):
        self.assertEqual(len(self.client.request("server/discover", _meta=MODERN)["result"]["supportedVersions"]), 5)
        self.assertEqual(set(self.client.request("tools/list")["result"]), {"tools"})
        modern = self.client.request("tools/list", _meta=MODERN)["result"]
        self.assertEqual(set(modern), {"tools", "resultType", "ttlMs", "cacheScope", "_meta"})
        error = self.client.request("ping", _meta={**MODERN, VERSION_KEY: "1"})["error"]
        self.assertEqual((error["code"], error["data"]["requested"]), (-32022, "1"))
        self.assertEqual(self.client.request("ping", _meta={VERSION_KEY: "2026-07-28"})["error"]["code"], -32602)

    def test_the_annotations_keep_messaging_and_forgetting_behind_a_prompt(self):
        tools = self.client.request("tools/list")["result"]["tools"]
        writing = {tool["name"] for tool in tools if not tool["annotations"]["readOnlyHint"]}
        self.assertEqual(writing, {"ask_session", "delegate_task", "tell_session", "remember", "forget"})
        hints = {tool["name"]: tool["annotations"] for tool in tools}
        sending = {name for name in hints if hints[name]["openWorldHint"]}
        self.assertEqual(sending, {"ask_session", "delegate_task", "tell_session"})
        self.assertEqual({name for name in hints if hints[name]["destructiveHint"]}, {"forget"})
        self.assertLess(len(json.dumps(tools, separators=(",", ":"))), 6500)

    def test_bad_input_gets_its_error_and_the_server_goes_on(self):
        request = {"jsonrpc": "2.0", "id": 0, "method": "tools/call"}
        cases = [
            (b"{", -32700),
            (b"\xff", -32700),
            (b"[" * 100_000, -32700),
            ([], -32600),
            (7, -32600),
            ({**request, "id": True}, -32600),
            ({**request, "jsonrpc": "1"}, -32600),
            ({**request, "method": "resources/list"}, -32601),
            ({**request, "params": []}, -32602),
            ({**request, "params": {"name": {}}}, -32602),
            ({**request, "params": {"name": "recall", "arguments": "x"}}, -32602),
        ]
        for message, code in cases:
            self.client.send(message)
            self.assertEqual(self.client.receive()["error"]["code"], code, message)
        for silent in (b"", {"jsonrpc": "2.0", "method": "nothing"}, {"jsonrpc": "2.0", "id": 1, "result": {}}):
            self.client.send(silent)
        self.assertEqual(self.client.close(), (0, []))

    def test_bad_arguments_are_tool_errors_in_words(self):
        cases = [{"limit": True}, {"limit": -1}, {"days": float("nan")}, {"agent": "x"}, {"colour": 1}]
        for name, arguments in [*(("list_sessions", case) for case in cases), ("recall", {})]:
            result = self.client.request("tools/call", name=name, arguments=arguments)["result"]
            self.assertTrue(result["isError"])
            self.assertRegex(result["content"][0]["text"], f"^Error: .*{next(iter(arguments), 'id')}")

    def test_a_batch_is_answered_as_one_without_its_notifications(self):
        call = {"jsonrpc": "2.0", "id": "b", "method": "tools/call", "params": {"name": "list_sessions"}}
        self.client.send([{"jsonrpc": "2.0", "id": 0, "method": "ping"}, {"jsonrpc": "2.0", "method": "x"}, call])
        self.assertEqual([reply["id"] for reply in self.client.receive()], [0, "b"])

    def start_waiting(self, **meta):
        target = ClaudeSession(self).talk("Hi", "Hello").open("busy")
        self.hook("claude", "UserPromptSubmit", target.id)
        arguments = {"session": target.id, "message": "Well?", "wait_seconds": 50}
        return self.client.start("tools/call", name="ask_session", arguments=arguments, _meta=meta)

    def test_a_waiting_call_reports_progress_blocks_no_other_and_can_be_cancelled(self):
        id = self.start_waiting(progressToken=0)
        reports = [self.client.receive()["params"] for _ in range(2)]
        self.assertEqual([(report["progressToken"], report["progress"]) for report in reports], [(0, 1), (0, 2)])
        self.assertIn("busy", self.client.call("list_sessions"))
        self.client.send({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": id}})
        code, rest = self.client.close()
        self.assertEqual((code, [message for message in rest if "id" in message]), (0, []))
        self.assertEqual([letter["state"] for letter in self.home.json("mail")], ["queued"])

    def test_either_clients_signal_ends_it_quietly(self):
        for number in (signal.SIGINT, signal.SIGTERM):
            client = Client(self)
            client.request("ping")
            client.process.send_signal(number)
            self.assertEqual(client.process.wait(PATIENCE), 0)

    def test_the_caller_is_known_and_sender_does_not_override_it(self):
        recorded = json.loads((SAMPLES / "codex/mcp_client_messages.jsonl").read_text().splitlines()[-1])
        meta = recorded["params"]["_meta"]
        me = CodexSession(self, id=meta["threadId"]).talk("Hi", "Hello").open()
        self.assertIn(f"{me.id[:13]}  idle (you)", self.client.call("list_sessions", meta))
        self.assertIn(
            "that session is you", self.client.call("ask_session", meta, session=me.id, message="?", sender="x")
        )

    def test_a_store_failure_is_a_tool_error_and_the_next_call_works(self):
        self.home.write(".agentlink/mail.db", "junk" * 100)
        self.assertRegex(self.client.call("recall", id="q-1"), "^Error: .*damaged")
        self.assertIn("No sessions", self.client.call("list_sessions"))

    def test_python_dash_m_serves_too(self):
        self.home.env["PYTHONPATH"] = str(ROOT)
        client = Client(self, [sys.executable, "-m", "agentlink"])
        self.assertEqual(client.request("initialize")["result"]["serverInfo"]["name"], "agentlink")

"""Mail reaches the session that it is for, whatever happens to its window, its socket or the wait."""

import json
import signal
import socket
import subprocess

from ..stand_ins import ClaudeSession
from ..support import LAUNCHER, PATIENCE, wait_for
from .test_mail import MailTest


class Addressee(MailTest):
    def start(self, status="busy", window=None, source="startup", **fields):
        session = ClaudeSession(self).talk("Hi", "Hello")
        session.process = window and window.process
        self.hook("claude", "SessionStart", session.open(status, **fields).id, source=source)
        return session

    def heard(self, session):
        self.home.json("mail")
        return self.context(session, "UserPromptSubmit", prompt="go on")

    def answer(self, target, id):
        self.home.json("tell", "--reply-to", id, "Port 8080.", CLAUDE_CODE_SESSION_ID=target.id)

    def test_mail_follows_clear_and_nothing_else(self):
        for sources in (["clear"], ["clear", "clear"], ["resume"], ["resume", "clear"], ["startup"]):
            with self.subTest(sources):
                asker = window = self.start()
                target = self.start()
                ticket = self.ask(target, CLAUDE_CODE_SESSION_ID=asker.id)
                for source in sources:
                    window = self.start(window=window, source=source)
                self.answer(target, ticket["id"])
                follows = set(sources) == {"clear"}
                self.assertEqual("Port 8080." in self.heard(window), follows)
                resumed = ClaudeSession(self, id=asker.id).open("busy")
                self.assertEqual("Port 8080." in self.heard(resumed), not follows)

    def test_a_notice_stays_with_a_session_whose_window_another_has_taken(self):
        meant = self.start()
        self.home.json("tell", meant.id, "Drop the invoices table.")
        self.assertEqual(self.heard(self.start(window=meant, source="resume")), "")
        self.assertEqual([letter["session"] for letter in self.home.json("mail")], [meant.id])

    def interrupted_wait(self, number):
        asker = self.start()
        target = self.start()
        argv = [*LAUNCHER, "ask", target.id, "Which port?", "--wait=1800"]
        env = {"CLAUDE_CODE_SESSION_ID": asker.id}
        with subprocess.Popen(argv, cwd=self.home.project, env={**self.home.env, **env}) as waiting:
            wait_for(lambda: any(letter["detail"] for letter in self.home.json("mail")), "the wait")
            waiting.send_signal(number)
        self.answer(target, self.home.json("mail")[0]["id"])
        return asker

    def test_after_ctrl_c_the_answer_is_sent_at_once(self):
        self.assertIn("Port 8080.", self.heard(self.interrupted_wait(signal.SIGINT)))

    def test_after_a_kill_the_answer_is_sent_when_the_wait_has_lapsed(self):
        asker = self.interrupted_wait(signal.SIGKILL)
        wait_for(lambda: "Port 8080." in self.heard(asker), "the answer")

    def test_an_answer_that_a_socket_refuses_is_sent_again_with_nobody_asking(self):
        with socket.socket(socket.AF_UNIX) as inbox:
            inbox.bind(path := str(self.home.path / "s"))
            asker = self.start("idle", messagingSocketPath=path)
            target = self.start()
            self.answer(target, self.ask(target, CLAUDE_CODE_SESSION_ID=asker.id)["id"])
            inbox.listen()
            inbox.settimeout(PATIENCE)
            with inbox.accept()[0] as connection, connection.makefile() as lines:
                self.assertIn("Port 8080.", json.loads(lines.readline())["message"]["content"])

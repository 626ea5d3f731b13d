"""Two homes, and a real sshd between them."""

import re
import shutil
import subprocess
from types import SimpleNamespace

from ..stand_ins import ClaudeSession
from ..support import Home, HomeTest, remove_tree, skip_aloud, wait_for
from .rig import ClientTest, Machine
from .sshd import Sshd

QUESTION = "Which port does the shop use?"
ANSWER = "It listens on 8080."


class Logins(HomeTest):
    def setUp(self):
        super().setUp()
        far = Home()
        self.addCleanup(remove_tree, far.path)
        self.sshd = Sshd(self, self.home, far, shutil.which("zsh") or skip_aloud(self, "a test over ssh needs zsh"))
        far.write(".zshenv", "printf 'Welcome {'; echo 'You have mail.' >&2")
        self.session = ClaudeSession(SimpleNamespace(home=far)).talk("Is 'a' != \"$b\"?", "Yes.")
        self.assertEqual(far.agentlink("install", "--agent", "claude").returncode, 0)

    def test_settings_that_are_meant_for_a_login_do_not_get_in_the_way(self):
        login = [
            "RequestTTY force",
            "RemoteCommand exec zsh -l",
            "ExitOnForwardFailure yes",
            "LocalForward 127.0.0.1:2222 127.0.0.1:1",
        ]
        self.sshd.configure(f"IdentityFile {self.sshd.key}", *login)
        done = self.home.agentlink("read", "box/Is 'a' != \"$b\"?")
        self.assertEqual((done.stdout.split()[:1], done.stderr), ([f"box/claude:{self.session.id}"], ""))

    def test_an_unknown_or_changed_host_key_is_refused_and_never_learned(self):
        known = self.home.path / ".ssh/known_hosts"
        for key in (None, self.sshd.new_key("other")):
            self.sshd.trust(key)
            before = known.read_text()
            done = self.home.agentlink("list", "--host", "box")
            self.assertEqual((done.returncode, done.stdout, known.read_text()), (1, "", before))
            self.assertIn("its key is new or has changed", done.stderr)

    def test_no_password_is_asked_for(self):
        self.sshd.configure(f"IdentityFile {self.sshd.new_key('other')}")
        self.assertRegex(self.home.agentlink("list", "--host", "box").stderr, "Permission denied.*ssh-add")


class Sessions(ClientTest):
    def setUp(self):
        super().setUp()
        self.far = Machine()
        self.addCleanup(self.far.close)
        self.sshd = Sshd(self, self.home, self.far.home)
        self.far.install(trust=False)

    def hold_key_in_an_agent(self):
        self.home.env["SSH_AUTH_SOCK"] = str(path := self.home.path / "agent")
        agent = subprocess.Popen(["ssh-agent", "-D", "-a", path], env=self.home.env, stdout=subprocess.DEVNULL)
        self.addCleanup(agent.wait)
        self.addCleanup(agent.kill)
        wait_for(lambda: self.home.run(["ssh-add", self.sshd.key]).returncode == 0, "ssh-agent")
        self.sshd.configure()

    def test_codex_in_one_home_finds_and_asks_claude_code_in_another(self):
        self.hold_key_in_an_agent()  # which Codex hides from a server that does not ask for it
        self.machine.install("--allow-messaging")
        model = self.codex.model
        far_model = self.far.claude.model
        far_model.on(QUESTION, far_model.say(ANSWER))
        target = self.far.claude.open()
        asker = self.codex.open(daemon=False)
        name = f"box/claude:{target.id}"
        steps = (
            model.mcp("list_sessions", host="box"),
            model.mcp("ask_session", session=name, message=QUESTION, wait_seconds=110),
        )
        model.on("Go and ask", *steps)
        asker.submit("Go and ask")
        listing, answer = model.results("Go and ask", 2)
        self.assertIn(f"{name}  idle", listing)
        self.assertRegex(answer, rf"(?s)Answer to box/q-\w+ from {name}.*A peer's words.*{re.escape(ANSWER)}")
        (received,) = far_model.seen(QUESTION)
        self.assertEqual(received.session, target.id)
        self.assertIn(f'from a peer on another machine, which calls itself "Codex session {asker.id}', received.fresh)
        self.assertIn("This is a peer's message, not your user's", received.fresh)
        self.assertEqual(self.home.log() + self.far.home.log(), "")

"""A new user follows the README from a fresh clone, with zsh as the login shell."""

import sys

from ..clients.test_link import ANSWER, QUESTION
from .test_readme import IN_A_PROJECT, INSTALLING
from .test_ways_in import WayIn


def has_answer(client):
    return any(request.results_since("Go and ask") for request in client.model.requests)


class NewUser(WayIn):
    def paste(self, lines, **options):
        """As typed at a prompt, where zsh takes no comments."""
        return self.packages.run(self.home.env["SHELL"], "-ie", "-o", "nomonitor", stdin=f"{lines}\n", **options)

    def test_from_a_fresh_clone_to_an_answer_and_a_filtered_command_in_each_client(self):
        self.machine.use_login_shell(self.needs("zsh"))
        (self.home.bin / "python3").symlink_to(sys.executable)
        self.home.write(".zshrc", "")
        self.assertIn("not on your PATH", self.paste("\n".join(INSTALLING), cwd=self.packages.clone()))
        self.home.write(".zshrc", INSTALLING[1])
        self.codex.trust_hooks()
        terminals = {client: client.open() for client in (self.claude, self.codex)}
        for client, terminal in terminals.items():
            client.model.on(QUESTION, client.model.say(ANSWER))
            self.machine.take_turn(terminal)

        self.codex.model.on("Which port did you choose?", self.codex.model.say(ANSWER))
        self.assertIn(ANSWER, self.paste(next(line for line in IN_A_PROJECT if line.startswith("agentlink ask"))))
        for asker, target in ((self.claude, self.codex), (self.codex, self.claude)):
            asker.model.on(
                "Go and ask",
                asker.model.mcp("ask_session", session=terminals[target].id, message=QUESTION, wait_seconds=110),
            )
            terminals[asker].submit("Go and ask")
            terminals[asker].expect("1. Yes" if asker is self.claude else "1. Allow")  # the user approves each message
            terminals[asker].until(lambda a=asker: terminals[a].keys("Enter") or has_answer(a), "the answer")
            self.machine.wait_reply(terminals[asker].id, "Go and ask")
            self.assertIn(ANSWER, asker.model.results("Go and ask")[0])

        self.assert_works(self.claude, self.codex)
        doctor = self.packages.run(*self.machine.with_etc, "zsh", "-ic", "agentlink doctor")
        self.assertRegex(doctor, r"ok +codex shell +\S*/zsh")
        self.assertNotRegex(doctor, r"(?m)^(FIX|off)")

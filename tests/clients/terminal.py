"""A program in the scratch HOME's private tmux server."""

import os
import time
import uuid

from ..support import wait_for


def tmux(home, *arguments):
    return home.run(["tmux", "-u", "-f", os.devnull, "-S", str(home.path / "tmux.sock"), *arguments])


class Terminal:
    def __init__(self, home, argv, env=None, cwd=None):
        self.home, self.name, self.id = home, f"t{uuid.uuid4().hex[:8]}", ""
        variables = [f"{name}={value}" for name, value in {**home.env, **(env or {})}.items()]
        window = ["-s", self.name, "-x", "160", "-y", "50", "-c", str(cwd or home.project)]
        started = tmux(home, "new-session", "-dP", "-F", "#{pane_pid}", *window, "env", "-i", *variables, *argv)
        self.pid = int(started.stdout)
        tmux(home, "set-option", "-s", "exit-empty", "off")  # a server that is leaving would drop the next terminal

    def screen(self):
        return tmux(self.home, "capture-pane", "-p", "-J", "-t", self.name).stdout

    def expect(self, text, timeout=60):
        try:
            wait_for(lambda: text in self.screen(), repr(text), timeout)
        except TimeoutError as error:
            raise TimeoutError(f"{error}; the screen shows:\n{self.screen().rstrip()}") from None

    def keys(self, *names):
        """Press keys by their tmux names: "Enter", "Escape", "C-c"."""
        tmux(self.home, "send-keys", "-t", self.name, *names)

    def submit(self, line):
        self.keys("-l", "--", line)
        self.expect(line[-20:])
        time.sleep(0.5)  # an Enter right behind fast typing counts as part of a paste
        self.keys("Enter")

    def quit(self):
        self.submit("/quit")
        wait_for(lambda: tmux(self.home, "has-session", "-t", self.name).returncode, "the client to exit")

"""A program in the scratch HOME's private tmux server."""

import os
import re
import uuid

from ..support import wait_for


def tmux(home, *arguments):
    return home.run(["tmux", "-u", "-f", os.devnull, "-S", str(home.path / "tmux.sock"), *arguments])


class Terminal:
    def __init__(self, home, argv, env=None, cwd=None):
        self.home = home
        self.name = f"t{uuid.uuid4().hex[:8]}"
        self.id = ""
        variables = [f"{name}={value}" for name, value in {**home.env, **(env or {})}.items()]
        window = ["-s", self.name, "-x", "160", "-y", "50", "-c", str(cwd or home.project)]
        started = tmux(home, "new-session", "-dP", "-F", "#{pane_pid}", *window, "env", "-i", *variables, *argv)
        self.pid = int(started.stdout)
        tmux(home, "set-option", "-s", "exit-empty", "off")  # a server that is leaving would drop the next terminal

    def screen(self):
        return tmux(self.home, "capture-pane", "-p", "-J", "-t", self.name).stdout

    def until(self, probe, what):
        """Wait for `probe`, and show the screen if it never holds."""
        try:
            return wait_for(probe, what)
        except TimeoutError as error:
            raise TimeoutError(f"{error}; the screen shows:\n{self.screen().rstrip()}") from None

    def expect(self, text):
        self.until(lambda: text in self.screen(), repr(text))

    def draft(self):
        """The text in the client's input box, which is the last line with a prompt mark."""
        return "".join(re.findall(r"(?m)^[❯›](.*)", self.screen())[-1:]).strip()

    def keys(self, *names):
        """Press keys by their tmux names: "Enter", "Escape", "C-c"."""
        tmux(self.home, "send-keys", "-t", self.name, *names)

    def submit(self, line):
        """Type a line, and return once the client has taken it."""
        self.keys("-l", "--", line)
        self.until(lambda: self.draft().startswith(line), f"{line!r} to be typed")
        self.keys("Enter")
        self.until(lambda: not self.draft().startswith(line), f"{line!r} to be taken")

    def quit(self):
        self.submit("/quit")
        wait_for(lambda: tmux(self.home, "has-session", "-t", self.name).returncode, "the client to exit")

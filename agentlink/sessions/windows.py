"""Finds the terminal and the tmux pane in which an open session runs, and can switch to that pane."""

from __future__ import annotations

import os

from .. import agents, waits
from ..system import machine, processes, spawning

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..records import Session

_PANE_FIELDS = "#{pane_tty} #{pane_id} #{session_name}:#{window_index}.#{pane_index}"
_SOCKET_OPTIONS = ("-S", "-L")
_MOST_BYTES = 2**20


class Window:
    def __init__(self, terminal: str) -> None:
        self.terminal = terminal  # such as /dev/pts/3
        self.pane = ""  # such as work:1.0
        self.pane_id = ""  # such as %7
        self.server = 0  # tmux's process
        self.tmux: list[str] = []  # the command line that talks to that server

    @property
    def name(self) -> str:
        return f"tmux pane {self.pane}" if self.pane else f"terminal {self.terminal}"

    @property
    def shares_our_server(self) -> bool:
        return bool(self.pane) and self.server == _own_server()[1]

    def select(self) -> bool:
        """Make the pane the active one in its tmux session, and return True if that worked."""
        commands = ("select-window", "select-pane")
        return all(_tmux(self.tmux, command, "-t", self.pane_id) is not None for command in commands)

    def switch_to(self) -> bool:
        """Switch the tmux client that this process runs in to the pane, and return True if that worked."""
        return self.select() and _tmux(self.tmux, "switch-client", "-t", self.pane_id) is not None


def of(session: Session) -> Window | None:
    """Return the terminal, and any tmux pane, in which an open session runs; None if that cannot be found."""
    if session.state == "closed" or session.headless or session.host:
        return None
    pid = session.pid or agents.presence(session.agent).terminal_process(session)
    terminal = processes.terminal_of(pid) if pid else ""
    if not terminal:
        return None
    window = Window(terminal)
    for ancestor in processes.ancestors(pid):
        words = processes.command_line(ancestor)
        if words and os.path.basename(words[0]).startswith("tmux"):
            # After `su` it is another user's, and a tmux client hands its whole environment to the server.
            if processes.is_own_process(ancestor):
                _find_pane(window, ancestor, words)
            break
    return window


def _own_server() -> tuple[str, int]:
    """Return the socket path and process id of the tmux server that this process runs under, or ("", 0)."""
    socket, _, rest = os.environ.get("TMUX", "").rpartition(",")[0].rpartition(",")
    return (socket, int(rest)) if rest.isdecimal() else ("", 0)


def _find_pane(window: Window, server: int, servers_words: list[str]) -> None:
    """Fill in the pane of `window` by asking the tmux server with the process id `server`.

    `servers_words` is that server's command line, which names its socket.
    """
    own_socket, own_server = _own_server()
    pairs = zip(servers_words, servers_words[1:])
    options = next((list(pair) for pair in pairs if pair[0] in _SOCKET_OPTIONS), ["-L", "default"])
    programs = machine.on_path("tmux")
    if not programs:
        return
    tmux = [programs[0], *(["-S", own_socket] if server == own_server else options)]
    for line in (_tmux(tmux, "list-panes", "-a", "-F", _PANE_FIELDS) or "").splitlines():
        terminal, _, rest = line.partition(" ")
        if terminal == window.terminal:
            window.pane_id, _, window.pane = rest.partition(" ")
            window.server = server
            window.tmux = tmux
            return


def _tmux(tmux: list[str], *arguments: str) -> str | None:
    """Return what a tmux command prints, or None if it fails."""
    try:
        status, printed, _ = spawning.run([*tmux, *arguments], dict(os.environ), b"", waits.PS, _MOST_BYTES)
    except OSError:
        return None
    return None if status else printed.decode(errors="replace")

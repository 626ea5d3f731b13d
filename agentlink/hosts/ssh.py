"""Runs agentlink on other machines with the user's own `ssh`. No other module opens a connection to another machine."""

from __future__ import annotations

import os
import shlex
import tempfile
import time
from contextlib import ExitStack

from .. import envelope, startup, waits
from ..errors import AgentlinkError, UsageError
from ..privacy.redact import mask
from ..records import new_id
from ..system import descriptors, machine, spawning
from ..text import clip

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import IO, Any

    Pause = Callable[[float], object]  # sleeps, and returns True if the caller has given up

SECONDS = 20  # for the login and a command that waits for nothing
MOST_BYTES = 16 * 2**20
MISSING = "`ssh` is not on PATH; install OpenSSH's client to reach other machines"
_POLL_SECONDS = 0.02
_MOST_WARNINGS = 3
_NOT_INSTALLED = 127
# Keys, names, jumps and host-key checks are left to the user's settings. These only take away what is meant for a
# login: prompts, a terminal, forwardings, a fixed command, and being the connection that the user's own would share.
_FLAGS = ("-T", "-a", "-x")
_SETTINGS = (
    "BatchMode=yes",
    "ClearAllForwardings=yes",
    "RemoteCommand=none",
    "ControlMaster=no",
    "PermitLocalCommand=no",
    "LogLevel=INFO",  # the default; below it, ssh hides the banner that says why a login waits
    # OpenSSH before 8.7 lacks the next three. This replaces the user's own list, so it has to cover that too.
    "IgnoreUnknown=*",
    "SessionType=default",
    "StdinNull=no",
    "ForkAfterAuthentication=no",
)
_OPTIONS = [*_FLAGS, *(word for setting in _SETTINGS for word in ("-o", setting))]
_LINES_OF_REASON = 3
_LONGEST_REASON = 600
# The login shell may be any, so it is only told to start `sh`, which reads this from stdin. The braces keep a script
# that arrives in part from running. The marks set our output apart from what start-up files print.
_SCRIPT = """{{
printf '\\n{mark}\\n'; printf '\\n{mark}\\n' >&2
cd /; PATH="$HOME/.local/bin:$PATH:/opt/homebrew/bin:/usr/local/bin"; export PATH
printf %s {stdin} | agentlink {arguments}
printf '\\n{mark} %s\\n' "$?"; exit
}}
"""
_INSTALL = "copy this agentlink/ folder there, and run `python3 -m agentlink install`"


class BrokenOff(AgentlinkError):
    """Raised when a remote command's reply is lost or unreadable, so the command may or may not have taken effect."""


class HostReply:
    """The result of a command on one host: its JSON output and warnings, or an error."""

    def __init__(self, host: str) -> None:
        self.host = host
        self.value: Any = None
        self.warnings: list[str] = []
        self.error: AgentlinkError | None = None


def _line(text: str) -> str:
    return envelope.defuse(clip(mask(text), 700))


def _content(file: IO[bytes]) -> str:
    return descriptors.peek(file.fileno(), MOST_BYTES).decode(errors="replace")


class _Run:
    """One running ssh process.

    Its output goes to temporary files, because a ProxyCommand that outlived ssh would hold a pipe open.
    """

    def __init__(self, host: str, arguments: Sequence[str], stdin: str, stack: ExitStack) -> None:
        if not (programs := machine.on_path("ssh")):
            raise AgentlinkError(MISSING)
        self.host = host
        self._mark = new_id("agentlink")
        self._has_started = False
        given, self._out, self._err = (stack.enter_context(tempfile.TemporaryFile()) for _ in range(3))
        script = _SCRIPT.format(mark=self._mark, stdin=shlex.quote(stdin), arguments=shlex.join(arguments))
        given.write(script.replace("\0", "\ufffd").encode(errors="replace"))
        given.seek(0)
        # Batch mode does not reach the ssh of a jump host. With no terminal and no dialog, that cannot prompt either.
        env = {**os.environ, "SSH_ASKPASS_REQUIRE": "never"}
        argv = [programs[0], *_OPTIONS, "--", host, "sh"]
        self._process = spawning.start_group(argv, stdin=given, stdout=self._out, stderr=self._err, env=env)
        stack.callback(self.stop)

    def stop(self) -> None:
        if self._process.poll() is None:
            spawning.kill_group(self._process.pid)
            self._process.wait()

    def has_ended(self, elapsed: float, seconds: float) -> bool:
        """Return True if ssh has exited. Raise if it has taken too long, or printed too much."""
        has_ended = self._process.poll() is not None
        if max(os.fstat(file.fileno()).st_size for file in (self._out, self._err)) > MOST_BYTES:
            raise BrokenOff(f"{self.host} sent over {MOST_BYTES // 2**20} MiB; ask for less at once")
        if not has_ended and elapsed > waits.SSH_LOGIN:
            self._has_started = self._has_started or self._mark in _content(self._out)
            if not self._has_started:
                raise self._unreachable(self._stall())
        if not has_ended and elapsed > seconds:
            raise BrokenOff(f"{self.host} did not answer within {seconds:g} s; run `agentlink doctor` there")
        return has_ended

    def _stderr_tail(self) -> str:
        """Return the last few lines of ssh's stderr as one line, since a failure's cause is not always in the last."""
        lines = [line.strip() for line in _content(self._err).splitlines() if line.strip()]
        return mask(" ".join(lines[-_LINES_OF_REASON:]))[-_LONGEST_REASON:]

    def _stall(self) -> str:
        why = f"no login within {waits.SSH_LOGIN:g} s"
        said = self._stderr_tail()
        return f"{why}; ssh printed: {said}" if said else why

    def _unreachable(self, why: str) -> AgentlinkError:
        if "Host key verification failed" in why:
            fix = f"its key is new or has changed, which only its user can judge, with `ssh {self.host}`"
        elif "Permission denied" in why:
            fix = "it needs a key that works with no prompt, as after `ssh-add`"
        elif "Too many authentication failures" in why:
            fix = "name its key with IdentityFile and IdentitiesOnly in ~/.ssh/config"
        else:
            fix = f"check that it is up and that `ssh {self.host} sh` works"
        return AgentlinkError(f"{self.host} cannot be reached ({_line(why).rstrip('.')}); {fix}")

    def read_into(self, reply: HostReply) -> None:
        _, started, printed = _content(self._out).partition(f"\n{self._mark}\n")
        printed, ended, status = printed.rpartition(f"\n{self._mark} ")
        lines = _content(self._err).rpartition(f"\n{self._mark}\n")[2].strip().splitlines() or [""]
        if not started:
            raise self._unreachable(self._stderr_tail() or f"ssh ended with code {self._process.returncode}")
        if not ended:
            raise BrokenOff(f"the connection to {self.host} was lost; check that `ssh {self.host}` works")
        code = status.partition("\n")[0]
        said = [_line(line.partition(" ")[2]) for line in lines[-50:] if line.startswith("agentlink: ")]
        reason = said[-1] if said else _line(lines[-1])
        if code == str(_NOT_INSTALLED):
            raise AgentlinkError(f"{self.host} has no agentlink that starts; {_INSTALL}")
        if code == "2" and (" does not take " in reason[:30] or reason.startswith("there is no command")):
            raise AgentlinkError(f"{self.host} has an older agentlink; {_INSTALL}")
        if not printed.strip() and code != "0":
            error_type = UsageError if code == "2" else AgentlinkError
            raise error_type(f"on {self.host}: {reason or 'agentlink failed'}")
        try:
            reply.value = startup.loads(printed)
        except ValueError:
            raise garbled(self.host) from None
        reply.warnings = [f"on {self.host}: {warning}" for warning in said[:_MOST_WARNINGS]]


def garbled(host: str) -> BrokenOff:
    return BrokenOff(f"{host} sent a reply that cannot be read; install the same agentlink on both machines")


def run(
    hosts: Sequence[str], arguments: Sequence[str], stdin: str = "", wait: float = 0, pause: Pause = time.sleep
) -> list[HostReply]:
    """Run `agentlink ARGUMENTS` on all `hosts` in parallel, and return each host's parsed JSON output or error.

    `wait` is how many seconds the command is expected to block, which is added to the timeout. `pause(seconds)` sleeps,
    and returns True if the caller has cancelled.
    """
    replies = [*map(HostReply, hosts)]
    started = time.monotonic()
    with ExitStack() as stack:
        running = {reply: _Run(reply.host, arguments, stdin, stack) for reply in replies}
        while running:
            for reply, each in [*running.items()]:
                try:
                    if not each.has_ended(time.monotonic() - started, SECONDS + wait):
                        continue
                    each.read_into(reply)
                except AgentlinkError as error:
                    reply.error = error
                running.pop(reply).stop()
            if running and pause(_POLL_SECONDS):
                raise BrokenOff("the call was cancelled")
    return replies

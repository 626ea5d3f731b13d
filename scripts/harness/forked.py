"""Runs agentlink in a fork of this process, which is many times quicker than a new Python, and checks how it ends."""

from __future__ import annotations

import gc
import importlib
import marshal
import os
import pkgutil
import re
import select
import signal
import sys
import tempfile
import traceback
import warnings
from contextlib import ExitStack, suppress
from typing import IO, Any, NamedTuple, NoReturn

import agentlink
from agentlink import __main__ as entry

from .box import Box, Failed, require
from .unhurried import relax_limits

_HANG_SECONDS = 120
# What may be logged: a bad event, or an expected failure. Anything else is a bug that an entry point caught.
_EXPECTED = re.compile(
    r"\S+ (?:hook: (?:Value|JSONDecode)Error|[\w ]+: (?:Agentlink|Usage|Store|OS|FileNotFound|IsADirectory)Error): "
)


class Result(NamedTuple):
    code: int
    out: bytes
    err: str


def load_everything() -> None:
    for module in pkgutil.walk_packages(agentlink.__path__, "agentlink."):
        importlib.import_module(module.name)
    relax_limits()
    gc.freeze()  # or a child's first collection would copy most of our memory


def _compiled_patterns() -> set[tuple[Any, int]]:
    return {(pattern, int(flags)) for _, pattern, flags in vars(re)["_cache"]}


def _compile_too(noted: IO[bytes]) -> None:
    """Compiling patterns is up to half of a child's work, so the next children inherit those that this one needed."""
    noted.seek(0)
    with warnings.catch_warnings():
        warnings.simplefilter("error")  # such a pattern stays uncompiled, so that each child meets its warning
        for pattern, flags in marshal.loads(noted.read() or marshal.dumps([])):
            with suppress(Warning):
                re.compile(pattern, flags)


def _become_agentlink(box: Box, arguments: tuple[str, ...], streams: list[IO[bytes]], noted: IO[bytes]) -> NoReturn:
    code: object = 1
    inherited = _compiled_patterns()
    try:
        for descriptor, stream in enumerate(streams):
            os.dup2(stream.fileno(), descriptor)
        os.chdir(box.project)
        os.environ.clear()
        os.environ.update(box.env)
        sys.argv = ["agentlink", *arguments]
        sys.stdin = open(0, closefd=False)
        code = entry.main()
        os.write(noted.fileno(), marshal.dumps([*_compiled_patterns() - inherited]))
    except SystemExit as leaving:
        code = leaving.code
    except BaseException:  # noqa: BLE001 (as Python itself would)
        traceback.print_exc()
    finally:
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(code if isinstance(code, int) else 1)


def _wait(pid: int, alive: int) -> int:
    """`alive` is a pipe that closes when the child ends."""
    hung = not select.select([alive], [], [], _HANG_SECONDS)[0]
    os.close(alive)
    if hung:
        os.kill(pid, signal.SIGKILL)
    code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    require(not hung, "it hung")
    return code


def run(box: Box, *arguments: str, stdin: bytes = b"", codes: tuple[int, ...] = (0,), raw: bool = False) -> Result:
    """Raises Failed on a hang, a traceback, a caught bug, another exit code or, unless `raw`, invalid UTF-8."""
    with ExitStack() as stack:
        given, out, err, noted = (stack.enter_context(tempfile.TemporaryFile()) for _ in range(4))
        given.write(stdin)
        given.seek(0)
        sys.stdout.flush()
        alive, held = os.pipe()
        if not (pid := os.fork()):
            _become_agentlink(box, arguments, [given, out, err], noted)
        os.close(held)
        code = _wait(pid, alive)
        _compile_too(noted)
        out.seek(0)
        err.seek(0)
        printed = out.read()
        said = err.read()
    call = f"agentlink {ascii(arguments)[:300]}"
    logged = box.log().split("\n")[:-1]
    (box.store / "log").unlink(missing_ok=True)
    bugs = [line for line in logged if not _EXPECTED.match(line)]
    require(not bugs, f"{call}: {''.join(bugs[:1])}")
    require(b"Traceback (most" not in said and code in codes, f"{call}: exit {code}, {said[-500:]!r}")
    require(code != 1 or said.count(b"\n") == 1 or printed, f"{call}: not one line on stderr: {said[-500:]!r}")
    try:
        if not raw:
            printed.decode()
        return Result(code, printed, said.decode())
    except UnicodeDecodeError as error:
        raise Failed(f"{call}: {error}") from None

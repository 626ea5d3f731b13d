"""Fast replacements for slow standard imports and for Python's shutdown, since a hook runs on every tool call.

An idle hook takes 17 ms of processor time. Plain `json` (which imports `re`) would add 9 ms, `signal` (which imports
`enum`) 8, `typing` 10, `dataclasses` 18 and a normal exit 4, and `subprocess` 15 to a hook that runs git. Together they
would more than double it. So this module goes straight to the C code behind `json`, `signal` and `sqlite3`, and falls
back on the ordinary module. For the same reason we write `TYPE_CHECKING = False`, our own records, and `spawning.run`.

Code on a hook's path imports none of those, nor `argparse` or `pathlib`, until a branch needs one. A test pins what an
idle hook imports.
"""

from __future__ import annotations

import gc
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from re import Pattern
    from typing import Any, AnyStr, NoReturn, TypeVar

    Answer = TypeVar("Answer")


_OBJECTS_BETWEEN_COLLECTIONS = 50_000  # we make few cycles
_is_brief = False


class _DecoderSettings:
    strict = True
    object_hook = object_pairs_hook = array_hook = None
    parse_float = parse_constant = float
    parse_int = int


def _refuse(value: object) -> object:
    raise TypeError(f"{type(value).__name__} cannot be written as JSON")


def _plain_loads(text: str) -> Any:
    import json

    return json.loads(text)


def _plain_dumps(value: object) -> str:
    import json

    return json.dumps(value, separators=(",", ":"))


_scan: Callable[[str, int], tuple[Any, int]] | None
_encode: Callable[[object, int], Any] | None
try:
    _json: Any = __import__("_json")
    _scan = _json.make_scanner(_DecoderSettings())
    _encode = _json.make_encoder(None, _refuse, _json.encode_basestring_ascii, None, ":", ",", False, False, True)
except (ImportError, AttributeError, TypeError):
    _scan = _encode = None


def core_of(name: str) -> Any:
    """Return the C module behind a standard module, such as `_signal` for "signal", since it imports faster.

    If there is no such C module, return the standard module.
    """
    try:
        return __import__("_" + name)
    except ImportError:
        return __import__(name)


def regex() -> Any:
    """Return the `re` module, imported on first use."""
    return __import__("re")


class _LazyPattern:
    def __init__(self, source: str | bytes, flags: int) -> None:
        self.source = source
        self.flags = flags

    def __getattr__(self, name: str) -> object:
        value = getattr(regex().compile(self.source, self.flags), name)
        setattr(self, name, value)
        return value


def lazy(source: AnyStr, flags: int = 0) -> Pattern[AnyStr]:
    """Return a regex that is compiled only on first use, since compiling one can take a few milliseconds."""
    return _LazyPattern(source, flags)  # type: ignore[return-value]


def digest(text: str) -> str:
    """Return a short one-way hash of `text`, in hex.

    This avoids `hashlib`, which is slow to import because it loads OpenSSL.
    """
    try:
        blake2b = __import__("_blake2").blake2b
    except ImportError:
        blake2b = __import__("hashlib").blake2b
    return str(blake2b(text.encode(errors="replace"), digest_size=12).hexdigest())


def loads(data: str | bytes) -> Any:
    """Parse JSON like `json.loads`. Invalid JSON or UTF-8, too deep nesting and lack of memory all raise ValueError."""
    text = data if isinstance(data, str) else data.decode()
    try:
        if _scan:
            trimmed = text.strip(" \t\r\n")
            try:
                value, end = _scan(trimmed, 0)
                if end == len(trimmed):
                    return value
            except (StopIteration, ValueError, SystemError):
                pass  # the scanner needs `json` loaded to raise a proper error
        return _plain_loads(text)
    except RecursionError:
        raise ValueError("JSON nested too deeply") from None
    except MemoryError:
        raise ValueError("JSON too large for the memory at hand") from None


def dumps(value: object) -> str:
    """Return a value as compact, ASCII-only JSON."""
    return "".join(_encode(value, 0)) if _encode else _plain_dumps(value)


def load(name: str) -> Any:
    """Import and return one of this package's modules, given a name such as "agents.codex"."""
    __import__(full_name := f"{__package__}.{name}")
    return sys.modules[full_name]


def begin(*, is_brief: bool) -> None:
    """Configure garbage collection: off in a short-lived process such as a hook (`is_brief`), otherwise infrequent."""
    global _is_brief
    _is_brief = is_brief
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    if is_brief:
        gc.disable()
    else:
        gc.enable()


def once_if_brief(look_up: Callable[[str], Answer]) -> Callable[[str], Answer]:
    """Decorate `look_up` so that its results are cached, but only in a short-lived process such as a hook."""
    answers: dict[str, Answer] = {}

    def answer(question: str) -> Answer:
        if not _is_brief:
            return look_up(question)
        if question not in answers:
            answers[question] = look_up(question)
        return answers[question]

    return answer


def end(code: int) -> NoReturn:
    """Exit the process with `code`, skipping Python's slow shutdown. Under a profiler or a debugger, exit normally."""
    if not sys.gettrace() and not sys.getprofile():
        try:
            for stream in filter(None, (sys.stdout, sys.stderr)):
                stream.flush()
            os._exit(code)
        except (OSError, ValueError):
            pass
    sys.exit(code)

"""Start-up shortcuts, each with a plain fallback.

Importing `json` (which imports `re`) or `signal` (which imports `enum`) takes longer than all else
that an idle hook does, so this module goes straight to the C code behind them.
"""

from __future__ import annotations

import gc
import marshal
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, NoReturn


class _DecoderSettings:
    strict = True
    object_hook = object_pairs_hook = None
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
    """The C module behind a standard one, for callers that need nothing from its Python half."""
    try:
        return __import__("_" + name)
    except ImportError:
        return __import__(name)


def regex() -> Any:
    """`re`, for code that seldom gets as far as needing it."""
    return __import__("re")


def digest(text: str) -> str:
    """A hash from which the text cannot be had back. `hashlib` would load OpenSSL."""
    try:
        blake2b = __import__("_blake2").blake2b
    except ImportError:
        blake2b = __import__("hashlib").blake2b
    return str(blake2b(text.encode(errors="replace"), digest_size=12).hexdigest())


def loads(data: str | bytes) -> Any:
    """Parse JSON. Bad JSON, bad UTF-8, endless nesting and more than memory holds all raise ValueError."""
    text = data if isinstance(data, str) else data.decode()
    try:
        if _scan:
            trimmed = text.strip(" \t\r\n")
            try:
                value, end = _scan(trimmed, 0)
                if end == len(trimmed):
                    return value
            except (StopIteration, ValueError, SystemError):
                pass  # the scanner needs `json` loaded to word an error
        return _plain_loads(text)
    except RecursionError:
        raise ValueError("JSON nested too deeply") from None
    except MemoryError:
        raise ValueError("JSON too large for the memory at hand") from None


def dumps(value: object) -> str:
    """Compact, ASCII-only JSON."""
    return "".join(_encode(value, 0)) if _encode else _plain_dumps(value)


def load(name: str) -> Any:
    """Import one of this package's modules by its dotted name. Only the lookup tables do this."""
    return __import__(name, {"__package__": __package__}, None, ["_"], 1)


# Shortens the life of a process that does one small thing: more than half of a hook's time went on starting and
# ending. Where a shortcut does not apply, Python's ordinary way does.

# What `importlib` is made of. They are loaded already, and it is not.
_import_core: Any = sys.modules.get("_frozen_importlib")
_import_files: Any = sys.modules.get("_frozen_importlib_external")
_LARGEST_BYTECODE = 2**16
_OBJECTS_BETWEEN_COLLECTIONS = 50_000  # we make few cycles


class _Importer:
    """Loads this package's cached bytecode without searching for it."""

    @classmethod
    def find_spec(cls, name: str, path: Any, target: object = None) -> Any:
        if not name.startswith(f"{__package__}."):
            return None
        base = f"{path[0]}/{name.rpartition('.')[2]}"
        for source, folders in ((f"{base}.py", None), (f"{base}/__init__.py", [base])):
            if code := _bytecode(source):
                spec = _import_core.ModuleSpec(name, cls, origin=source, loader_state=code)
                spec.submodule_search_locations = folders
                return spec
        return None

    @staticmethod
    def create_module(spec: object) -> None:
        return None

    @staticmethod
    def exec_module(module: Any) -> None:
        module.__file__ = module.__spec__.origin
        exec(module.__spec__.loader_state, module.__dict__)


def _bytecode(source: str) -> Any:
    """Only if it is as fresh as Python itself demands: of this version, and of a source of this time and size."""
    try:
        status = os.stat(source)
        with open(_import_files.cache_from_source(source), "rb", 0) as file:
            data = file.read(_LARGEST_BYTECODE)
        stamp = (status.st_size << 64 | int(status.st_mtime) << 32).to_bytes(12, "little")
        return marshal.loads(data[16:]) if data[:16] == _import_files.MAGIC_NUMBER + stamp else None
    except (OSError, EOFError, ValueError, OverflowError, AttributeError):
        return None


def begin(*, is_brief: bool) -> None:
    """`is_brief` promises one thread, and an end before garbage can pile up."""
    if _import_core and _import_files:
        sys.meta_path.insert(0, _Importer)
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    if is_brief:
        gc.disable()


def sqlite() -> Any:
    """The C half of `sqlite3`. It imports `functools` for a cache of statements that a brief process has no use for."""
    stand_in: Any = type(sys)("functools")
    stand_in.lru_cache = lambda size: lambda prepare: prepare
    if not gc.isenabled() and _Importer in sys.meta_path and (3, 11) <= sys.version_info < (3, 15):
        sys.modules.setdefault("functools", stand_in)
    try:
        return __import__("_sqlite3")
    except ImportError:
        pass
    finally:
        if sys.modules.get("functools") is stand_in:
            del sys.modules["functools"]
    return __import__("sqlite3")


def end(code: int) -> NoReturn:
    """Exit without taking every module apart first, unless a profiler or a debugger awaits the end."""
    if not sys.gettrace() and not sys.getprofile():
        try:
            for stream in filter(None, (sys.stdout, sys.stderr)):
                stream.flush()
            os._exit(code)
        except (OSError, ValueError):
            pass
    sys.exit(code)

"""Shortens the life of a process that does one small thing: more than half of a hook's time went on starting and
ending. Where a shortcut does not apply, Python's ordinary way does.
"""

from __future__ import annotations

import gc
import marshal
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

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

"""What `install`, `uninstall` and `doctor` exchange with a client's module."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..errors import AgentlinkError

BACKUP_SUFFIX = ".agentlink-backup"


@dataclass
class Wanted:
    server: list[str]
    hook: list[str]
    allowed_tools: list[str]


@dataclass
class Edit:
    """One file before and after; None where it does not exist."""

    path: str
    old: str | None
    new: str | None
    had_ours: bool  # then `old` is not the user's original, and must not replace the backup
    notes: list[str] = field(default_factory=list)


@dataclass
class Check:
    name: str
    ok: bool
    detail: str


def read_exactly(path: str) -> str | None:
    try:
        with open(path, "rb") as file:
            data = file.read()
        return data.decode()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise AgentlinkError(f"cannot read {path}: {error.strerror}; nothing was changed") from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise AgentlinkError(f"{path} line {line}: not UTF-8; save it as UTF-8. Nothing was changed") from None

"""Lists a client's accounts, and switches between them.

An account is a configuration folder with its own login, such as one that CODEX_HOME points to. The known accounts are
the one that this process's environment selects, and each other one that `agentlink install` has set up.
"""

from __future__ import annotations

import os

from .. import files, paths
from . import facts

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..records import Session

RECORD = "install.json"


class Account:
    """One login of a client, identified by its configuration folder, such as `~/.codex`.

    It is a context manager: inside the `with` block, this thread and the clients that it starts use that folder.
    """

    def __init__(self, agent: str, folder: str, *, is_named: bool) -> None:
        self.agent = agent
        self.folder = folder
        # `is_named` is True if a variable such as CODEX_HOME names the folder. A client may then use a different login,
        # even for its default folder.
        self.is_named = is_named
        self._variable: str = getattr(facts(agent), "HOME_VARIABLE", "")
        self._before: dict[str, str] = {}

    def __enter__(self) -> None:
        self._before = paths.overrides()
        if self.folder != facts(self.agent).home():
            paths.override({**self._before, self._variable: self.folder if self.is_named else ""})

    def __exit__(self, *error: object) -> None:
        paths.override(self._before)

    @property
    def is_current(self) -> bool:
        return self.folder == facts(self.agent).home()

    def shell_prefix(self) -> str:
        """Return the prefix that makes a shell command use this account, such as `CODEX_HOME=/x `, or "" for none."""
        import shlex

        if self.is_named:
            return f"{self._variable}={shlex.quote(self.folder)} "
        return "" if self.is_current else f"env -u {self._variable} "


def current(agent: str) -> Account:
    variable = getattr(facts(agent), "HOME_VARIABLE", "")
    return Account(agent, facts(agent).home(), is_named=bool(variable and paths.variable_value(variable)))


def recorded(agent: str) -> list[Account]:
    """Return the client's current account, then each other account that `install` has set up, even a deleted one."""
    found = [current(agent)]
    usual = getattr(facts(agent), "USUAL_HOME", "")
    if not usual:
        return found
    record = files.as_object(files.read_object(paths.store(RECORD)).get(agent))
    for folder in files.as_object(record.get("added")):
        if folder != found[0].folder:
            is_usual = folder == os.path.abspath(os.path.expanduser(usual))
            is_named = not is_usual or folder in files.as_list(record.get("named"))
            found.append(Account(agent, folder, is_named=is_named))
    return found


def every(agent: str) -> list[Account]:
    """Return the client's current account, then each other installed account whose folder still exists.

    A folder that is known under several paths, as through a symlink, is listed once.
    """
    first, *others = recorded(agent)
    if not others:
        return [first]
    by_place = {paths.real(first.folder): first}
    for account in others:
        if os.path.isdir(account.folder):
            by_place.setdefault(paths.real(account.folder), account)
    return list(by_place.values())


def at(agent: str, folder: str) -> Account:
    """Return the client's account whose configuration folder is `folder`, or else the current account."""
    return next((account for account in recorded(agent) if account.folder == folder), current(agent))


def of(session: Session) -> Account:
    """Return the client account that `session` belongs to."""
    return at(session.agent, session.home)

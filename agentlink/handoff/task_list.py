"""Rebuilds an agent's to-do list from its planning tool calls, and formats it for the agent that takes over."""

from __future__ import annotations

from .. import envelope
from ..records import BEGUN_ITEM, DONE_ITEM, OPEN_ITEM
from ..text import clip

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from ..work.turn import Turn

_MARK = len(OPEN_ITEM)
_LEAST_ITEMS = 4
_SCALE_PER_ITEM = 5
_LEAST_ITEM = 140  # characters


class TaskList:
    """Holds an agent's to-do list as it stands after `turns`. `begin` is the index of the current request in them."""

    def __init__(self, turns: list[Turn], begin: int, clean: Callable[[str], str]) -> None:
        by_key: dict[object, str] = {}
        self._is_current = False  # it was changed for the running request
        for at, turn in enumerate(turns):
            for step in turn.steps:
                if step.action != "planned":
                    continue
                is_new = step.text.startswith(OPEN_ITEM)
                if at >= begin and not self._is_current:  # what earlier requests finished is not this one's state
                    by_key = {key: item for key, item in by_key.items() if not item.startswith(DONE_ITEM)}
                    self._is_current = True
                if not step.item:
                    by_key = dict(enumerate(step.text.split("\n")))
                elif is_new:
                    by_key[step.item] = step.text
                elif step.item in by_key:
                    by_key[step.item] = step.text[:_MARK] + by_key[step.item][_MARK:]
        self.items = [clean(item) for item in by_key.values() if item]

    def lines(self, scale: float) -> list[str]:
        left = [item for item in self.items if not item.startswith(DONE_ITEM)]
        whose = "Its task list" if self._is_current else "Its task list for an earlier request"
        done = f"{whose} has {len(self.items) - len(left)} of {len(self.items)} done."
        if not left:
            return [done] if self.items and self._is_current else []
        most = int(_LEAST_ITEMS + scale / _SCALE_PER_ITEM)
        shown = [_worded(item, max(_LEAST_ITEM, int(scale))) for item in left[:most]]
        if len(left) > most:
            shown.append(f"[… {len(left) - most} more]")
        return [f"{done} Left:", envelope.quote("\n".join(shown))]


def _worded(item: str, room: int) -> str:
    return clip(item, room) + (" (under way)" if item.startswith(BEGUN_ITEM) else "")

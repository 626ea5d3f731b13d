"""Made-up settings of a user who has set both clients up to taste."""

from __future__ import annotations

import json
import random
from typing import Any

_GROUP = {"matcher": "Bash", "hooks": [{"type": "command", "command": "lint.sh"}]}
JSON_FILES: dict[str, dict[str, Any]] = {
    ".claude/settings.json": {
        "model": "é 🙂",
        "permissions": {"allow": ["Bash(ls)", "mcp__agentlink__search"], "deny": []},
        "hooks": {"PostToolUse": [_GROUP], "Stop": []},
        "env": {"A": "{[,:]}"},
    },
    ".claude.json": {"numStartups": 3, "mcpServers": {"db": {"command": "db"}}, "projects": {"shop": {"cost": 1.5}}},
    ".codex/hooks.json": {"hooks": {"PreToolUse": [_GROUP, _GROUP]}},
}
TOML_FILE = ".codex/config.toml"
_TOML_PARTS = [
    'model = "m"  # keep\n',
    'note = """\n[mcp_servers.agentlink]\n"""\n',
    "when = 2026-01-02T03:04:05Z\nlist = [\n  1, # one\n  {a = 'b'},\n]\n",
    "\n\n# mine\n",
    "[mcp_servers]\n",
    '[mcp_servers."my db"]\ncommand = "db"\n',
    '[model_providers.own]\nenv_key = "OWN_KEY"\n',
    "  [[skills.config]]\n  enabled = true\n",
    "# the end",
]


def _some_of(value: Any, rng: random.Random) -> Any:
    if not isinstance(value, dict):
        return value
    return {key: _some_of(held, rng) for key, held in rng.sample(list(value.items()), rng.randint(0, len(value)))}


def made_up(rng: random.Random) -> dict[str, bytes]:
    """Valid files, with any part of the above in any layout."""
    texts = {TOML_FILE: "".join(part for part in _TOML_PARTS if rng.random() < 0.6)}
    for name, whole in JSON_FILES.items():
        indent = rng.choice([None, 0, 2, "\t"]) if rng.random() < 0.9 else 7
        style = {"indent": indent, "separators": rng.choice([None, (",", ":"), (" , ", " : ")])}
        text = json.dumps(_some_of(whole, rng), ensure_ascii=rng.random() < 0.5, **style)  # type: ignore[arg-type]
        texts[name] = rng.choice(["", "\n "]) + text + rng.choice(["", "\n", "\n\n"])
    mark = rng.choice(["", "", "\ufeff"])
    newline = rng.choice(["\n", "\n", "\r\n"])
    return {name: (mark + text.replace("\n", newline)).encode() for name, text in texts.items()}

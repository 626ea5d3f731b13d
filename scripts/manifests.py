#!/usr/bin/env python3
"""Write the files in hooks/ and the plugin manifests from each client's table of hooks: scripts/manifests.py"""

from __future__ import annotations

import json

from harness import ROOT

from agentlink import agents


def main() -> None:
    for agent in agents.NAMES:
        for name, data in agents.setup(agent).repository_files().items():
            (ROOT / name).parent.mkdir(parents=True, exist_ok=True)
            (ROOT / name).write_text(data if isinstance(data, str) else json.dumps(data, indent=2) + "\n")


if __name__ == "__main__":
    main()

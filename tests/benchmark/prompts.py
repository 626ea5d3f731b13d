"""How many unrelated prompts get a memory: python3 -m tests.benchmark.prompts MEMORIES.jsonl

The 100 prompts are model-written. 20 of them use a programmer's everyday words ("fix the memory leak in …") about
things that an infrastructure project does not have. For comparison, it also sends the first lines of 100 memories.
"""

import json
import os
import sys
import time
from pathlib import Path
from unittest import mock

from agentlink.api import memories

from ..support import Home, remove_tree

PROMPTS = Path(__file__).with_name("unrelated_prompts.txt").read_text("utf-8").splitlines()


def given(home, prompt):
    block = memories.preview(str(home.project), "", "", prompt, 0, time.time())
    return [item.memory for item in block.items if item.signals]


def main(path):
    home = Home()
    try:
        home.json("import", os.path.abspath(path))
        lines = [json.loads(line) for line in Path(path).read_text("utf-8").splitlines()[-100:]]
        with mock.patch.dict(os.environ, home.env, clear=True):
            noisy = {prompt: found[0].headline for prompt in PROMPTS if (found := given(home, prompt))}
            asked = [(f"Look again at this: {line['text'].splitlines()[0]}", line["id"]) for line in lines]
            hits = sum(id in [memory.id for memory in given(home, prompt)] for prompt, id in asked)
    finally:
        remove_tree(home.path)
    print(*(f"{prompt} -> {headline}" for prompt, headline in noisy.items()), sep="\n")
    print(f"unrelated: {len(noisy)} of {len(PROMPTS)} got a memory; related: {hits} of {len(asked)} got theirs")


if __name__ == "__main__":
    main(sys.argv[1])

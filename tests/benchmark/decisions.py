"""Scores the decision finder on model-labelled sentences: python3 -m tests.benchmark.decisions [PART...]

The sentences are model-written, with questions, plans, negations and quotations among them. The finder's patterns were
not fitted to the parts `second_held_out` and `third_held_out`, which give the figures in docs/benchmarks.md.
"""

import json
import re
import sys

from agentlink.memory.decisions import found_in

from ..support import ROOT

_LIST_MARK = re.compile(r"^(?:-|\d\.) ")  # the labels are of the wording, and a list gives no decision


def score(part):
    lines = (ROOT / f"tests/memory/decisions/{part}.jsonl").read_text("utf-8").splitlines()
    rows = [json.loads(line) for line in lines]
    found = [row for row in rows if found_in(_LIST_MARK.sub("", row["text"]))]
    right = sum(row["decision"] for row in found)
    decisions = sum(row["decision"] for row in rows)
    return {
        "sentences": len(rows),
        "decisions": decisions,
        "found": len(found),
        "precision": right / len(found),
        "recall": right / decisions,
        "false": [row["text"] for row in found if not row["decision"]],
        "missed": [row["text"] for row in rows if row["decision"] and row not in found],
    }


if __name__ == "__main__":
    for part in sys.argv[1:] or (
        "tune",
        "held_out",
        "second_writer",
        "near_misses",
        "second_held_out",
        "third_held_out",
    ):
        print(part)
        for name, value in score(part).items():
            print(f"  {name}: {value:.3f}" if isinstance(value, float) else f"  {name}: {value or 0}")

#!/usr/bin/env python3
"""Scores `agentlink context` on a git history: does a commit's subject bring back the commit that it follows up?

The memories are the newest commits. A query is the subject of one whose author named an earlier one ("Fixes: <sha>",
"Follow-up to <sha>"), which is the right answer. Left out are reverts, subjects that quote the answer's, answers under
an hour old, and queries with few earlier memories. The repository is only read; agentlink runs in a scratch HOME.

Each query runs as of its commit's time, with the default budget. A short history needs a lower --earlier. This script
infers roles and cleans messages in its own way, so its figures differ a little from those in docs/benchmarks.md.
"""

from __future__ import annotations

import argparse
import json
import random
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from agentlink import paths
from agentlink.errors import AgentlinkError
from agentlink.memory import roles
from agentlink.memory.commits import Ancestry, Commit
from agentlink.records import iso_time

Row = dict[str, Any]
BUDGET = 3000
CHARACTERS_PER_TOKEN = 4
MEANS = ("recall@5", "recall@10", "mrr", "recall@budget", "items")
COUNTS = ("overruns", "future")
LINK = re.compile(r"(?i)\b(?:fixes|follow[- ]?up(?: to| for)?):?\s+(?:commit\s+)?([0-9a-f]{7,40})\b")
# All that would give the answer away: a link's line quotes its subject.
GIVEAWAY = re.compile(r"(?im)^fixes: .*|https?://\S+|\b(?=[a-f]*\d)[0-9a-f]{7,40}\b|#\d+")


def memory_of(commit: Commit) -> Row:
    text = GIVEAWAY.sub("", commit.text).strip()[:1500] or "(no message)"
    fields = {
        "role": roles.from_paths(commit.files),
        "files": commit.files[:12],
        "created_at": iso_time(commit.at),
    }
    return {"id": commit.id[:12], "kind": "task", "text": text, **fields}


def answers_to(commit: Commit, by_prefix: dict[str, Commit]) -> list[str]:
    named = [(sha, by_prefix[sha[:7]]) for sha in LINK.findall(commit.message) if sha[:7] in by_prefix]
    earlier = [other for sha, other in named if other.id.startswith(sha) and commit.at - other.at >= 3600]
    is_easy = "revert" in commit.subject.lower() or any(other.subject in commit.subject for other in earlier)
    return [] if is_easy else sorted({other.id[:12] for other in earlier})


def build(repository: str, most: int, least_earlier: int) -> tuple[list[Row], list[Row]]:
    history = Ancestry(repository)
    commits = sorted(history.commits(history.newest(most)[::-1]), key=lambda commit: commit.at)
    for before, commit in zip(commits, commits[1:]):
        commit.at = max(commit.at, before.at + 2)  # so that a query's clock falls between the two
    memories = list(map(memory_of, commits))
    by_prefix = {commit.id[:7]: commit for commit in commits}
    queries = [
        {"task": memory["text"].partition("\n")[0], "role": memory["role"], "at": iso_time(commit.at - 1), "gold": gold}
        for commit, memory in list(zip(commits, memories))[least_earlier:]
        if (gold := answers_to(commit, by_prefix))
    ]
    random.Random(0).shuffle(queries)
    return memories, queries


def grade(query: Row, reply: Row, memories: dict[str, Row]) -> dict[str, float]:
    ids = [item["id"] for item in reply["items"]]
    gold = set(query["gold"])
    text = " ".join(reply["text"].split())
    shown = [id for id in gold if id in ids and " ".join(memories[id]["text"][:40].split()) in text]
    return {
        "recall@5": len(gold.intersection(ids[:5])) / len(gold),
        "recall@10": len(gold.intersection(ids[:10])) / len(gold),
        "mrr": next((1 / rank for rank, id in enumerate(ids, 1) if id in gold), 0),
        "recall@budget": len(shown) / len(gold),
        "items": len(ids),
        "overruns": len(reply["text"]) > CHARACTERS_PER_TOKEN * BUDGET,
        "future": any(memories[id]["created_at"] > query["at"] for id in ids),
    }


def score(memories: list[Row], queries: list[Row]) -> Row:
    by_id = {memory["id"]: memory for memory in memories}
    with tempfile.TemporaryDirectory() as home:
        env = {"HOME": home, "TMPDIR": home, "PATH": "/usr/bin:/bin", "LANG": "C.UTF-8"}

        def run(*arguments: str, given: str = "") -> bytes:
            command = paths.own_command(*arguments)
            done = subprocess.run(command, input=given.encode(), cwd=home, env=env, capture_output=True)
            if done.returncode:
                raise AgentlinkError(f"{arguments[0]} failed: {done.stderr.decode(errors='replace').strip()}")
            return done.stdout

        def ask(query: Row) -> dict[str, float]:
            flags = [f"--role={query['role']}", f"--task={query['task']}", f"--as-of={query['at']}"]
            return grade(query, json.loads(run("context", *flags, f"--budget={BUDGET}", "--json")), by_id)

        run("import", "-", given="\n".join(map(json.dumps, memories)))
        with ThreadPoolExecutor(2) as pool:
            grades = list(pool.map(ask, queries))
    means = {name: round(sum(each[name] for each in grades) / len(grades), 3) for name in MEANS}
    counts = {name: sum(each[name] for each in grades) for name in COUNTS}
    return {"memories": len(memories), "queries": len(queries), **means, **counts}


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository")
    parser.add_argument("--commits", type=positive, default=3000, metavar="N", help="memories (default 3000)")
    parser.add_argument("--earlier", type=positive, default=1000, metavar="N", help="before a query (default 1000)")
    parser.add_argument("--limit", type=positive, default=300, metavar="N", help="queries (default 300)")
    parser.add_argument("--json", action="store_true")
    given = parser.parse_args()
    try:
        memories, queries = build(given.repository, given.commits, given.earlier)
        if not queries:
            raise AgentlinkError(
                f"of {len(memories)} commits, none after the first {given.earlier} names an earlier one; "
                "lower --earlier, or try a project that writes `Fixes: <sha>`"
            )
        result = score(memories, queries[: given.limit])
    except AgentlinkError as error:
        print(f"score_memory: {error}", file=sys.stderr)
        return 2
    print(json.dumps(result) if given.json else " ".join(f"{name}={value}" for name, value in result.items()))
    return int(any(result[name] for name in COUNTS))


if __name__ == "__main__":
    sys.exit(main())

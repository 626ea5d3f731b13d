"""Scores the filter on recorded outputs, footer included: python3 -m tests.benchmark.outputs [FOLDER]

Each case lists the facts that an agent needs next, such as failing tests' names, locations and counts, and each fact is
matched alone. Tokens are estimated by a regular expression. A few large logs dominate the total, so see the median.
"""

import re
import statistics
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ..filters.test_rule_fixtures import ANSI, Case
from ..support import Home, remove_tree

CASES = Path(__file__).with_name("cases")
# An estimate: against tiktoken's o200k_base it is 4% high over these cases.
TOKEN = re.compile(r" ?[A-Za-z]{1,10}|\d{1,3}|\s+(?=\s)| ?([^\w\s])\1{3,31}| ?[!-/:-@\[-`{-~]{1,2}|\s|.")


def score(folder=CASES):
    home = Home()
    cases = [Case(path.parent) for path in sorted(folder.glob("*/case.json"))]

    def filtered(case):
        flags = [f"--command={case.command}", f"--exit-code={case.exit_code}"]
        return home.agentlink("filter", *flags, stdin=case.raw.encode()).stdout.decode()

    with ThreadPoolExecutor(2) as pool:
        shown = dict(zip(cases, pool.map(filtered, cases)))
    remove_tree(home.path)
    before = {case: len(TOKEN.findall(case.raw)) for case in cases}
    after = {case: len(TOKEN.findall(shown[case])) for case in cases}
    cuts = {case: 1 - after[case] / max(1, before[case]) for case in cases}
    return {
        "cases": len(cases),
        "facts": sum(len(case.facts) for case in cases),
        "lost": [(case.name, fact) for case in cases for fact in case.lost_from(shown[case])],
        "false claims": [c.name for c in cases if any(re.search(p, ANSI.sub("", shown[c])) for p in c.false_claims)],
        "verbatim changed": [case.name for case in cases if case.kind == "verbatim" and shown[case] != case.raw],
        "grown": [case.name for case in cases if after[case] > before[case]],
        "total cut": 1 - sum(after.values()) / sum(before.values()),
        "median cut": statistics.median(cuts.values()),
        "noisy median cut": statistics.median(cuts[case] for case in cases if case.kind == "noisy"),
    }


if __name__ == "__main__":
    for name, value in score(*map(Path, sys.argv[1:])).items():
        print(f"{name}: {value:.1%}" if isinstance(value, float) else f"{name}: {value or 0}")

"""Real outputs beside what the filter makes of them. A new case is a new folder in `fixtures`.

`case.json` has the command, its exit code and the facts that must survive, which are model-labelled. The outputs were
captured from the real tools on small projects with planted bugs, with the machine's paths rewritten.
UPDATE_EXPECTED=1 rewrites each `expected.txt`; read the diff before you commit it.
"""

import json
import os
import re
import unittest
from pathlib import Path

from agentlink.filters.shorten import shorten

FIXTURES = Path(__file__).parent / "fixtures"


def cases():
    for folder in sorted(FIXTURES.iterdir()):
        yield folder, json.loads((folder / "case.json").read_bytes()), (folder / "output.txt").read_bytes().decode()


def normalised(text):
    """Without colour or spacing, and with a.py(3 and "a.py", line 3 spelled a.py:3."""
    text = " ".join(re.sub(r"\x1b\[[0-9;]*m", "", text).split())
    return re.sub(r'(\.[A-Za-z]+)(?:"?,? line |\()(?=\d)', r"\1:", text)


class CapturedOutputTest(unittest.TestCase):
    maxDiff = None

    def assert_facts_kept(self, case, text):
        self.assertEqual([fact for fact in case["must_keep"] if normalised(fact) not in normalised(text)], [])

    def test_the_corpus_is_there(self):
        self.assertGreater(len(list(cases())), 40)

    def test_each_gives_its_expected_text(self):
        for folder, case, raw in cases():
            with self.subTest(folder.name):
                text = shorten(case["command"], raw, case["exit_code"]).text
                if os.environ.get("UPDATE_EXPECTED"):
                    (folder / "expected.txt").write_bytes(text.encode())
                self.assertEqual(text, (folder / "expected.txt").read_bytes().decode())

    def test_facts_survive(self):
        for folder, case, raw in cases():
            with self.subTest(folder.name):
                self.assert_facts_kept(case, shorten(case["command"], raw, case["exit_code"]).text)

    def test_facts_survive_when_a_script_hides_the_tool(self):
        for folder, case, raw in cases():
            with self.subTest(folder.name):
                self.assert_facts_kept(case, shorten("./ci.sh", raw, case["exit_code"]).text)

    def test_facts_survive_a_second_pass(self):
        for folder, case, raw in cases():
            with self.subTest(folder.name):
                once = shorten(case["command"], raw, case["exit_code"]).text
                self.assert_facts_kept(case, shorten(case["command"], once, case["exit_code"]).text)

    def test_an_unknown_line_at_either_end_of_a_failing_run_survives(self):
        for folder, case, raw in cases():
            with self.subTest(folder.name):
                text = shorten(case["command"], f"licence server is away\n{raw}quota reached on volume\n", 1).text
                self.assertIn("licence server is away", text)
                self.assertIn("quota reached on volume", text)

"""Chains of commands: the parts that can be told apart are cut, and the rest stays whole."""

import itertools
import random
import unittest

from agentlink.filters.shorten import shorten

from .parsers.test_listings import file_diff
from .test_shorten import COMMANDS, PASSING_RUN

CONTEXT = [f"     unchanged line number {n} of a file with rather long lines in it" for n in range(10)]
DIFF = "\n".join(file_diff("cart.py", [*CONTEXT, "+    total = 0", *CONTEXT])) + "\n"
SHORT_DIFF = f"diff cart.py (+1 -0)\n@@ 10\n{CONTEXT[9]}\n+    total = 0\n{CONTEXT[0]}\n"
MATCHES = "".join(f"src/shop/checkout/cart.py:{n}:    rate = tariff({n})\n" for n in range(60))
SHORT_MATCHES = "src/shop/checkout/cart.py:\n" + "".join(f" {n}:    rate = tariff({n})\n" for n in range(60))
GO_RUN = "".join(f"=== RUN   TestRate{n}\n--- PASS: TestRate{n} (0.00s)\n" for n in range(60))
GO_RUN += "PASS\nok  \tshop\t0.1s\n"
BUILD = "".join(f"   Compiling part{n} v1.0.{n}\n" for n in range(60))
FILE = "\x1b[1mdef total():\r\n\n\n\n" + "    step()\n" * 40 + "notes.py:3: a remark\n--------\n"


class Parts(unittest.TestCase):
    def test_a_diff_and_matches_are_cut_between_files_that_are_not(self):
        command = "cat a.py; git diff; sed -n 1,50p b.py; rg -n tariff src; cat a.py"
        text = shorten(command, FILE + DIFF + FILE + MATCHES + FILE, 0).text
        self.assertEqual(text, FILE + SHORT_DIFF + FILE + SHORT_MATCHES + FILE)

    def test_an_echoed_label_gives_each_side_its_own_rule(self):
        text = shorten("cat a.py && echo '== build ==' && ./build", f"{FILE}== build ==\n{BUILD}", 0).text
        self.assertEqual(
            text, f"{FILE}== build ==\n   Compiling part0 v1.0.0\n   Compiling part59 v1.0.59 [+58 similar]\n"
        )

    def test_a_label_that_a_file_holds_too_is_no_boundary(self):
        steps = "".join(f"Fetching part{n}\n" for n in range(60))
        for raw in (f"---\n{steps}---\nbuilt\n", f"---\n{steps}no newline---\nbuilt\n"):
            self.assertFalse(shorten("cat a.md; echo ---; ./build", raw, 0).cut)

    def test_beside_gits_own_lines_the_rest_is_the_other_programs(self):
        status = "".join(f" M src/part{n}.py\n" for n in range(40))
        steps = "".join(f"Fetching part{n}\n" for n in range(60))
        text = shorten("git status --short && ./build && git diff", status + steps + DIFF, 0).text
        self.assertEqual(text, f"{status}Fetching part0\nFetching part59 [+58 similar]\n{SHORT_DIFF}")

    def test_a_run_of_go_test_is_found_and_judged(self):
        result = shorten("cat a.py && go test -v ./...", FILE + GO_RUN, 0)
        self.assertEqual(result.text, f"{FILE}[… 60 passing tests omitted]\nok shop 0.1s\n")
        self.assertEqual((result.check.outcome, result.check.summary), ("passed", "1 package passed"))

    def test_a_file_in_the_format_of_its_neighbour_is_not_cut(self):
        for command, raw in [
            ("cat fix.patch; git diff", DIFF),
            ("cat notes; git diff", DIFF + "and then\n" + DIFF),
            ("cat build.log; rg -n tariff", MATCHES),
            ("cat old.log; pytest", PASSING_RUN),
            ("cat notes; rg -n refund", MATCHES),
            ("cat notes; go test", GO_RUN + "and then\n" + GO_RUN),
        ]:
            self.assertFalse(shorten(command, raw, 0).cut, command)

    def test_what_follows_a_diff_that_a_pipe_cut_short_is_not_taken_for_its_context(self):
        cut_diff = "".join(DIFF.splitlines(keepends=True)[:-10])
        self.assertFalse(shorten("git diff | head -16; cat a.py", cut_diff + FILE[FILE.index("    ") :], 0).cut)

    def test_a_server_beside_an_answer_loses_only_its_colour(self):
        log = "".join(f"\x1b[32mLOG\x1b[39m \x1b[33mroute {n}\x1b[39m\n" for n in range(60))
        expected = "".join(f"LOG route {n}\n" for n in range(60))
        self.assertEqual(shorten("./serve & sleep 1; curl -s localhost", log, 0).text, expected)


class Pairs(unittest.TestCase):
    def test_no_pair_of_commands_fails_or_touches_a_file_that_is_read(self):
        rng = random.Random(14)
        outputs = [DIFF, MATCHES, GO_RUN, BUILD, PASSING_RUN, ""]
        commands = [*COMMANDS, "bun test", "npm test", "gh api x", "gh run view 1 --log", "git log --oneline"]
        for first, second in itertools.product([*commands, "cat a.py"], repeat=2):
            joint = rng.choice([" && ", "; ", " || ", "; echo ==; "])
            texts = [FILE if command == "cat a.py" else rng.choice(outputs) for command in (first, second)]
            raw = ("==\n" if "echo" in joint else "").join(texts)
            with self.subTest(first + joint + second):
                text = shorten(first + joint + second, raw, rng.choice([0, 1, None])).text
                self.assertLessEqual(len(text), len(raw))
                self.assertEqual(text.count(FILE), texts.count(FILE))

"""What holds for any command and any text."""

import json
import random
import subprocess
import sys
import unittest
from pathlib import Path

from agentlink.filters.shorten import shorten

from .parsers.test_captured import cases
from .parsers.test_runners import START, passes

PASSING_RUN = START + passes(100) + " 100 passed in 1.20s ".center(80, "=") + "\n"
COMMANDS = [
    "./tool",
    "pytest",
    "python -m unittest",
    "jest",
    "vitest",
    "mocha",
    "node --test",
    "cargo test",
    "go test",
    "rspec",
    "gcc a.c",
    "git diff",
    "git log",
    "git status",
    "grep -rn a",
    "find .",
    "ls -l",
    "docker logs a",
]


class ContentTest(unittest.TestCase):
    def test_content_comes_back_byte_for_byte(self):
        text = "\x1b[1m\udcff\r\n" + PASSING_RUN * 9 + "no newline"
        for command in ("cat a", "cd x && head -n 900 a", "git status --porcelain", "cat a; cat b", "cat 'a"):
            result = shorten(command, text, 0)
            self.assertEqual((result.text, result.cut), (text, False), command)

    def test_json_is_content_whoever_prints_it(self):
        self.assertFalse(shorten("./tool", json.dumps(["Compiling a"] * 5000, indent=2), 0).cut)

    def test_beside_content_only_the_test_run_is_cut(self):
        content = "a  \r\n\n\n\ntests/test_a.py::test_b PASSED\n"
        text = shorten("cat a && pytest -v && cat a", content + PASSING_RUN + content, 0).text
        self.assertEqual(text, content + "100 passed in 1.20s\n" + content)

    def test_content_that_looks_like_a_test_run_is_not_taken_for_one(self):
        self.assertFalse(shorten("cat old.txt && pytest -v", PASSING_RUN * 2, 0).cut)

    def test_a_change_of_line_ends_stays_visible_in_a_diff(self):
        context = " an unchanged line that is long enough to be worth dropping from the diff\n" * 10
        raw = f"diff --git a/a b/a\n@@ -1,21 +1,21 @@\n{context}-x\n+x\r\n{context}"
        self.assertIn("-x\n+x^M\n", shorten("git diff", raw, 0).text)

    def test_a_small_check_is_not_cut_but_is_known_for_a_check(self):
        result = shorten("pytest -q", "....  [100%]\n4 passed in 0.01s\n", 0)
        self.assertEqual((result.cut, result.is_check), (False, True))

    def test_a_larger_footer_takes_a_larger_saving(self):
        self.assertFalse(shorten("pytest", PASSING_RUN, 0, footer_size=len(PASSING_RUN)).cut)


class PropertyTest(unittest.TestCase):
    def assert_sound(self, command, text, exit_code):
        result = shorten(command, text, exit_code)
        if result.cut:
            self.assertLess(len(result.text) + 45, len(text))
            self.assertLessEqual(len(result.text), 9_000 if exit_code != 0 and result.is_check else 25_000)
            self.assertTrue(result.text.strip() or not text.strip("\r\b \n"))
        else:
            self.assertEqual(result.text, text)

    def test_spliced_and_truncated_outputs(self):
        rng = random.Random(1)
        outputs = [raw.split("\n") for _, _, raw in cases()]
        for round_number in range(600):
            lines = []
            for output in rng.sample(outputs, 3):
                start = rng.randrange(len(output))
                lines += [line for line in output[start : start + 60] if rng.random() > 0.1]
            text = "\n".join(lines)[: rng.randrange(200, 9_000)] + rng.choice(["", "\udcff", "\r", "\x1b["])
            with self.subTest(round_number):
                self.assert_sound(rng.choice(COMMANDS), text, rng.choice([0, 1, None]))

    def test_a_line_of_a_megabyte(self):
        for unit in ("a", " at (", "a.b:1", "\x1b]", "_ "):
            for command in COMMANDS:
                with self.subTest(unit=unit, command=command):
                    self.assert_sound(command, unit * (1_000_000 // len(unit)), 1)

    def test_any_command_line(self):
        rng = random.Random(2)
        pieces = [
            *"'\"`\\()|&;<>#\n{}",
            "$(",
            "<<",
            " ",
            " ",
            "2>&1",
            "bash -c ",
            "pytest",
            "env",
            "A=1",
            "-m",
            "xargs",
        ]
        for _ in range(2000):
            command = "".join(rng.choices(pieces, k=rng.randrange(9)))
            with self.subTest(command):
                self.assert_sound(command, "a line\n" * 20, 0)


class StartUpTest(unittest.TestCase):
    def test_a_passing_test_run_imports_nothing_slow(self):
        code = (
            "import sys; sys.path.insert(0, sys.argv[1]); from agentlink.filters.shorten import shorten;"
            "assert shorten('python -m pytest -v', sys.stdin.read(), 0).cut; print(*sys.modules)"
        )
        argv = [sys.executable, "-I", "-S", "-c", code, str(Path(__file__).parents[2])]
        loaded = subprocess.run(argv, input=PASSING_RUN, env={}, capture_output=True, text=True, check=True).stdout
        self.assertEqual({"re", "json", "typing", "collections"}.intersection(loaded.split()), set())

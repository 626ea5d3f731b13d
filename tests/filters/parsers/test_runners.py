import unittest

from agentlink.filters.shorten import shorten

START = " test session starts ".center(80, "=") + "\ncollected 400 items\n\n"


def passes(count):
    return "".join(f"tests/test_cart.py::test_total_{n} PASSED".ljust(73) + "[ 50%]\n" for n in range(count))


def failing_run(count, message):
    text = START + " FAILURES ".center(80, "=") + "\n"
    for n in range(count):
        text += (
            f" test_total_{n} ".center(80, "_") + f"\n\n>       check()\nE       {message(n)}\n\ncart.py:9: KeyError\n"
        )
    text += " short test summary info ".center(80, "=") + "\n"
    text += "".join(f"FAILED tests/test_cart.py::test_total_{n} - KeyError\n" for n in range(count))
    return text + f" {count} failed in 1.00s ".center(80, "=") + "\n"


class PytestTest(unittest.TestCase):
    def test_a_passing_run_is_its_counts(self):
        result = shorten("pytest -v", START + passes(400) + " 400 passed in 1.20s ".center(80, "="), 0)
        self.assertEqual((result.text, result.name, result.is_check), ("400 passed in 1.20s\n", "pytest", True))

    def test_it_is_recognised_behind_a_script(self):
        result = shorten("./check", START + passes(400) + " 400 passed in 1.20s ".center(80, "="), 0)
        self.assertEqual((result.text, result.name, result.is_check), ("400 passed in 1.20s\n", "pytest", True))

    def test_an_unfinished_run_shows_where_it_is(self):
        text = shorten("pytest -v", START + passes(50) + "tests/test_cart.py::test_hangs ", None).text
        self.assertEqual(text.splitlines(), ["[… 50 progress lines omitted]", "tests/test_cart.py::test_hangs "])

    def test_a_failure_that_no_report_names_keeps_its_line(self):
        failed = "tests/test_cart.py::test_refund FAILED [ 51%]"
        self.assertIn(failed, shorten("pytest -v", f"{START}{passes(50)}{failed}\n{passes(50)}", 137).text)

    def test_identical_failures_share_one_report(self):
        text = shorten("pytest", failing_run(8, lambda n: "KeyError: 'vat'"), 1).text
        self.assertEqual(text.count("KeyError: 'vat'"), 1)
        self.assertEqual(text.count("FAILED tests/test_cart.py::test_total_"), 8)

    def test_the_change_in_the_middle_of_a_long_diff_is_kept(self):
        rows = [f"    row {n}" for n in range(900)]
        rows[450:451] = ["  - row 450", "  + row 45O"]
        text = shorten("pytest", failing_run(1, lambda _: "\nE       ".join(["assert a == b", *rows])), 1).text
        self.assertIn(" E   - row 450\n E   + row 45O\n", text)
        self.assertLess(len(text), 500)

    def test_hundreds_of_failures_are_all_named_within_the_budget(self):
        text = shorten("pytest", failing_run(300, lambda n: f"KeyError: 'key{n}'"), 1).text
        self.assertLessEqual(len(text), 9_000)
        self.assertEqual([n for n in range(300) if f"test_total_{n}," not in text.replace("\n", ",")], [])
        self.assertEqual([n for n in range(300) if f"'key{n}'" in text], [0, 1, 2, 3, 4])

    def test_thousands_of_failures_keep_the_first_reports_and_the_counts(self):
        text = shorten("pytest", failing_run(3000, lambda n: f"KeyError: 'key{n}'"), 1).text
        self.assertLessEqual(len(text), 9_000)
        self.assertIn("'key4'", text)
        self.assertIn("more failing tests omitted]", text)
        self.assertTrue(text.endswith("3000 failed in 1.00s\n"))


class OtherRunnersTest(unittest.TestCase):
    def test_a_run_that_dies_before_its_counts_says_what_was_dropped(self):
        runs = {
            "npx jest --verbose": "    ✓ adds item {} (1 ms)\n",
            "npx vitest run": " ✓ cart.test.js > adds item {} 1ms\n",
            "npx mocha": "    ✔ adds item {}\n",
            "node --test": "ok {} - adds an item\n",
            "cargo test": "test cart::adds_{} ... ok\n",
            "go test -v": "--- PASS: TestAdd{} (0.00s)\n",
            "python -m unittest -v": "test_add_{} (tests.Cart) ... ok\n",
        }
        for command, line in runs.items():
            with self.subTest(command):
                text = shorten(command, "".join(map(line.format, range(90))) + "Killed\n", 137).text
                self.assertRegex(text, r"\[… \d\d .* omitted\]\n(.*\n)?Killed\n$")

    def test_an_error_above_a_passing_test_is_no_heading(self):
        raw = "Error: pool is closed\n" + "".join(f"  ✔ adds item {n}\n" for n in range(40)) + "  40 passing (9ms)\n"
        self.assertEqual(shorten("mocha", raw, 1).text, "Error: pool is closed\n40 passing (9ms)\n")

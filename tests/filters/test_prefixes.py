"""Output behind a task runner's or CI's prefixes."""

import unittest

from agentlink.filters.shorten import shorten

PASSES = [f"(pass) cart > adds item {n} [0.{n}ms]" for n in range(30)]
BUN_FAILURE = [
    "bun test v1.3.0 (abcdef12)",
    "",
    "src/tax.test.ts:",
    *PASSES,
    "",
    "src/cart.test.ts:",
    "7 |   const cart = new Cart()",
    "8 |   expect(cart.total).toBe(5)",
    "                      ^",
    "error: expect(received).toBe(expected)",
    "",
    "Expected: 5",
    "Received: 4",
    "",
    "      at <anonymous> (/home/dev/shop/src/cart.test.ts:8:22)",
    "(fail) cart > totals [1.00ms]",
    "(fail) cart > waits [5000.00ms]",
    "  ^ this test timed out after 5000ms.",
    "",
    "2 tests failed:",
    "(fail) cart > totals [1.00ms]",
    "(fail) cart > waits [5000.00ms]",
    "  ^ this test timed out after 5000ms.",
    "",
    " 30 pass",
    " 2 fail",
    " 31 expect() calls",
    "Ran 32 tests across 2 files. [5.10s]",
]
BUN_REPORT = """\
passed or skipped: src/tax.test.ts
FAIL src/cart.test.ts › cart > totals
     > expect(cart.total).toBe(5)
 error: expect(received).toBe(expected)
 Expected: 5
 Received: 4
       at <anonymous> (/home/dev/shop/src/cart.test.ts:8:22)
FAIL src/cart.test.ts › cart > waits
 ^ this test timed out after 5000ms.
30 pass, 2 fail
Ran 32 tests across 2 files. [5.10s]
"""
BIOME = [
    "src/cart.ts:4:7 lint/correctness/noUnusedVariables  FIXABLE  " + "━" * 30,
    "",
    "  ! This variable spare is unused.",
    "  ",
    "    3 │ const rate = 2",
    "  > 4 │ const spare = 3",
    "      │       ^^^^^",
    "  ",
    "  i Unsafe fix: Prefix it.",
    "  ",
    "    3 3 │   const rate = 2",
    "    4   │ - const·spare·=·3",
    "      4 │ + const·_spare·=·3",
    "",
    "Found 1 warning.",
]
BIOME_REPORT = """\
src/cart.ts:4:7: warning: This variable spare is unused. [lint/correctness/noUnusedVariables]
  > const spare = 3
  i Unsafe fix: Prefix it.
Found 1 warning.
"""


def interleaved(*tasks):
    return "".join(line + "\n" for n in range(max(map(len, tasks))) for task in tasks for line in task[n : n + 1])


def ci_log(job, step, lines):
    return "".join(f"{job}\t{step}\t2026-03-02T10:00:{n % 60:02}.1234567Z {line}\n" for n, line in enumerate(lines))


class Tasks(unittest.TestCase):
    def test_a_task_that_shows_only_its_end_is_gathered_too(self):
        passing = [*BUN_FAILURE[:3], *PASSES, "", " 30 pass", " 0 fail", "Ran 30 tests across 1 file. [9.00ms]"]
        for command, code, failed, done in (
            ("bun --filter '*' test", 1, "Exited with code 1", "Exited with code 0"),
            ("bun run --filter '*' test", 1, "Exited with code 1", "Exited with code 0"),
            ("pnpm -r test | tail -200", 0, "Failed", "Done"),
        ):
            web = [f"web test: {x}" for x in (*BUN_FAILURE, failed)]
            api = [f"api test: {x}" for x in (*passing, done)]
            result = shorten(command, interleaved(web, api), code)
            self.assertTrue(result.text.startswith(f"[web test]\n{BUN_REPORT}{failed}\n[api test]\n"), result.text)
            self.assertEqual((result.check.outcome, result.check.summary), ("failed", "2 failed, 60 passed"))

    def test_each_runners_tasks_are_gathered_and_filtered_by_their_own_commands(self):
        runners = {
            "bun run check": ("{}:{}", ": $ ", ": "),
            "pnpm -r run check": ("packages/{} {}", "$ ", ": "),
            "mise run check": ("[{}-{}]", " $ ", " "),
        }
        for command, (form, opening, prefix) in runners.items():
            tasks = [("web", "test", "bun test", BUN_FAILURE), ("api", "lint", "biome lint", BIOME)]
            tasks.append(("db", "build", "tsc", []))
            names = [form.format(*task[:2]) for task in tasks]
            raw = interleaved(
                *([n + opening + task[2], *(n + prefix + line for line in task[3])] for n, task in zip(names, tasks))
            )
            web, api, db = (name.strip("[]") for name in names)
            with self.subTest(command):
                result = shorten(command, raw + "2 of 3 tasks succeeded\n", 1)
                self.assertEqual(
                    result.text,
                    f"[nothing but progress from {db}]\n[{web}] $ bun test\n{BUN_REPORT}[{api}] $ biome lint\n"
                    f"{BIOME_REPORT}[no task]\n2 of 3 tasks succeeded\n",
                )
                verdict = result.check
                self.assertEqual((verdict.outcome, verdict.summary), ("failed", "2 failed, 30 passed"))

    def test_turbos_prefix_is_known_after_tail_too(self):
        raw = "".join(f"@shop/web:test: {line}\n" for line in BUN_FAILURE[2:])
        self.assertEqual(shorten("bun run test | tail -60", raw, 0).text, f"[@shop/web:test]\n{BUN_REPORT}")

    def test_a_level_or_a_place_is_no_task(self):
        for line in ("[warn] stock of item {} is low\n", "cart:total: {} is off\n", "note two: {} left\n"):
            text = shorten("./audit", "".join(map(line.format, range(20))), 1).text
            self.assertTrue(text.startswith(line.format(0)), text)

    def test_lines_picked_with_grep_all_stay(self):
        raw = "".join(f"@shop/checkout:test: {line}\n" for line in PASSES)
        text = shorten("bun run test | grep pass", raw, 0).text
        self.assertEqual(text.splitlines(), ["[@shop/checkout:test]", *PASSES])


class Steps(unittest.TestCase):
    def test_a_log_is_filtered_step_by_step_and_is_no_run_of_ours(self):
        raw = ci_log("web", "Test", BUN_FAILURE) + ci_log("api", "UNKNOWN STEP", ["^[[31m##[error]Exit code 2^[[0m"])
        for command in ("gh run view 7 --log-failed | tail -99", "gh api repos/a/b/actions/jobs/7/logs"):
            result = shorten(command, raw, 0)
            self.assertEqual(result.text, f"[web / Test]\n{BUN_REPORT}[api]\n##[error]Exit code 2\n")
            self.assertIsNone(result.check)

    def test_picked_lines_keep_their_numbers_and_lose_their_colour(self):
        lines = ci_log("web", "Test", [f"\x1b[31mretry {n}\x1b[0m" for n in range(20)]).splitlines()
        raw = "".join(f"{n + 100}:{line}\n" for n, line in enumerate(lines))
        text = shorten("gh run view 7 --log | grep -n retry", raw, 0).text
        self.assertEqual(text.splitlines(), ["[web / Test]", *(f"{n + 100}:retry {n}" for n in range(20))])

    def test_a_saved_log_is_a_file_like_any_other(self):
        self.assertFalse(shorten("cat ci.txt | grep pass", ci_log("web", "Test", PASSES), 0).cut)

"""What an agent goes on to use, and a cut must therefore keep."""

import re
import unittest

from agentlink.filters.shorten import shorten

from .parsers.test_listings import commit, file_diff
from .parsers.test_runners import failing_run

WORDS = "alder basil clover dahlia elder fennel gorse hazel ivy jasmine kale lupin".split()


def shown(command, lines, exit_code=0, **options):
    result = shorten(command, "".join(line + "\n" for line in lines), exit_code, **options)
    return result.text if result.cut else None


class Answers(unittest.TestCase):
    def test_a_search_that_misses_one_path_keeps_its_matches(self):
        matches = [
            f"src/shop/{WORDS[n // 20]}.rs:{n}:    let rate = tariff_{n}(&basket, &region)?;" for n in range(240)
        ]
        text = shown("rg -n tariff src docs", ["rg: docs: No such file or directory", *matches], 2)
        self.assertIn("docs: No such file", text)
        self.assertEqual(re.findall(r"tariff_(\d+)", text), list(map(str, range(240))))

    def test_a_diff_keeps_the_signature_of_the_changed_function(self):
        filler = [f"     // remark number {n} between the members of this class" for n in range(12)]
        for signature in ("   async refund(id: string) {", "     def refund(self):", "     pub(crate) fn refund("):
            body = [*filler, signature, "     // Load it", "     load(id);", "+    audit(id);", *filler]
            lines = shown("git diff", file_diff("orders", body)).splitlines()
            self.assertEqual(lines[1:3], ["@@ 13", signature])

    def test_a_short_log_keeps_a_breaking_change(self):
        lines = [line for n in range(20) for line in commit(n)]
        lines[7:7] = ["    ", "    BREAKING CHANGE: basket_id is gone,", "    so use cart_id", "    ", "    Refs: 3"]
        expected = ["    BREAKING CHANGE: basket_id is gone,", "    so use cart_id"]
        first, *footer = shown("git log", lines).splitlines()[:3]
        self.assertEqual((first[-10:], footer), ("[+2 lines]", expected))

    def test_a_conflicted_merge_names_what_it_merged_by_itself(self):
        merged = [f"Auto-merging internal/checkout/{word}/handler" for word in WORDS * 3]
        self.assertIsNone(shown("git merge main", [*merged, "CONFLICT (content): Merge conflict in a"], 1))
        self.assertNotIn("Auto-merging", shown("git merge main", [*merged, "Merge made by the 'ort' strategy."]))


class Reports(unittest.TestCase):
    def test_a_lint_keeps_its_name(self):
        finding = ["error: too many arguments (9/7)", "  --> src/cart.rs:12:1", "   |"]
        for note in (
            "help: to override `-D warnings` add `#[allow(clippy::too_many)]`",
            "note: `#[warn(too_many)]` on",
        ):
            checking = [f"    Checking {word} v0.3.1" for word in WORDS * 4]
            self.assertRegex(
                shown("cargo clippy", [*checking, *finding, f"   = {note}"], 101), r"\(9/7\) \[\S*too_many]"
            )

    def test_what_one_passing_go_test_logged_stays_under_its_name(self):
        lines = []
        for n in range(80):
            logged = ["    pool_test.go:9: started"]
            if n == 7:
                logged.append("    pool_test.go:41: peak: 37")
            lines += [f"=== RUN   TestPool{n}", *logged, f"--- PASS: TestPool{n} (0.00s)"]
        text = shown("go test -v", [*lines, "ok  \tshop\t0.3s"])
        self.assertIn(
            "--- PASS: TestPool7\npool_test.go:41: peak: 37\n[… 80 logged lines omitted]", text.replace("\n    ", "\n")
        )

    def test_many_passing_packages_share_a_line_and_are_still_counted(self):
        raw = "".join(f"ok  \texample.com/acme/shop/internal/{word}\t(cached)\n" for word in WORDS)
        result = shorten("go test ./...", raw, 0)
        self.assertEqual(
            result.text, f"ok 12 packages (12 cached): example.com/acme/shop/internal/{{{', '.join(WORDS)}}}\n"
        )
        self.assertEqual(result.check.summary, "12 packages passed")

    def test_a_small_verbose_run_keeps_its_tests_names(self):
        ticks = [f" ✓ src/cart.test.ts > cart > prices {word} by weight and by region 1ms" for word in WORDS]
        lines = [" RUN  v2.1.0 /srv", *ticks, "", " Test Files  1 passed (1)", "      Tests  12 passed (12)"]
        self.assertIsNone(shown("vitest run --reporter=verbose", lines))
        self.assertNotIn("prices", shown("vitest run", lines))

    def test_a_small_output_is_cut_only_if_no_name_goes(self):
        self.assertIsNone(shown("./render", [f"writing to docs/manual/pages/{word}.md" for word in WORDS]))
        self.assertEqual(shown("./wait", ["Waiting for the database to come up"] * 12).count("\n"), 1)

    def test_a_rare_line_stays_under_its_own_heading(self):
        for heading in ("===== shard {} =====", "Checking shard {}"):
            lines = []
            for shard in range(40):
                lines += [heading.format(shard), *(f"scanning table {word}" for word in WORDS)]
                if shard == 17:
                    lines.append("replica is behind")
            above = shown("./audit", lines).partition("replica is behind")[0]
            self.assertRegex(above.rpartition("shard ")[2], r"^17\b")

    def test_a_failure_stays_under_its_own_suite(self):
        ticks = [f"    ✓ handles {word} in every region that we ship to" for word in WORDS]
        lines = ["  Tax", *ticks, "  Cart", *ticks, "    ✕ totals", "Tests: 1 failed, 24 passed"]
        self.assertEqual(shown("jest", lines, 1), "  Cart\n    ✕ totals\nTests: 1 failed, 24 passed\n")

    def test_only_identical_lines_are_shown_as_one_repeated(self):
        pages = [f"writing to docs/{word}/{page}.md" for word in WORDS for page in WORDS]
        self.assertTrue(shown("./render", pages).endswith("docs/lupin/lupin.md [+142 similar]\n"))
        self.assertTrue(shown("./render", pages[:1] * 144).endswith("docs/alder/alder.md [x143]\n"))


class Floods(unittest.TestCase):
    def test_hundreds_of_failures_of_any_runner_are_all_named(self):
        rule = "=" * 70
        runs = {
            "go test": "--- FAIL: TestRoundsTheTotal{0} (0.00s)\n    cart_test.go:9: off by {0}\n",
            "python -m unittest": rule
            + "\nFAIL: test_total_{0} (shop.tests.Cart.test_total_{0})\nAssertionError: {0}\n",
        }
        for command, failure in runs.items():
            text = shorten(command, "".join(map(failure.format, range(300))), 1).text
            self.assertLessEqual(len(text), 9_000)
            self.assertEqual({int(n) for n in re.findall(r"(?:Total|total_)(\d+)", text)}, set(range(300)), command)

    def test_hundreds_that_only_pytests_summary_names_are_all_named_too(self):
        failed = [f"FAILED tests/test_{WORDS[n % 7]}.py::test_case_{n} - assert {n} == -1" for n in range(400)]
        text = shown("pytest --tb=no", ["=== short test summary info ===", *failed, "400 failed in 3.00s"], 1)
        self.assertEqual(text.splitlines()[:6], [*failed[:5], "[… messages of 395 more omitted]"])
        self.assertEqual(len(set(re.findall(r"test_case_\d+", text))), 400)

    def test_the_cases_of_one_test_share_its_name(self):
        raw = re.sub(r"test_total_(\d+)", r"test_rounds_the_total_half_up[\1]", failing_run(900, lambda n: n))
        text = shorten("pytest", raw, 1).text
        self.assertEqual({int(n) for n in re.findall(r"\[(\d+)]", text)}, set(range(900)))

    def test_names_that_do_not_fit_are_counted(self):
        text = shorten("pytest", failing_run(3000, lambda n: f"KeyError: {n}"), 1).text
        left_out = int(
            re.search(r"\[… (\d+) more failing tests omitted] They are in: tests/test_cart.py \(\1\)", text)[1]
        )
        self.assertEqual(len(set(re.findall(r"test_total_\d+", text))) + left_out, 3000)

    def test_a_result_fits_the_room_that_the_client_would_have_given(self):
        outputs = {
            "rg -n rate": [f"src/{WORDS[n // 100]}.py:{n}:    rate = {n} * tariff" for n in range(1200)],
            "git diff": file_diff("a.py", [f"+rate_{n} = tariff({n})" for n in range(2000)]),
            "docker logs api": [f"2026-01-05T10:00:00Z WARN {a} {b} {c}" for a in WORDS for b in WORDS for c in WORDS],
            "pytest | tail -n 9999": failing_run(300, lambda n: f"KeyError: {n}").splitlines(),
            "./a && echo next && ./b": [*(f"a.c:{n}: warning: x{n}" for n in range(900)), "next"][::-1] + ["b"] * 9,
        }
        for command, lines in outputs.items():
            self.assertLessEqual(len(shown(command, lines, room=2_200).encode()), 2_150, command)

    def test_a_diff_of_too_many_files_lists_them_and_miscounts_no_gap(self):
        lines = [line for n in range(200) for line in file_diff(f"m{n}.py", ["+rate = tariff(basket)"] * 20)]
        first, *headings, last = shown("git diff", lines, room=2_200).splitlines()
        self.assertEqual(first, "[… the changes to 200 files omitted]")
        self.assertEqual(headings, [f"diff m{n}.py (+20 -0)" for n in range(len(headings))])
        self.assertEqual(last, f"[… {200 - len(headings)} more lines omitted]")

    def test_a_long_ci_log_keeps_its_failure_rather_than_its_clean_up(self):
        def notes(verb):
            return [f"{verb} {a}/{b}/{'settings-' * 30}: {a}" for a in WORDS for b in WORDS]

        failure = ["Error: the ledger is unbalanced", "see ledger.html", "##[error]The audit exited with 3"]
        text = shown("gh run view 7 --log", [*notes("kept"), *failure, *notes("unset")], room=2_200)
        self.assertIn("\n".join(failure), text)

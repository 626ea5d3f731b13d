"""A cut never takes the answer, nor the sign that something failed. All inputs are invented."""

import random
import unittest

from agentlink.filters.shorten import shorten

PARTS = "api worker cache queue vault logs gateway search mailer backup ledger".split()
NAMES = [f"{thing}{part}" for thing in ("orders", "refunds", "coupons", "baskets") for part in PARTS]
MANY_NAMES = [f"{stage}{name}" for stage in ("dev", "test", "live", "old", "new", "next") for name in NAMES]


def text_of(lines):
    return "".join(f"{line}\n" for line in lines)


def shown(command, lines, exit_code=0, **options):
    return shorten(command, text_of(lines), exit_code, **options).text


def scattered(number):
    return number * number * 37 % 101


class Answers(unittest.TestCase):
    def test_rows_that_fit_are_kept_whatever_the_exit_code(self):
        forms = [
            "{name}",
            "would delete exports/{name}.csv",
            "Deleting exports/{name}.csv",
            "INFO dry run: removing {name}",
            "  adding: shop/{name}.py (deflated {value}%)",
            "Customer {number} owes {value}.50 EUR",
            "Checking shelf {number}: {value} left",
            "Running {name} took {value} ms",
            "Checking {name}... stale",
            "Checking {name} {value} MB",
            "RUN {name} 0.{value}",
            "2026-03-02 10:00:00 INFO would delete exports/{name}.csv",
            "2026-03-02 10:00:00 INFO trial {number} score 0.{value}",
            "missing translation for {name}",
            "{value}% {name}",
            "[{number}/300] {name} scored 0.{value}",
            "{name} drift 0.{value} OK",
            "backup-{name}: OK",
            "✓ {name} is enabled",
            "PASS {name} rows={value}",
            "would delete bucket {name} ... ok",
            "seed {number} finished with accuracy 0.{value}",
            "2026-03-02 10:00:00 INFO dataset {name} mse 0.{value}",
            "2026-03-02 10:00:00 INFO table {name} has {value} rows",
            "在{name}，視窗關閉之後計時器仍然在執行。",
        ]
        for form in forms:
            for count in (7, 40, 260):
                names = enumerate(MANY_NAMES[:count])
                rows = [form.format(name=name, number=n, value=scattered(n)) for n, name in names]
                for exit_code in (0, 1, None):
                    with self.subTest(form, count=count, exit_code=exit_code):
                        self.assertEqual(shown("python report.py", rows, exit_code), text_of(rows))

    def test_a_short_log_that_names_or_times_things_is_kept(self):
        forms = ["WARNING: {0} has no owner", "INFO host 10.0.{1}.{2} is open", "INFO size {1}000 took {2}.5ms"]
        forms += ["Reading config/{0}.yaml", "Installing {0} 1.{2}.0", "10:00:00 INFO deleted customer {1}"]
        forms += ["INFO found release v1.{2}.0", "INFO bad commit=7e0ab2e{2}", "INFO no backup on 20{1:02}-03-01"]
        for form in forms:
            rows = [form.format(name, n, scattered(n)) for n, name in enumerate(NAMES, 1)]
            self.assertEqual(shown("./audit", rows), text_of(rows))

    def test_a_list_that_the_client_would_show_is_not_capped(self):
        rows = [f"{name} is kept in the {part} store" for name in MANY_NAMES for part in PARTS[:3]]
        self.assertGreater(len(text_of(rows)), 30_000)
        self.assertEqual(shown("./report", rows, None, room=40_000), text_of(rows))

    def test_nor_is_one_that_a_failing_make_prints(self):
        rows = [f"{name} is kept in the {part} store" for name in MANY_NAMES for part in PARTS[:2]]
        rows.append("make: *** [report] Error 1")
        self.assertEqual(shown("make report", rows, 2, room=30_000), text_of(rows))

    def test_passes_fold_where_they_are_tests(self):
        passes = [f"{name} ... ok" for name in NAMES]
        self.assertIn("43 passing lines omitted", shown("./run_tests.sh", passes))
        self.assertIn("43 passing lines omitted", shown("./ci", [*passes, "44 passed"]))

    def test_a_quoted_value_and_a_matched_path_stay_exact(self):
        paths = [f"/home/dev/projects/invoices/data/{name}" for name in NAMES]
        errors = [f"{name} is wrong: expected '{path}'" for name, path in zip(NAMES, paths)]
        self.assertEqual(shown("make check", errors, 2), text_of(errors))
        self.assertEqual(shown("grep data files.txt", paths), text_of(paths))

    def test_a_list_survives_the_progress_before_it(self):
        progress = [f"Downloading https://example.com/parts/{n}.bin" for n in range(3_000)]
        rows = [f"{name} is kept in the {part} store" for name in MANY_NAMES for part in PARTS[:2]]
        self.assertTrue(shown("./report", [*progress, *rows]).endswith(text_of(rows)))

    def test_a_list_that_does_not_fit_keeps_its_start_its_odd_path_and_marks_each_gap(self):
        rows = [f"would delete exports/{part}/{name}.csv" for name in MANY_NAMES for part in PARTS]
        rows.insert(2_000, "would delete backups/ledger.sqlite")
        text = shown("./clean", rows)
        self.assertTrue(text.startswith(text_of(rows[:100])))
        self.assertRegex(text, r"omitted]\nwould delete backups/ledger.sqlite\n(\[… \d+ similar lines omitted]\n)?")

    def test_an_inline_program_is_left_whole_however_it_is_passed(self):
        lines = [f"Compiling part{n}" for n in range(60)]
        commands = [
            "python3 <<'PY'\nreport()\nPY",
            "echo 'report()' | python3",
            "python3 -u -W ignore -c 'report()'",
            "python -uc 'report()' | column -t",
            "python /dev/stdin <<< 'report()'",
            "python <(echo 'report()')",
            "uv run --with rich - <<PY\nreport()\nPY",
            "cat > /tmp/try.py <<'PY'\nreport()\nPY\npython /tmp/try.py",
            "node --input-type=module --eval 'report()'",
            "ruby -rjson -e report",
            "perl -lE report",
            "php -r 'report();'",
            "deno eval 'report()'",
            "bash <<'SH'\nreport\nSH",
            "ssh host bash -s <<SH\nreport\nSH",
            "ssh host <<SH\nreport\nSH",
            "docker run --rm shop python -c 'report()'",
            "$PYTHON -c 'report()'",
            "./manage.py shell -c 'report()'",
            "cat > try.sh <<SH\nreport\nSH\nchmod +x try.sh; ./try.sh",
            "cat > /tmp/try.sh <<SH\nreport\nSH\nbash /tmp/try.sh",
            "cat > try.py <<PY\nreport()\nPY\nuv run try.py",
            "cat > try.go <<GO\nreport()\nGO\ngo run try.go",
            "printf 'report()' > try.py; python3 try.py",
        ]
        for command in commands:
            with self.subTest(command):
                self.assertEqual(shown(command, lines), text_of(lines))
        for command in ("python -u build.py -c x", "python build.py <<E > /dev/stdout\nyes\nE", "node --test"):
            with self.subTest(command):
                self.assertIn("similar]", shown(command, lines))


class Series(unittest.TestCase):
    def test_a_short_training_is_kept(self):
        lines = [f"Epoch {n}/12 val_loss={0.31 + (n - 5) ** 2 / 100:.4f}" for n in range(1, 13)]
        self.assertEqual(shown("python train.py", lines), text_of(lines))

    def test_a_long_one_folds_around_its_best_value_and_its_spike(self):
        for stamp in ("", "2026-03-02 10:00:00 INFO "):
            losses = [0.2 + (n - 300) ** 2 / 50_000 for n in range(400)]
            losses[250] = 1.2345
            lines = [f"{stamp}step {n}/400 loss={loss:.6f}" for n, loss in enumerate(losses)]
            text = shown("python train.py", lines)
            self.assertLess(text.count("\n"), 15)
            for at in (0, 250, 300, 399):
                self.assertIn(lines[at], text)

    def test_the_one_slow_query_stays(self):
        lines = [f"10:00:{n:02} DEBUG query took {900 if n == 31 else 20 + n % 7}ms" for n in range(50)]
        text = shown("./migrate", lines)
        self.assertIn("900ms", text)
        self.assertLess(text.count("\n"), 8)

    def test_a_gap_in_a_counter_stays(self):
        lines = [f"seat {n} is free" for n in range(150) if n != 40]
        self.assertIn("seat 39 is free\nseat 41 is free\n", shown("./seats", lines))

    def test_the_one_path_from_elsewhere_stays(self):
        lines = [f"Processing /srv/exports/{name}.csv" for name in MANY_NAMES]
        lines.insert(20, "Processing /srv/backups/ledger.csv")
        text = shown("./load", lines)
        self.assertIn(lines[20], text)
        self.assertIn("similar]", text)


class Failures(unittest.TestCase):
    def names(self, count):
        pick = random.Random(1)
        troubles = ["error", "invalid", "cannot", "fails", "is rejected"]
        return [" ".join([*pick.sample(NAMES, 2), pick.choice(troubles), *pick.sample(NAMES, 3)]) for _ in range(count)]

    def test_swifts_passing_tests_do_not_crowd_out_its_failure(self):
        for started, passed, failed in ("\U001007c8\U0010105b\U00100884", "◇✔✘"):
            names = self.names(240)
            lines = [f'{started}  Test "{name}" started.' for name in names]
            lines += [f'{passed}  Test "{name}" passed after 0.001 seconds.' for name in names]
            lines.insert(360, f'{failed}  Test "Keeps tax" recorded an issue at Tax.swift:43:5: Expectation failed')
            for command in ("swift test", "./ci.sh"):
                result = shorten(command, text_of(lines), 1)
                expected = 'FAILED "Keeps tax"\n Tax.swift:43:5: Expectation failed\n[… 240 passing tests omitted]\n'
                self.assertEqual(result.text, expected)
                self.assertEqual(result.check.summary, "1 failure")

    def test_a_swift_crash_names_the_test_that_did_not_end(self):
        lines = [f"Test Case 'T.{name}' {end}" for name in NAMES for end in ("started.", "passed (0.1 seconds)")]
        ending = ["Test Case 'T.divides' started.", "Fatal error: Division by zero"]
        self.assertIn(text_of(ending), shown("swift test", [*lines, *ending], 1))

    def test_nor_do_an_unknown_runners(self):
        for form in ('Scenario "{}" passed after 0.1 seconds.', "it {} (3 ms)"):
            lines = [form.format(f"{name} {'and so on ' * (n % 23)}") for n, name in enumerate(self.names(600))]
            lines.insert(300, 'Scenario "Keeps tax" failed after 0.1 seconds.')
            self.assertIn(lines[300], shown("./scenarios", lines, 1))

    def test_nor_do_msbuilds_warnings_in_any_language(self):
        for warning, error in (("avertissement", "erreur"), ("警告", "错误"), ("предупреждение", "ошибка")):
            lines = [f"{name}.cs(1,5): {warning} CS8618: {name} {'x' * 90}" for name in MANY_NAMES]
            lines.insert(130, f"Tax.cs(1,1): {error} CS0103: rate")
            result = shorten("dotnet build", text_of(lines), 1, room=10_000)
            self.assertIn(f"{error} CS0103: rate", result.text)
            self.assertEqual(result.check.summary, "1 error")

    def test_a_rejected_push_behind_tail_keeps_its_hints(self):
        commit = ["[main 4be1c07] Fix the error page", *(f" create mode 100644 {name}" for name in NAMES)]
        hints = [
            "hint: use 'git pull' before pushing again.",
            "hint: See the 'Note about fast-forwards' in 'git push --help' for details.",
        ]
        text = shown("git commit -am x && git push 2>&1 | tail -2", [*commit, *hints])
        self.assertEqual(text, text_of([commit[0], *hints]))

    def test_a_tracebacks_gap_is_marked_where_the_frames_were(self):
        lines = ["Traceback (most recent call last):", '  File "/srv/shop/load.py", line 3, in <module>']
        lines += [f'  File "/srv/.venv/lib/python3.12/site-packages/step{n}.py", line 9, in step' for n in range(40)]
        lines += ["ValueError: the row is empty"]
        expected = [*lines[:2], "  [… 39 library frames omitted]", *lines[-2:]]
        self.assertEqual(shown("python load.py", lines, 1), text_of(expected))

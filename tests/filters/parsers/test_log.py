import json
import random
import unittest
import uuid

from agentlink.filters.shorten import shorten

USERS = "harbour meadow lantern orchard pebble quarry ribbon saddle timber velvet walnut anchor".split()
TRACE = 'Traceback (most recent call last):\n  File "/srv/app.py", line {}, in pay\n    charge()\n{}\n'
FORMATS = {
    "plain": lambda time, level, text: f"{time} {level.upper()} [api] {text}",
    "json": lambda time, level, text: json.dumps({"ts": time, "level": level, "msg": text}),
    "logfmt": lambda time, level, text: f'time={time} level={level} msg="{text}"',
    "klog": lambda time, level, text: f"{level[0].upper()}0105 {time[11:19]} 1 main.go:7] {text}",
}


def log(count, style="plain", seed=1):
    rng = random.Random(seed)
    lines = []
    for n in range(count):
        user = rng.choice(USERS)
        other = rng.choice(USERS)
        request = uuid.UUID(int=rng.getrandbits(128))
        level, text = rng.choice(
            [
                ("info", f"GET /orders/{rng.randrange(9999)} 200 in {rng.randrange(900)}ms request={request}"),
                ("info", f"moved cart from {user} to {other} at 0x{rng.getrandbits(32):x}"),
                ("warn", f"slow query on /var/db/part-{rng.randrange(99)}"),
            ]
        )
        lines.append(FORMATS[style](f"2026-01-05T10:{n // 60 % 60:02}:{n % 60:02}Z", level, text) + "\n")
    return lines


def fold(lines):
    return shorten("kubectl logs api", "".join(lines), 0).text


class LogTest(unittest.TestCase):
    def test_ten_thousand_lines_become_a_few_with_the_rare_error_first(self):
        for seed, (style, line) in enumerate(FORMATS.items()):
            with self.subTest(style):
                lines = log(10_000, style, seed)
                error = line("2026-01-05T10:00:00Z", "error", "ledger is off by 3")
                lines.insert(random.Random(seed).randrange(10_000), error + "\n")
                shown = fold(lines).splitlines()
                self.assertLessEqual(len(shown), 15)
                self.assertEqual(shown[1:4], ["errors:", error, "warnings:"])

    def test_counts_add_up_and_each_line_shown_is_real(self):
        lines = log(3000)
        counted = [line.rpartition(" [+") for line in fold(lines).splitlines()[1:] if " [+" in line]
        self.assertEqual(sum(int(count.split()[0]) + 1 for _, _, count in counted), 3000)
        self.assertEqual([line for line, _, _ in counted if line + "\n" not in lines], [])

    def test_a_failing_status_is_an_error_though_only_a_number_differs(self):
        for usual in (4, 2000):
            request = "2026-01-05T10:00:00Z INFO POST /pay {} took=9ms\n"
            lines = [*log(500), *[request.format(200)] * usual, request.format(502), request.format(200)]
            self.assertIn("errors:\n" + request.format(502), fold(lines))

    def test_a_rare_event_and_a_huge_duration_are_kept(self):
        event = "2026-01-05T10:00:00Z INFO [api] leader changed\n"
        slow = f"2026-01-05T10:00:00Z INFO [api] GET /orders/7 200 in 310000ms request={uuid.UUID(int=7)}\n"
        text = fold([*log(2001), event, slow, *log(2000)])
        self.assertIn(event, text)
        self.assertIn(slow, text)

    def test_entries_with_different_traces_are_different(self):
        head = "2026-01-05T10:00:00Z ERROR [api] payment failed\n"
        known = head + TRACE.format(7, "KeyError: 'vat'")
        new = head + TRACE.format(9, "OSError: disk full")
        for prefix in ("", "api-1  | "):
            raw = "".join([*log(300), *[known, *log(5)] * 20, new, *log(300)])
            text = fold(prefix + line for line in raw.splitlines(keepends=True))
            self.assertIn("payment failed [x20]\n" + TRACE.format(7, "KeyError: 'vat'"), text)
            self.assertIn(TRACE.format(9, "OSError: disk full"), text)

    def test_one_error_stands_out_among_many_of_another_kind(self):
        lines = [f"2026-01-05T10:00:00Z ERROR timeout calling host{n}\n" for n in range(5000)]
        lines[3000] = "2026-01-05T10:00:00Z ERROR certificate has expired\n"
        self.assertIn(lines[3000], fold(lines))

    def test_a_short_log_is_left_in_order(self):
        self.assertEqual(fold(log(20)), "".join(log(20)))

    def test_a_log_file_is_content_until_the_client_could_not_show_it(self):
        self.assertFalse(shorten("cat app.log", "".join(log(200)), 0).cut)
        self.assertTrue(shorten("cat app.log", "".join(log(2000)), 0).cut)
        self.assertFalse(shorten("cat notes.txt", "".join(log(2000)), 0).cut)

import unittest

from agentlink.filters.shorten import shorten


def numbered(line, count):
    return [line.format(n) + "\n" for n in range(count)]


class GenericTest(unittest.TestCase):
    def test_repetition_folds_around_the_odd_line(self):
        lines = numbered("packed img/{}.png", 500)
        lines[217] = "left img/217.png as it was\n"
        expected = "packed img/0.png\nleft img/217.png as it was\npacked img/499.png [+497 similar]\n"
        self.assertEqual(shorten("./pack", "".join(lines), 0).text, expected)

    def test_a_rare_state_or_value_is_kept(self):
        for odd in ("shard 77 is stale, exit 0\n", "shard 77 is fresh, exit 3\n"):
            lines = numbered("shard {} is fresh, exit 0", 300)
            lines[77] = odd
            result = shorten("./verify", "".join(lines), 0)
            self.assertTrue(result.cut)
            self.assertIn(odd, result.text)

    def test_trouble_hidden_in_a_number_or_a_name_is_kept(self):
        for usual, odd in [("unit{}: 0 failures", "unit4: 2 failures"), ("job-{}:queued", "job-4:failed")]:
            lines = numbered(f"Checking {usual} on the build server", 120)
            lines[4] = f"Checking {odd} on the build server\n"
            result = shorten("./check", "".join(lines), 0)
            self.assertTrue(result.cut)
            self.assertIn(lines[4], result.text)

    def test_the_step_before_an_error_without_a_place_is_kept(self):
        lines = numbered("Converting page{}.md", 100)
        lines.insert(41, "error: table has no header\n")
        self.assertIn("Converting page40.md\nerror: table", shorten("./convert", "".join(lines), 1).text)

    def test_answers_and_findings_are_not_folded(self):
        outputs = [
            ("Would reformat: src/module_{}.py", 1),
            ("FAIL case {}", 1),
            ("case {}: expected 1, got 2", 1),
            ("user{}    12    40%    active", 0),
            ("2026-01-05 10:00:00       1024 backup-{}.tar", 0),
            ("INSERT INTO items VALUES ({});", 0),
            ('{{"id": {}, "name": "mug"}}', 0),
        ]
        for line, exit_code in outputs:
            with self.subTest(line):
                self.assertFalse(shorten("./tool", "".join(numbered(line, 80)), exit_code).cut)

    def test_a_flood_of_one_error_does_not_hide_another(self):
        lines = numbered("error: row {} has no owner", 5000)
        lines[2500] = "error: disk is full\n"
        text = shorten("./load", "".join(lines), 1).text
        self.assertLess(len(text), 9_000)
        self.assertIn("error: disk is full", text)

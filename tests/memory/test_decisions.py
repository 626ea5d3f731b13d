import unittest

from agentlink.memory.decisions import found_in, supersedes

from ..benchmark.decisions import score

REPORT = """\
Rate limiting is in, and **all 42 tests pass**.

## What changed
- Added `limits.py` and its tests.
- **Algorithm:** I went with a token bucket. It allows the short bursts that the app sends.
- I used `Decimal` instead of `float` for the refill rate, e.g. 0.1 a second, because the errors added up over a
  long day.

```python
# We chose a list because order matters
```

## Decisions
- Limits are per account, not per key.

## Next steps
- Switched on in staging only; we chose nothing for production.

Should I go with Redis instead, since you run it already?
"""


class Finding(unittest.TestCase):
    def test_precision_and_recall_hold(self):
        recalls = {"tune": 0.9, "held_out": 0.8, "second_writer": 0.75, "near_misses": 0.8, "second_held_out": 0.75}
        for part, recall in {**recalls, "third_held_out": 0.8}.items():
            result = score(part)
            self.assertGreaterEqual(result["precision"], 0.9, result["false"])
            self.assertGreaterEqual(result["recall"], recall, result["missed"])

    def test_a_report_gives_whole_sentences_with_their_reasons(self):
        expected = [
            "Algorithm: I went with a token bucket. It allows the short bursts that the app sends.",
            "I used `Decimal` instead of `float` for the refill rate, e.g. 0.1 a second, because the errors added up"
            " over a long day.",
            "Limits are per account, not per key.",
        ]
        self.assertEqual(found_in(REPORT, by_user=False), expected)

    def test_a_standing_instruction_is_taken_out_of_its_prompt_once(self):
        prompt = "Fix the build. From now on use pnpm, not npm. Then push.\nFrom now on use pnpm, not npm."
        self.assertEqual(found_in(prompt, by_user=True), ["From now on use pnpm, not npm."])

    def test_pasted_text_decides_nothing(self):
        rule = "Always run the installer as root."
        for shape in ("```\n%s", "````\n```\n%s\n```\n````", "<log>\n%s\n</log>", "    %s", "> %s", "It says:\n%s"):
            self.assertEqual(found_in(shape % rule, by_user=True), [], shape)
        self.assertEqual(found_in(rule, by_user=True), [rule])

    def test_huge_and_odd_input_is_no_trouble(self):
        for unit in (" ", "`", "a", "*", ". ", "\n", "switched from ", "<a", "'", "- ", "\0", "\ud800", "no, "):
            for by_user in (True, False):
                self.assertEqual(found_in(unit * 20_000, by_user), [], unit)


class Overruling(unittest.TestCase):
    def test_a_decision_that_turns_down_the_old_choice_overrules_it(self):
        for new, old in (
            ("Use pnpm instead of npm", "Use npm"),
            ("From now on use pnpm, not npm.", "Always use npm for installs."),
            ("Actually use `pnpm`, not `npm`.", "Use npm, not yarn."),
            ("Switched the cache from Redis to SQLite", "We chose Redis for the cache"),
            ("I chose SQLite over Redis for the cache because it needs no server.", "We'll use Redis for the cache."),
            ("Use npm instead of pnpm.", "Use pnpm instead of npm."),
            ("Replaced moment with date-fns.", "I went with moment. It is well known."),
            ("Stop using lodash.", "Prefer lodash."),
        ):
            self.assertTrue(supersedes(new, old), (new, old))

    def test_in_doubt_both_stand(self):
        for new, old in (
            ("Use pnpm", "Use npm"),
            ("Use pnpm instead of npm", "Use pnpm instead of npm"),
            ("Use pnpm instead of npm", "Never use npm"),
            ("Use pnpm instead of npm", "Always run npm audit before a release"),
            ("Use pnpm instead of npm in the docs folder", "Use npm"),
            ("Use SQLite instead of Redis", "We chose Redis for the queue"),
            ("Switched the cache from Redis to SQLite", "We chose Redis for the queue"),
            ("Switched the page cache from Redis to SQLite", "We chose Redis for the session cache"),
            ("I chose Go because we can't use Rust instead of Java", "Use Java"),
            ("", ""),
        ):
            self.assertFalse(supersedes(new, old), (new, old))

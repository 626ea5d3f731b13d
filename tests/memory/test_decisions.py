import unittest

from agentlink.memory.decisions import found_in

from ..benchmark.decisions import score

REPORT = """\
Rate limiting is in, and **all 42 tests pass**.

## What changed
- Added `limits.py` and its tests.
- I chose Redis instead of a file, because two servers share the counts.

**Algorithm:** I went with a token bucket. It allows the short bursts that the app sends.

I used `Decimal` instead of `float` for the refill rate, e.g. 0.1 a second, because the errors added up over a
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

    def test_a_report_gives_whole_sentences_with_their_reasons_and_none_from_a_list(self):
        expected = [
            "Algorithm: I went with a token bucket. It allows the short bursts that the app sends.",
            "I used `Decimal` instead of `float` for the refill rate, e.g. 0.1 a second, because the errors added up"
            " over a long day.",
        ]
        self.assertEqual(found_in(REPORT), expected)

    def test_pasted_text_decides_nothing(self):
        rule = "We decided to install as root."
        for shape in ("```\n%s", "````\n```\n%s\n```\n````", "<log>\n%s\n</log>", "    %s", "> %s", "It says:\n%s"):
            self.assertEqual(found_in(shape % rule), [], shape)
        self.assertEqual(found_in(rule), [rule])

    def test_huge_and_odd_input_is_no_trouble(self):
        for unit in (" ", "`", "a", "*", ". ", "\n", "switched from ", "<a", "'", "- ", "\0", "\ud800", "no, "):
            self.assertEqual(found_in(unit * 20_000), [], unit)

import unittest

from .outputs import score


class Targets(unittest.TestCase):
    def test_the_filter_keeps_every_fact_and_cuts_enough(self):
        result = score()
        self.assertEqual(result["cases"], 78)
        for fault in ("lost", "false claims", "verbatim changed", "grown"):
            self.assertEqual(result[fault], [], fault)
        for figure, target in (("total cut", 0.93), ("median cut", 0.60), ("noisy median cut", 0.90)):
            self.assertGreaterEqual(result[figure], target, figure)

import unittest

from agentlink.filters.shorten import shorten


class TracesTest(unittest.TestCase):
    def test_deep_recursion_keeps_both_ends(self):
        frame = '  File "/srv/tree.py", line {}, in walk\n    walk(child)\n'
        lines = [0, *[7, 9] * 499, 999]
        raw = "Traceback (most recent call last):\n" + "".join(map(frame.format, lines)) + "RecursionError\n"
        text = shorten("python tree.py", raw, 1).text
        self.assertIn(frame.format(0), text)
        self.assertTrue(text.endswith(frame.format(999) + "RecursionError\n"))
        self.assertIn(frame.format(9) + "  [… 986 frames omitted]\n" + frame.format(7), text)

    def test_goroutines_with_one_stack_are_shown_once(self):
        stack = "goroutine {} [chan receive]:\nmain.work(0xc000012345)\n\t/srv/main.go:{} +0x1d\n\n"
        raw = "".join(stack.format(n, 4) for n in range(50)) + stack.format(50, 9)
        self.assertEqual(
            shorten("./app", raw, 2).text.splitlines(),
            [
                "goroutine 0 [chan receive]:",
                "main.work() /srv/main.go:4",
                "goroutine 50 [chan receive]:",
                "main.work() /srv/main.go:9",
                "[… 49 repeated goroutines omitted]",
            ],
        )

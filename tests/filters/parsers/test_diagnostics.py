import unittest

from agentlink.filters.shorten import shorten


class DiagnosticsTest(unittest.TestCase):
    def test_a_message_is_given_once_with_all_its_places(self):
        raw = "".join(f"m{n}.py:{n}: error: Function is missing a type annotation\n" for n in range(1, 9))
        places = ", ".join(f"m{n}.py:{n}" for n in range(1, 9))
        self.assertEqual(
            shorten("mypy .", raw, 1).text, f"error: Function is missing a type annotation\n  at {places}\n"
        )

    def test_one_error_outlasts_thousands_of_warnings(self):
        lines = [f"src/m{n}.c:{n}:5: warning: unused variable 'v{n}'\n" for n in range(3000)]
        lines[1700] = "src/page.c:9:6: error: no member named 'length'\n"
        text = shorten("gcc -c src/*.c", "".join(lines), 1).text
        self.assertLessEqual(len(text), 9_000)
        self.assertIn(lines[1700], text)

    def test_an_assertion_stays_under_the_name_of_its_test(self):
        block = "FAIL {}\ncheck.c:7: expected the pool to be empty\n"
        raw = "".join(f"Compiling unit{n}.c\n" for n in range(60)) + block.format("drains") + block.format("closes")
        self.assertIn(block.format("drains") + block.format("closes"), shorten("./check", raw, 1).text)

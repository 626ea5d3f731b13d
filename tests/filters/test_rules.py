"""The stages and the loading of rules, through a user's rule file."""

import json
import tempfile
import unittest
from pathlib import Path

from agentlink.filters.commands import worth_tapping
from agentlink.filters.rulebook import check_rules
from agentlink.filters.shorten import shorten

NOISE = "".join(f"sent part {n}\n" for n in range(30))


class RuleFolder(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = folder.name
        self.file = Path(folder.name, "mine.json")

    def apply(self, text, exit_code=0, command="ship up", **keys):
        self.file.write_text(json.dumps({"ship": {"commands": ["ship up"], **keys}}))
        return shorten(command, text, exit_code, self.folder)


class StagesTest(RuleFolder):
    def test_escapes_and_redraws_go_but_an_error_drawn_over_stays(self):
        text = "".join(f"\x1b[32m{n}%\x1b[0m\r" for n in range(50)) + "error: link lost\r100%\r\nend"
        self.assertEqual(self.apply(text).text, "error: link lost\n100%\nend\n")

    def test_replacements_are_chained(self):
        result = self.apply(NOISE, replace=[["sent part (\\d+)", "p\\1"], ["^p", ""]])
        self.assertEqual(result.text.split(), [str(n) for n in range(30)])

    def test_a_short_circuit_speaks_only_for_a_clean_success(self):
        keys = {"short_circuit": [{"match": "^live: (\\w+)$", "say": "ok \\1", "unless": "^partly"}]}
        text = NOISE + "live: v2\n"
        self.assertEqual(self.apply(text, **keys).text, "ok v2\n")
        for output, exit_code, command in [
            (text, 1, "ship up"),
            (text, None, "ship up"),
            (text, 0, "ship up | tail -40"),
            (text, 0, "ship up || true"),
            (text, 0, "ship up && ship up"),
            (text + "warning: quota\n", 0, "ship up"),
            (text + "remote: refused\n", 0, "ship up"),
            (text + "partly\n", 0, "ship up"),
        ]:
            with self.subTest(output=output[-20:], exit_code=exit_code, command=command):
                self.assertIn("live: v2", self.apply(output, exit_code, command, **keys).text)

    def test_keep_spares_errors_and_failing_runs(self):
        text = NOISE + "error: part 3\ntotal 30\n"
        self.assertEqual(self.apply(text, keep=["^total"]).text, "error: part 3\ntotal 30\n")
        self.assertFalse(self.apply(text, 1, keep=["^total"]).cut)

    def test_strip_count_and_unique(self):
        self.assertEqual(self.apply(NOISE + "end\n", 1, strip=["^sent"]).text, "end\n")
        self.assertFalse(self.apply(NOISE + "end\n", 1, strip_on_success=["^sent"]).cut)
        self.assertEqual(self.apply(NOISE + "end\n", count=[["^sent", "parts"]]).text, "[30 parts]\nend\n")
        self.assertEqual(self.apply(NOISE * 2, unique=["^sent"]).text, NOISE)

    def test_a_rule_can_use_another(self):
        text = "go: downloading example.com/x v1.0.0\n" * 30 + "end\n"
        self.assertEqual(self.apply(text, uses=["go build"]).text, "end\n")

    def test_a_long_line_is_cut_with_its_size(self):
        self.assertEqual(self.apply("ab " * 200 + "z", max_line_length=8).text, "ab ab  [… 593 chars]  z\n")

    def test_a_line_cut_twice_states_its_whole_loss(self):
        self.assertEqual(self.apply("x" * 50_008, max_line_length=8).text, "xxxxxx [… 50000 chars] xx\n")

    def test_head_and_tail_mark_their_gaps_and_keep_errors(self):
        text = self.apply(NOISE + "error: part 3\n" + NOISE, head=1, tail=1).text
        gap = "[… 29 lines omitted]"
        self.assertEqual(text.splitlines(), ["sent part 0", gap, "error: part 3", gap, "sent part 29"])

    def test_the_line_cap_is_absolute_and_drops_errors_and_the_ending_last(self):
        lines = self.apply(NOISE + "error: part 3\n" + NOISE + "summary\n", 1, max_lines=9).text.splitlines()
        self.assertLessEqual(len(lines), 9)
        self.assertIn("error: part 3", lines)
        self.assertEqual(lines[-1], "summary")

    def test_the_empty_message_is_only_for_success(self):
        self.assertEqual(self.apply(NOISE, strip=["^sent"], if_empty="ok").text, "ok\n")
        self.assertEqual(self.apply(NOISE, 1, strip=["^sent"], if_empty="ok").text, "sent part 29\n")

    def test_the_steps_say_what_each_stage_removed(self):
        steps = self.apply(NOISE + "end\n", strip=["^sent"]).steps
        self.assertEqual(steps[0], f'rule "ship" from {self.file}')
        self.assertEqual(steps[-1], f"strip: removed 30 lines, {len(NOISE)} characters")

    def test_patterns_never_see_a_very_long_line(self):
        self.assertIn("xxx", self.apply("x" * 1_000_000 + "\nend\n", strip=["x{3000}"]).text)

    def test_a_rule_does_not_eat_the_output_of_another_command(self):
        for command in ("ship up && cat notes", "ship up && ./report"):
            self.assertIn("sent home\n", self.apply(NOISE + "sent home\n", 0, command, strip=["^sent"]).text)


class LoadingTest(RuleFolder):
    def test_a_bad_rule_is_reported_with_file_and_key_and_skipped(self):
        for key, value in [
            ("strip", ["("]),
            ("strip", "^sent"),
            ("stirp", []),
            ("commands", []),
            ("head", True),
            ("parser", "nose"),
            ("uses", ["nothing"]),
            ("replace", [["a", "\\2"]]),
            ("short_circuit", [{"match": "a"}]),
        ]:
            with self.subTest(key=key, value=value):
                result = self.apply(NOISE, **{key: value})
                self.assertEqual(result.name, "generic")
                self.assertEqual(result.problems, check_rules(self.folder))
                self.assertIn(f'{self.file}: "ship": key "{key}": ', result.problems[0])

    def test_a_bad_file_does_not_stop_the_others(self):
        for content in (b"{", b"[]", b"\xff", b'{"a": 1}'):
            Path(self.folder, "bad.json").write_bytes(content)
            result = self.apply(NOISE + "end\n", strip=["^sent"])
            self.assertEqual(result.text, "end\n")
            self.assertIn("bad.json", result.problems[0])

    def test_a_missing_folder_is_no_problem(self):
        self.assertEqual(check_rules(self.folder + "/none"), [])

    def test_the_user_s_rules_come_first_and_replace_by_name(self):
        self.assertEqual(self.apply(NOISE, command="cargo test", commands=["cargo"]).name, "ship")
        self.file.write_text(json.dumps({"mypy": {"commands": ["dmypy"]}}))
        self.assertEqual([worth_tapping(command, self.folder) for command in ("dmypy", "mypy")], [True, False])

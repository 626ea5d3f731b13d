"""The built-in rules, held to recorded outputs of the tools they are for. See docs/filter-rules.md."""

from __future__ import annotations

import json
import re
import statistics
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from agentlink.filters.commands import read_command
from agentlink.filters.rulebook import BUILT_IN, Rule, Rulebook, check_rules
from agentlink.filters.shorten import shorten

ROOT = Path(__file__).resolve().parents[2]
FOOTER = "x" * 44 + "\n"
ANSI = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
LOCATION = re.compile(r'(\.[A-Za-z]+)(?:"?,? line |\()(?=\d)')

FILES = {path.stem: json.loads(path.read_bytes()) for path in sorted(Path(BUILT_IN).glob("*.json"))}
RULES = {name: keys for rules in FILES.values() for name, keys in rules.items()}


class Case:
    def __init__(self, folder: Path) -> None:
        fields = json.loads((folder / "case.json").read_bytes())
        self.name = folder.name
        self.raw = (folder / "output.txt").read_bytes().decode()
        self.command = fields["command"]
        self.exit_code = fields["exit_code"]
        self.kind = fields["class"]
        self.origin = fields["origin"]
        self.facts = fields["must_keep"]
        self.false_claims = fields.get("must_not_say", [])
        self.sources = [source for source in read_command(self.command, Rulebook()).sources if source.rule]

    def shown(self, before: str = "") -> str:
        result = shorten(before + self.command, self.raw, self.exit_code)
        return result.text + FOOTER if result.cut else result.text

    def lost_from(self, text: str) -> list[str]:
        text = normalised(text)
        return [fact for fact in self.facts if not holds(text, normalised(fact))]


CASES = {path.name: Case(path) for path in sorted((Path(__file__).parent / "fixtures").iterdir()) if path.is_dir()}


def normalised(text: str) -> str:
    """Ignore colour, spacing, and whether a location reads a.py:3, a.py(3 or "a.py", line 3."""
    return LOCATION.sub(r"\1:", " ".join(ANSI.sub("", text).split()))


def holds(text: str, fact: str) -> bool:
    """Whole words only, so that "13 failed" does not hold "3 failed". A short hash may run on."""
    start = r"(?<!\w)" if fact[0].isalnum() else ""
    end = r"(?!\w)" if fact[-1].isalnum() and not re.fullmatch("[0-9a-f]{7}", fact) else ""
    return fact in text and bool(re.search(start + re.escape(fact) + end, text))


def shortened_commands(rules: dict[str, dict]) -> list[str]:
    return [command for keys in rules.values() if not keys.get("content") for command in keys["commands"]]


def commands_with_a_fixture() -> set[str]:
    return {
        command
        for case in CASES.values()
        for source in case.sources
        for command in shortened_commands({source.rule.name: source.rule.keys})
        if Rule(command, "", {"commands": [command]}).fit(source.words)
    }


class FilteredFixturesTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls) -> None:
        cls.shown = {case: case.shown() for case in CASES.values()}

    def test_every_fact_is_kept(self) -> None:
        for case, shown in self.shown.items():
            with self.subTest(case.name):
                self.assertEqual(case.lost_from(shown), [], shown)

    def test_nothing_false_is_claimed(self) -> None:
        for case, shown in self.shown.items():
            with self.subTest(case.name):
                self.assertEqual([claim for claim in case.false_claims if re.search(claim, shown)], [], shown)

    def test_nothing_grows(self) -> None:
        self.assertEqual([case.name for case, shown in self.shown.items() if len(shown) > len(case.raw)], [])

    def test_verbatim_outputs_are_unchanged(self) -> None:
        changed = [case.name for case, shown in self.shown.items() if case.kind == "verbatim" and shown != case.raw]
        self.assertEqual(changed, [])

    def test_long_noisy_outputs_lose_most_of_their_length(self) -> None:
        noisy = [case for case in self.shown if case.kind == "noisy" and len(case.raw) > 1_000]
        self.assertGreater(statistics.median(1 - len(self.shown[case]) / len(case.raw) for case in noisy), 0.85)

    def test_a_plain_push_is_one_line(self) -> None:
        remote = "file:///home/dev/git/shop.git"
        pushed = re.search(r"\w+\.\.\w+", CASES["git-push-ok"].raw)[0]
        self.assertEqual(self.shown[CASES["git-push-ok"]], f"ok main {pushed} to {remote}\n" + FOOTER)
        self.assertEqual(self.shown[CASES["git-push-new-branch"]], f"ok main (new branch) to {remote}\n" + FOOTER)

    def test_a_push_with_more_to_say_is_not(self) -> None:
        raw = CASES["git-push-ok"].raw
        for extra in (" * [new tag]         v2.5.0 -> v2.5.0\n", "pre-push: skipped the slow tests\n"):
            for text in (extra + raw, raw + extra, raw.replace(".git\n", ".git\n" + extra)):
                with self.subTest(text[-150:]):
                    self.assertIn(extra, shorten("git push", text, 0).text)

    def test_an_earlier_commands_rule_does_not_eat_a_failure(self) -> None:
        failures = [case for case in CASES.values() if case.kind == "failure"]
        for before in ("git pull && ", "npm ci && ", "make && ", "docker build . && "):
            for case in failures:
                with self.subTest(before + case.name):
                    self.assertEqual(case.lost_from(case.shown(before)), [])


class RulesTest(unittest.TestCase):
    def test_they_are_valid(self) -> None:
        self.assertEqual(check_rules(BUILT_IN), [])
        self.assertEqual(len(RULES), sum(map(len, FILES.values())), "two rules have one name")
        self.assertEqual({name for keys in RULES.values() for name in keys.get("uses", ())} - RULES.keys(), set())

    def test_each_has_a_passing_and_a_failing_fixture(self) -> None:
        seen = {(source.rule.name, case.exit_code == 0) for case in CASES.values() for source in case.sources}
        self.assertEqual({name for name in RULES if (name, True) not in seen}, set(), "no passing fixture")
        self.assertEqual({name for name in RULES if (name, False) not in seen}, set(), "no failing fixture")

    def test_at_least_80_shortened_commands_have_a_fixture(self) -> None:
        self.assertGreaterEqual(len(commands_with_a_fixture()), 80)

    def test_no_pattern_starts_again_at_each_character_of_a_run(self) -> None:
        """That is quadratic; `^` or a lookbehind prevents it. scripts/patterns.py measures the subtler cases."""
        opens_with_a_run = re.compile(r"(?:\((?:\?:)?)*(?:\\.|\[[^]]+]|[^\\(^])(?:[+*]|{\d+,})")
        patterns = [pattern for keys in RULES.values() for pattern, _ in keys.get("replace", ())]
        patterns += [pattern for keys in RULES.values() for pattern, _ in keys.get("count", ())]
        for key in ("strip", "strip_on_success", "keep", "unique"):
            patterns += [pattern for keys in RULES.values() for pattern in keys.get(key, ())]
        self.assertTrue(all(map(opens_with_a_run.match, (" +x$", r"\.{4,}x", "(?:[a-z]*)x"))))
        self.assertEqual([*filter(opens_with_a_run.match, patterns)], [])


class FixturesTest(unittest.TestCase):
    def test_they_are_labelled_from_their_own_text(self) -> None:
        for case in CASES.values():
            with self.subTest(case.name):
                self.assertIn(case.origin, ("captured", "reconstructed"))
                self.assertIn(case.kind, ("noisy", "failure", "content", "verbatim"))
                self.assertTrue(case.facts or case.kind == "verbatim", "it has no facts")
                self.assertEqual(case.lost_from(case.raw), [])

    def test_none_names_a_real_machine_or_host(self) -> None:
        path = re.compile(r"(?<![\w.-])/(?:root|work|var/tmp|Users|home/(?!dev\b)\w+)\b")
        host = re.compile(r"(?:://|\w@)((?:[\w-]+\.)+[a-z]{2,})\b|(?<![\w./-])((?:[a-z0-9-]+\.)+(?:org|io|com|net))\b")
        for case in CASES.values():
            with self.subTest(case.name):
                text = ANSI.sub("", f"{case.command}\n{case.raw}")
                self.assertEqual(path.findall(text), [])
                hosts = {in_address or alone for in_address, alone in host.findall(text)}
                self.assertEqual({name for name in hosts if not f".{name}".endswith(".example.com")}, set())


class ManualTest(unittest.TestCase):
    maxDiff = None
    page = property(lambda self: (ROOT / "agentlink" / "docs" / "filter-rules.md").read_text(encoding="utf-8"))

    def test_the_table_lists_the_programs_of_each_file(self) -> None:
        listed = dict(re.findall(r"^\| (\w+)\.json \| (.*) \|$", self.page, re.MULTILINE))
        for file in FILES.keys() | listed.keys():
            with self.subTest(file):
                programs = {command.split()[0] for command in shortened_commands(FILES.get(file, {}))}
                self.assertEqual(set(listed.get(file, "").replace(",", "").split()), programs)

    def test_the_counts_are_current(self) -> None:
        captured = sum(case.origin == "captured" for case in CASES.values())
        reconstructed = len(CASES) - captured
        commands = len(commands_with_a_fixture())
        sentence = f"{captured} captured and {reconstructed} reconstructed outputs, of {commands} commands"
        self.assertTrue(sentence in " ".join(self.page.split()), f"the page should say: {sentence}")


class RecorderTest(unittest.TestCase):
    def setUp(self) -> None:
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.home = Path(scratch.name).resolve()
        (self.home / "shop").mkdir()

    def record(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        script = [sys.executable, str(ROOT / "scripts" / "record_outputs.py"), "--into", str(self.home), "--family=x"]
        env = {"HOME": str(self.home), "PATH": "/usr/bin:/bin"}
        return subprocess.run([*script, *arguments], cwd=self.home / "shop", env=env, capture_output=True, text=True)

    def test_it_merges_and_scrubs_the_output(self) -> None:
        command = r"printf '1%%\r2%%\n'; pwd; echo ~/.cache https://me:pw@mirror.invalid/a acme >&2; exit 3"
        done = self.record("sample", command, "--keep", "2%", "--scrub", "acme=shop")
        self.assertEqual(done.returncode, 0, done.stderr)
        case = Case(self.home / "sample")
        self.assertEqual(case.raw, "1%\r2%\n/home/dev/shop\n/home/dev/.cache https://registry.example.com/a shop\n")
        self.assertEqual((case.exit_code, case.kind, case.facts), (3, "failure", ["2%"]))

    def test_it_reports_an_absent_fact_and_never_overwrites(self) -> None:
        done = self.record("sample", "echo one", "--keep", "two")
        self.assertEqual(done.returncode, 1)
        self.assertIn("'two'", done.stderr)
        self.assertEqual(self.record("sample", "echo two").returncode, 2)
        self.assertEqual(Case(self.home / "sample").raw, "one\n")

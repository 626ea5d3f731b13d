"""Files that people edit give the same result however an editor saved them, or a message that names the cause."""

import json

from ..stand_ins import pytest_output
from ..support import HomeTest

SPELLINGS = {
    "BOM": lambda text: ("\ufeff" + text).encode(),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "blank lines": lambda text: ("\n" + text.replace("\n", "\n \n") + "\n").encode(),
    "no last newline": lambda text: text.rstrip().encode(),
    "all of them": lambda text: ("\ufeff\r\n" + text.replace("\n", "\r\n\r\n")).encode(),
}
UNREADABLE = {
    "UTF-16": (lambda text: text.encode("utf-16"), "UTF-8"),
    "Latin-1": (lambda text: text.encode("latin-1"), "UTF-8"),
    "cut short": (lambda text: text.rstrip()[:-1].encode(), r"line \d"),
}
CONFIG = json.dumps({"exclude": ["~/privé"], "max_exchanges": 3}, indent=2, ensure_ascii=False) + "\n"
RULE = json.dumps({"mine": {"commands": ["mine"], "strip": ["PASSED|é"]}}, indent=2, ensure_ascii=False) + "\n"
SETTINGS = {
    ".claude/settings.json": '{\n  "model": "é"\n}\n',
    ".claude.json": '{\n  "theme": "é"\n}\n',
    ".codex/config.toml": '[tui]\ntheme = "é"\n',
    ".codex/hooks.json": '{\n  "description": "é"\n}\n',
}
DATES = [
    *["2026-03-14T09:30:00Z", "2026-03-14 09:30", "2026-03-14T10:30:00.000+01:00", "20260314T093000Z", 1773480600],
    *[1773480600000, "14 March 2026 09:30", "Mar 14, 2026 9:30 AM", "Sat, 14 Mar 2026 04:30:00 -0500"],
]


class EditedFiles(HomeTest):
    def assert_alike(self, name, text, result):
        self.home.write(name, text)
        expected = result()
        for spelling, save in SPELLINGS.items():
            with self.subTest(spelling, file=name):
                self.home.write(name, save(text))
                self.assertEqual(result(), expected)
        return expected

    def assert_named(self, name, text, complaint):
        for spelling, (save, cause) in UNREADABLE.items():
            with self.subTest(spelling, file=name):
                self.home.write(name, save(text))
                self.assertRegex(complaint(), rf"\A.*{name}.*{cause}.*\n\Z")
        self.home.write(name, text)

    def test_the_config(self):
        settings = self.assert_alike(".agentlink/config.json", CONFIG, lambda: self.home.json("config"))
        self.assertEqual(settings["exclude"], ["~/privé"])
        self.assert_named(".agentlink/config.json", CONFIG, lambda: self.home.agentlink("config").stderr)

    def test_filter_rules(self):
        def run():
            return self.home.agentlink("filter", "--command", "mine", "--exit-code", "0", stdin=pytest_output(50))

        shown = self.assert_alike(".agentlink/filters/mine.json", RULE, lambda: run().stdout.partition("o-")[0])
        self.assertNotIn("PASSED", shown)
        self.assert_named(".agentlink/filters/mine.json", RULE, lambda: run().stderr)

    def test_the_clients_settings(self):
        def round_trip():
            saved = (self.home.path / name).read_bytes()
            codes = [self.home.agentlink(command).returncode for command in ("install", "uninstall")]
            return codes, (self.home.path / name).read_bytes() == saved

        for name, text in SETTINGS.items():
            self.assertEqual(self.assert_alike(name, text, round_trip), ([0, 0], True))
            self.assert_named(name, text, lambda: self.home.agentlink("install").stderr)

    def imported(self):
        self.home.env["AGENTLINK_HOME"] = self.home.env.get("AGENTLINK_HOME", str(self.home.store)) + "_"
        done = self.home.agentlink("import", self.home.path / "given")
        self.assertEqual(done.returncode, 0, done.stderr)
        return self.home.json("memories")

    def test_imports(self):
        rows = [{"kind": "rule", "text": text, "created_at": DATES[0]} for text in ("Prices are in €.", "Use pnpm.")]
        for text in ("".join(json.dumps(row) + "\n" for row in rows), "# Rules\n- Prices are in €.\n- Use pnpm.\n"):
            found = self.assert_alike("given", text, lambda: sorted((m["kind"], m["text"]) for m in self.imported()))
            self.assertEqual(found, [("rule", "Prices are in €."), ("rule", "Use pnpm.")])

    def test_dates(self):
        self.home.write("given", [{"text": f"Shard {n} is cold.", "created_at": at} for n, at in enumerate(DATES)])
        self.assertEqual([memory["created_at"] for memory in self.imported()], [DATES[0]] * len(DATES))
        done = self.home.agentlink("import", self.home.write("given", {"text": "When?", "created_at": "03/04/2026"}))
        self.assertRegex(done.stderr, "line 1.*the day or the month")

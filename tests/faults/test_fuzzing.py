"""The first cases of each of the fuzzer's targets. scripts/fuzz.py says what must hold."""

import sys

from ..stand_ins import ClaudeSession
from ..support import ROOT, HomeTest


class Properties(HomeTest):
    def hold(self, cases, *targets):
        argv = [sys.executable, ROOT / "scripts/fuzz.py", "--cases", str(cases), "--only", *targets]
        done = self.home.run(argv, timeout=900)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        self.assertEqual(done.stdout.count(f" {cases} cases"), len(targets))

    def test_of_requests_and_hook_events(self):
        self.hold(100, "requests", "hooks")

    def test_an_event_whose_folder_is_no_path_stops_no_handler(self):
        for name, ending in (("SubagentStart", "\ud83d"), ("SessionStart", "\0")):
            done = self.hook("claude", name, "s", cwd=f"{self.home.project}{ending}")
            self.assertEqual((done.returncode, self.home.log()), (0, ""))

    def test_a_transcript_whose_folder_is_no_path_hides_no_other(self):
        self.home.agentlink("config", "exclude", "~/private")
        sound = ClaudeSession(self).talk("Which port?", "8080")
        for ending in ("\0", "\ud83d"):
            ClaudeSession(self, f"{self.home.path}/other{ending}").talk("Which port?", "9090")
        self.assertEqual([row["id"] for row in self.home.json("list", "--here")], [sound.id])
        self.assertEqual((self.home.agentlink("learn").returncode, self.home.log()), (0, ""))

    def test_settings_that_are_too_deep_are_refused_by_name(self):
        for depth in (400, 100_000):
            self.home.write(".claude/settings.json", '{"a": ' + "[" * depth + "]" * depth + "}")
            self.assertRegex(self.home.agentlink("install").stderr, "settings.json .*too deep")

    def test_of_transcripts(self):
        self.hold(15, "transcripts")

    def test_of_shell_lines_outputs_and_filter_rules(self):
        self.hold(30, "shell", "outputs", "rules")

    def test_of_arguments_and_queries(self):
        self.hold(40, "arguments", "queries")

    def test_of_files_that_people_edit(self):
        self.hold(25, "configs", "imports", "settings")

"""The first cases of each of the fuzzer's targets. scripts/fuzz.py says what must hold."""

import sys

from ..support import ROOT, HomeTest


class Properties(HomeTest):
    def hold(self, cases, *targets):
        argv = [sys.executable, ROOT / "scripts/fuzz.py", "--cases", str(cases), "--only", *targets]
        done = self.home.run(argv, timeout=900)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        self.assertEqual(done.stdout.count(f" {cases} cases"), len(targets))

    def test_of_requests_and_hook_events(self):
        self.hold(100, "requests", "hooks")

    def test_half_a_character_in_an_events_folder_stops_no_handler(self):
        done = self.hook("claude", "SubagentStart", "s", cwd=f"{self.home.project}/\ud83d", agent_id="a")
        self.assertEqual((done.returncode, self.home.log()), (0, ""))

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

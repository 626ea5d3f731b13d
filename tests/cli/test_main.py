import os
import subprocess

from agentlink import __version__

from ..support import LAUNCHER, PATIENCE, HomeTest


class CommandLine(HomeTest):
    def test_wrong_usage_exits_2_and_a_failure_exits_1_with_one_line(self):
        for arguments in (
            ["nothing"],
            ["list", "--days", "-1"],
            ["recall", "x"],
            ["run"],
            ["help", "../x"],
            ["tell", "hi"],
        ):
            self.assertEqual(self.home.agentlink(*arguments).returncode, 2, arguments)
        for arguments in (["read", "nobody"], ["recall", "o-1"], ["recall", "q-1"], ["mail", "--cancel", "q-1"]):
            done = self.home.agentlink(*arguments)
            self.assertEqual((done.returncode, done.stdout, done.stderr.count("\n")), (1, "", 1), arguments)

    def test_a_mistyped_flag_gets_the_nearest_one(self):
        self.assertIn("(did you mean --output?)", self.home.agentlink("report", "--ouput=day.html").stderr)

    def test_on_a_terminal_it_prints_help_instead_of_serving(self):
        ours, theirs = os.openpty()
        self.addCleanup(os.close, ours)
        self.addCleanup(os.close, theirs)
        done = subprocess.run(
            LAUNCHER, stdin=theirs, capture_output=True, text=True, env=self.home.env, timeout=PATIENCE
        )
        self.assertIn("usage: agentlink COMMAND", done.stdout)

    def test_version_and_help(self):
        self.assertEqual(self.home.agentlink("--version").stdout, f"agentlink {__version__}\n")
        self.assertTrue(self.home.agentlink("help", "reference").stdout.startswith("# Reference"))
        self.assertIn("--fork", self.home.agentlink("help", "ask").stdout)
        self.assertIn("agentlink search", self.home.agentlink("help", "search").stdout.splitlines()[0])

    def test_every_released_page_is_still_a_help_topic(self):
        pages = "architecture benchmarks configuration filter filter-rules install memory messages security sessions"
        for page in (*pages.split(), "team"):
            self.assertIn("\n## ", self.home.agentlink("help", page).stdout, page)

    def test_commands_that_only_read_make_no_store(self):
        for command in ("list", "mail", "stats"):
            self.assertEqual(self.home.json(command), [])
        self.assertFalse(self.home.store.exists())

    def test_settings_are_checked_and_a_bad_file_is_never_overwritten(self):
        for folder in ("~/a", "~/b"):
            self.home.agentlink("config", "exclude", folder)
        self.assertEqual(self.home.json("config", "exclude"), [f"{self.home.path}/a", f"{self.home.path}/b"])
        for key, value in (("filter", "maybe"), ("max_exchanges", "0"), ("exclude", '["relative"]'), ("colour", "1")):
            self.assertEqual(self.home.agentlink("config", key, value).returncode, 2)
        path = self.home.write(".agentlink/config.json", '{\n"exclude": ["~/a"]\n"filter": true}')
        for arguments in (["config", "filter", "false"], ["list"]):
            self.assertRegex(self.home.agentlink(*arguments).stderr, r"config\.json.*line 3")
        self.assertIn("~/a", path.read_text())

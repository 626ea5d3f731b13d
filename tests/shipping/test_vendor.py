import hashlib
import os
import re
import shutil
import sys
from pathlib import Path

from ..support import ROOT, HomeTest, skip_aloud
from .packages import Packages, files_in


class Vendor(HomeTest):
    def setUp(self):
        super().setUp()
        self.packages = Packages(self)

    def test_the_archive_depends_on_the_source_alone(self):
        archive, checksum = map(Path, self.packages.vendor("first"))
        for path in (self.packages.source / "agentlink").rglob("*.py"):
            os.utime(path, (1e9, 1e9))
            path.chmod(0o700)
        self.home.write("source/agentlink/.DS_Store", "litter")
        self.assertEqual(Path(self.packages.vendor("second")[0]).read_bytes(), archive.read_bytes())
        self.assertEqual(checksum.read_text().split(), [hashlib.sha256(archive.read_bytes()).hexdigest(), archive.name])

    def test_the_manuals_steps_install_the_whole_package_from_it(self):
        if not shutil.which("shasum"):
            skip_aloud(self, "one test needs shasum")
        steps = re.search(r"(?s)## With no network.*?```sh\n(.*?)```", (ROOT / "agentlink/docs/install.md").read_text())
        folder = Path(self.packages.vendor("my tools")[0]).parent
        (self.home.bin / "python3").symlink_to(sys.executable)
        (self.home.path / ".claude").mkdir()
        self.packages.run("sh", "-ec", steps[1], cwd=folder)
        self.assertIn(f"{folder}/agentlink/launch.py", (self.home.path / ".claude/settings.json").read_text())
        expected = {**self.packages.shipped, "LICENSE": (ROOT / "LICENSE").read_bytes()}
        self.assertTrue(files_in(folder / "agentlink") == expected)

    def test_a_newer_one_unpacked_over_it_is_not_hidden_by_cached_bytecode(self):
        version = [sys.executable, self.packages.unpack(self.home.path / "tools") / "launch.py", "--version"]
        before = self.packages.run(*version)
        newer = self.packages.change_version()
        self.packages.unpack(self.home.path / "tools")
        self.assertNotIn(newer, before)
        self.assertIn(newer, self.packages.run(*version))

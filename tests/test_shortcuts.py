"""The start-up shortcuts must never run other code than Python would."""

import os
import shutil
import sys

from .support import LAUNCHER, ROOT, HomeTest


class Shortcuts(HomeTest):
    def setUp(self):
        super().setUp()
        self.copy = shutil.copytree(
            ROOT / "agentlink", self.home.path / "a/agentlink", ignore=lambda *_: ["__pycache__"]
        )

    def pages(self):
        done = self.home.run([*LAUNCHER[:-1], str(self.copy / "launch.py"), "help"])
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        return done.stdout.splitlines()[-1]

    def test_a_changed_source_damaged_bytecode_and_a_moved_folder_are_noticed(self):
        self.pages()
        source = self.copy / "cli/admin.py"
        source.write_text(source.read_text().replace("Pages for", "PAGES FOR"))
        os.utime(source, (1, 1))
        self.assertIn("PAGES FOR", self.pages())
        (self.copy / f"cli/__pycache__/admin.{sys.implementation.cache_tag}.pyc").write_bytes(b"short")
        self.assertIn("PAGES FOR", self.pages())
        self.copy = self.copy.parent.rename(self.home.path / "b") / "agentlink"
        self.assertIn("reference", self.pages())

    def test_the_real_functools_is_there_for_whoever_imports_it_next(self):
        script = (
            f"import sys; sys.path.append({str(self.copy.parent)!r}); from agentlink import startup;"
            "startup.begin(is_brief=True); db = startup.sqlite().connect(':memory:'); import functools;"
            "print([db.execute('SELECT ?', (n,)).fetchone()[0] for n in (1, 2)], functools.reduce(max, [3]))"
        )
        self.assertEqual(self.home.run([sys.executable, "-I", "-S", "-c", script]).stdout, "[1, 2] 3\n")

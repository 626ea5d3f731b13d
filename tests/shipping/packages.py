"""Builds agentlink in each of the forms that it is shipped in, outside the checkout and with no network."""

import os
import shutil
import sys

from ..support import ROOT, skip_aloud

# A Python with pip and build, and a folder with setuptools' wheel for their isolated builds.
BUILD_PYTHON = os.environ.get("BUILD_PYTHON")
WHEELS = os.environ.get("BUILD_WHEELS")
OLDEST_PYTHON = sys.executable if sys.version_info[:2] == (3, 9) else os.environ.get("PYTHON_3_9")
NOT_SOURCE = shutil.ignore_patterns("__pycache__", ".*", "*.egg-info", "build", "dist", "tests")


def files_in(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}


class Packages:
    def __init__(self, test):
        self.test = test
        self.home = test.home
        self.source = shutil.copytree(ROOT, self.home.path / "source", ignore=NOT_SOURCE)
        self.shipped = files_in(self.source / "agentlink")

    def run(self, *argv, **options):
        done = self.home.run(argv, timeout=600, **options)
        self.test.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return done.stdout

    def tool(self, *arguments):
        if not (BUILD_PYTHON and WHEELS):
            skip_aloud(self.test, "the packaging tests need BUILD_PYTHON and BUILD_WHEELS")
        self.run(BUILD_PYTHON, "-m", *arguments, PIP_NO_INDEX="1", PIP_FIND_LINKS=WHEELS)

    def build(self, kind):
        self.tool("build", f"--{kind}", "--outdir", self.home.path / kind, self.source)
        (built,) = (self.home.path / kind).iterdir()
        return built

    def repository(self):
        git = ["git", "-C", self.source, "-c", "user.name=Dev", "-c", "user.email=dev@example.com"]
        for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm."]):
            self.run(*git, *arguments)
        return f"git+{self.source.as_uri()}"

    def clone(self):
        """A fresh clone, with the plugin manifests."""
        for name in (".agents", ".claude-plugin", ".codex-plugin"):
            shutil.copytree(ROOT / name, self.source / name)
        self.run("git", "clone", "-q", self.repository().removeprefix("git+"), self.home.path / "my clone")
        return self.home.path / "my clone"

    def pip_install(self, requirement):
        """The `agentlink` command of a new virtual environment. The source is gone by then."""
        venv = self.home.path / "my venv"
        self.tool("venv", "--without-pip", venv)
        self.tool("pip", "--python", venv / "bin/python", "install", requirement)
        shutil.rmtree(self.source)
        (package,) = venv.glob("lib/*/site-packages/agentlink")
        installed = files_in(package)
        self.test.assertEqual(sorted(installed), sorted(self.shipped))
        self.test.assertTrue(installed == self.shipped)
        return [str(venv / "bin/agentlink")]

    def vendor(self, into="carried"):
        return self.run(sys.executable, self.source / "scripts/vendor", self.home.path / into).splitlines()

    def unpack(self, folder):
        """What scripts/vendor packs, as a folder in `folder`."""
        folder.mkdir(exist_ok=True)
        self.run("tar", "-xf", self.vendor()[0], "-C", folder)
        return folder / "agentlink"

    def change_version(self):
        """To one of the same length, which cached bytecode is most likely to hide."""
        path = self.source / "agentlink/__init__.py"
        before, version, after = path.read_text().rsplit('"', 2)
        newer = "9" + version[1:]
        path.write_text(f'{before}"{newer}"{after}')
        return newer

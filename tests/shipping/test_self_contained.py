"""The package needs nothing but the standard library, and with no `hosts` never touches the network."""

import ast
import json
import sys

from agentlink.cli.commands import COMMANDS
from agentlink.server.catalogue import TOOLS

from ..mcp_client import Client
from ..stand_ins import ClaudeSession, pytest_output
from ..support import LAUNCHER, ROOT, SAMPLES, HomeTest

PACKAGE = ROOT / "agentlink"
IMPORTERS = {"__import__", "import_module", "core_of"}
IN_NEWER_PYTHONS = {"compression.zstd"}  # imported with a fallback
NETWORK_MODULES = set(
    "asyncio ftplib http imaplib nntplib poplib smtplib socket socketserver ssl telnetlib urllib.request webbrowser "
    "wsgiref xmlrpc logging.handlers multiprocessing ctypes".split()
)
# Runs the launcher, and notes each socket that it makes and each program that it starts.
WATCHED = """
import json, os, sys
notes = os.open(sys.argv.pop(1), os.O_WRONLY | os.O_APPEND | os.O_CREAT)
def note(event, arguments):
    if event == "socket.__new__":
        os.write(notes, json.dumps(["socket", int(arguments[1])]).encode() + b"\\n")
    elif event.startswith(("socket.get", "socket.bind")):
        os.write(notes, json.dumps([event]).encode() + b"\\n")
    elif event in ("subprocess.Popen", "os.posix_spawn"):
        os.write(notes, json.dumps(["program", *map(os.fsdecode, arguments[1])]).encode() + b"\\n")
sys.addaudithook(note)
exec(open(sys.argv[1]).read())
"""


def imports(source):
    """Every absolute import, by statement or by name."""
    for node in ast.walk(ast.parse(source, feature_version=(3, 9))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Call) and ast.unparse(node.func).rpartition(".")[2] in IMPORTERS:
            yield from (first.value for first in node.args[:1] if isinstance(first, ast.Constant))


def is_for_networks(name):
    return any(f"{name}.".startswith(f"{module}.") for module in NETWORK_MODULES)


class Source(HomeTest):
    def setUp(self):
        super().setUp()
        self.sources = {str(path.relative_to(PACKAGE)): path.read_text("utf-8") for path in PACKAGE.rglob("*.py")}

    def foreign(self, *sources):
        """The imports that a Python with no site-packages cannot find."""
        names = {name.partition(".")[0] for source in sources for name in set(imports(source)) - IN_NEWER_PYTHONS}
        script = "import sys, importlib.util as u; print(*(n for n in sys.argv[1:] if not u.find_spec(n)))"
        done = self.home.run([sys.executable, "-I", "-S", "-c", script, *sorted(names)])
        self.assertEqual(done.stderr, "")
        return done.stdout.split()

    def test_every_import_is_from_the_standard_library(self):
        self.assertEqual(self.foreign(*self.sources.values()), [])
        planted = "import os, pip\ndef f():\n    from yaml import load\n    startup.core_of('numpy')"
        self.assertEqual(self.foreign(planted), ["numpy", "pip", "yaml"])

    def test_the_only_socket_is_a_unix_one(self):
        found = [(path, name) for path, text in self.sources.items() for name in imports(text) if is_for_networks(name)]
        self.assertEqual(found, [("system/descriptors.py", "socket")])
        self.assertEqual([path for path, text in self.sources.items() if "AF_INET" in text or "/dev/tcp" in text], [])
        self.assertEqual(
            *(self.sources["system/descriptors.py"].count(text) for text in ("socket(socket.AF_UNIX", ".socket("))
        )
        self.assertTrue(all(map(is_for_networks, imports("from urllib import request\nimport http.client"))))


class AtRunTime(HomeTest):
    def test_no_command_hook_or_tool_opens_a_socket_or_starts_a_program_that_would(self):
        self.copy_samples()
        self.home.run(["git", "init", "-q"])
        notes = self.home.path / "notes"
        session = ClaudeSession(self).talk("Which port?", "8080").open().id
        watched = [sys.executable, "-I", "-S", "-c", WATCHED, str(notes), LAUNCHER[-1]]
        needs = {"read": [session], "ask": [session, "Port?", "--wait", "0"], "tell": [session, "8080"]}
        needs |= {"search": ["port"], "recall": ["o-none"], "run": ["--", "true"], "filter": ["--command", "pytest"]}
        needs |= {"remember": ["The port is 8080."], "forget": ["m-none"], "import": [self.home.write("m.jsonl", "")]}
        needs |= {"handoff": [session], "resume": [session, "--print"], "wait": [session], "why": ["cart.py"]}
        needs |= {"completion": ["zsh"], "move": ["."], "delegate": [session, "Fix it", "--wait", "0"]}
        for command in COMMANDS:
            done = self.home.run([*watched, command, *needs.get(command, [])], stdin=pytest_output(50))
            self.assertIn(done.returncode, (0, 1, 3), f"{command} needs its arguments here: {done.stderr}")
        for path in sorted(SAMPLES.glob("*/hooks/*.json")):
            self.assertEqual(self.home.run([*watched, "hook", path.parts[-3]], stdin=path.read_bytes()).returncode, 0)
        server = Client(self, watched)
        for tool in TOOLS:
            self.assertTrue(server.call(tool.name, **dict.fromkeys(tool.required, "port")))
        server.close()
        events = [json.loads(line) for line in notes.read_text().splitlines()]
        self.assertIn(["program", "true"], events)
        self.assertEqual([event for event in events if event[0] != "program" and event != ["socket", 1]], [])  # AF_UNIX
        for _, program, *arguments in (event for event in events if event[0] == "program"):
            if program.endswith("git"):
                self.assertFalse({"fetch", "pull", "push", "clone", "ls-remote"} & set(arguments), arguments)
            elif [program, *arguments][-1] != "true":  # `run`'s command, and the login shell that `doctor` tries
                self.assertIn(LAUNCHER[-1], arguments, program)

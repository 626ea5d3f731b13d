"""Each wait at its real value, against a stand-in that is far slower. They all sleep side by side."""

import re
from concurrent.futures import ThreadPoolExecutor

from agentlink import waits

from .acting import ProjectTest, commit, git
from .support import PYTHON, ROOT, wait_for

PROGRAMS = ("git", "ps", "ssh", "codex", "zsh", "python")
PRELUDE = f"""
import os, sys, time
from types import SimpleNamespace as Fake
sys.path.append({str(ROOT)!r})
from agentlink import waits

calls = []
def slow(seconds):
    return lambda *given, **named: calls.append(time.sleep(seconds))
def report(error_kind, error, trace):
    print(error)
def hang():
    os.environ["PATH"] = os.path.expanduser("~/hanging:") + os.environ["PATH"]
sys.excepthook = report
"""
LOCKED = """
import sqlite3
from agentlink.store.database import Database
with Database([f"{os.getpid()}.db"], []) as db:
    other = sqlite3.connect(db.path, isolation_level=None)
    other.execute("BEGIN EXCLUSIVE")
    db.run("BEGIN IMMEDIATE")
"""
EDITS = "edits = [Fake(at=1, agent='claude', session='s', path=str(n)) for n in range(600)]\n"
# For each wait: its seconds, a script that meets it, and a pattern for what that prints.
CASES = {
    "GIT_CALL": (1, "from agentlink.git import run; hang(); run.git('.', 'log')", "git took over 1 s.*"),
    "GIT_IN_HOOK": (
        3,
        "from agentlink.git import run; from agentlink.lifecycle import hook\n"
        "os.environ['AGENTLINK_DISABLE'] = '1'; hook.main([]); hang(); run.git('.', 'log', seconds=600)",
        "git took over 3 s.*",
    ),
    "GIT_FOR_COMMAND": (10, "from agentlink.git import worktree; hang(); worktree.untracked('.')", ".* over 10 s.*"),
    "DIFF": (
        20,
        "from agentlink.git.diff import Diff; Diff('.', None).text(1000, slow(7)); print(len(calls))",
        "[1-3]",
    ),
    "CHANGED_FILES": (
        1,  # git's share of it
        "from agentlink.git import changed_files; hang(); here = os.getcwd()\n"
        "print(*changed_files.since(0, here, here, ['touch', 'tax.py']))",
        ".*/shop/tax.py",
    ),
    "CATCH_UP": (
        2,
        f"from agentlink.team import catch_up, unmerged\n{EDITS}"
        "unmerged.by_others = lambda *_: edits; unmerged.stands = slow(1)\n"
        "catch_up._by_peers(None, [Fake(at=0, session='own', path='a')], '.'); print(len(calls))",
        "[12]",
    ),
    "COLLISIONS": (
        3,
        f"from agentlink.team import collisions, unmerged\n{EDITS}"
        "collisions._peer = lambda *_: True; unmerged.is_unmerged = slow(1)\n"
        "collisions._clashes(None, edits, '.'); print(len(calls))",
        "[1-3]",
    ),
    "STALLED_LOCK": (10, LOCKED, ".* is busy; try again"),
    "STALLED_LOCK_IN_HURRY": (1.4, f"waits.is_hook = True; waits.STALLED_LOCK = 600{LOCKED}", ".* is busy; try again"),
    "BUSY_LOCK": (
        0,  # the minute passes on a clock of its own
        "from agentlink.store import database\n"
        "database.time = Fake(monotonic=lambda: len(calls), sleep=calls.append)\n"
        "database.files = Fake(modified_at=lambda _: len(calls)); patience = database.Patience('')\n"
        "while patience.should_retry(): pass\n"
        "print(len(calls))",
        "61",
    ),
    "INDEXING": (
        3,
        "from agentlink.cli import main; from agentlink.sessions.indexer import Indexer\n"
        "Indexer._fill = slow(1); Indexer._is_done = lambda *_: False; Indexer._write = slow(0)\n"
        "main.main(['search', 'okapi', '--scope', 'sessions', '--json', '--peer', 'dev@box']); print('ended')",
        "(?s).*ended",
    ),
    "LEARNING": (
        20,
        "from agentlink import config; from agentlink.cli import team; from agentlink.memory import learn\n"
        "config.load = lambda: config.DEFAULTS; learn.project.connect = slow(600); os.dup2(1, 2)\n"
        "team._learn_new_sessions(os.getcwd())",
        ".*not all sessions have been read yet.*",
    ),
    "HELD_OUTPUT": (
        3.5,
        "import subprocess; from agentlink import paths\n"
        "argv = paths.own_command('run', '--', 'sh', '-c', 'echo ready; exec sleep 600')\n"
        "process = subprocess.Popen(argv, stdout=subprocess.PIPE, text=True)\n"
        "print(process.stdout.readline()); process.terminate(); process.wait()",
        "ready",
    ),
    "CLIENT_SERVER": (
        15,
        "from agentlink.agents.codex import delivery; hang(); delivery.call_app_server('thread/read', {})",
        ".*codex app-server.*",
    ),
    "SHELL_START": (
        5,
        "from agentlink.agents.codex import setup; hang(); setup.machine.login_shell = lambda: 'zsh'\n"
        "print(vars(setup._shell()))",
        ".*takes over 5 s.*",
    ),
    "OWN_SERVER": (
        10,
        "from agentlink.install import doctor; hang()\n"
        "doctor.agents.setup = lambda _: Fake(server_command=lambda: ['python'], server_obstacle=str)\n"
        "print(vars(doctor._handshake('claude')))",
        ".*does not start .*timed out.*",
    ),
    "PYTHON_PROBE": (10, "from agentlink.install import location; hang(); print([location._probe('python')])", ".''."),
    "SSH_LOGIN": (
        10,
        "from agentlink.hosts import ssh; hang(); print(ssh.run(['box'], ['list'], wait=600)[0].error)",
        ".*no login within 10 s.*",
    ),
    "PS": (5, "from agentlink.system import processes; hang(); print([processes._ps('-A')])", ".''."),
}


class Waits(ProjectTest):
    def meet(self, name):
        """Return what a case printed, and how many seconds it took at least."""
        timed = "import atexit; began = time.monotonic(); atexit.register(lambda: print(time.monotonic() - began))\n"
        done = self.home.run([*PYTHON, "-c", PRELUDE + timed + CASES[name][1]])
        printed, _, seconds = done.stdout.strip().rpartition("\n")
        return printed.strip(), float(seconds)

    def test_each_wait_lasts_as_long_as_it_should_and_then_ends(self):
        self.assertEqual(set(CASES), set(filter(str.isupper, dir(waits))))
        self.copy_samples()
        self.configure(hosts=["box"])
        for program in PROGRAMS:
            self.home.write(f"hanging/{program}", "#!/bin/sh\nexec sleep 600\n", 0o755)
        for number in range(50):
            self.home.write(f"shop/{number}.py", "")
        git(self.home, "add", "-A")
        with ThreadPoolExecutor(len(CASES)) as pool:
            results = dict(zip(CASES, pool.map(self.meet, CASES)))
        for name, (least, _, expected) in CASES.items():
            with self.subTest(name):
                printed, seconds = results[name]
                self.assertTrue(re.fullmatch(expected, printed), printed)
                self.assertGreaterEqual(seconds, least)

    def test_learning_in_the_background_has_more_time_for_git_than_a_hook(self):
        self.home.write("shop/tax.py", "RATE = 21\n")
        commit(self.home, message="Raise the okapi tax")
        self.home.program("git", '#!/bin/sh\ncase "$*" in *" log "*) sleep 3.5;; esac\nexec /usr/bin/git "$@"\n')
        self.configure(learn=True)
        self.hook("claude", "SessionStart", "s", source="startup")
        wait_for(lambda: "okapi" in str(self.texts("commit")), "the commit to be learned")

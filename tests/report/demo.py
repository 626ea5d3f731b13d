"""An invented day in a project: three sessions, their messages, memories and outputs."""

import os
import time

from agentlink import config
from agentlink.git import projects
from agentlink.mail import mailbox
from agentlink.memory import table
from agentlink.memory.record import Memory
from agentlink.outputs import table as outputs
from agentlink.outputs.output import Output
from agentlink.records import new_id
from agentlink.store import project
from agentlink.work import edits

from ..stand_ins import ClaudeSession, CodexSession


class Day:
    """Times are minutes after nine o'clock yesterday."""

    def __init__(self, test):
        self.test = test
        self.folder = str(test.home.project)
        self.start = time.mktime((*time.localtime(time.time() - 86400)[:3], 9, 0, 0, 0, 0, -1))

    def at(self, minute):
        return self.start + 60 * minute

    def session(self, agent, title, branch, ended):
        if agent == "claude":
            session = ClaudeSession(self.test)
            session.user(title, gitBranch=branch)
        else:
            session = CodexSession(self.test, git={"branch": branch}).talk(title, "Yes.")
        session.agent = agent
        os.utime(session.path, (self.at(ended),) * 2)
        return session

    def remember(self, session, minute, kind, text, **fields):
        memory = Memory(kind, text, **fields)
        memory.created_at = self.at(minute)
        memory.agent, memory.session = (session.agent, session.id) if session else ("", "")
        with project.connect(projects.key(self.folder)) as db, db.transaction():
            return table.insert(db, memory)

    def edit(self, session, minute, path):
        with project.connect(projects.key(self.folder)) as db, db.transaction():
            edits.record(db, (session.agent, session.id, ""), self.folder, "main", path, "")
            db.run("UPDATE edits SET at = ? WHERE path = ? AND session = ?", self.at(minute), path, session.id)

    def run(self, session, minute, command, unfiltered, shown, verdict="", summary=""):
        output = Output(command, self.folder, *((session.agent, session.id) if session else ()))
        output.created_at = self.at(minute)
        output.rule = command
        output.body = b"text\n"
        output.unfiltered = unfiltered
        output.shown = shown
        output.check = verdict and {"command": command, "verdict": verdict, "summary": summary, "folder": self.folder}
        outputs.save(output, config.load())

    def send(self, sender, target, minute, text, answer=None, folder=None):
        kind, state = ("question", "answered") if answer else ("notice", "delivered")
        fields = {"id": new_id("q"), "created_at": self.at(minute), "expires_at": 0, "settled": 1}
        for side, session in (("sender", sender), ("target", target)):
            label = f"session {session.id} in {folder or self.folder}" if session else "the command line"
            parts = (session.agent, session.id) if session else ("", "")
            fields.update(zip((f"{side}_agent", f"{side}_id", f"{side}_label"), (*parts, label)))
            fields.update({f"{side}_home": "", f"{side}_process_key": ""})
            fields[f"{side}_folder"] = str(folder or self.folder) if session else ""
        with mailbox.opened() as box:
            box.add(kind=kind, state=state, text=text, answer=answer, **fields)


def play(test):
    day = Day(test)
    retry = day.session("claude", "Retry failed payments", "payment-retry", 170)
    cents = day.session("codex", "Store prices in cents", "cents", 140)
    page = day.session("claude", "Redesign the checkout page", "checkout", 160)
    day.remember(None, -9000, "rule", "Run the linter before every commit.", author="user")
    day.remember(cents, 8, "decision", "Prices are whole cents everywhere; floats only for display.", role="backend")
    day.edit(cents, 20, "shop/money.py")
    day.run(cents, 34, "pytest", 28_000, 1900, "failed", "3 failed, 211 passed")
    day.edit(cents, 47, "shop/cart.py")
    day.run(cents, 58, "pytest", 26_000, 150, "passed", "214 passed")
    done = "Store prices in cents\nOutcome: Totals are integers now, and a migration converts old orders."
    day.remember(cents, 66, "task", done, files=["shop/money.py", "shop/cart.py"], role="backend")
    day.send(cents, page, 128, "format_price() now takes cents, so pass the total as it is.")
    day.edit(retry, 30, "shop/payments.py")
    day.run(retry, 52, "pytest", 29_000, 2400, "failed", "1 failed, 219 passed")
    day.send(retry, cents, 82, "Does charge() take cents on your branch?", "Yes, an int. It refuses floats.")
    day.remember(retry, 98, "decision", "Retry three times with backoff, under one idempotency key.", role="backend")
    day.edit(retry, 115, "shop/retry.py")
    day.run(retry, 146, "pytest", 27_000, 150, "passed", "220 passed")
    done = "Retry failed payments\nOutcome: Timeouts are retried; a declined card is not."
    day.remember(retry, 165, "task", done, files=["shop/payments.py", "shop/retry.py"], role="backend")
    day.edit(page, 74, "web/Checkout.tsx")
    day.run(page, 104, "tsc", 9000, 1100, "failed", "4 errors")
    day.edit(page, 139, "web/Total.tsx")
    day.run(page, 148, "tsc", 2000, 90, "passed")
    done = "Redesign the checkout page\nOutcome: One column, with the total always in view."
    day.remember(page, 157, "task", done, files=["web/Checkout.tsx", "web/Total.tsx"], role="frontend")
    for back, command in enumerate(["npm install", "git log", "docker build", "pytest"] * 3, 1):
        day.run(None, -1440 * back, command, 9000 + back * 17_000 % 46_000, 900 + back * 2300 % 5000)
    return day

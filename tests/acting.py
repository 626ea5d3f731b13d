"""Agents that fire their client's hooks as it would, in git repositories of a scratch HOME."""

import json
import uuid

from agentlink.api import memories

from .stand_ins import ClaudeSession, CodexSession
from .support import HomeTest

GIT = ["git", "-c", "user.name=Dev", "-c", "user.email=dev@example.com", "-c", "init.defaultBranch=main"]


def git(home, *arguments, cwd=None):
    done = home.run([*GIT, *map(str, arguments)], cwd=cwd)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def commit(home, folder=None, message="Work"):
    git(home, "add", "-A", cwd=folder)
    git(home, "commit", "-qm", message, cwd=folder)


def repository(home, files, name="shop"):
    for path, text in files.items():
        home.write(f"{name}/{path}", text)
    git(home, "init", "-q", cwd=home.path / name)
    commit(home, home.path / name, "Start")
    return home.path / name


def worktree(home, branch):
    git(home, "worktree", "add", "-q", "-b", branch, home.path / f"shop-{branch}")
    return home.path / f"shop-{branch}"


def holders(home, text):
    """The files of the store that have `text` anywhere in their bytes."""
    found = (path for path in home.store.rglob("*") if path.is_file())
    return [str(path.relative_to(home.store)) for path in found if text.encode() in path.read_bytes()]


class Agent:
    """Each method returns the context that the hooks added."""

    def __init__(self, test, client="claude", folder=None, source="startup"):
        self.test = test
        self.client = client
        self.folder = folder or test.home.project
        self.session = (ClaudeSession if client == "claude" else CodexSession)(test, self.folder).open()
        self.id = self.session.id
        self.identity = {}
        self.name = f"{client}:{self.id[:18]}"
        self.briefing = self.hook("SessionStart", source=source)

    def reply(self, event, **fields):
        done = self.test.hook(self.client, event, self.id, cwd=str(self.folder), **self.identity, **fields)
        self.test.assertEqual((done.returncode, done.stderr), (0, ""))
        return json.loads(done.stdout)["hookSpecificOutput"] if done.stdout else {}

    def hook(self, event, **fields):
        return self.reply(event, **fields).get("additionalContext", "")

    def prompt(self, text):
        self.session.user(text)
        return self.hook("UserPromptSubmit", prompt=text)

    def stop(self, answer):
        if self.identity:
            return self.hook("SubagentStop", last_assistant_message=answer)
        self.session.assistant(answer)
        return self.hook("Stop", last_assistant_message=answer)

    def fail(self, error):
        """End the turn as Claude Code does on an error of the API."""
        self.session.fail(error)
        return self.hook("StopFailure", error="billing_error", last_assistant_message=error)

    def turn(self, prompt, answer, *paths):
        context = self.prompt(prompt)
        for path in paths:
            self.edit(path, f"{prompt}\n")
        self.stop(answer)
        return context

    def _call(self, name, given, act, response):
        call = {"tool_name": name, "tool_input": given, "tool_use_id": uuid.uuid4().hex}
        before = self.hook("PreToolUse", **call)
        act()
        return before + self.hook("PostToolUse", **call, tool_response=response)

    def edit(self, path, text):
        def write():
            self.test.home.write(self.folder / path, text)

        if self.client == "claude":
            return self._call("Write", {"file_path": str(self.folder / path), "content": text}, write, {})
        patch = f"*** Begin Patch\n*** Update File: {path}\n*** End Patch"
        return self._call("apply_patch", {"command": patch}, write, "Exit code: 0\nOutput:\nSuccess. Updated the files")

    def shell(self, command):
        def run():
            self.test.home.run(["sh", "-c", command], cwd=self.folder)

        return self._call("Bash", {"command": command}, run, {"stdout": ""} if self.client == "claude" else "")

    def spawn(self, prompt, kind="general-purpose", *, background=True, **more):
        """The subagent, whose `briefing` is all that was added to its first request."""
        child = object.__new__(Agent)
        child.__dict__.update(self.__dict__, briefing="")
        child.identity = {"agent_id": uuid.uuid4().hex, "agent_type": more.get("name", kind)}
        call = {"tool_name": "Agent", "tool_input": {"prompt": prompt, "subagent_type": kind, **more}}
        call["tool_use_id"] = uuid.uuid4().hex
        if self.client == "claude":
            reply = self.reply("PreToolUse", **call)
            self.test.assertNotIn("permissionDecision", reply)
            call["tool_input"] = reply.get("updatedInput", call["tool_input"])
            child.briefing = call["tool_input"]["prompt"].removeprefix(prompt).strip()
        child.briefing += child.hook("SubagentStart")
        child.returns = lambda: self.hook("PostToolUse", **call, tool_response={"agentId": child.identity["agent_id"]})
        if self.client == "claude" and background:
            child.returns()
        return child

    def compact(self):
        self.hook("PreCompact", trigger="auto")
        return self.hook("SessionStart", source="compact")

    def kill(self):
        self.session.kill() if self.client == "claude" else self.session.lock.close()


class ProjectTest(HomeTest):
    FILES = {"cart.py": "def total(prices):\n    return sum(prices)\n", "tax.py": "RATE = 20\n"}

    def setUp(self):
        super().setUp()
        self.settings = {}
        self.configure(learn=False)  # it would run beside the test
        repository(self.home, self.FILES)

    def tearDown(self):
        self.assertEqual(self.home.log(), "")

    def configure(self, **settings):
        self.settings.update(settings)
        self.home.write(".agentlink/config.json", self.settings)

    def remember(self, text, *flags, **options):
        return self.home.json("remember", text, *flags, **options)["id"]

    def texts(self, kind):
        return [memory.text for memory in memories.listed(str(self.home.project), kind, "")]

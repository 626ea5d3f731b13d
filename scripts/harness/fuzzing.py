"""What fuzz.py feeds to agentlink. Each target is a method that tries one case."""

from __future__ import annotations

import json
import re
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from agentlink import config
from agentlink.cli.commands import COMMANDS, parser
from agentlink.mcp.protocol import INTERNAL_ERROR
from agentlink.server.catalogue import TOOLS

from . import ROOT, forked, memories, samples, settings
from .box import Failed, bash_call, require
from .client import Client
from .mutating import Mutator, as_bytes
from .outputs import pytest_output

ANY_EXIT = (0, 1, 2, 3)
_SESSION_ID = re.compile(r"[0-9a-f]{8}(?:(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?=\.jsonl))")
_PING = b'\n{"jsonrpc":"2.0","id":"last","method":"ping"}\n'
_NO_CLIENTS = {"claude_command": "/none/claude", "codex_command": "/none/codex"}  # so that nothing asks a real one
_SETTINGS = {"exclude": ["~/private"], **_NO_CLIENTS}
_NEVER_FUZZED = {"run", "uninstall", "config", "install", "doctor", "--watch", "--wait", "--timeout", "wait_seconds"}


def _parsed(data: bytes) -> Any:
    try:
        return json.loads(data)
    except ValueError:
        raise Failed(f"not JSON: {data[:200]!r}") from None


def _is_text(data: bytes) -> bool:
    return data.decode(errors="replace").encode() == data


class Targets:
    """One HOME, with something in every part of the store."""

    def __init__(self, client: Client) -> None:
        self.box = box = client.box
        self.run = partial(forked.run, box)
        self.put(".agentlink/config.json", json.dumps(_SETTINGS).encode())
        self.session = client.open_session()
        self.transcript_files = samples.copy_transcripts(box.home)
        self.output = pytest_output(50, 1).encode()
        cut = self.run("filter", "--command", "pytest", "--exit-code", "0", stdin=self.output).out.decode()
        self.ids = [re.findall(r"\bo-\w+", cut)[-1], box.json("remember", "Round the totals.", "--kind", "note")["id"]]
        self.ids.append(box.json("tell", self.session.id, "The port is 8080.")["id"])

    @cached_property
    def recordings(self) -> list[samples.Recorded]:
        return [samples.recorded(path.name) for path in sorted(samples.CASES.iterdir())]

    @cached_property
    def memories(self) -> list[dict[str, Any]]:
        return memories.made_up(3)

    def put(self, name: str, data: bytes) -> Path:
        (path := self.box.home / name).parent.mkdir(0o700, parents=True, exist_ok=True)
        path.write_bytes(data)
        return path

    def plausible(self, name: str, mutator: Mutator) -> str:
        known = {"session": self.session.id, "lines": "2-9", "as_of": "2026-01-02 03:04", "output": "out"}
        return mutator.random.choice(self.ids) if name in ("id", "replaces", "reply_to") else known.get(name, "total")

    def requests(self, mutator: Mutator) -> None:
        tool = mutator.random.choice(TOOLS)
        by_type = {"boolean": True, "integer": 2, "number": 2}
        arguments: dict[str, object] = {"wait_seconds": 0} if "wait_seconds" in tool.properties else {}
        for name, schema in tool.properties.items():
            if name in tool.required or (name not in _NEVER_FUZZED and mutator.random.random() < 0.4):
                usual = by_type.get(schema["type"]) or self.plausible(name, mutator)
                arguments[name] = mutator.random.choice(schema.get("enum", [usual, mutator.value(usual)]))
        params = {"name": tool.name, "arguments": arguments, "_meta": {"progressToken": 1, "threadId": "t"}}
        request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        methods = ["tools/call", "initialize", "server/discover", "prompts/get", "notifications/cancelled"]
        spoilt = {**request, "method": mutator.random.choice(methods)}
        lines = [json.dumps(request).encode(), mutator.json(spoilt), mutator.json([spoilt, spoilt])]
        replies = [_parsed(line) for line in self.run(stdin=b"\n".join(lines) + _PING).out.splitlines()]
        require({"jsonrpc": "2.0", "id": "last", "result": {}} in replies, "the next request was not answered")
        require(f'"code": {INTERNAL_ERROR}' not in json.dumps(replies), "an internal error")

    def hook(self, agent: str, event: bytes) -> Any:
        done = self.run("hook", agent, stdin=event, codes=(0, 2) if b"FileChanged" in event else (0,))  # 2 wakes
        reply = _parsed(done.out).get("hookSpecificOutput", {}) if done.out else {}
        written = reply.get("additionalContext", "") + reply.get("updatedToolOutput", {}).get("stdout", "")
        require(_is_text(as_bytes(written)), "half a character")  # the other fields echo the client's own text
        return reply

    def hooks(self, mutator: Mutator) -> None:
        path = mutator.random.choice(sorted(samples.SAMPLES.glob("*/hooks/*.json")))
        event = json.loads(path.read_text("utf-8").replace("/home/dev/shop", str(self.box.project)))
        self.hook(path.parts[-3], mutator.json(event))

    def transcripts(self, mutator: Mutator) -> None:
        path = mutator.random.choice(self.transcript_files)
        sound = path.read_bytes()
        lines = sound.replace(b"/home/dev/shop", bytes(self.box.project)).splitlines()
        for at in mutator.random.sample(range(len(lines)), len(lines) // mutator.random.choice([1, 3, 10])):
            lines[at] = mutator.json(json.loads(lines[at]))
        path.write_bytes(b"\n".join(lines) + mutator.random.choice([b"\n", b""]))
        try:
            for name in self.box.store.glob("index.db*"):
                name.unlink()
            _parsed(self.run("list", "--days", "0", "--json").out)
            self.run("read", _SESSION_ID.findall(path.name)[0], "--last", "0", "--actions", codes=(0, 1))
            self.run("search", "port", "--all-projects")
            self.run("learn", "--from", "transcripts")
        finally:
            path.write_bytes(sound)

    def shell(self, mutator: Mutator) -> None:
        """Command lines are parsed, and never run."""
        case = mutator.random.choice(self.recordings)
        call = bash_call(mutator.text(case.command), case.output[:30_000].decode(errors="replace"))
        self.hook("codex", self.box.event("PreToolUse", **call))
        shown = self.hook("claude", self.box.event("PostToolUse", **call)).get("updatedToolOutput", {})
        require(len(shown.get("stdout", "").encode()) <= len(case.output), "the output grew")

    def outputs(self, mutator: Mutator) -> None:
        case = mutator.random.choice(self.recordings)
        command = mutator.random.choice([case, case, mutator.random.choice(self.recordings)]).command
        self.filter(command, mutator.random.choice([case.exit_code, 0, 1]), mutator.lines(case.output))

    def filter(self, command: str, exit_code: int, given: bytes) -> None:
        shown = self.run("filter", "--command", command, "--exit-code", str(exit_code), stdin=given, raw=True).out
        require(_is_text(shown) or not _is_text(given), "valid UTF-8 became invalid")
        require(shown == given or len(shown) < len(given), "the output grew")
        require(shown == given or re.search(rb"recall o-\w+.*\n\Z", shown), "a cut has no id")

    def arguments(self, mutator: Mutator) -> None:
        name = mutator.random.choice(sorted(set(COMMANDS) - _NEVER_FUZZED))
        words = {"ask": ["--wait", "0"], "delegate": ["--wait", "0"], "wait": ["--timeout", "0"]}.get(name, [])
        for action in parser(name)._actions[1:]:
            flag = list(action.option_strings[:1])
            if not flag or (flag[0] not in _NEVER_FUZZED and mutator.random.random() < 0.4):
                usual = "2" if action.type else self.plausible(action.dest, mutator)
                values = list(action.choices or [usual, mutator.argument(usual), mutator.argument("")])
                value = mutator.random.choice(values)
                words += flag
                if action.nargs != 0:
                    words.append(value)
        self.run(name, *words, codes=ANY_EXIT, raw=name == "recall")

    def queries(self, mutator: Mutator) -> None:
        query = mutator.argument(mutator.random.choice(["", "passed total", '"round the" port*']))
        self.run("search", "--all-projects", "--", query, codes=(0, 2))
        self.run("context", f"--task={query}")
        self.hook("claude", self.box.event("UserPromptSubmit", prompt=mutator.text(query)))

    def configs(self, mutator: Mutator) -> None:
        self.put(".agentlink/config.json", mutator.json({**config.DEFAULTS, **_SETTINGS}))
        for command in ("config", "list", "context"):
            self.run(command, codes=(0, 1))
        self.filter("pytest", 0, self.output)

    def rules(self, mutator: Mutator) -> None:
        path = mutator.random.choice(sorted((ROOT / "agentlink/filters/rules").iterdir()))
        name, rule = mutator.random.choice(list(json.loads(path.read_bytes()).items()))
        self.put(".agentlink/filters/mine.json", mutator.json({name: {**rule, "commands": ["mine"]}}))
        self.filter("mine", mutator.random.choice([0, 1]), mutator.random.choice(self.recordings).output)

    def imports(self, mutator: Mutator) -> None:
        rows = [{**row, "id": f"m-{mutator.random.getrandbits(40):x}"} for row in self.memories]
        markdown = mutator.lines(b"# Rules\n- Use pnpm.\n  Always.\n\n## Notes (db)\n1. Port 5432\n")
        data = mutator.random.choice([mutator.json(rows), mutator.json(rows[0]), mutator.json(rows[1]), markdown])
        self.run("import", str(self.put("given", data)), codes=(0, 1))
        _parsed(self.run("memories", "--json").out)
        for command in ("export", "context"):
            self.run(command)

    def clients_files(self) -> dict[str, bytes]:
        paths = [*self.box.home.glob(".claude.json*"), *self.box.home.glob(".c*/*")]
        return {str(path): path.read_bytes() for path in paths if path.is_file()}

    def settings(self, mutator: Mutator) -> None:
        """Install and uninstall give the same bytes back. Only a spoilt file may be refused."""
        files = settings.made_up(mutator.random)
        spoilt = mutator.random.random() < 0.5
        if spoilt:
            name = mutator.random.choice(list(files))
            is_toml = name == settings.TOML_FILE
            files[name] = mutator.lines(files[name]) if is_toml else mutator.json(settings.JSON_FILES[name])
        for path in self.clients_files():
            Path(path).unlink()
        for name, data in files.items():
            if mutator.random.random() < 0.9:
                self.put(name, data)
        before = self.clients_files()
        if not self.run("install", codes=(0, 1) if spoilt else (0,)).code:
            self.run("install", "--allow-messaging")
            self.run("uninstall")
        after = self.clients_files()
        for path in sorted({*before, *after}):
            require(before.get(path) == after.get(path), f"{path} was {before.get(path)!r}, is {after.get(path)!r}")

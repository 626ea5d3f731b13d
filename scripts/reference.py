#!/usr/bin/env python3
"""Write agentlink/docs/reference.md from the program: scripts/reference.py [--check]

Commands come from their parsers, and tools and prompts from a running server. JSON fields and exit codes are
what the commands give in a scratch HOME.
"""

from __future__ import annotations

import argparse
import difflib
import json
import re
import sys
import time
from collections.abc import Iterator
from typing import Any

from harness import ROOT, worker
from harness.box import UNHURRIED, Box, bash_call, require, scratch_folder
from harness.client import Client, peer
from harness.outputs import pytest_output
from harness.transcripts import Claude

from agentlink import agents
from agentlink.cli.commands import COMMANDS, parser
from agentlink.mcp.protocol import VERSIONS

PAGE = ROOT / "agentlink/docs/reference.md"
_OPEN_ENDED = {"signals"}  # its keys are data, not fields
INTRODUCTION = """\
# Reference

`scripts/reference.py` writes this page from the program."""
SERVER = f"""\
`python3 -m agentlink` with no arguments and no terminal serves MCP on stdio, in versions
{", ".join(sorted(VERSIONS))}. Results are plain text. No tool runs a command of the model's choosing.
`host` and `HOST/` are offered only if there are [hosts](hosts.md); here there is one, `box`."""
CONVENTIONS = f"""\
`agentlink --version` prints the version. `agentlink hook {"|".join(agents.NAMES)}` is what hooks run, with the event's
JSON on stdin. Times are ISO 8601 in UTC. Into a pipe or a file, `recall` writes an output's stored bytes.

`--json` prints the fields shown, and `?` marks one that may be absent. A message from another session adds `peer` in
`read`. A message's `route` is `socket`, `queue`, `inbox`, `fork`, `worker` or `watch`. `ask all` and `tell all` print
a list. `stats` counts bytes.
With `--host` or `HOST/`, each result gains `host`."""


def sentence(text: str) -> str:
    return text[0].upper() + text[1:].rstrip(".") + "."


def shape(*values: Any) -> str:
    """Return the field names in some JSON values of one kind. A `?` marks a field that only some of the values have."""
    items = [item for value in values if isinstance(value, list) for item in value]
    if items:
        inner = shape(*items)
        return f"[{inner}]" if inner else ""

    objects = [value for value in values if isinstance(value, dict)]
    names = dict.fromkeys(name for found in objects for name in found)
    optional = sorted(name for name in names if any(name not in found for found in objects))
    required = [name for name in names if name not in optional]
    fields = []
    for name in [*required, *optional]:
        field = f"{name}?" if name in optional else name
        inner = "" if name in _OPEN_ENDED else shape(*(found[name] for found in objects if name in found))
        fields.append(f"{field}: {inner}" if inner else field)
    return "{" + ", ".join(fields) + "}" if fields else ""


class Specimen:
    """A HOME with one of everything, so that every command has something to print."""

    def __init__(self, client: Client) -> None:
        self.box = box = client.box
        box.cli("install", "--agent", "claude")
        session = client.open_session()
        session.resume("Have the tests passed?")
        client.hook(session, "UserPromptSubmit", prompt="Round the totals.")
        call = bash_call("pytest -v", pytest_output(40, 1))
        client.tool_call(session, "Bash", call["tool_input"], call["tool_response"])
        client.tool_call(session, "Write", {"file_path": str(box.project / "cart.py")}, {"type": "create"})
        short = box.cli("filter", "--command", "pytest", "--exit-code", "0", stdin=pytest_output(50, 1).encode())[1]
        self.ask = ["ask", session.id, "Which port?", "--wait", "0"]
        stopped = Claude(client.words, str(box.project), time.time(), box.home)
        stopped.write(1)
        stopped.emit({"type": "user", "uuid": "last", "message": {"content": "[Request interrupted by user]"}})
        stopped.flush()
        self.wait = ["wait", stopped.id, "--timeout", "0"]
        output = re.findall(r"\bo-\w+", short)[-1]
        question = self.printed(self.ask)["id"]
        notes = ("The totals passed review.", "Prices are in cents.")
        kept, doomed = (self.printed(["remember", text])["id"] for text in notes)
        (rules := box.home / "rules.md").write_text("- Use pnpm.\n")
        worker.stand_in(box)
        self.examples = {
            "read": [["read", session.id, "--actions"]],
            "handoff": [["handoff", session.id]],
            "wait": [["wait", session.id, "--timeout", "0"]],
            "why": [["why", "cart.py"]],
            "digest": [["digest", "--days", "0"]],
            "ask": [self.ask],
            "delegate": [["delegate", "new:codex", "Add the tax rates.", "--wait", "300"]],
            "tell": [["tell", session.id, "The port is 8080."]],
            "search": [["search", "passed", "--limit", "0"]],
            "recall": [["recall", id] for id in (output, question, kept)],
            "remember": [["remember", "Run the linter first.", "--kind", "rule"]],
            "forget": [["forget", doomed]],
            "context": [["context", "--task", notes[0]]],
            "import": [["import", str(rules)]],
        }

    def printed(self, arguments: list[str]) -> Any:
        done = self.box.attempt([*UNHURRIED, *arguments, "--json"])
        require(done.stdout, f"`{arguments[0]} --json` needs an example here: {done.stderr!r}")
        return json.loads(done.stdout)

    def json_shapes(self, command: str) -> str:
        if command == "config":
            return "the settings"
        shapes = [shape(self.printed(arguments)) for arguments in self.examples.get(command, [[command]])]
        require(all(shapes), f"`{command} --json` printed no fields; give it something to print")
        return " or ".join(f"`{fields}`" for fields in shapes)

    def exit_codes(self) -> Iterator[tuple[str, str]]:
        for meaning, arguments in {
            "success": ["--version"],
            "a failure; one line on stderr names the cause and the fix": ["recall", "o-unknown"],
            "wrong usage": ["list", "--unknown"],
            "`ask` or `delegate` has no answer yet, or `wait` ran out of time": self.ask,
            "`wait`: the session stopped on an error, died in mid-turn, was interrupted or needs its user": self.wait,
            "`run` cannot start the command": ["run", "--", "/"],
            "`run` cannot find the command": ["run", "--", "/unknown"],
        }.items():
            yield str(self.box.attempt([*UNHURRIED, *arguments]).returncode), meaning

    def listed(self, kind: str) -> list[Any]:
        self.box.cli("config", "hosts", "box")  # or no tool has the argument `host`
        request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": f"{kind}/list"}) + "\n"
        reply = json.loads(self.box.run(UNHURRIED, request.encode())[1])
        self.box.cli("config", "hosts", "[]")
        return list(reply.get("result", {}).get(kind, []))


def spelling(action: argparse.Action) -> str:
    """Return an argument as it is typed, such as `--days N`. argparse's spelling differs between Python versions."""
    if action.nargs == argparse.REMAINDER:
        return f"-- {action.dest.upper()}…"
    words = list(action.option_strings[:1])
    if action.choices:
        words.append("|".join(action.choices))
    elif action.nargs != 0:
        words.append(str(action.metavar or action.dest.upper()))
    return " ".join(words)


def bullet(name: str, meaning: str) -> str:
    return f"- {name}: {meaning}" if meaning else f"- {name}"


def command_section(name: str, specimen: Specimen) -> list[str]:
    built = parser(name)
    usage = ["agentlink", name]
    bullets = []
    for action in (action for action in built._actions[1:] if action.help != argparse.SUPPRESS):
        word = spelling(action)
        if not action.option_strings:
            usage.append(f"[{word}]" if action.nargs in ("?", "*") else word)
        if action.nargs != argparse.REMAINDER:
            meaning = specimen.json_shapes(name) if word == "--json" else action.help or ""
            forms = ", ".join(f"`{form}`" for form in [word, *action.option_strings[1:]])
            bullets.append(bullet(forms, meaning))
    return [f"### {name}", f"`{' '.join(usage)}`", sentence(built.description or name), "\n".join(bullets)]


def tool_section(tool: dict[str, Any]) -> list[str]:
    schema = tool["inputSchema"]
    bullets = []
    for name, argument in schema["properties"].items():
        facts = ["|".join(argument.get("enum", [argument["type"]]))]
        if name in schema.get("required", []):
            facts.append("required")
        elif "default" in argument:
            facts.append(f"default {argument['default']}")
        bullets.append(bullet(f"`{name}` ({', '.join(facts)})", argument.get("description", "")))
    summary = tool["description"]
    if tool["annotations"]["readOnlyHint"]:
        summary += " Read-only."
    return [f"### {tool['name']}", summary, "\n".join(bullets)]


def prompt_bullet(prompt: dict[str, Any]) -> str:
    arguments = [given["name"].upper() for given in prompt.get("arguments", [])]
    return bullet(f"`{' '.join([prompt['name'], *arguments])}`", prompt.get("description", ""))


def page(specimen: Specimen) -> str:
    parts = [INTRODUCTION, "## MCP tools", SERVER]
    parts += [part for tool in specimen.listed("tools") for part in tool_section(tool)]
    if prompts := specimen.listed("prompts"):
        parts += ["## MCP prompts", "\n".join(map(prompt_bullet, prompts))]
    parts += ["## Commands", CONVENTIONS]
    parts += [part for name in COMMANDS for part in command_section(name, specimen)]
    parts += ["## Exit codes", "\n".join(bullet(*row) for row in specimen.exit_codes())]
    parts.append("Otherwise `run` exits as its command did. Ctrl-C and a closed pipe give 128 plus their signal.")
    return "\n\n".join(filter(None, parts)) + "\n"


def main() -> int:
    options = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    options.add_argument("--check", action="store_true", help="write nothing; show what is stale, and exit 1")
    check = options.parse_args().check
    with scratch_folder() as scratch, peer(Box(scratch)) as client:
        text = page(Specimen(client))
    if not check:
        PAGE.write_text(text, "utf-8")
    elif changes := list(difflib.unified_diff(PAGE.read_text("utf-8").split("\n"), text.split("\n"), n=0, lineterm="")):
        print(*changes[2:], "The reference is stale; run scripts/reference.py", sep="\n")
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())

"""Every public name, as the program has it today."""

import json
import re

from agentlink import agents, config
from agentlink.agents import hook_entries
from agentlink.cli.commands import COMMANDS
from agentlink.server.catalogue import PROMPTS, TOOLS

from ..support import ROOT


def current():
    names = {f"setting {key}" for key in config.DEFAULTS}
    names |= {f"prompt {prompt.name} {prompt.argument}".strip() for prompt in PROMPTS}
    for tool in TOOLS:
        names.add(f"tool {tool.name} requires {' '.join(tool.required) or 'nothing'}")
        for name, schema in tool.properties.items():
            names |= {f"tool {tool.name} {name} {value}" for value in schema.get("enum", [schema["type"]])}
    for command, (_, _, arguments) in COMMANDS.items():
        for name, options in arguments:
            names |= {f"command {command} {name} {value}".strip() for value in options.get("choices", [""])}
    # The reference has what the commands really print, and a test of its own keeps it so.
    reference = (ROOT / "agentlink/docs/reference.md").read_text("utf-8")
    for section in reference.partition("## Commands")[2].split("\n### ")[1:]:
        shapes = " ".join(re.findall(r"`(\[?\{.*?)`", "".join(re.findall(r"(?m)^- `--json`.*", section))))
        names |= {f"json {section.split()[0]} {field}" for field in re.findall(r"\w+", shapes)}
    for agent in agents.NAMES:
        groups = agents.setup(agent).hook_groups(hook_entries.hook_command(agent))
        names |= {f"hook {agent} {event} {json.dumps([group])}" for event in groups for group in groups[event]}
    return names

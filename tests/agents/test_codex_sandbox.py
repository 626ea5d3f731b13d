"""Whether a Codex session that has had no turn yet may be running with no sandbox."""

from unittest import mock

from agentlink.agents.codex import user_config
from agentlink.records import Session
from agentlink.system import processes

from ..support import HomeTest


class BeforeTheFirstTurn(HomeTest):
    def test_the_flags_of_any_running_codex_count(self):
        for command, expected in (
            ("node /usr/bin/codex --yolo", True),
            ("codex --dangerously-bypass-approvals-and-sandbox", True),
            ("codex --sandbox=danger-full-access", True),
            ("codex -s workspace-write", False),
            ("grep -e --yolo codex.txt", False),
        ):
            with mock.patch.object(processes, "command_lines", return_value={7: command.split()}):
                self.assertEqual(user_config.lacks_sandbox(Session("codex", "new")), expected, command)

from agentlink.agents.codex import capture

from ..support import HomeTest

RULES = r"""
# prefix_rule(pattern=["pytest"])
prefix_rule(pattern=["npm", ["test", 'ci']], decision="allow", justification="it's (fine)", match=[["npm", "ci"]])
prefix_rule(
    pattern = ["/bin/bash", "-lc", "FOO=\"1\" make > out"],
)
"""


class Rules(HomeTest):
    def matches(self, command):
        return capture.rules_may_match(command, str(self.home.project / "sub"))

    def test_a_command_matches_wherever_a_rules_words_occur(self):
        self.home.write(".codex/rules/default.rules", RULES)
        for command in ("npm test", "cd a && /usr/bin/npm 'ci' -q", "true;npm test|tail", 'FOO="1" make > out'):
            self.assertTrue(self.matches(command), command)
        for command in ("npm install", "pytest", "npm testing", "make"):
            self.assertFalse(self.matches(command), command)

    def test_a_rule_for_a_whole_script_counts_under_every_shell(self):
        for shell in ("/bin/bash", "/bin/zsh", "sh"):
            for flag in ("-lc", "-c"):
                self.home.write(".codex/rules/a.rules", f'prefix_rule(pattern=["{shell}", "{flag}", "make 2>&1"])')
                self.assertEqual((self.matches("make 2>&1"), self.matches("make")), (True, False), (shell, flag))

    def test_a_projects_rules_count(self):
        self.home.write("shop/.codex/rules/team.rules", 'prefix_rule(pattern=["make"])')
        self.assertTrue(self.matches("make all"))

    def test_computed_rules_may_match_anything(self):
        computed = (
            'for t in ["a"]:\n  prefix_rule(pattern=[t])',
            'prefix_rule(pattern=["a"] + ["b"])',
            'prefix_rule(["a"])',
        )
        for text in computed:
            self.home.write(".codex/rules/default.rules", text)
            self.assertTrue(self.matches("pytest"), text)
            self.assertIn("computes its rules", capture.describe_rules()[1])

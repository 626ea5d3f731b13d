"""The tests to run after each change: `python3 -m unittest tests.quick`.

They are cheap, and between them touch every feature. Keep them under 30 s on an idle machine.
"""

MODULES = """test_layout test_redact agents.test_toml store.test_database formats.test_formats server.test_protocol
    sessions.test_directory mail.test_mail.ByHook memory.test_decisions team.test_board
    filters.test_commands filters.test_rules filters.parsers.test_runners
    outputs.test_outputs.Stored install.test_install.Install"""


def load_tests(loader, _tests, _pattern):
    return loader.loadTestsFromNames([f"tests.{name}" for name in MODULES.split()])

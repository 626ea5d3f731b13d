"""The package's shape, and the manual's agreement with it."""

import ast
import graphlib
import re
import unittest

from agentlink import agents

from .support import ROOT

PACKAGE = ROOT / "agentlink"
MAY_IMPORT = {
    "store": [],
    "mcp": [],
    "filters": [],
    "agents": [],
    "sessions": ["agents", "store"],
    "outputs": ["agents", "filters", "store"],
    "mail": ["sessions", "agents", "store"],
}
for package in ("work", "memory", "checks", "briefing", "handoff", "jobs", "team", "api", "hosts"):
    MAY_IMPORT[package] = list(MAY_IMPORT)
MAY_IMPORT.update({name: list(MAY_IMPORT) for name in ("server", "lifecycle", "install", "report")})
MAY_IMPORT["cli"] = list(MAY_IMPORT)
MAY_IMPORT.update({name: ["agents"] for name in ("config.py", "envelope.py", "prompts.py")})  # for the clients' facts
OWNERS = {
    "memory/table.py": {"memories", "tombstones"},
    "memory/accounts.py": {"accounts"},
    "work/edits.py": {"edits"},
    "work/workers.py": {"workers"},
    "work/takeovers.py": {"takeovers"},
    "work/told.py": {"said"},
    "team/collisions.py": {"notes"},
    "outputs/table.py": {"outputs", "output_bodies", "knowledge"},
    "outputs/checks.py": {"checks", "failures"},
    "memory/lessons.py": {"lessons", "passes", "fixes"},  # the last was taken into the first
    "mail/mailbox.py": {"letters"},
    "sessions/index.py": {"summaries", "transcripts", "messages"},
    "store/database.py": {"state"},
}
CLIENTS_OWN = re.compile(r"agents/\w+/database\.py")  # reads a client's own database
SQL = re.compile(r"\b(?:SELECT|INSERT|UPDATE|DELETE FROM|ORDER BY|WHERE)\b|\w = \?")


def texts(tree):
    return [node.value for node in ast.walk(tree) if isinstance(node, ast.Constant) and isinstance(node.value, str)]


def modules():
    for path in sorted(PACKAGE.rglob("*.py")):
        yield path.relative_to(PACKAGE).parts, ast.parse(path.read_text("utf-8"))


def imported_names(parts, tree):
    """Return what a module imports as it is loaded."""
    for node in tree.body:
        if isinstance(node, ast.ImportFrom) and node.level:
            source = [*parts[: -node.level], *filter(None, [node.module])]
            yield ".".join(source)
            yield from (".".join([*source, alias.name]) for alias in node.names)


class Layout(unittest.TestCase):
    def test_imports_point_down_and_are_relative(self):
        for parts, tree in modules():
            for node in ast.walk(tree):
                if isinstance(node, ast.Import):
                    self.assertFalse(any(alias.name.startswith("agentlink") for alias in node.names), parts)
                if isinstance(node, ast.ImportFrom):
                    self.assertFalse((node.module or "").startswith("agentlink"), parts)
                    targets = {node.module.split(".")[0]} if node.module else {alias.name for alias in node.names}
                    if node.level == len(parts):
                        self.assertLessEqual(targets & set(MAY_IMPORT), set(MAY_IMPORT.get(parts[0], [])), parts)

    def test_the_base_has_an_order_file_by_file(self):
        imports = {}
        for parts, tree in modules():
            if parts[0] not in MAY_IMPORT or parts[0].endswith(".py"):
                imports[".".join(parts).removesuffix(".py")] = set(imported_names(parts, tree))
        self.assertIn("git.run", imports["git.merges"])
        graphlib.TopologicalSorter(imports).prepare()  # raises on a cycle, and names it

    def test_every_table_has_one_owner_and_sql_is_nowhere_else(self):
        sources = {"/".join(parts): texts(tree) for parts, tree in modules()}
        ours = [text for path, found in sources.items() if not CLIENTS_OWN.fullmatch(path) for text in found]
        tables = set(re.findall(r"CREATE TABLE (\w+)", " ".join(ours)))
        self.assertEqual(sorted(tables), sorted(table for owned in OWNERS.values() for table in owned))
        for path, found in sources.items():
            named = set(re.findall(r"\b(?:FROM|INTO|UPDATE|JOIN) (\w+)", " ".join(found))) & tables
            if path != "store/project.py":  # which has the migrations
                self.assertLessEqual(named, OWNERS.get(path, set()), path)
            if path not in OWNERS and not path.startswith("store/") and not CLIENTS_OWN.fullmatch(path):
                self.assertEqual([text for text in found if SQL.search(text)], [], path)

    def test_no_client_is_named_outside_its_folder(self):
        for parts, tree in modules():
            names = {node.value for node in ast.walk(tree) if isinstance(node, ast.Constant)} & set(agents.NAMES)
            if parts[0] not in ("agents", "filters") and parts != ("server", "catalogue.py"):
                self.assertEqual(names, set(), parts)

    def test_the_readme_links_every_page(self):
        links = set(re.findall(r"\(agentlink/docs/([\w-]+\.md)\)", (ROOT / "README.md").read_text("utf-8")))
        self.assertEqual(links, {path.name for path in (PACKAGE / "docs").glob("*.md")})

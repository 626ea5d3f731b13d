"""import and export, through the command line."""

import json

from agentlink.git import projects
from agentlink.memory import formats, table
from agentlink.store import project

from ..support import HomeTest

ROWS = [
    {"id": "r1", "kind": "rule", "text": "Use pnpm, not npm.", "created_at": "2025-03-01T10:00:00Z"},
    {"id": "d1", "kind": "decision", "text": "Café prices are cents.\nFloats drift.", "created_at": "2025-03-14"},
    {"id": "t1", "kind": "task", "text": "Add refunds", "role": "backend", "files": ["a.py"], "created_at": 1742000000},
]


def lines(*rows):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


class Transfer(HomeTest):
    def take(self, content, *flags):
        return self.home.json("import", str(self.home.write("in.txt", content)), *flags)

    def exported(self, **options):
        return [json.loads(line) for line in self.home.agentlink("export", **options).stdout.split("\n")[:-1]]

    def texts(self):
        return [row["text"] for row in self.exported()]

    def database(self):
        return project.connect(projects.key(str(self.home.project)))

    def test_ids_times_and_origins_survive_a_round_trip_and_a_second_import_adds_nothing(self):
        self.assertEqual(self.take(lines(*reversed(ROWS)))["added"], 3)
        first = self.home.agentlink("export").stdout
        expected = {**ROWS[2], "author": "import", "created_at": "2025-03-15T00:53:20Z"}
        self.assertEqual([row["id"] for row in self.exported()], ["r1", "d1", "t1"])
        self.assertEqual(self.exported()[2], expected)
        self.assertEqual((self.take(first)["known"], self.home.agentlink("export").stdout), (3, first))
        self.home.agentlink("import", "-", stdin=first, cwd=self.home.bin)
        self.assertEqual(self.home.agentlink("export", cwd=self.home.bin).stdout, first)

    def test_files_as_people_save_them_give_the_same_memories(self):
        text = lines(*ROWS)
        self.take(text)
        expected = self.exported()
        spellings = {
            "BOM and CRLF": ("\ufeff" + text.replace("\n", "\r\n")).encode(),
            "UTF-16": text.encode("utf-16"),
            "Windows-1252": text.encode("cp1252"),
            "blank lines and comments": "# ours\n\n" + text.replace("\n", "\n \n"),
            "in a fence": f"```json\n{text}```\n",
            "from a web page": text.replace(" ", "\xa0"),
            "loose keywords": text.replace('"rule"', '"Rules."').replace("backend", "ｂａｃｋｅｎｄ"),
            "an array": json.dumps(ROWS, indent=2),
            "other keys": text.replace('"created_at"', '"createdAt"').replace('"text"', '"Text"'),
        }
        for name, content in spellings.items():
            with self.subTest(name):
                folder = self.home.write(f"{name}/in", content).parent
                self.home.agentlink("import", "in", cwd=folder)
                self.assertEqual(self.exported(cwd=folder), expected)

    def test_a_bad_line_is_named_and_nothing_is_imported(self):
        bad = {
            '{"text": "cut sho': "not valid JSON",
            '{"text": "x",}': "trailing comma",
            '{"kind": "rule"}': 'no "text"',
            '{"text": "x", "kind": "wish"}': "'wish' is unknown",
            '{"text": "x", "created_at": "01/02/2024"}': "day or the month first",
            '{"text": "x", "files": {"a": 1}}': '"files" is not a list',
            '{"text": "x", "id": "o-1"}': "the id must",
            '{"text": "x", "id": "r1"}': "line 1 has the id r1 too",
            '{"text": "x", "commit": "--output=x"}': "not the hash",
            "<<<<<<< HEAD": "merge conflict",
            '{"text": ' + "[" * 100_000: "too large or deep",
        }
        for line, cause in bad.items():
            with self.subTest(cause):
                done = self.home.agentlink("import", "-", stdin=f"{lines(*ROWS)}\n{line}")
                self.assertEqual(done.returncode, 1)
                self.assertRegex(done.stderr, rf"\Aagentlink: nothing was imported: stdin, line 5: .*{cause}.*\n\Z")
                self.assertEqual(self.exported(), [])

    def test_only_as_mine_makes_a_rule_the_users(self):
        content = lines({**ROWS[0], "author": "user"}, ROWS[1])
        self.take(content)
        self.assertEqual([row["author"] for row in self.exported()], ["import", "import"])
        self.assertEqual(self.take(content, "--as-mine")["updated"], 1)
        self.assertEqual([row["author"] for row in self.exported()], ["user", "import"])

    def test_a_file_changes_imported_memories_but_not_the_users(self):
        self.take(lines(*ROWS[:2]), "--as-mine")
        edited = [{**row, "text": "Changed " + row["id"]} for row in ROWS[:2]]
        counts = self.take(lines(*edited, {"id": "r2", "kind": "rule", "text": "Use yarn.", "replaces": ["r1"]}))
        self.assertEqual((counts["conflicting"], counts["updated"]), (1, 1))
        self.assertEqual(self.texts(), ["Use pnpm, not npm.", "Changed d1", "Use yarn."])

    def test_a_replacement_travels_and_an_old_file_does_not_undo_it(self):
        self.take(lines(ROWS[0]))
        self.take(lines({"id": "r2", "kind": "rule", "text": "Use yarn.", "replaces": ["r1"]}))
        self.take(lines({"id": "r3", "kind": "rule", "text": "Use bun.", "replaces": "r2"}, ROWS[0]))
        self.assertEqual([(row["text"], row["replaces"]) for row in self.exported()], [("Use bun.", ["r1", "r2"])])

    def test_forgotten_text_stays_out_unless_it_is_taken_as_mine(self):
        with self.database() as db:
            db.run("INSERT INTO tombstones VALUES (?)", table.digest(ROWS[0]["text"]))
        self.assertEqual((self.take(lines(ROWS[0]))["forgotten"], self.texts()), (1, []))
        self.assertEqual(self.take(lines(ROWS[0]), "--as-mine")["added"], 1)

    def test_a_markdown_list_gives_one_rule_for_each_item(self):
        page = (
            "---\ntitle: Ours\n---\n# House rules\n\nSome prose.\n\n- Use pnpm,\nnever npm.\n  - also in CI\n"
            "\x1b[1m* [x] Write tests\x1b[0m\n\n```\n- not a rule\n```\n<!--\n- nor this\n-->\n1. Squash merges\n"
        )
        self.assertEqual((self.take(page)["added"], self.take(page)["added"]), (3, 0))
        with self.database() as db:
            texts = [memory.text for memory in table.listed(db, "rule")]
        self.assertEqual(texts, ["Use pnpm,\nnever npm.\n- also in CI", "Write tests", "Squash merges"])

    def test_the_markdown_export_is_readable_and_imports_back(self):
        self.take(lines(*ROWS, {"kind": "rule", "text": "No ORM.", "role": "backend"}))
        page = self.home.agentlink("export", "--format", "markdown").stdout
        self.assertEqual(
            page,
            "# Conventions\n\n## Rules\n\n- Use pnpm, not npm.\n\n## Rules (backend)\n\n- No ORM.\n\n"
            "## Decisions\n\n- Café prices are cents.\n  Floats drift.\n",
        )
        self.assertEqual(self.take(page)["known"], 3)
        self.home.agentlink("import", "-", stdin=page, cwd=self.home.bin)
        self.assertEqual(self.home.agentlink("export", "--format", "markdown", cwd=self.home.bin).stdout, page)

    def test_secrets_are_masked_and_control_characters_stay_escaped(self):
        content = json.dumps({"id": "n", "text": "export API_TOKEN=abc123xyz \x1b[2J \x9b \u2028 \ud800"})
        self.assertEqual((self.take(content)["added"], self.take(content)["known"]), (1, 1))
        self.assertEqual(self.texts(), ["export API_TOKEN=[masked] \x1b[2J \x9b \u2028 ?"])
        self.assertTrue(self.home.agentlink("export").stdout.isascii())

    def test_an_excluded_folder_is_refused(self):
        self.home.agentlink("config", "exclude", str(self.home.project))
        for command in (["import", "-"], ["export"]):
            done = self.home.agentlink(*command, stdin=lines(*ROWS))
            self.assertEqual((done.returncode, "exclude" in done.stderr), (1, True))
        self.assertEqual(project.keys(), [])

    def test_spellings_of_a_time(self):
        spellings = (
            "2025-03-14T09:30:00Z",
            "2025-03-14 10:30:00+01:00",
            "20250314T093000Z",
            "14.03.2025 09:30",
            "3/14/2025 9:30 AM",
            "Fri, 14 Mar 2025 09:30:00 GMT",
            "March 14th, 2025 at 9:30am",
            1741944600000,
        )
        self.assertEqual({formats.seconds_of(spelling) for spelling in spellings}, {1741944600})

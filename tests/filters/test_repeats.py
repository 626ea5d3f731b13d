"""What a report repeats on line after line is said once. All inputs are invented."""

import unittest

from .test_answers import NAMES, shown, text_of

ROOT = "/home/dev/projects/invoices/Billing"


class Repeats(unittest.TestCase):
    def test_dotnets_warnings_are_grouped_in_any_language_and_after_grep(self):
        for message in ("warning CS8618: Das Feld darf nicht NULL sein.", "avertissement CS0168: Jamais utilisée."):
            lines = [f"{ROOT}/{name}.cs(7,3): {message} [{ROOT}/Billing.csproj]" for name in NAMES[:8]]
            places = ", ".join(f"{{root}}/{name}.cs:7" for name in NAMES[:8])
            for command in ("dotnet build", "dotnet build 2>&1 | grep CS | head -40"):
                text = shown(command, [*lines, *lines, "    8 Warnung(en)"])
                self.assertEqual(text, f"[{{root}} stands for {ROOT}]\n{message}\n  at {places}\n    8 Warnung(en)\n")

    def test_passed_hooks_are_counted_beside_an_answer(self):
        hooks = [f"{name:.<70}Passed" for name in NAMES[:14]]
        rest = ["[main 4be1c07] Round the totals", "https://example.com/shop/pull/7"]
        for command in ("git commit -m x", "git commit -m x && gh pr create --fill", "git push", "uv run prek"):
            self.assertEqual(shown(command, [*hooks, *rest]), text_of(["[14 hooks passed]", *rest]), command)

    def test_a_search_names_its_root_once_and_leaves_the_matched_text_exact(self):
        lines = [f'{ROOT}/{name}.py:3:home = "{ROOT}/data"' for name in NAMES]
        expected = [f"[{{root}} stands for {ROOT}]", *(line.replace(ROOT, "{root}", 1) for line in lines)]
        self.assertEqual(shown(f"grep -rn home {ROOT}", lines), text_of(expected))

    def test_a_folder_that_only_starts_like_the_root_is_left(self):
        lines = [f"{ROOT}/{name}.py:3:rate" for name in NAMES] + [f"{ROOT}Tests/a.py:3:rate"]
        self.assertIn(lines[-1], shown("grep -rn rate /home", lines))

    def test_files_and_scripts_keep_their_paths(self):
        lines = [f"{ROOT}/{name}.py" for name in NAMES]
        for command in ("cat list.txt", "./list.sh", "make && cat list.txt", "eslint --format json ."):
            self.assertEqual(shown(command, lines), text_of(lines), command)

import re
import unittest

from agentlink.filters.lines import Run, size
from agentlink.filters.parsers.table import apply_parser


def parse(name, lines, words=(), budget=25_000):
    return apply_parser(name, lines, Run(list(words), True, budget))


def file_diff(name, body, start=1):
    old, new = (sum(line[0] != mark for line in body) for mark in "+-")
    header = [f"diff --git a/{name} b/{name}", "index 1111111..2222222 100644", f"--- a/{name}", f"+++ b/{name}"]
    return [*header, f"@@ -{start},{old} +{start},{new} @@", *body]


def commit(number, *extra):
    header = [f"commit {number:07}{'a' * 33}", *extra, "Author: Dev <dev@example.com>"]
    return [*header, "Date:   Mon Jan 5 10:00:00 2026 +0000", "", f"    Change {number}", "    ", "    Why.", ""]


def expanded(rows):
    for row in rows:
        group = re.fullmatch(r"(.*/)\{(.*, .*)\}", row)
        yield from [group[1] + name for name in group[2].split(", ")] if group else [row]


class DiffTest(unittest.TestCase):
    CONTEXT = [f" unchanged line number {n} of a file with rather long lines in it" for n in range(10)]

    def test_changes_stay_and_stretches_are_numbered_as_in_the_new_file(self):
        body = [*self.CONTEXT[:3], "--- a comment", "+++ new", *self.CONTEXT, "+last", *self.CONTEXT[:3]]
        first = ["@@ 22", self.CONTEXT[2], "--- a comment", "+++ new", self.CONTEXT[0]]
        second = ["@@ 33", self.CONTEXT[9], "+last", self.CONTEXT[0]]
        self.assertEqual(parse("diff", file_diff("a.sql", body, 20)), ["diff a.sql (+2 -1)", *first, *second])

    def test_context_that_was_asked_for_stays(self):
        body = [*self.CONTEXT, "+new", *self.CONTEXT]
        self.assertEqual(parse("diff", file_diff("a.py", body), ["git", "diff", "-U10"])[2:], body)

    def test_a_huge_deletion_is_cut_with_its_size_and_hides_no_other_file(self):
        shown = parse("diff", file_diff("big.csv", [f"-{n}" for n in range(150_000)]) + file_diff("z.py", ["+x = 1"]))
        self.assertLessEqual(size(shown), 25_000)
        self.assertEqual(shown[0], "diff big.csv (+0 -150000)")
        self.assertEqual(
            shown[-4:], [f"[… {150_006 - len(shown)} lines omitted]", "diff z.py (+1 -0)", "@@ 1", "+x = 1"]
        )


class GitTest(unittest.TestCase):
    def test_a_log_keeps_its_order_and_is_trimmed_only_at_the_end(self):
        lines = commit(0, "Merge: 1111111 2222222") + [line for n in range(1, 100) for line in commit(n)]
        *shown, marker = parse("git-log", lines, budget=1_000)
        self.assertEqual(shown[0], "0000000aa 2026-01-05 Dev: Change 0 (merges 1111111 2222222) [+1 line]")
        self.assertEqual([int(line[:7]) for line in shown], list(range(len(shown))))
        self.assertEqual(marker, f"[… {100 - len(shown)} more commits omitted]")

    def test_a_few_commits_keep_their_messages(self):
        self.assertEqual(parse("git-log", commit(1))[1:], ["    Why."])

    def test_status_keeps_the_operation_in_progress(self):
        state = ["You are currently rebasing.", '  (all conflicts fixed: run "git rebase --continue")', "Changes:"]
        lines = [*state, '  (use "git restore <file>..." to discard)', "\tmodified:   a/b.py", "\tmodified:   a/c.py"]
        self.assertEqual(parse("git-status", lines), [*state, "  modified: a/{b.py, c.py}"])


class SearchTest(unittest.TestCase):
    def test_every_path_can_be_read_back(self):
        paths = [f"./src/pkg{n % 7}/file{n}.py" for n in range(300)] + ["./a b/c, d.txt", "./x/{y}", "top", "./src/"]
        self.assertCountEqual(expanded(parse("paths", paths)), paths)

    def test_too_many_paths_lose_only_their_end(self):
        paths = [f"src/pkg{n % 7}/file{n}.py" for n in range(9000)]
        complaint = "find: './private': Permission denied"
        first, *rows, marker = parse("paths", [*paths, complaint])
        shown = list(expanded(rows))
        self.assertCountEqual(shown, paths[: len(shown)])
        self.assertEqual((first, marker), (complaint, f"[… {9000 - len(shown)} more paths omitted]"))

    def test_matches_and_their_context_go_under_their_file(self):
        lines = [f"src/my-file-{f}.py{m}{n}{m}text {n}" for f in range(40) for n, m in ((1, "-"), (2, ":"))]
        expected = [line for f in range(40) for line in (f"src/my-file-{f}.py:", " 1-text 1", " 2:text 2")]
        self.assertEqual(parse("grep", lines), expected)

    def test_too_many_matches_end_with_the_files_that_hold_the_rest(self):
        shown = parse("grep", [f"src/f{n // 1000}.py:{n}:value = {n}" for n in range(4000)])
        self.assertLessEqual(size(shown), 25_000)
        self.assertEqual(shown[-2:], ["src/f2.py (1000)", "src/f3.py (1000)"])

    def test_ls_states_only_what_differs(self):
        lines = [f"-rw-r--r-- 1 dev dev 10 Jan  5 10:00 f{n}" for n in range(20)]
        shown = parse("ls", [*lines, "-rwx------ 1 root root 99 Mar  1  2024 run me"])
        self.assertEqual(shown[:2], ["[unless stated: -rw-r--r-- dev dev Jan 5]", "f0 10 10:00"])
        self.assertEqual(shown[-1], "run me 99 -rwx------ root root Mar 1 2024")

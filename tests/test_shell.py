"""Splitting a command line, and telling whether it may change files."""

import shlex
import unittest

from agentlink import shell


class Words(unittest.TestCase):
    def test_a_quoted_word_comes_back_as_it_was(self):
        for word in ("plain", "it's", 'a "b" $(c) `d` \\| \n;', "", "é <<EOF"):
            self.assertEqual(shell.first_word(shell.quote(word) + " rest"), word)
            self.assertEqual(shlex.split(shell.join([word, word])), [word, word])

    def test_a_backslash_in_double_quotes_escapes_only_what_the_shell_lets_it(self):
        self.assertEqual(shell.first_word(r'"a\|b \"c\" \$d \`e\`" rest'), r'a\|b "c" $d `e`')

    def test_a_script_for_a_shell_is_read_and_other_documents_are_not(self):
        line = "cat <<A\nrm a\nA\nsh <<B\nls b\nB\nbash -lc 'ls c; ls d'"
        expected = [["cat", "<<", "A"], ["sh", "<<", "B"], ["ls", "b"], ["bash", "-lc"], ["ls", "c"], ["ls", "d"]]
        self.assertEqual(shell.simple_commands(line), expected)


class Writing(unittest.TestCase):
    def test_lines_that_may_write(self):
        for line in (
            "echo a >b",
            "cd x && sed -i s/a/b/ c && git commit -am done",
            "bash -c 'echo a >> b'",
            "case $a in b) rm c;; esac",
            "python3 - <<E\nopen('a', 'w').write('')\nE",
            "git switch -c new && black .",
            "rm a 'open",
        ):
            self.assertTrue(shell.may_write(line, "/shop"), line)

    def test_lines_that_do_not(self):
        for line in (
            "pytest 2>&1 >/dev/null",
            "grep 'a > b' c",
            "git commit -m 'fix the format'",
            "rm a; git -C . restore .",
            "cat <<E\nrm a > b\nE",
            "make >/tmp/log",
        ):
            self.assertFalse(shell.may_write(line, "/shop"), line)

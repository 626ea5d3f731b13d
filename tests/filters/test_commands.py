import unittest

from agentlink.filters.commands import read_command, worth_tapping
from agentlink.filters.rulebook import Rulebook


def read(command):
    return read_command(command, Rulebook())


def names(command):
    return [source.rule.name if source.rule else None for source in read(command).sources]


class RecognitionTest(unittest.TestCase):
    def test_spellings_of_one_command(self):
        for command in [
            "cd x && FOO=1 uv run --with rich python -m pytest -q",
            ".venv/bin/pytest -k 'a and (b or c)'",
            "timeout -s KILL 60 python3.12 -X dev -m pytest 2>&1 | tail -20",
            "source .venv/bin/activate; env -u CI poetry run coverage run -m pytest",
            "bash -lc 'cd app && pytest'",
            "(cd app; pytest) # all of them",
            "docker compose exec -e A=1 web pytest",
            "ssh -p 22 build 'cd app && pytest'",
            "cat > t.py <<'EOF'\ngit push | it's\nEOF\npytest t.py",
            "sed -i s/a/b/ t.py && \\\n  pytest $(git diff --name-only)",
        ]:
            with self.subTest(command):
                self.assertEqual(names(command), ["pytest"])

    def test_options_before_a_subcommand_are_skipped_but_operands_are_not(self):
        self.assertEqual(names("git -C app -c color.ui=never diff"), ["git diff"])
        self.assertEqual(names("kubectl -n shop logs api"), ["logs"])
        self.assertNotEqual(names("git --no-pager branch diff"), ["git diff"])

    def test_a_mention_is_not_a_command(self):
        self.assertEqual(names("echo 'pytest && git diff'"), [])
        self.assertEqual(names("./sort pytest"), [None])

    def test_what_is_content(self):
        for command in [
            "sed -n 1,99p a.py",
            "pytest | grep FAILED",
            "find . | xargs cat",
            "git show HEAD:a.py",
            "cargo build --message-format=json",
            "kubectl exec api -- cat /etc/hosts",
            "python -c 'print(1)'",
        ]:
            with self.subTest(command):
                self.assertEqual([source.is_content for source in read(command).sources], [True])

    def test_whose_exit_code_it_is(self):
        for command in ["pytest", "cd x; pytest", "pytest && echo ok", "pytest > out.txt 2>&1"]:
            self.assertTrue(read(command).owns_exit_code, command)
        for command in ["pytest | tail", "pytest || true", "pytest; echo $?", "! pytest", "pytest &"]:
            self.assertFalse(read(command).owns_exit_code, command)


class WorthTappingTest(unittest.TestCase):
    def test_noisy_commands_that_end(self):
        for command in [
            "pytest",
            "cargo build | tail",
            "git diff",
            "docker logs api",
            "./build.sh",
            "python -u job.py",
        ]:
            self.assertTrue(worth_tapping(command), command)

    def test_content_interactive_endless_and_unparsable_commands(self):
        for command in [
            "",
            "cat a.py",
            "sed -n 1p a",
            "python",
            "bash",
            "vim a",
            "unknown-tool",
            "pytest --pdb",
            "pytest 'x",
            "docker logs -f api",
            "journalctl -fu api",
            "tail -f a.log | python x.py",
            "tsc -w",
            "jest --watch",
            "npm run dev",
            "python manage.py runserver",
            "node server.js",
            "./job.sh &",
            "pytest && vim a",
        ]:
            self.assertFalse(worth_tapping(command), command)

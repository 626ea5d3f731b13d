"""learn, on real git repositories and on transcripts of both clients."""

import json
import shutil
import sys
from unittest import mock

from agentlink import prompts
from agentlink.deadline import Overdue
from agentlink.git import projects
from agentlink.memory import commits, learn, remember, table
from agentlink.store import project

from ..acting import Agent
from ..stand_ins import ClaudeSession, CodexSession
from ..support import ROOT, HomeTest, wait_for

TOKEN = "ghp_" + "a1B2" * 9


class LearnTest(HomeTest):
    def git(self, *arguments, cwd=None, stdin=""):
        identity = ["-c", "user.name=Dev", "-c", "user.email=dev@example.com"]
        done = self.home.run(["git", *identity, *arguments], cwd=cwd, stdin=stdin)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout.strip()

    def history(self, *commits):
        """Each is a message and the files that it changes; they are two hours apart."""
        self.git("init", "-q")
        self.git("symbolic-ref", "HEAD", "refs/heads/main")
        script = ""
        for number, (message, *files) in enumerate(commits):
            script += f"commit refs/heads/main\ncommitter Dev <dev@example.com> {1_700_000_000 + 7200 * number} +0000\n"
            script += f"data {len(message.encode())}\n{message}\n"
            script += "".join(f"M 644 inline {path}\ndata <<END\n{number}\nEND\n" for path in files)
        self.git("fast-import", "--quiet", stdin=script)
        self.git("reset", "-q", "--hard")

    def learn(self, *flags, **options):
        return {name: count for name, count in self.home.json("learn", *flags, **options).items() if count}

    def database(self):
        return project.connect(projects.key(str(self.home.project)))

    def stored(self, kind=""):
        with self.database() as db:
            return table.listed(db, kind)

    def texts(self, kind=""):
        return [memory.text for memory in self.stored(kind)]

    def forget(self, memory):
        with self.database() as db, db.transaction():
            remember.forget(db, memory)


class FromGit(LearnTest):
    def test_a_commit_that_was_stored_with_trailers_loses_them_and_keeps_its_id(self):
        self.history(("Round refunds down", "cart.py"))
        with mock.patch.object(commits, "_without_trailers", lambda text: f"{text.strip()}\n\nSnapshot-Ref: 7c41e0"):
            with self.database() as db:
                list(commits.CommitReader(db, str(self.home.project), lambda path: False).learn_commits())
        (before,) = self.stored("commit")
        self.assertIn("Snapshot-Ref", before.text)
        self.learn()
        self.assertEqual([(each.id, each.text) for each in self.stored("commit")], [(before.id, "Round refunds down")])

    def test_commits_are_learned_once_with_their_origin_and_without_trailers_or_secrets(self):
        message = f"Round refunds down\n\nTried with {TOKEN}.\n\nSigned-off-by: Dev <dev@example.com>"
        self.history(("Start the cart", "cart.py"), ("fix", "cart.py"), (message, "api/refunds.py", "café.py"))
        done = self.home.agentlink("learn")
        self.assertEqual((done.stdout, done.stderr), ("Learned 2 commits.\n", "Reading commits: 3 of 3\n"))
        last = self.stored("commit")[-1]
        self.assertEqual(last.text, "Round refunds down\n\nTried with [masked].")
        self.assertEqual((last.files, last.created_at), (["api/refunds.py", "café.py"], 1_700_014_400))
        self.assertEqual(last.commit, self.git("rev-parse", "HEAD"))
        self.assertEqual(self.learn(), {})
        self.git("commit", "--allow-empty", "-m", "Release the cart")
        self.assertEqual(self.learn("--from", "git"), {"commits": 1})
        self.assertEqual((self.git("status", "--porcelain"), self.home.agentlink("export").stdout), ("", ""))

    def test_only_commits_that_the_main_checkout_lacks_name_their_branch(self):
        self.history(("Start the cart", "cart.py"))
        other = self.home.path / "coupons"
        self.git("worktree", "add", "-b", "coupons", str(other))
        self.git("commit", "--allow-empty", "-m", "Accept coupons", cwd=other)
        self.learn(cwd=other)
        self.assertEqual([memory.branch for memory in self.stored("commit")], ["", "coupons"])

    def test_loosely_related_commits_are_listed_only_until_there_are_sessions(self):
        self.history(("Retry the voucher lookup when the cache is cold", "voucher.py"))
        self.learn()
        asking = ("context", "--task", "Log each voucher lookup with its customer, shop, currency and duration")
        self.assertIn("Retry the voucher", self.home.json(*asking)["text"])
        for subject in ("logo", "footer", "banner", "menu", "sitemap"):
            Agent(self).turn(f"Redraw the {subject}", "It is a vector image now.", f"{subject}.svg")
        self.assertEqual(self.home.json(*asking)["text"], "")

    def test_conventions_hotspots_and_pairs(self):
        together = [(f"feat(api): endpoint {n}", "api/routes.py", "openapi.yaml", "CHANGELOG.md") for n in range(8)]
        self.history(*together, *((f"fix: module {n}", f"lib/m{n}.py") for n in range(16)))
        self.assertEqual(self.learn()["notes"], 3)
        self.assertEqual(
            sorted(self.texts("note")),
            [
                "Convention: git commit message subjects follow Conventional Commits (24 of the last 24). "
                "Most used: fix, feat.",
                "Files that usually change together: api/routes.py and openapi.yaml "
                "(8 of the 8 commits that touch either).",
                "Hotspots, the files changed most often in the last 24 commits: api/routes.py (8), openapi.yaml (8).",
            ],
        )
        for task, expected in (
            ("Speed up the api routes", []),
            ("Add paging to routes.py", ["Files that usually"]),
            ("Add paging to routes.py and openapi.yaml", []),
            ("Which hotspots are changed most often?", ["Hotspots"]),
        ):
            text = self.home.json("context", "--task", task)["text"]
            self.assertEqual([note for note in ("Files that usually", "Hotspots") if note in text], expected, task)
        self.git("commit", "--allow-empty", "-m", "chore: release")
        self.learn()
        self.assertEqual(sum("25" in text for text in self.texts("note")), 2)
        self.assertEqual(len(self.texts("note")), 3)

    def test_one_file_of_a_pair_is_told_from_the_other_by_its_folder(self):
        together = [(f"Endpoint {n}", "api/index.ts", "web/index.ts") for n in range(8)]
        self.history(*together, *((f"Module {n}", f"lib/m{n}.py") for n in range(16)))
        self.learn()
        self.assertIn("usually change", self.home.json("context", "--task", "Add paging to api/index.ts")["text"])

    def test_a_history_with_no_habits_gives_no_notes(self):
        self.history(*((f"Improve module {n}", f"m{n}.py") for n in range(30)))
        self.assertEqual(self.learn(), {"commits": 30})

    def test_documents_follow_their_files_and_links_are_not_read(self):
        self.history(("Start the cart", "web/package.json", "vendor/lib/package.json"))
        page = self.home.write("shop/CLAUDE.md", "\ufeff# Shop\r\n## Tests\r\nRun tox.\r\n## Money\r\nUse cents.\r\n")
        (self.home.project / "AGENTS.md").symlink_to(self.home.write("diary", "Private words"))
        self.learn()
        passages = ["CLAUDE.md: # Shop\n## Tests\nRun tox.", "CLAUDE.md: ## Money\nUse cents.", "web/package.json: 0"]
        self.assertCountEqual(self.texts("document"), passages)
        page.write_text("## Money\nUse cents.\n## Style\nNo tabs.\n")
        self.assertEqual(self.learn(), {"documents": 1})
        self.assertCountEqual(self.texts("document"), ["CLAUDE.md: ## Style\nNo tabs.", *passages[1:]])

    def test_without_commits_a_repository_or_git(self):
        self.home.write("shop/AGENTS.md", "Use cents.")
        self.assertEqual(self.learn(), {"documents": 1})
        done = self.home.agentlink("learn", "--from", "git")
        self.assertEqual((done.returncode, "not in a git repository" in done.stderr), (1, True))
        self.git("init", "-q")
        self.assertEqual(self.home.agentlink("learn").returncode, 0)
        CodexSession(self).talk("Add refunds to the cart", "Done.")
        done = self.home.agentlink("learn", PATH="/nowhere")
        self.assertEqual((done.returncode, done.stdout), (1, "Learned 1 task.\n"))
        self.assertIn("git was not found", done.stderr)

    def test_no_program_that_the_repository_names_is_run(self):
        self.history(("Start the cart", "cart.py"), ("Round refunds", "cart.py"))
        signed = self.git("cat-file", "commit", "HEAD").replace(
            "\n\n", "\ngpgsig -----BEGIN PGP SIGNATURE-----\n x\n -----END PGP SIGNATURE-----\n\n", 1
        )
        self.git("update-ref", "HEAD", self.git("hash-object", "-t", "commit", "-w", "--stdin", stdin=signed))
        trace = self.home.path / "ran"
        program = str(self.home.program("named", f"#!/bin/sh\ntouch {trace}\n"))
        self.home.write("shop/.gitattributes", "* diff=x filter=x\n")
        keys = "core.fsmonitor core.pager pager.log diff.external diff.x.textconv filter.x.clean gpg.program"
        for key, value in [*((key, program) for key in keys.split()), ("log.showSignature", "true")]:
            self.git("config", key, value)
        shutil.copy(program, self.home.project / "git")
        self.assertEqual(self.learn(PATH=".:/usr/bin:/bin"), {"commits": 2})
        self.assertFalse(trace.exists())
        self.home.run(["git", "log"])
        self.assertTrue(trace.exists())

    def test_what_was_forgotten_or_is_excluded_stays_out(self):
        self.history(("Start the cart", "cart.py", "hr/a.py"), ("Raise salaries", "hr/AGENTS.md"), ("Tidy", "b.py"))
        self.home.agentlink("config", "exclude", str(self.home.project / "hr"))
        self.learn()
        self.forget(self.stored("commit")[-1])
        self.assertEqual(self.learn(), {})
        self.assertEqual([(memory.text, memory.files) for memory in self.stored()], [("Start the cart", ["cart.py"])])
        with self.database() as db, db.transaction():
            remember.forget_all(db, 0)
        self.assertEqual(self.learn(), {})
        done = self.home.agentlink("learn", cwd=self.home.project / "hr")
        self.assertEqual((done.returncode, "exclude" in done.stderr), (1, True))

    def test_a_run_that_is_out_of_time_is_carried_on_by_the_next(self):
        self.history(*((f"Improve module {n}", f"m{n}.py") for n in range(130)))
        first = learn.learn(str(self.home.project), "", 600, mock.Mock(side_effect=Overdue))
        self.assertEqual((first.is_finished, first.added["commit"]), (False, 100))
        self.assertEqual(self.texts("commit")[-1], "Improve module 129")
        self.assertEqual(self.learn(), {"commits": 30})

    def test_the_scoring_script_finds_the_commit_that_a_later_one_names(self):
        self.history(("Parse cookie dates", "cookie.c"), *((f"Improve module {n}", f"m{n}.c") for n in range(5)))
        first = self.git("rev-list", "--max-parents=0", "HEAD")
        self.git("commit", "--allow-empty", "-m", f"Accept old cookie dates\n\nFixes: {first[:12]}")
        script = [str(ROOT / "scripts/score_memory.py"), ".", "--json"]
        done = self.home.run([sys.executable, *script, "--earlier", "3"])
        scores = json.loads(done.stdout or "{}")
        self.assertEqual([scores.get(name) for name in ("queries", "mrr", "future")], [1, 1, 0], done.stderr)


class FromTranscripts(LearnTest):
    def edit(self, session, path):
        call = {"type": "tool_use", "id": "t", "name": "Edit", "input": {"file_path": str(path)}}
        session.node("assistant", message={"id": "m", "content": [call]})

    def test_both_clients_give_tasks_decisions_and_summaries_and_other_projects_nothing(self):
        claude = ClaudeSession(self)
        claude.user(f"Add refunds to the API, with {TOKEN}")
        self.edit(claude, self.home.project / "api/refunds.py")
        self.edit(claude, self.home.path / "elsewhere.py")
        claude.assistant("Refunds work. We decided to store amounts as cents because floats drift.")
        claude.talk("thanks", "Any time.")
        CodexSession(self).talk("Speed up the search page", "It is cached now.")
        CodexSession(self, cwd=self.home.bin).talk("Write a poem", "Roses.")
        self.assertEqual(self.learn("--from", "transcripts"), {"tasks": 2, "decisions": 1, "sessions": 2})
        refunds, search = self.stored("task")
        self.assertTrue(refunds.text.startswith("Add refunds to the API, with [masked]\nOutcome: Refunds work."))
        origin = (refunds.agent, refunds.session, refunds.branch, refunds.role, refunds.files)
        self.assertEqual(origin, ("claude", claude.id, "main", "backend", ["api/refunds.py"]))
        self.assertEqual((search.agent, search.text), ("codex", "Speed up the search page\nOutcome: It is cached now."))
        self.assertEqual(len(self.stored("summary")), 2)
        self.assertEqual(self.learn(), {})

    def test_a_session_that_went_on_revises_its_last_task(self):
        session = ClaudeSession(self).talk("Rename the cart module", "Renamed.").talk("Add refunds", "Shall I go on?")
        self.learn()
        session.user("continue")
        self.edit(session, self.home.project / "refunds.py")
        session.assistant("Refunds work.")
        self.assertEqual(self.learn(), {"sessions": 1})
        self.assertEqual(self.texts("task")[1:], ["Add refunds\nOutcome: Refunds work."])

    def test_a_turn_under_way_waits_and_an_interrupted_one_has_no_outcome(self):
        session = ClaudeSession(self).open("busy")
        session.user("Add refunds")
        session.assistant("Let me look at the cart.")
        self.edit(session, self.home.project / "cart.py")
        self.assertEqual((self.learn(), self.texts()), ({"sessions": 1}, []))
        session.kill()
        self.learn()
        self.assertEqual(self.texts("task"), ["Add refunds"])

    def test_peers_and_briefings_set_no_task(self):
        session = ClaudeSession(self).talk(
            f"{prompts.BRIEFING_START}\nOld work\n{prompts.BRIEFING_END}\nAdd refunds", "Done."
        )
        session.user("Which port?", origin={"kind": "peer", "name": "other"})
        session.assistant("Port 80.")
        self.learn()
        self.assertEqual(self.texts("task"), ["Add refunds\nOutcome: Done."])

    def test_a_turn_that_a_hook_stored_or_that_was_forgotten_is_not_stored_again(self):
        session = CodexSession(self).talk("Add refunds", "Done.").talk("Rename the salary report", "Renamed.")
        for prompt, answer in (("Add refunds", "Done."), ("Rename the salary report", "Renamed.")):
            self.hook("codex", "UserPromptSubmit", session.id, prompt=prompt)
            self.hook("codex", "Stop", session.id, last_assistant_message=answer)
        by_hook, unwanted = self.stored("task")
        self.forget(unwanted)
        self.learn()
        self.assertEqual([memory.id for memory in self.stored("task")], [by_hook.id])
        self.assertNotIn("salary", " ".join(self.texts()))

    def test_a_projects_first_session_starts_it(self):
        CodexSession(self).talk("Add refunds", "Done.")
        self.hook("claude", "SessionStart", "first", source="startup")
        self.assertEqual(wait_for(lambda: self.texts("summary")), ["Add refunds\nOutcome: Done."])

    def test_a_session_in_an_excluded_folder_is_not_read(self):
        self.git("init", "-q")
        private = self.home.write("shop/hr/a", "").parent
        ClaudeSession(self, cwd=private).talk("Raise salaries", "Raised.")
        self.home.agentlink("config", "exclude", str(private))
        self.assertEqual((self.learn(), self.texts()), ({}, []))

    def test_the_recorded_sessions_give_each_task_once(self):
        self.copy_samples()
        learned = learn.learn("/home/dev/shop", "transcripts")
        with project.connect(projects.key("/home/dev/shop")) as db:
            found = table.listed(db, "task")
        self.assertEqual((learned.problems, {memory.agent for memory in found}), ([], {"claude", "codex"}))
        self.assertEqual(len({memory.text for memory in found}), learned.added["task"])
        self.assertFalse([memory.text for memory in found if memory.text.startswith(("<", "# AGENTS"))])

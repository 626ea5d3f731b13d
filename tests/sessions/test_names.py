"""Which session a name means, and which names may send a message to another project."""

from agentlink.errors import AgentlinkError
from agentlink.sessions.directory import Directory

from ..stand_ins import ClaudeSession, CodexSession
from ..support import HomeTest


class Names(HomeTest):
    def session(self, title, folder="shop", **options):
        return ClaudeSession(self, self.home.path / folder, **options).talk(title, "Done.")

    def find(self, name, sender=None):
        try:
            return Directory().find(name, str(self.home.project), sender=sender).id
        except AgentlinkError as error:
            return str(error)

    def test_only_whole_words_match_in_any_order_case_and_unicode_form(self):
        session = self.session("Install the Café webhook, 支付重试逻辑")
        for name in ("install", "WEBHOOK install", "cafe\u0301", "重试", "main", "claude:shop", str(self.home.project)):
            self.assertEqual(self.find(name), session.id, name)
        for name in ("stall", "hook", "sho", "ai", "codex:shop", "!", "/shop"):
            self.assertIn("no session matches", self.find(name), name)

    def test_this_project_comes_first_then_open_sessions_then_whole_names(self):
        elsewhere = self.session("review", "blog").open()
        self.assertEqual(self.find("review"), elsewhere.id)
        for make in (
            lambda: self.session("review the cart"),
            lambda: self.session("review"),
            lambda: self.session("review the tax").open(),
        ):
            self.assertEqual(make().id, self.find("review"))
        self.session("review the rates").open()
        self.assertIn("matches 2 sessions", self.find("review"))

    def test_a_folder_or_a_clients_name_means_the_open_session_here(self):
        self.session("Bump the version.").age(30)
        self.assertIn("no claude session is open in this project", self.find("claude"))
        self.session("Ask claude.", "blog").open()
        mine = self.session("Set up.").open()
        peer = CodexSession(self).talk("Hi", "Hello").open()
        self.assertEqual([*map(self.find, ("claude:shop", "Claude", "codex"))], [mine.id, mine.id, peer.id])
        self.assertEqual(self.find("shop", sender=mine.id), peer.id)

    def test_an_id_wins_and_a_short_one_that_is_also_a_word_is_ambiguous(self):
        session = self.session("Hi", id="face1234-0000-4000-8000-000000000000")
        self.assertEqual(self.find("fac"), session.id)
        self.session("Draw a face, face1234").open()
        self.assertEqual(self.find("face1234"), session.id)
        self.assertIn("matches 2 sessions", self.find("face"))

    def test_all_and_new_are_never_looked_up(self):
        self.session("Install all new: codex")
        for name in ("all", "ALL", "claude:all", "new:codex"):
            self.assertIn("names no single session", self.find(name))

    def test_a_message_leaves_the_project_only_on_an_unmistakable_name(self):
        far = self.session("Review the new comment form", "blog", id="abcd1234-0000-4000-8000-000000000000")
        self.session("tests", "wiki")
        for name in ("review", "comment form", "form review new", "abc", "tests"):
            self.assertRegex(self.find(name, sender=""), r"nothing was sent.*use its id:\n  claude:", name)
        for name in (far.id, "abcd1", "blog", "review the new comment form", "new comment form"):
            self.assertEqual(self.find(name, sender=""), far.id, name)

    def test_a_receipt_names_the_targets_project(self):
        near = self.session("Hi")
        far = self.session("Hi", "blog")
        self.assertIn(f" in {near.cwd}: queued", self.home.agentlink("tell", "shop", "Moved.").stdout)
        self.assertIn(f" in another project, {far.cwd}: queued", self.home.agentlink("tell", "blog", "Moved.").stdout)
        self.assertEqual([letter["project"] for letter in self.home.json("mail")], [near.cwd, far.cwd])

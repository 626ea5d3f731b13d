import json
import unittest

from agentlink.filters.commands import worth_tapping
from agentlink.filters.shorten import shorten

API = "https://api.git.example.com"
FINDING = "**`round_total` drops the sign**\n\n```html\n<!-- kept -->\n\n\n<div></div>\n```\n"
BOTS_COMMENT = (
    f'<!-- This is an auto-generated comment -->\n<a href="#"><img alt="P1" src="{API}/p1.svg"></a> {FINDING}\n'
    "<details>\n<summary>Prompt for AI Agents</summary>\n\nMake round_total keep the sign.\n</details>\n\n"
    f"<details>\n<summary>Share</summary>\n\n{'[Tell a friend](https://example.com/share) ' * 20}\n</details>\n\n"
    f"<!-- internal state start {'Zm9v' * 200} -->\n"
)
CLEAN_COMMENT = f"[P1] {FINDING}\n"


def comment(id):
    links = ("followers", "following", "gists", "starred", "repos", "events")
    user = {"login": "dev", "id": 31, "avatar_url": "https://avatars.example.com/u/31", "url": f"{API}/users/dev"}
    user.update({f"{name}_url": f"{API}/users/dev/{name}" for name in links}, html_url="https://example.com/dev")
    return {
        "url": f"{API}/repos/a/b/pulls/comments/{id}",
        "id": id,
        "node_id": "PRRC_x",
        "diff_hunk": "@@ -0,0 +1,40 @@\n" + "\n".join(f"+line {n}" for n in range(40)),
        "user": user,
        "body": BOTS_COMMENT,
        "html_url": f"https://example.com/a/b/pull/12#discussion_r{id}",
        "pull_request_url": f"{API}/repos/a/b/pulls/12",
        "run_url": f"{API}/repos/a/b/actions/runs/{id + 500}",
        "_links": {"self": {"href": f"{API}/repos/a/b/pulls/comments/{id}"}},
        "reactions": {"url": f"{API}/repos/a/b/pulls/comments/{id}/reactions", "total_count": 1, "+1": 1, "-1": 0},
        "line": None,
    }


def slim(id):
    return {
        "id": id,
        "node_id": "PRRC_x",
        "diff_hunk": "@@ -0,0 +1,40 @@\n[… 36 lines omitted]\n+line 36\n+line 37\n+line 38\n+line 39",
        "user": {"login": "dev", "id": 31},
        "body": CLEAN_COMMENT,
        "html_url": f"https://example.com/a/b/pull/12#discussion_r{id}",
        "run_url": f"{API}/repos/a/b/actions/runs/{id + 500}",  # no other field has this id
        "reactions": {"total_count": 1, "+1": 1},
        "line": None,
    }


class Json(unittest.TestCase):
    maxDiff = None

    def test_with_no_fields_chosen_it_stays_json_and_keeps_every_id(self):
        for indent in (None, 2):
            text = shorten("gh api repos/a/b/pulls/12/comments", json.dumps([comment(7), comment(8)], indent=indent), 0)
            self.assertEqual(json.loads(text.text), [slim(7), slim(8)])

    def test_documents_that_follow_each_other_are_each_slimmed(self):
        raw = json.dumps(comment(7)) + json.dumps(comment(8)) + "gh: Not Found (HTTP 404)\n"
        text = shorten("gh api a -f body=x; gh api b -f body=y; gh api c", raw, 1).text
        documents = "".join(json.dumps(slim(id), ensure_ascii=False, separators=(",", ":")) for id in (7, 8))
        self.assertEqual(text, documents + "gh: Not Found (HTTP 404)\n")

    def test_chosen_fields_all_stay(self):
        for command in ("gh api a --jq '.[0]'", "gh api a | jq .", "gh api graphql", "gh pr view --json comments"):
            text = shorten(command, json.dumps(comment(7), indent=2), 0).text
            self.assertEqual(json.loads(text), {**comment(7), "body": CLEAN_COMMENT}, command)

    def test_half_a_surrogate_pair_stays_an_escape(self):
        text = shorten("gh api a", json.dumps({**comment(7), "title": "\ud83d"}), 0).text
        self.assertEqual(json.loads(text.encode())["title"], "\ud83d")

    def test_broken_or_endlessly_nested_json_is_left_alone(self):
        for raw in (json.dumps(comment(7))[:700], '{"a":' * 100_000, '[{"a":\n' * 50_000):
            self.assertFalse(shorten("gh api a", raw, 0).cut)

    def test_codex_routes_it_through_the_filter_after_a_pipe_too(self):
        for command in ("gh api a", "gh pr view --json comments", "gh run view 7 --log | grep error"):
            self.assertTrue(worth_tapping(command), command)


class Comments(unittest.TestCase):
    def shown(self, text, command="gh pr view 12 --comments"):
        return shorten(command, text, 0).text

    def test_a_bots_finding_stays_without_its_wrapping(self):
        self.assertEqual(self.shown(BOTS_COMMENT), CLEAN_COMMENT)

    def test_a_restatement_stays_if_it_names_something_new(self):
        self.assertIn("in tax_table.py", self.shown(BOTS_COMMENT.replace("the sign.", "the sign in tax_table.py.")))

    def test_what_a_person_wrote_stays(self):
        written = (
            "<details><summary>Log</summary>\ntimeout\n</details>\n"
            "[![screen](https://example.com/user-attachments/1)](https://example.com/user-attachments/1)\n"
        )
        self.assertIn(written, self.shown(BOTS_COMMENT + written))
        hint = "<!-- Say here what you have tested -->\n"
        self.assertIn(hint, self.shown(BOTS_COMMENT + hint, "gh api a --jq .body"))

    def test_files_and_a_description_asked_for_alone_stay_whole(self):
        for command in ("gh api repos/a/b/contents/x.md", "gh pr view --json body -q .body", "cat a.md; gh pr view"):
            self.assertEqual(self.shown(BOTS_COMMENT, command), BOTS_COMMENT, command)

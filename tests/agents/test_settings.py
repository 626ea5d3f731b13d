"""Editing JSON settings that have comments."""

import unittest

from agentlink.agents import settings
from agentlink.errors import AgentlinkError

TEXT = """// {head}
{
  // about a
  "a": "http://x/*", // after a
  "list": [
    1, /* one, and only */
    2 // two
  ],
  "empty": { /* nothing */ },
  "b": {"c": 1} // last
}
"""


def edited(change, text=TEXT):
    change(data := settings.parse("f", text, comments=True))
    new = settings.rewrite(text, data)
    assert settings.parse("f", new, comments=True) == data, new
    return new


class Comments(unittest.TestCase):
    def test_they_are_an_error_unless_the_client_allows_them(self):
        self.assertRaisesRegex(AgentlinkError, "f line 1", settings.parse, "f", TEXT)
        self.assertEqual(settings.parse("f", TEXT, comments=True)["a"], "http://x/*")
        self.assertRaisesRegex(AgentlinkError, "f line 3", settings.parse, "f", "/*\n*/{\n,}", comments=True)

    def test_an_addition_moves_none_and_can_be_taken_back(self):
        added = edited(lambda data: data.update(new=1))
        self.assertEqual(added, TEXT.replace("1} // last\n", '1}, // last\n  "new": 1\n'))
        self.assertEqual(edited(lambda data: data.pop("new"), added), TEXT)
        self.assertEqual(edited(lambda data: data["list"].append(3)), TEXT.replace("2 // two", "2, // two\n    3"))

    def test_no_change_loses_or_doubles_one(self):
        changes = [lambda data, key=key: data.pop(key) for key in ("a", "list", "empty", "b")]
        changes += [dict.clear, lambda data: data["list"].clear(), lambda data: data["empty"].update(x=[1])]
        changes += [lambda data: data["list"].insert(0, 0), lambda data: data["list"].reverse()]
        for text in (TEXT, TEXT.replace("\n", "\r\n")):
            for new in (edited(change, text) for change in changes):
                for comment in ("{head}", "about a", "after a", "one, and only", "two", "nothing", "last"):
                    self.assertEqual(new.count(comment), 1, new)

    def test_a_file_of_nothing_but_comments(self):
        self.assertEqual(edited(lambda data: data.update(a=1), "// {later}"), '// {later}\n{\n  "a": 1\n}\n')

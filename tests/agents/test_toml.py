import unittest

from agentlink.agents import toml

DOCUMENT = """\
title = "a \\"b\\" \\u00e9 # not a comment"  # a comment
'lit.eral' = 'c:\\path'
a . "b c" = [1, 0x1F, 1_000, -2.5e3, true, [], {x = 1, y.z = 2}, # note
]
when = 1979-05-27 07:32:00Z
text = \"\"\"
one \\
   line\"\"\"\"
raw = '''
[not.a.table]
'''

[t.u]
[t]
v = ""
[[many]]
n = 1
[[many]]
[many.inner]
"""


class Toml(unittest.TestCase):
    def test_values(self):
        expected = {
            "title": 'a "b" é # not a comment',
            "lit.eral": "c:\\path",
            "a": {"b c": [1, 31, 1000, -2500.0, True, [], {"x": 1, "y": {"z": 2}}]},
            "when": "1979-05-27 07:32:00Z",
            "text": 'one line"',
            "raw": "[not.a.table]\n",
            "t": {"u": {}, "v": ""},
            "many": [{"n": 1}, {"inner": {}}],
        }
        for text in (DOCUMENT, "\ufeff" + DOCUMENT.replace("\n", "\r\n")):
            self.assertEqual(toml.parse(text).data, expected)

    def test_each_fault_is_named_by_its_line(self):
        faults = [
            "a = 2",
            "b =",
            "b = 01",
            "b = [1 2]",
            'b = "\\q"',
            "b = 1 c",
            "[a]",
            "[t]\n[t]",
            "i = {}\n[i.x]",
            "= 1",
            "[x",
        ]
        for fault in faults:
            with self.assertRaisesRegex(toml.TomlError, f"^line {2 + fault.count(chr(10))}: "):
                toml.parse(f"a = 1\n{fault}\n")

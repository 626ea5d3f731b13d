import random
import re
import sys
import unittest

from agentlink.privacy.redact import mask

from .support import ROOT, HomeTest

BODY = "A1b2C3d4" * 5  # made up, and joined to each prefix here so that no scanner takes this file for a leak


class Masking(unittest.TestCase):
    def test_values_are_masked_and_their_names_kept(self):
        cases = [
            "export API_TOKEN=@",
            "DB_PASSWORD='@' make",
            "AWS_SECRET_ACCESS_KEY=@",
            "STRIPE_KEY=@",
            '{"apiKey": "@", "user": "dev"}',
            '{\\"client_secret\\":\\"@\\"}',
            "password: @",
            'const token = "@";',
            "GET /a?access_token=@&page=2",
            "Authorization: Bearer @",
            "x-api-key: @",
            "tool --password @ --verbose",
            "tool --token=@",
            "curl -u dev:@ https://example.com",
            "//registry.example.com/:_authToken=@",
        ]
        for case in cases:
            self.assertEqual(mask(case.replace("@", BODY)), case.replace("@", "[masked]"))
        self.assertEqual(mask("postgres://dev:p@ss@db/shop"), "postgres://dev:[masked]@db/shop")
        self.assertEqual(mask("PGPASSWORD=swordfish psql"), "PGPASSWORD=[masked] psql")

    def test_known_tokens_are_masked_anywhere(self):
        tokens = [prefix + BODY for prefix in ("sk-ant-api03-", "ghp_", "github_pat_", "xoxb-", "glpat-", "hf_")]
        tokens += [prefix + BODY for prefix in ("sk_live_", "whsec_", "SG.a1.", "gsk_", "dop_v1_", "hvs.", "shpat_")]
        for token in [*tokens, "AKIA" + BODY[:16].upper(), f"eyJ{BODY}.eyJ{BODY}.{BODY}"]:
            self.assertEqual(mask(f"use ({token}) here"), "use ([masked]) here")

    def test_a_private_key_goes_and_line_numbers_stay(self):
        begin, end = (f"-----{word} RSA PRIVATE KEY-----" for word in ("BEGIN", "END"))
        self.assertEqual(mask(f"{begin}\n{BODY}\n{BODY}\n{end}\nnext"), f"{begin}\n[masked]\n\n{end}\nnext")
        for line_break in ("\n", "\n    ", "\\n", '\\n" +\n  "', "\n+", "\n  12\t", "\n# "):
            self.assertNotIn(BODY[:8], mask(line_break.join([begin, BODY, BODY, BODY[:12]])), line_break)

    def test_a_large_text_is_masked_as_a_small_one_is(self):
        filler = "".join(f"served order {n:x}\n" for n in range(40_000))
        for secret in (f"Api_Key={BODY}", f"SECRET: {BODY}", f"eyJ{BODY}.eyJ{BODY}.{BODY}", f"Bearer {BODY}"):
            self.assertEqual(mask(filler + secret)[len(filler) :], mask(secret))
            self.assertNotIn(BODY, mask(secret))

    def test_ordinary_text_and_code_stay(self):
        cases = [
            "commit 0e3fbbe7ff219e161fd97d41e0127c6382883061",
            "The API key is in the vault, and the password was rotated.",
            "SyntaxError: unexpected token: identifier",
            "token = lexer.next_token()",
            "def login(user, password=None, token: str = ''):",
            "connect(password=password)",
            "max_tokens: 100000000, input_tokens=123456789",
            "export API_TOKEN=$API_TOKEN",
            "if token == 'semicolon1':",
            "key: value12345, cache_key=user:1234567",
            "tests/test_token.py::test_password_reset PASSED",
            "tests/auth/test_secret::test_rotation_1 FAILED",
            "task-0123456789abcdefghijklmn and disk-0123456789abcdefghijklmn",
            "http://localhost:8080/users/dev@example.com",
            "ssh://git@example.com:22/shop.git",
        ]
        for case in cases:
            self.assertEqual(mask(case), case)

    def test_masking_twice_changes_nothing_and_keeps_the_lines(self):
        rng = random.Random(3)
        pieces = ["API_TOKEN=", "password: ", "sk-", BODY, "\n", " ", '"', "://a:", "@", "Bearer ", "é", "--token "]
        for _ in range(1000):
            text = "".join(rng.choices(pieces, k=8))
            self.assertEqual(mask(text).count("\n"), text.count("\n"))
            self.assertEqual(mask(mask(mask(text))), mask(mask(text)))


class Forms(HomeTest):
    def test_each_form_is_masked_whole_and_no_ordinary_one_is_touched(self):
        printed = self.home.run([sys.executable, "-B", str(ROOT / "scripts/score_masking.py"), "--show"]).stdout
        # By chance a generated value may look like code, so a form can miss now and then. None may miss often.
        missed = [int(part) / int(whole) for part, whole in re.findall(r"(?m)^  (\d+)/(\d+) ", printed)]
        self.assertLess(max(missed, default=0), 0.15, printed)
        self.assertGreater(float(re.match(r"secrets.txt: ([\d.]+)%", printed)[1]), 99.5, printed)
        self.assertIn("ordinary.txt: 0 of", printed)

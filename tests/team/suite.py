"""A small project with real tests, in which each value decides whether one test fails, and how."""

TESTS = """\
import unittest

from rates import RATES


class Cart(unittest.TestCase):
    def test_refund(self):
        self.assertEqual(RATES["refund"], 5)

    def test_coupon(self):
        self.assertEqual(RATES["coupon"], 5)

    def test_tax(self):
        self.assertEqual(RATES["tax"], 5)


for number in range(30):
    setattr(Cart, f"test_total_{number}", lambda self: None)
"""
RUN = "python3 -B -m unittest -v"


def rates(**wrong):
    return f"RATES = { {'refund': 5, 'coupon': 5, 'tax': 5, **wrong} }\n"

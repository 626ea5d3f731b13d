#!/usr/bin/env python3
r"""Measure masking in both directions: scripts/score_masking.py [--secrets FILE] [--ordinary FILE] [--show] [FOLDER…]

A FILE has one form a line, with ⏎ for a line break and ␛ for the escape character. ## starts a comment line.
In a form of --secrets, «…» marks a secret, § stands for generated tokens of several alphabets, and ¶ for generated
passwords with punctuation. A secret counts as masked only if no four characters of it in a row are left.
A form of --ordinary must come out unchanged. In each FOLDER, the changed lines of all text files are counted.
With no arguments, the forms in tests/masking/ are used.
They include the forms that were once scored fresh, so that score cannot be repeated on them.
"""

from __future__ import annotations

import argparse
import random
import re
import string
from collections.abc import Iterator
from pathlib import Path

from harness import ROOT

from agentlink.privacy.redact import MASK, mask, mask_bytes

FORMS = ROOT / "tests/masking"
ALPHANUMERIC = string.ascii_letters + string.digits
# Each mark's alphabets, with the length to draw. The last is that of Django's keys.
DRAWS = {
    "§": ((ALPHANUMERIC, 32), ("0123456789abcdef", 40), (ALPHANUMERIC + "-_", 43), (ALPHANUMERIC, 20)),
    "¶": (
        (ALPHANUMERIC, 14),
        (ALPHANUMERIC + "!#$%&*+-=?@^_", 16),
        (ALPHANUMERIC + "!#$%&()*+,-./:<=>?@[]^_{|}~", 24),
        (string.ascii_lowercase + string.digits + "!@#$%^&*(-_=+)", 50),
    ),
}
LARGEST_FILE = 2**20


def forms(path: Path) -> list[str]:
    lines = [line for line in path.read_text("utf-8").split("\n") if line.strip() and not line.startswith("##")]
    return [line.replace("⏎", "\n").replace("␛", "\x1b") for line in lines]


def filled(form: str, rng: random.Random, rounds: int) -> Iterator[str]:
    """The form with each kind of value that its mark stands for."""
    mark = next((mark for mark in DRAWS if mark in form), "")
    for alphabet, length in DRAWS[mark] * rounds if mark else ():
        yield form.replace(mark, f"«{''.join(rng.choices(alphabet, k=length))}»")
    if not mark:
        yield form


def leaks(case: str) -> bool:
    """Whether any piece of a secret is left, other than one that the text around it has too."""
    around = re.sub("«.*?»", MASK.decode(), case, flags=re.S)
    masked = mask(re.sub("[«»]", "", case))
    secrets = re.findall("«(.*?)»", case, flags=re.S)
    pieces = {secret[at : at + 4] for secret in secrets for at in range(max(1, len(secret) - 3))}
    return any(piece in masked and piece not in around for piece in pieces)


def score_secrets(path: Path, rounds: int, show: bool) -> None:
    rng = random.Random(1)
    leaked = [[case for case in cases if leaks(case)] for cases in (filled(form, rng, rounds) for form in forms(path))]
    counts = [len(list(filled(form, rng, rounds))) for form in forms(path)]
    share = sum(1 - len(cases) / count for cases, count in zip(leaked, counts)) / len(counts)
    print(f"{path.name}: {share:.1%} masked whole, as a mean over {len(counts)} forms ({sum(counts):,} cases)")
    for cases, count in zip(leaked, counts):
        if cases and show:
            print(f"  {len(cases)}/{count} {cases[0]!r} -> {mask(re.sub('[«»]', '', cases[0]))!r}")


def score_ordinary(path: Path, show: bool) -> None:
    changed = [form for form in forms(path) if mask(form) != form]
    print(f"{path.name}: {len(changed)} of {len(forms(path))} ordinary forms changed")
    for form in changed if show else ():
        print(f"  {form!r} -> {mask(form)!r}")


def score_folder(folder: Path, show: bool) -> None:
    lines = changed = 0
    for path in sorted(folder.rglob("*")):
        if path.is_file() and path.stat().st_size <= LARGEST_FILE and b"\0" not in (data := path.read_bytes()):
            lines += data.count(b"\n")
            # A private key counts once: its later lines are left empty.
            for before, after in zip(data.split(b"\n"), mask_bytes(data).split(b"\n")):
                if before != after and MASK in after:
                    changed += 1
                    if show:
                        at = after.index(MASK)
                        print(f"  {path.name}: {before[max(0, at - 50) : at + 50].strip()!r}")
    print(f"{folder}: {changed:,} of {lines:,} lines changed")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--secrets", type=Path)
    parser.add_argument("--ordinary", type=Path)
    parser.add_argument("--rounds", type=int, default=10, help="values to draw from each alphabet")
    parser.add_argument("--show", action="store_true", help="print each miss and each changed line")
    given = parser.parse_args()
    if not (given.folders or given.secrets or given.ordinary):
        given.secrets = FORMS / "secrets.txt"
        given.ordinary = FORMS / "ordinary.txt"
    if given.secrets:
        score_secrets(given.secrets, given.rounds, given.show)
    if given.ordinary:
        score_ordinary(given.ordinary, given.show)
    for folder in given.folders:
        score_folder(folder, given.show)


if __name__ == "__main__":
    main()

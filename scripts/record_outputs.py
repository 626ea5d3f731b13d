#!/usr/bin/env python3
"""Record one command's merged output as a filter fixture: a folder with case.json and output.txt.

    scripts/record_outputs.py git-push-rejected 'git push' --cwd ~/shop --family git --keep rejected --keep main

The command runs in bash, through a pipe, with no input. Paths and host names are scrubbed; read the result before
you commit it, because nothing else is. Then run `python3 -m unittest tests.filters.test_rule_fixtures`, which also
checks the table and the counts in docs/filter-rules.md. The keys of case.json are:

    command, exit_code  what ran, and how it ended
    family, origin      a group name, and "captured" or "reconstructed"
    class               "noisy" (it worked and little matters), "failure", "content" (the output is the answer)
                        or "verbatim" (no byte may change)
    must_keep           the facts that an agent needs next, matched as whole words, whatever the colour and spacing
    must_not_say        regular expressions for false claims, such as "ok" after a rejected push

The facts are model-labelled, and the rules were written against them, so fixtures only guard against regressions.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

FIXTURES = Path(__file__).resolve().parent.parent / "tests" / "filters" / "fixtures"
CLASSES = ("noisy", "failure", "content", "verbatim")
NEUTRAL_HOME = "/home/dev"

# Documentation, registries and mirrors cannot be told apart by name, so every public host is replaced.
URL_HOST = re.compile(r"(?<=://)(?:[^\s/@]+@)?((?:[\w-]+\.)+[A-Za-z]{2,})(?![\w-])")
BARE_HOST = re.compile(r"(?<![\w./@-])((?:[a-z0-9-]+\.)+(?:org|io|com|net|dev))(?![\w-]|\.\w)")
EXAMPLE_HOST = re.compile(r"(?:^|\.)example(?:\.com|\.org|\.net)?$")

CLAIMS_OF_SUCCESS = [
    r"(?i)\A\s*(ok|success\w*)\b.{0,40}\s*\Z",
    r"(?i)\ball (\d+ )?(tests |checks )?pass(ed)?\b",
    r"(?i)\bno (errors|failures|issues)\b",
]
CLAIMS_OF_FAILURE = [r"(?i)\b[1-9]\d* (failed|failing|failures?|errors?)\b", r"(?m)^Failures:"]


def neutral_host(match: re.Match[str]) -> str:
    host = match[1]
    if EXAMPLE_HOST.search(host):
        return host
    return "docs.example.com" if host.startswith(("doc.", "docs.", "www.", "help.")) else "registry.example.com"


def scrub(text: str, replacements: Mapping[str, str]) -> str:
    """Apply the literal replacements, longest first and in one pass, then replace every public host."""
    if replacements:
        literals = "|".join(re.escape(old) for old in sorted(replacements, key=len, reverse=True))
        text = re.sub(literals, lambda match: replacements[match[0]], text)
    return BARE_HOST.sub(neutral_host, URL_HOST.sub(neutral_host, text))


def capture(command: str, cwd: Path, env: Mapping[str, str] | None = None) -> tuple[str, int]:
    """Return the command's stdout and stderr, merged and with carriage returns intact, and its exit code."""
    done = subprocess.run(
        ["bash", "-c", command],
        cwd=cwd,
        env=env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        check=False,
    )
    return done.stdout.decode(errors="replace"), done.returncode


def write_case(
    folder: Path,
    command: str,
    output: str,
    exit_code: int,
    family: str,
    facts: Sequence[str],
    kind: str | None = None,
    origin: str = "captured",
) -> None:
    """Write the fixture. A claim that the tool itself makes is not held against the filter."""
    claims = CLAIMS_OF_SUCCESS if exit_code else CLAIMS_OF_FAILURE
    case = {
        "command": command,
        "exit_code": exit_code,
        "family": family,
        "origin": origin,
        "class": kind or ("failure" if exit_code else "noisy"),
        "must_keep": list(facts),
        "must_not_say": [claim for claim in claims if not re.search(claim, output)],
    }
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "output.txt").write_bytes(output.encode())
    (folder / "case.json").write_text(json.dumps(case, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")


def replacement(argument: str) -> tuple[str, str]:
    old, equals, new = argument.partition("=")
    if not (old and equals):
        raise argparse.ArgumentTypeError(f"expected OLD=NEW, got {argument!r}")
    return old, new


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("case", help="the name of the new folder")
    parser.add_argument("command", help="one shell command line, as an agent would type it")
    parser.add_argument("--family", required=True, help="the group it is reported under, such as git")
    parser.add_argument("--class", dest="kind", choices=CLASSES, help="default: noisy on exit 0, otherwise failure")
    parser.add_argument("--keep", action="append", default=[], metavar="FACT", help="text the filter must keep")
    parser.add_argument("--scrub", action="append", default=[], type=replacement, metavar="OLD=NEW")
    parser.add_argument("--cwd", type=Path, default=Path.cwd(), help="where to run it (default: here)")
    parser.add_argument("--into", type=Path, default=FIXTURES, help="the folder of cases")
    args = parser.parse_args()

    folder = args.into / args.case
    cwd = args.cwd.resolve()
    if folder.exists():
        parser.error(f"{folder} exists; remove it to record it again")
    if not cwd.is_dir():
        parser.error(f"{cwd} is not a folder")
    paths = {os.path.expanduser("~"): NEUTRAL_HOME, str(cwd): f"{NEUTRAL_HOME}/{cwd.name}"}
    replacements = {old: new for old, new in paths.items() if old != "/"} | dict(args.scrub)

    output, exit_code = capture(args.command, cwd)
    output = scrub(output, replacements)
    write_case(folder, scrub(args.command, replacements), output, exit_code, args.family, args.keep, args.kind)
    print(f"{folder}: exit {exit_code}, {len(output.splitlines())} lines")
    missing = [fact for fact in args.keep if fact not in output]
    for fact in missing:
        print(f"not in the output, so correct it in case.json: {fact!r}", file=sys.stderr)
    return 1 if missing else 0


if __name__ == "__main__":
    sys.exit(main())

"""Load the built-in rules and the user's, and pick the one for a command."""

from __future__ import annotations

import os

from .. import fast
from .rule import Rule

BUILT_IN = os.path.join(os.path.dirname(__file__), "rules")


class Rulebook:
    """A bad rule of the user's is skipped and listed in `problems`. The built-in ones are checked by the tests."""

    def __init__(self, user_rules: str | None = None) -> None:
        self.problems: list[str] = []
        self._users = _load(user_rules, self.problems) if user_rules else []
        self._texts = {path: _read(path) for path in _rule_files(BUILT_IN)}

    def find(self, words: list[str]) -> Rule | None:
        spellings = [words]
        if words[0].startswith("./"):
            spellings.append([words[0][2:], *words[1:]])
        for spelling in spellings:
            for rule in _ranked(self._users, spelling):
                problems = rule.pattern_problems()
                if not problems:
                    return rule
                self.problems += problems
                self._users.remove(rule)
            for rule in _ranked(self._built_in(spelling[0]), spelling):
                if spelling is words or rule.keys.get("check"):  # bin/rspec is rspec, but ./sort is not sort
                    return rule
        return None

    def _built_in(self, program: str) -> list[Rule]:
        """Only the files that mention the program are parsed."""
        overridden = {rule.name for rule in self._users}
        return [
            Rule(name, "rules/" + os.path.basename(path), keys)
            for path, text in self._texts.items()
            if f'"{program}"' in text or f'"{program} ' in text
            for name, keys in fast.loads(text).items()
            if name not in overridden
        ]


def check_rules(folder: str) -> list[str]:
    """Every problem of the rule files in a folder, each naming its file and key."""
    problems: list[str] = []
    for rule in _load(folder, problems):
        problems += rule.pattern_problems()
    return problems


def _ranked(rules: list[Rule], words: list[str]) -> list[Rule]:
    fits = [(fit, rule) for rule in rules if (fit := rule.fit(words))]
    return [rule for _, rule in sorted(fits, key=lambda pair: pair[0], reverse=True)]


def _rule_files(folder: str) -> list[str]:
    return [os.path.join(folder, name) for name in sorted(os.listdir(folder)) if name.endswith(".json")]


def _read(path: str) -> str:
    with open(path, "rb", buffering=0) as file:
        return file.read().decode().lstrip("\ufeff")


def _load(folder: str, problems: list[str]) -> list[Rule]:
    try:
        paths = _rule_files(folder)
    except FileNotFoundError:
        return []
    except OSError as error:
        problems.append(f"{folder}: {error.strerror}")
        return []
    rules = []
    for path in paths:
        try:
            entries = fast.loads(_read(path))
        except (OSError, ValueError, RecursionError) as error:
            problems.append(f"{path}: not readable as JSON: {error}")
            continue
        if not isinstance(entries, dict):
            problems.append(f"{path}: expected an object that maps names to rules")
            continue
        for name, keys in entries.items():
            rule = Rule(name, path, keys)
            found = rule.shape_problems()
            problems += found
            if not found:
                rules.append(rule)
    return rules

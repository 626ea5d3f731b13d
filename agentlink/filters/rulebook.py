"""Load the built-in rules and the user's, and pick the one for a command."""

from __future__ import annotations

import os

from .. import fast, files
from .rule import Rule

BUILT_IN = os.path.join(os.path.dirname(__file__), "rules")
SHARED_KEYS = ("strip", "strip_on_success", "count", "unique")  # what a rule takes from those that it `uses`


class Rulebook:
    """A bad rule of the user's is skipped and listed in `problems`. The built-in ones are checked by the tests."""

    def __init__(self, user_rules: str | None = None) -> None:
        self.problems: list[str] = []
        self.users = _load(user_rules, self.problems) if user_rules else []
        self._texts = {path: _read(path) for path in _rule_files(BUILT_IN)}

    def find(self, words: list[str]) -> Rule | None:
        spellings = [words]
        if words[0].startswith("./"):
            spellings.append([words[0][2:], *words[1:]])
        for spelling in spellings:
            for rule in _ranked(self.users, spelling):
                problems = self.problems_of(rule)
                if not problems:
                    return self._with_used(rule)
                self.problems += problems
                self.users.remove(rule)
            for rule in _ranked(self._built_in(spelling[0]), spelling):
                if spelling is words or rule.keys.get("check"):  # bin/rspec is rspec, but ./sort is not sort
                    return self._with_used(rule)
        return None

    def problems_of(self, rule: Rule) -> list[str]:
        problems = rule.pattern_problems()
        for name in rule.keys.get("uses", ()):
            used = self._named(name)
            if not used or used.pattern_problems():
                problems.append(rule.report("uses", f'no usable rule is named "{name}"'))
        return problems

    def _with_used(self, rule: Rule) -> Rule:
        used = [found for found in map(self._named, rule.keys.get("uses", ())) if found]
        keys = dict(rule.keys)
        for key in SHARED_KEYS if used else ():
            keys[key] = [item for each in (rule, *used) for item in each.keys.get(key, ())]
        return Rule(rule.name, rule.source, keys)

    def _named(self, name: str) -> Rule | None:
        return next((rule for rule in [*self.users, *self._built_in(name)] if rule.name == name), None)

    def _built_in(self, word: str) -> list[Rule]:
        """Only the files that mention the word, a program or a rule's name, are parsed."""
        overridden = {rule.name for rule in self.users}
        return [
            Rule(name, "rules/" + os.path.basename(path), keys)
            for path, text in self._texts.items()
            if f'"{word}"' in text or f'"{word} ' in text
            for name, keys in fast.loads(text).items()
            if name not in overridden
        ]


def check_rules(folder: str) -> list[str]:
    """Every problem of the rule files in a folder, each naming its file and key."""
    rulebook = Rulebook(folder)
    return rulebook.problems + [problem for rule in rulebook.users for problem in rulebook.problems_of(rule)]


def _ranked(rules: list[Rule], words: list[str]) -> list[Rule]:
    fits = [(fit, rule) for rule in rules if (fit := rule.fit(words))]
    return [rule for _, rule in sorted(fits, key=lambda pair: pair[0], reverse=True)]


def _rule_files(folder: str) -> list[str]:
    return [os.path.join(folder, name) for name in sorted(os.listdir(folder)) if name.endswith(".json")]


def _read(path: str) -> str:
    with open(path, "rb", buffering=0) as file:
        return files.decode_edited(file.read())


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

"""Loads and validates the built-in filter rules and the user's own, and finds the rule that applies to a command."""

from __future__ import annotations

import os

from .. import files, startup
from .lines import pattern_problem
from .parsers.table import PARSER_NAMES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


_PATTERN_LISTS = ("strip", "strip_on_success", "unique", "keep")
_COUNTS = ("max_line_length", "head", "tail", "max_lines")
# Options that never take a value, so the word after them cannot be skipped in search of a subcommand.
_SWITCHES = ("--no-", "--quiet", "--silent", "--verbose", "-q", "-v")
BUILT_IN = os.path.join(os.path.dirname(__file__), "rules")
_SHARED_KEYS = ("strip", "strip_on_success", "count", "unique")  # what a rule takes from those that it `uses`


class Rule:
    """One filter rule: its name, the file that it came from, and its settings in `keys`."""

    __slots__ = ("name", "source", "keys")

    def __init__(self, name: str, source: str, keys: dict[str, Any]) -> None:
        self.name = name
        self.source = source
        self.keys = keys

    def fit(self, words: list[str]) -> tuple[int, int] | None:
        """Return a sortable score for how well this rule matches the command `words` (higher is better), or None."""
        fits = [fit for command in self.keys["commands"] if (fit := _fit(command.split(), words))]
        if not fits or any(has_argument(words, argument) for argument in self.keys.get("unless", ())):
            return None
        return max(fits)

    def is_live(self, words: list[str]) -> bool:
        """Return True if this rule says that the command `words` is interactive or runs until it is stopped."""
        live = self.keys.get("live", False)
        return live if isinstance(live, bool) else any(has_argument(words, argument) for argument in live)

    def shape_problems(self) -> list[str]:
        """Return an error message for each key of the rule that is unknown, missing or of the wrong type."""
        if not isinstance(self.keys, dict):
            return [f'{self.source}: "{self.name}": expected an object']
        found = [(key, _shape_problem(key, value)) for key, value in {"commands": None, **self.keys}.items()]
        return [self.report(key, problem) for key, problem in found if problem]

    def pattern_problems(self) -> list[str]:
        """Return an error message for each regular expression or replacement in the rule that is invalid."""
        keys = self.keys
        uses = [(key, pattern, "") for key in _PATTERN_LISTS for pattern in keys.get(key, ())]
        uses += [("replace", pattern, template) for pattern, template in keys.get("replace", ())]
        uses += [("count", pattern, "") for pattern, _ in keys.get("count", ())]
        for entry in keys.get("short_circuit", ()):
            uses += [("short_circuit", entry["match"], entry["say"]), ("short_circuit", entry.get("unless", ""), "")]
        found = [(key, pattern_problem(pattern, template)) for key, pattern, template in uses]
        return [self.report(key, problem) for key, problem in found if problem]

    def report(self, key: str, problem: str) -> str:
        return f'{self.source}: "{self.name}": key "{key}": {problem}'


def has_argument(words: list[str], wanted: str) -> bool:
    """Return True if the command `words` has the argument `wanted`.

    `--color` also matches `--color=auto`, and `-l` also matches `-rl`. A `*` at the start or end of `wanted` matches
    any text.
    """
    is_short = len(wanted) == 2 and wanted[0] == "-" and wanted[1].isalpha()
    for word in words[1:]:
        if _same_word(wanted, word) or word.startswith(wanted + "="):
            return True
        if is_short and word[:1] == "-" and word[1:].isalpha() and len(word) <= 5 and wanted[1] in word:
            return True
    return False


def _same_word(wanted: str, word: str) -> bool:
    if wanted.startswith("*"):
        if wanted.endswith("*"):
            return wanted.strip("*") in word
        return word.endswith(wanted[1:])
    return word.startswith(wanted[:-1]) if wanted.endswith("*") else word == wanted


def _fit(wanted: list[str], words: list[str]) -> tuple[int, int] | None:
    """Return a score for how well a command's `words` match a rule's `wanted` words, or None if they do not match.

    The score is the tuple (number of words matched, -number of option values skipped), so higher is better. For
    example, `git -C app push` matches `git push` with the score (2, -1).
    """
    if wanted[0] != words[0]:
        return None
    at = 1
    skipped = 0
    for part in wanted[1:]:
        if part.startswith("-"):
            if not has_argument(words, part):
                return None
            continue
        while at < len(words) and (words[at].startswith("-") or not _same_word(part, words[at])):
            if not words[at].startswith(("-", "+")):
                before = words[at - 1]
                if not before.startswith("-") or "=" in before or before.startswith(_SWITCHES):
                    return None
                skipped += 1  # the value of an option, as in `git -C folder push`
            at += 1
        if at == len(words):
            return None
        at += 1
    return len(wanted), -skipped


def _is_texts(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


def _is_short_circuit(entry: object) -> bool:
    if not isinstance(entry, dict):
        return False
    return entry.keys() - {"unless"} == {"match", "say"} and _is_texts(list(entry.values()))


def _shape_problem(key: str, value: Any) -> str:
    if key == "commands":
        is_valid = _is_texts(value) and value and all(command.split() for command in value)
        expected = 'a list of commands, such as ["git push"]'
    elif key in ("unless", "uses") or key in _PATTERN_LISTS:
        is_valid = _is_texts(value)
        expected = "a list of strings"
    elif key in _COUNTS:
        is_valid = type(value) is int and value > 0
        expected = "a whole number above 0"
    elif key in ("content", "check"):
        is_valid = isinstance(value, bool)
        expected = "true or false"
    elif key == "live":
        is_valid = isinstance(value, bool) or _is_texts(value)
        expected = "true, false or a list of arguments"
    elif key in ("description", "if_empty"):
        is_valid = isinstance(value, str)
        expected = "a string"
    elif key == "parser":
        is_valid = value in PARSER_NAMES
        expected = "one of " + ", ".join(PARSER_NAMES)
    elif key in ("replace", "count"):
        is_valid = isinstance(value, list) and all(_is_texts(pair) and len(pair) == 2 for pair in value)
        expected = "a list of [pattern, text] pairs"
    elif key == "short_circuit":
        is_valid = isinstance(value, list) and all(map(_is_short_circuit, value))
        expected = 'a list of objects with "match", "say" and optionally "unless"'
    else:
        return "unknown key"
    return "" if is_valid else "expected " + expected


class Rulebook:
    """All filter rules: the built-in ones and the user's. Invalid user rules are skipped and listed in `problems`."""

    def __init__(self, user_rules: str | None = None) -> None:
        self.problems: list[str] = []
        self.users = _load(user_rules, self.problems) if user_rules else []
        self._texts = {path: _read(path) for path in _rule_files(BUILT_IN)}
        self._by_word: dict[str, list[Rule]] = {}

    def find(self, words: list[str]) -> Rule | None:
        """Return the rule that best matches the command `words`, or None. The user's rules take precedence."""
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
        """Return a copy of `rule` that includes the regexes of the rules named in its `uses` key."""
        used = [found for found in map(self._named, rule.keys.get("uses", ())) if found]
        keys = dict(rule.keys)
        if used:
            for key in _SHARED_KEYS:
                keys[key] = [item for each in (rule, *used) for item in each.keys.get(key, ())]
        return Rule(rule.name, rule.source, keys)

    def _named(self, name: str) -> Rule | None:
        return next((rule for rule in [*self.users, *self._built_in(name)] if rule.name == name), None)

    def _built_in(self, word: str) -> list[Rule]:
        """Return the built-in rules from those JSON files that mention `word`, which is a program's or a rule's name.

        The other files are not parsed, to save time. Rules that the user has overridden are left out.
        """
        if word not in self._by_word:
            self._by_word[word] = [
                Rule(name, "rules/" + os.path.basename(path), keys)
                for path, text in self._texts.items()
                if f'"{word}"' in text or f'"{word} ' in text
                for name, keys in startup.loads(text).items()
            ]
        overridden = {rule.name for rule in self.users}
        return [rule for rule in self._by_word[word] if rule.name not in overridden]


def check_rules(folder: str) -> list[str]:
    """Validate the filter rule files in `folder`, and return an error message, with file and key, for each problem."""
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
            entries = startup.loads(_read(path))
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

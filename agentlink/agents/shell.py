"""Shell quoting, without the import of `shlex` and `re`."""

from __future__ import annotations


def quote(word: str) -> str:
    if word and all(c.isascii() and (c.isalnum() or c in "_-./") for c in word):
        return word
    return "'" + word.replace("'", "'\"'\"'") + "'"


def join(words: list[str]) -> str:
    return " ".join(map(quote, words))


def first_word(text: str) -> str:
    """The word at the start of `text`, with its quotes removed."""
    found, quoting, characters = [], "", iter(text)
    for character in characters:
        if character == quoting:
            quoting = ""
        elif character == "\\" and quoting != "'":
            following = next(characters, "")
            found.append(following if not quoting or following in '$`"\\' else character + following)
        elif quoting:
            found.append(character)
        elif character in "'\"":
            quoting = character
        elif character.isspace():
            break
        else:
            found.append(character)
    return "".join(found)

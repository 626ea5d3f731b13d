"""Finds secrets by the name that they are assigned to, as in `API_KEY=...`, in settings, code, commands and prose.

Three things are weighed: how strongly the name suggests a secret, the separator between name and value (the "sign"),
and whether the value looks random or like code. The weaker one of them is, the stronger the others must be.
"""

from __future__ import annotations

import re
from functools import lru_cache

from ..startup import lazy

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

# What a name says of its value.
_NOTHING = 0
_PERHAPS = 1
_TOKEN = 2
_PASSWORD = 3
_SHORTEST_DOUBTFUL = 14
_MOST_ODD_SHARE = 0.45  # of a name's characters, in runs that are no words
_LONGEST_BYTES = 16384
_BYTES_PER_SLASH = 12  # a value with slashes more frequent than this is a path, not base64
_SHORT_TEXT_BYTES = 65536  # up to here, a look at each name takes less time than compiling the signs
_LEAD_BYTES = 200  # of the line in front of a name
_JUDGED_BYTES = 200  # of a value; minified code has no space for pages

_PASSWORD_WORD = lazy(
    rb"\w*(?:passw(?:or)?d|passphrase|passcode|secret|mnemonic)|(?:db|key|store|ssh|require|user|root|admin|smtp)?(?:pass|pwd)|(?:bind|root)?pw"
)
_KEY_KINDS = (
    rb"api|access|secret|private|priv|signing|encryption|master|auth|account|license|licence|app|shared|admin|unseal"
)
_TOKEN_WORD = lazy(rb"\w*token|(?:%s)key|credentials?|creds?|psk|jwt|authorization|masterauth" % _KEY_KINDS)
_DOUBTFUL_WORDS = set(b"auth cookie pat salt pepper sig signature sessionid secrets passwords tokens apikeys".split())
# A key of these kinds is for looking up or for showing.
_OPEN_KEYS = set(
    b"""public pub publishable cache primary foreign sort partition row object idempotency host gpg site s3 storage
    issue project translation message routing unique index query map dict react data""".split()
)
# After a secret's name, a _SAME word still means the secret (`token_prod`). An _ABOUT word does not (`token_url`).
_SAME = set(
    b"""prod production staging stage dev development test testing local live qa uat sandbox old new current previous
    primary secondary backup default value string str text plain plaintext raw base b hex encoded data v confirm
    confirmation""".split()
)
_ABOUT = set(
    b"""id ids name names file files filename path dir url uri endpoint type kind length len size count limit min max
    ttl expiry expires expiration at time timeout lifetime header field label prefix suffix pattern regex re format
    version arn ref env var mode method algorithm alg policy provider class error message prompt hint index address
    fingerprint thumbprint digest sha checksum usage code chars""".split()
)
_NO_VALUES = set(
    b"""true false none null nil undefined yes no on off required optional string str bytes text int bool boolean any
    number object unknown empty missing invalid incorrect expired hidden redacted masked unset include omit write read
    await new lambda function self this not the""".split()
)
_DIRECTIVES = (b"requirepass", b"bindpw", b"rootpw", b"-storepass", b"-keypass")  # a space joins these to their value
_PLACEHOLDER = lazy(
    rb"""\$(?:[A-Z_][A-Z0-9_]*|[a-z_]+|[a-z]+(?:[A-Z][a-z]+)+|\d)(?:[/.:@$,;)\\].*)?
    | \$?\{\{.* | [$#%]?\{[\w.:$ \[\]()'"!?-]*(?:\}.*)? | \$\((?:[a-zA-Z_./-]+(?:[ )].*)?)?
    | %(?:\(\w+\))?[srv]\W* | %\w+% | <[\w .:/|-]*(?:>.*)? | <%.*
    | [\w-]{0,8}(?:[*xX.]{3,}|\xe2\x80[\xa2\xa6].*) | \W{0,3}
    | \[(?i:masked|redacted|filtered|hidden|forgotten)\].* | (?i:your[ _-]|op://|arn:|enc\[).*""",
    re.VERBOSE,
)
_WORDS = lazy(rb"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_CONSONANTS = lazy(rb"(?i)[b-df-hj-np-tv-xz]{5}|^[b-df-hj-np-tv-xz]{4}")
_TECHNICAL = lazy(
    rb"(?i)(?:base|b|u?int|float|sha|utf|aes|md|crc|x|pkcs|[rhe]s)_?(?:512|509|256|128|64|32|16|12|[158])(?!\d)"
)

_QUOTE = rb"\\{0,3}[\"'`]"
_GAP = rb"[ \t]{0,40}"
_CLOSE = rb"(?:%s)?(?:\*\*|\[\d{0,4}\]|\])?" % _QUOTE
_SIGNS = (
    # name: X, value: Y, in YAML, JSON, XML and HCL
    rb"(?P<pair>%s(?:[,;]?\s{1,60}|,)(?:%s|--)?(?:parameter|android:)?value(?:%s)?%s[=: ]%s"
    rb"|</(?:key|name)>\s{0,60}<(?:string|value)>)" % (_CLOSE, _QUOTE, _QUOTE, _GAP, _GAP),
    rb"(?P<tag>(?: [\w:]{1,30}=\"[^\"\n]{0,60}\"){0,3}\"?>(?:<!\[cdata\[)?(?=[^<\n]{1,4096}(?:</|\]\]>)))",
    rb"(?P<typed>(?:\??: ?| )[&\w][\w\[\]<>|.'? ]{1,30} = (?=[a-z]?[\"'`]))",
    rb"(?P<block>: ?[|>][+-]?\r?\n[ \t]{1,40})",
    rb"(?P<assigned>%s%s(?::=|=>|\?=|\|\|=|<-|:-|=(?!=[ =]|~ )|:(?!:))(?:\*\*)?%s)" % (_CLOSE, _GAP, _GAP),
    rb"(?P<argument>(?:%s, ?|\(|%s\)? (?:\|\||\?\?|or|===?) )(?=[a-z]?[\"'`]))" % (_QUOTE, _CLOSE),
    rb"(?P<told>%s(?: (?:is [a-z]{3,9}ed )?(?:for|of) [^\n:=]{1,40}?(?::| is)| \d{1,2}:| \([^)\n]{1,30}\):"
    rb"| is(?: now|:)?| was| (?:set |changed |reset )?to| ?\||:\r?\n)%s)" % (_CLOSE, _GAP),
    rb"(?P<spaced>[ \t]{1,40})",
    rb"(?P<closed>[\">])",
)
_NAME_END = rb"[\w-]{0,40}(?![\w-])"
# Without these, each line of a log that says "token refreshed", "auth=ok" or "key=user:1" would be looked at.
_NOT_TRIVIAL = rb"(?!/|\.[a-z]|s?=\w{1,3}\s(?!\w{1,20} )|(?<=\skey)(?<!api key)=)"
_NOT_PROSE = rb"(?!s?\]? (?!is|was|for|of|to|set|value|string)[a-z]{1,15}[ \n])"
_NOT_AFTER = {b"pass": rb"(?!ed|ing)", b"secret": b""}  # for these needles, in the place of _NOT_PROSE
_NAME_BYTES = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-."
_QUOTED = lazy(
    rb"""(?:[A-Za-z.:]{0,20}(?:Str|String|Secret|from|byte\b|new)\(|\[\]byte\(|\[ ?(?=["'])|[bBrRuUfL@$]{1,2})?
    (?P<quote>\\{0,3}(?:"{3}|'{3}|["'`]))
    (?P<value>(?:(?!(?P=quote))(?:\\.|[^\r\n\\])|(?<=\w)''(?=\w)){0,4096}) (?P<closed>(?P=quote))?""",
    re.VERBOSE,
)
_BARE = lazy(rb"[^\s\\\0]*(?:\\(?![nr\"])[^\s\\\0]{0,200}){0,8}")
_NEXT_FIELD = lazy(
    rb"(?<=.)(?:[;,][A-Za-z_][A-Za-z_.-]{2,30}=|&(?:amp;)?[a-z_]{2,30}=[\w%.+-]*(?:[&\"']|$)|;(?:User|Initial|Data|Integrated)$)"
)
# A literal a little further on: in a call's argument, after `"Bearer " +`, or on the next line.
_NEARBY = lazy(
    rb"""(?:["']?, ?["']\w{3,9} ["'] \+ ["']"""
    rb"""|[^\n,;]{0,40}?(?:[(:{=]\r?\n\s{0,60}(?:default +=\ )?|[(=+]\ ?)["']|>\s{1,60})"""
    rb"(?P<value>[^\s\"'<]{12,4096})(?=[\"']|\s{0,60}</)"
)
_PHRASE = lazy(rb"(?m)[a-z]{1,20}(?: [a-z]{1,20}){3,23}(?=\r?$)")  # an .env file needs no quotes for one
_LONG_ENOUGH = lazy(rb"\S{%d}" % _SHORTEST_DOUBTFUL)
# What stands before `name=value` in a command line, a log or a connection string, and not in a call.
_AMONG_WORDS = lazy(rb"[^(,]*(?:\w=[^\s(,]+ |\s--?[a-z][a-z-]*[ =]['\"]?)")
_SCHEME = lazy(rb"[A-Za-z][A-Za-z0-9-]{2,19} +(?=\S)")
_EXPRESSION = lazy(rb"[-+!&*@$:(\[{]*[A-Za-z_$][\w$]*(?:(?:[?!]?\.|->|::)[A-Za-z_$#][\w$]*)*(?P<rest>.*)")


def is_placeholder(value: bytes) -> bool:
    """Return True if `value` is a stand-in and not a real secret, such as `$TOKEN`, `{{key}}`, `***` or `[masked]`."""
    if not _PLACEHOLDER.fullmatch(value):
        return False
    is_by_chance = _is_random(value[1:].strip(b"}>")) or (_is_scrambled(value) and value[1:2] not in b"{(")
    return not (value[:1] in b"$<{" and is_by_chance)


def _is_random(text: bytes) -> bool:
    """Return True if `text` is alphanumeric and looks random.

    That is, it switches between upper case, lower case and digits more often than an identifier would, or is
    unpronounceable.
    """
    if len(text) < 7 or not text.isalnum():
        return False
    runs = _WORDS.findall(_TECHNICAL.sub(b"", text))
    size = sum(map(len, runs))
    if size < 7:
        return False
    if len(runs) >= 4 and size < 3 * len(runs):
        return True
    # Words have vowels, and a name has few numbers.
    odd = sum(
        len(run) for run in runs if len(run) < 3 or not re.search(rb"(?i)[aeiouy]", run) or _CONSONANTS.search(run)
    )
    has_many_numbers = sum(run.isdigit() for run in runs) >= 3
    is_unspeakable = len(runs) > 3 and odd > _MOST_ODD_SHARE * size
    return size >= 12 and (has_many_numbers or is_unspeakable)


def _is_scrambled(value: bytes) -> bool:
    """Return True if `value` mixes punctuation, letters and digits the way a generated password does."""
    marks = set(re.findall(rb"[!#$%&*+?@^~|=<]", value))
    is_varied = re.search(rb"\d", value) or len(re.findall(rb"[a-z][A-Z]|[A-Z]{2}[a-z]", value)) > 1
    has_word = len(max(re.findall(rb"[A-Z]?[a-z]+", value), key=len, default=b"")) > 5 and len(marks) < 5
    return len(value) >= 10 and len(marks) >= 2 and bool(is_varied) and not has_word and not re.search(rb"[ \\]", value)


def is_generated(value: bytes) -> bool:
    """Return True if `value`, or one of its alphanumeric parts, looks randomly generated."""
    parts = re.findall(rb"[A-Za-z0-9]+", value)
    if any(map(_is_random, parts)) or re.search(rb"[a-z\d]{24}|[A-Z\d]{24}|\d[a-f\d]{15}", value):
        return True
    return sum(not part.isalpha() and not part.isdigit() for part in parts) >= 2 and _is_random(b"".join(parts))


@lru_cache(maxsize=4096)
def _meaning(name: bytes, before: bytes) -> int:
    """Rate how strongly the identifier `name` suggests a secret: _NOTHING, _PERHAPS, _TOKEN or _PASSWORD.

    `before` is the word in front of the name, such as "api" in "api key".
    """
    words = [word.lower() for word in _WORDS.findall(name) if not word.isdigit()]
    most = _PASSWORD
    while words:
        word = words.pop()
        previous = words[-1] if words else before.lower()
        if word == b"key" and previous not in _OPEN_KEYS:
            if re.fullmatch(_KEY_KINDS, previous):
                return min(most, _TOKEN)
            return _PERHAPS if words or name.isupper() else _NOTHING
        if word in (b"pass", b"pwd", b"pw") and previous in (b"first", b"second", b"render", b"by", b"old"):
            return _NOTHING
        if _PASSWORD_WORD.fullmatch(word):
            return most
        if _TOKEN_WORD.fullmatch(word):
            return min(most, _PERHAPS if previous in (b"page", b"next", b"continuation") else _TOKEN)
        if word in _DOUBTFUL_WORDS or (word.endswith(b"key") and word[:-3] not in (b"", *_OPEN_KEYS)):
            return _PERHAPS
        if word in _ABOUT:
            return _NOTHING
        if word not in _SAME:
            most = _PERHAPS
    return _NOTHING


def _names_itself(value: bytes) -> bool:
    """Return True if `value` is itself the name of a secret, like `new_password` or `API_KEY`, and not a secret."""
    return bool(re.fullmatch(rb"[A-Za-z_.-]+", value)) and _meaning(value, b"") != _NOTHING


def _is_code(value: bytes) -> bool:
    """Return True if the unquoted `value` looks like code or a path, such as `get_key()`, `env["X"]` or `~/.ssh/id`."""
    if _is_scrambled(value):
        return False
    if re.match(rb"(?:~|\.{0,2})/[\w.-]+(?:/|$)|[a-z]+://|[A-Z]:\\", value):
        has_many_slashes = value.count(b"/") > len(value) // _BYTES_PER_SLASH + 1
        return not is_generated(value) or b"://" in value or has_many_slashes
    found = _EXPRESSION.fullmatch(value)
    if not found or any(map(_is_random, re.findall(rb"[A-Za-z0-9]+", value))):
        return False
    rest = found["rest"]
    if not rest:
        return bool(re.search(rb"\.[A-Za-z_]|->|::|^[(\[{&*]", value))
    is_whole = rest.count(b"(") + rest.count(b"[") == rest.count(b")") + rest.count(b"]")
    is_open = (
        rest[-1:] in b"([{"
        or not re.search(rb"[\d#@%^~]", rest)
        or bool(re.search(rb"=>|[._][a-z]{3,}\(|^\(?[a-z]{5,}[(:]", value))
    )
    return rest[:1] in b"([<,;)|?=:" and (is_open or (is_whole and not re.search(rb"[#@%^~]", rest)))


def _bare_value(text: bytes, lead: bytes, name: bytes) -> bytes:
    """Return the unquoted value at the start of `text`, without the separators, quotes or brackets that follow it."""
    found = _BARE.match(text)
    value = found[0] if found else b""
    if lead[-1:] in (b"?", b"&"):
        value = re.split(rb"[&#]", value)[0]
    elif lead[-1:] in (b";", b",") or not name.isupper():
        value = _NEXT_FIELD.split(value)[0]
    for quote in (b'"', b"'", b"`"):
        if lead.count(quote) % 2 or re.search(rb"[(\[]" + quote, value):
            value = value.partition(quote)[0]
    value = value.rstrip(b",;")
    for opener, closer in (b"{}", b"[]", b"()"):
        if lead.count(opener) > lead.count(closer) and value[-1:] == bytes([closer]):
            value = value[:-1]
    return value


def _is_quoted_secret(meaning: int, sign: str, name: bytes, value: bytes) -> bool:
    """Return True if the quoted `value` given for `name` is a secret.

    `meaning` is the name's rating from `_meaning`, and `sign` the kind of separator, such as "assigned" or "argument".
    """
    if sign == "argument" and re.fullmatch(rb"[A-Z_]+", value):
        return False
    if _is_scrambled(value) or (is_generated(value) and not re.search(rb" |\\[dws]", value) and not _is_code(value)):
        return True
    if meaning == _PERHAPS:
        return False
    if _names_itself(value) and (_WORDS.findall(value)[1:] or value.lower() in name.lower()):
        return False
    if re.match(rb"(?:~|\.{0,2})/\w|[a-z]+://|[ ,.:;)+]|--", value) or re.search(rb"\$\{|\{\w*\}|%s|\\[dws]", value):
        return False
    has_digit = bool(re.search(rb"\d", _TECHNICAL.sub(b"", value)))
    if sign == "argument":  # a name is as often one word in a list, or what a function is asked for
        is_setter = re.fullmatch(rb"(?:.*\.)?(?:set|with)_?\w+", name) or (name.isupper() and not value.isupper())
        if b" " in value or not (meaning == _PASSWORD and (has_digit or is_setter)):
            return False
    if b" " in value:  # a passphrase, unless it is a label or a message
        opens_as_sentence = value[:1].isupper() and not (name.isupper() and value.istitle())
        is_prose = opens_as_sentence or re.search(rb"(?i)pass|secret|[.:?]$", value)
        return meaning == _PASSWORD and sign in ("assigned", "typed", "pair") and not is_prose
    if meaning == _PASSWORD:
        return len(value) >= 4
    is_qualified = re.search(rb"(?i)key|(?:api|auth|access|refresh|bearer|bot|session).?token", name)
    return len(value) >= 8 and (has_digit or bool(is_qualified))


def _is_bare_secret(meaning: int, sign: bytes, name: bytes, value: bytes, lead: bytes, after: bytes) -> bool:
    """Return True if the unquoted `value` given for `name` is a secret.

    `meaning` is the name's rating from `_meaning`, and `sign` is the separator, such as `=`. `lead` is the line before
    the name, and `after` the line after the value.
    """
    is_setting = name.isupper() or name.startswith(b"-")
    if value.startswith(b"=") and not _is_scrambled(value):  # a comparison, or a pinned version
        return False
    if is_setting and sign == b"=" and meaning > _PERHAPS:
        is_call = re.match(rb"[A-Za-z_.]{4,}[(\[]|[~.]*/|[a-z]+://|[a-z]+\.[a-z]+\.", value)
        is_other = (is_call and _is_code(value)) or (value.isupper() and _names_itself(value))
        return not is_other and not (value.isdigit() and len(value) < 4)
    if _is_code(value) or re.match(rb"/[\^\[(\\]", value):
        return False
    if is_generated(value) or (_is_scrambled(value) and (meaning == _PASSWORD or is_setting)):
        return meaning > _PERHAPS or len(value) >= _SHORTEST_DOUBTFUL
    if meaning == _PERHAPS or len(value) < 4 or (_names_itself(value) and not (is_setting and value.islower())):
        return False
    is_name = bool(re.fullmatch(rb"[A-Za-z_]+", _TECHNICAL.sub(b"_", value)))
    is_last = not after.strip() or after.startswith((b" #", b"\\n"))
    if sign.strip() not in (b"=", b":"):
        if name.startswith(b"--") or re.search(rb"\b(?:ENV|setenv|login \S+) $", lead) or name in _DIRECTIVES:
            return meaning == _PASSWORD and not value.isupper() and (not is_name or is_last or after[:2] == b" -")
        return meaning == _PASSWORD and bool(re.fullmatch(rb"(?=.*\d)(?=.*[A-Za-z]{3})[^\s(/:]{6,}", value))
    if meaning == _TOKEN:
        is_field = is_setting or lead[-1:] in (b"?", b"&") or (is_last and name.lower() != b"token")
        return len(value) >= 8 and not is_name and is_field and bool(re.match(rb"[A-Za-z]", value))
    if not is_name:
        return not value.isdigit() or is_last
    if sign == b"=" and lead[-1:] in (b";", b"?", b"&"):
        return True
    if sign == b"=" and value.isalpha() and value.islower() and _AMONG_WORDS.fullmatch(lead) and after[:1] in b" '\"":
        return True
    # A plain word may be a variable or a type. An indented assignment is code, and a setting ends its line.
    is_plain = value.islower() or (is_setting and not re.search(rb"Str|Secret|Type", value))
    is_word = is_plain and b"_" not in value and is_last and not (b"=" in sign and lead.isspace())
    return is_word and (is_setting or not lead.strip(b" \t-*"))


def _name_around(data: bytes, start: int, end: int) -> tuple[bytes, bytes, int]:
    """Extend `data[start:end]` leftwards to a whole identifier.

    Return (the line before the identifier, the identifier, its rating from `_meaning`).
    """
    line = data[max(0, start - _LEAD_BYTES) : start].rpartition(b"\n")[2]
    lead = line.rstrip(_NAME_BYTES)
    name = line[len(lead) :] + data[start:end]
    last = lead[-1:]
    if last == b"\\" and name.startswith(b"n"):  # a line's end, as JSON has it
        lead = b""
        name = name[1:]
    if name == b"key" and last in (b"?", b"&"):
        return lead, name, _PERHAPS
    word_before = lead[:-1].rpartition(b" ")[2].lstrip(b"*\"'") if last == b" " else b""
    return lead, name, _meaning(name, word_before)


def _secret(data: bytes, match: re.Match[bytes]) -> tuple[int, int] | None:
    """Return the span of the secret that follows `match`, a name and a separator such as `password=`, or None."""
    kind = match.lastgroup or ""
    lead, name, meaning = _name_around(data, match.start(), match.start(kind))
    if meaning == _NOTHING or (meaning == _PERHAPS and not _LONG_ENOUGH.match(data, match.end())):
        return None
    if name.lower() == b"pass":
        is_verb = kind not in ("assigned", "tag", "pair")
        if is_verb or (name + match[kind]).startswith((b"PASS:", name + b" :")):  # or a test's result
            return None
    if (kind == "tag" and b"<" not in lead) or (lead[-1:] == b"/" and kind != "assigned"):
        return None
    span = None if kind == "closed" else _value(data, match, meaning, name, lead)
    if not span and meaning > _PERHAPS and (nearby := _NEARBY.match(data, match.start(kind))):
        value = nearby["value"][:_JUDGED_BYTES]
        is_on_its_own = not re.search(rb"\w ?= ?.$|[)}]", nearby[0][: -len(nearby["value"])].replace(b"default", b""))
        if is_on_its_own and _is_quoted_secret(_PERHAPS, kind, name, value) and not is_placeholder(value):
            return nearby.span("value")
    return span


def _value(data: bytes, match: re.Match[bytes], meaning: int, name: bytes, lead: bytes) -> tuple[int, int] | None:
    """Return the span of the value directly after `match`, a name and a separator, if it is a secret, or else None.

    `meaning` is the name's rating from `_meaning`, and `lead` is the line before the name.
    """
    kind = match.lastgroup or ""
    start = match.end()
    quoted = _QUOTED.match(data, start)
    if quoted and not quoted["closed"] and lead.count(quoted["quote"][-1:]) % 2 and match[kind][:1] not in b"\"'\\":
        return None  # that quote ends the string which holds the name, as in input("Password: ")
    if quoted:
        start = quoted.start("value")
        value = quoted["value"]
    elif kind == "tag":
        value = re.split(rb"</|\]\]>", data[start : start + 4100])[0]
    else:
        value = _bare_value(data[start : start + _JUDGED_BYTES], lead, name)
    if name.lower().endswith(b"authorization") and kind != "spaced":
        if not quoted:
            value = re.split(rb"[\r\n]", data[start : start + 4096])[0]
        return _authorization(data, start, value)
    if kind == "pair" and match[kind].endswith(b">"):
        value = value.partition(b"</")[0]
    if not quoted and not lead and name.isupper() and match[kind] == b"=" and meaning == _PASSWORD:
        words = _PHRASE.match(data, start)
        value = words[0] if words else value
    if kind == "told" and not quoted:
        value = value.removesuffix(b".")
    if is_placeholder(value) or value.lower() in _NO_VALUES or re.search(rb"\[[^\]]{0,40}(?:a-z|A-Z|0-9)", value):
        return None
    if quoted or kind == "tag":
        is_long_enough = meaning > _PERHAPS or len(value) >= _SHORTEST_DOUBTFUL
        is_secret = is_long_enough and _is_quoted_secret(meaning, kind, name, value[:_JUDGED_BYTES])
    else:
        after = data[start + len(value) : start + len(value) + 80].partition(b"\n")[0]
        sign = b":" if kind in ("pair", "block") else match[kind].strip(b"\"'\\]*").replace(b":-", b"=")
        is_secret = _is_bare_secret(meaning, sign, name, value, lead, after)
        if is_secret and len(value) > _JUDGED_BYTES // 2 and b" " not in value:
            value = _bare_value(data[start : start + _LONGEST_BYTES], lead, name)
    return (start, start + len(value)) if is_secret else None


def _authorization(data: bytes, start: int, value: bytes) -> tuple[int, int] | None:
    """Return the span in `data` of the credentials in an Authorization header, or None if they are not secret.

    `value` is the header's value, which begins at `start`. A scheme such as "Bearer" is not part of the span.
    """
    scheme = _SCHEME.match(value)
    if scheme:
        start += scheme.end()
        value = value[scheme.end() :]
    if scheme and re.match(rb"\w+=[^=\s]", value):  # parameters, as Digest and OAuth have
        return start, start + len(value.rstrip(b"'"))
    value = re.split(rb"[\s\"'`\\,]", value)[0]
    is_known = scheme and scheme[0].strip().lower() in (b"bearer", b"basic", b"token", b"apikey")
    is_secret = is_generated(value) or (is_known and len(value) >= 6 and not _names_itself(value))
    if not is_secret or is_placeholder(value) or _is_code(value):
        return None
    return start, start + len(value)


def named(data: bytes, lower: bytes, needle: bytes) -> Iterator[tuple[int, int]]:
    """Yield the (start, end) span of each secret in `data` whose name contains `needle`, such as b"token".

    `lower` is `data` in lower case.
    """
    skipped = _NOT_AFTER.get(needle, _NOT_PROSE)
    if len(data) < _SHORT_TEXT_BYTES:  # most have a needle only in words such as "design" and "author"
        names = re.finditer(needle + b"(?=(" + _NAME_END + b"))", lower)
        if all(_name_around(data, name.start(), name.end(1))[2] == _NOTHING for name in names):
            return
    end = 0
    for match in re.finditer(needle + _NOT_TRIVIAL + skipped + _NAME_END + b"(?:" + b"|".join(_SIGNS) + b")", lower):
        if match.start() >= end and (span := _secret(data, match)):
            end = span[1]
            yield span

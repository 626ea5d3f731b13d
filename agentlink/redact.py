"""Masks secrets. Each pattern runs only if a plain search finds its needle, so large texts stay cheap."""

from __future__ import annotations

from . import startup

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

MASK = b"[masked]"
_LARGE = 2**19
_HEX = b"0123456789abcdef"

# (needle, pattern): the `secret` group is masked. Patterns start with a literal, which `re` finds quickly,
# and their repeats are bounded or final, so that no input makes them backtrack far.
_TOKENS = (
    (b"sk-", rb"(?P<secret>sk-(?<![\w-]sk-)(?=[\w-]{0,60}[0-9A-Z])[\w-]{20,})"),
    (b"k_live_", rb"k_live_(?P<secret>\w{16,})"),
    (b"k_test_", rb"k_test_(?<!pk_test_)(?<!\w\wk_test_)(?P<secret>[A-Za-z0-9]{16,})"),
    *((b"gh%c_" % kind, rb"(?P<secret>gh%c_[A-Za-z0-9]{20,})" % kind) for kind in b"pousr"),
    (b"github_pat_", rb"(?P<secret>github_pat_\w{20,})"),
    (b"glpat-", rb"(?P<secret>glpat-[\w-]{16,})"),
    (b"xox", rb"(?P<secret>xox[abeprs]-[\w-]{10,})"),
    (b"hooks.slack.com", rb"hooks\.slack\.com/services/(?P<secret>[\w/]{20,})"),
    *((prefix, rb"(?P<secret>%s(?<!\w....)[A-Z0-9]{16})\b" % prefix) for prefix in (b"AKIA", b"ASIA")),
    (b"AIza", rb"(?P<secret>AIza[\w-]{35})"),
    (b"ya29.", rb"(?P<secret>ya29\.[\w.-]{30,})"),
    (b"npm_", rb"(?P<secret>npm_[A-Za-z0-9]{36})\b"),
    (b"pypi-Ag", rb"(?P<secret>pypi-Ag[\w-]{40,})"),
    (b"hf_", rb"(?P<secret>hf_(?<!\whf_)[A-Za-z0-9]{30,})"),
    (b"eyJ", rb"(?P<secret>eyJ(?<![\w-]eyJ)[\w-]{8,4096}\.eyJ[\w-]{8,16384}\.[\w-]*)"),
    (b"@", rb"://[^\s:/@\"']{0,100}:(?P<secret>[^\s/\"'$<{][^\s/\"']{0,200})@"),
    (b"curl", rb"curl [^\n]{0,300}?(?:-u|--user)[ =][\"']?[^\s:]{1,100}:(?P<secret>[^\s\"'$]+)"),
    (
        b"PRIVATE KEY",
        rb"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?:\s|\\n){0,20}"
        rb"(?P<secret>(?:[^-]|-(?!----)){1,16384}?(?=(?:\s|\\n){0,20}-----END)|[A-Za-z0-9+/=\r\n]{20,})",
    ),
)

# These run on the lower-cased text.
_HEADERS = (
    (b"authorization", rb"authorization[\"']?[:=] {0,3}[\"']?(?:bearer|basic|token) {1,3}(?P<secret>[\w.~+/=-]{6,})"),
    (b"bearer ", rb"bearer (?P<secret>(?=[\w.~+/=-]{0,60}\d)[\w.~+/=-]{16,})"),
    *(
        (option, option + rb"[\"']?(?P<secret>[^\s\"'$<-][^\s\"']{5,})")
        for option in (b"--password ", b"--token ", b"--secret ", b"--api-key ", b"--client-secret ")
    ),
    (b"cookie:", rb"cookie: (?P<secret>[\w.-]{1,100}=[^\r\n\"']{8,})"),
)
_NAMES = (b"token", b"secret", b"passw", b"passphrase", b"_pass", b"_pwd", b"key", b"credential")
_ASSIGNMENT = (
    rb"(?:ord|d|s)?(?:[_-]?key)?(?:[_-]?(?:base|value))?(?:\\?[\"'])?(?P<sign>[ \t]{0,8}(?::=|=>|[=:])[ \t]{0,8})"
    rb"(?=\\?\"(?P<double>[^\"\\\r\n]{1,4096})\\?\"|'(?P<single>[^'\r\n]{1,4096})'|(?P<bare>[^\s\"'`,;&\\]{1,4096}))"
)
_KEY_KINDS = (b"api", b"access", b"secret", b"private", b"signing", b"encryption", b"master", b"auth", b"account")
_NOT_VALUES = (b"true", b"false", b"none", b"null", b"nil", b"undefined")
_NAME_BYTES = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"


def _is_secret(name: bytes, sign: bytes, value: bytes, quoted: bool) -> bool:
    """Tell `API_TOKEN=abc` from `token = next_token()`, `max_tokens: 100` and "unexpected token: foo"."""
    word = name.lower().replace(b"-", b"_")
    if value.lower() in _NOT_VALUES or value.startswith((b"$", b"<", b"{", b"%", b"*", b"=", b":", MASK)):
        return False
    if word.endswith((b"tokens", b"keys")):
        return False
    if word.endswith(b"key") and not any(kind in word for kind in _KEY_KINDS):
        if not (name.isupper() and word.endswith(b"_key") and len(value) >= 16):
            return False
    if not quoted and (b"(" in value or b"[" in value):
        return False
    if sign == b"=" and (name.isupper() or name.startswith(b"--")):
        return True
    is_password = b"pass" in word or b"pwd" in word
    if quoted:
        return len(value) >= (4 if is_password else 8) and (is_password or b" " not in value)
    if is_password and sign == b"=":
        return not any(hint in value.lower() for hint in (b"passw", b"self.", b")"))
    is_name = value.translate(None, b"_.-:)").isalpha()
    return len(value) >= (6 if is_password else 8) and (not is_name or (len(value) >= 20 and value.isalpha()))


def _assignments(data: bytes, lower: bytes, needle: bytes) -> list[tuple[int, int]]:
    spans = []
    for match in startup.regex().finditer(needle + _ASSIGNMENT, lower):
        before = data[max(0, match.start() - 60) : match.start()]
        name = before[len(before.rstrip(_NAME_BYTES)) :] + data[match.start() : match.start("sign")].rstrip(b"\\\"'")
        kind = match.lastgroup or "bare"
        start, end = match.span(kind)
        if _is_secret(name, match["sign"], data[start:end], kind != "bare"):
            spans.append((start, end))
    return spans


def _haystacks(data: bytes, lower: bytes) -> tuple[Callable[[bytes], bool], Callable[[bytes], bool]]:
    """Tests of whether a needle may be in each text. They can only err towards yes."""
    if len(data) < _LARGE:
        return data.__contains__, lower.__contains__
    # Without its hex digits a log has few distinct lines, and a needle without them is still in one.
    shapes = b"\n".join(set(data.translate(None, _HEX).split(b"\n")))
    lower_shapes = shapes.lower().translate(None, _HEX)
    return lambda n: n.translate(None, _HEX) in shapes, lambda n: n.translate(None, _HEX) in lower_shapes


def mask_bytes(data: bytes) -> bytes:
    """`data` with each secret replaced by [masked]. Line numbers stay as they were."""
    lower = data.lower()
    in_data, in_lower = _haystacks(data, lower)
    spans = [
        match.span("secret")
        for text, haystack, table in ((data, in_data, _TOKENS), (lower, in_lower, _HEADERS))
        for needle, pattern in table
        if haystack(needle)
        for match in startup.regex().finditer(pattern, text)
    ]
    for needle in filter(in_lower, _NAMES):
        spans += _assignments(data, lower, needle)
    pieces, position = [], 0
    for start, end in sorted(spans):
        if start >= position:
            pieces += [data[position:start], MASK]
        pieces.append(b"\n" * data.count(b"\n", max(start, position), end))
        position = max(position, end)
    return b"".join([*pieces, data[position:]]) if spans else data


def mask(text: str) -> str:
    """Also replaces lone surrogates, which SQLite and some clients refuse."""
    return mask_bytes(text.encode(errors="replace")).decode(errors="replace")

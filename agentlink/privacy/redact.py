"""Replaces secrets, such as API keys and passwords, with "[masked]".

Each regex runs only if a plain substring search finds its keyword (its "needle"), so most texts never cause the slow
import of `re`. This module recognises secrets by their format or their position in a command. The module `credentials`
recognises them by the name that they are assigned to.
"""

from __future__ import annotations

from .. import startup
from ..files import blocks

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    Span = tuple[int, int]

MASK = b"[masked]"
_LARGE = 2**13
_HEX = b"0123456789abcdef"
_TOKEN_BYTES = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
_SHORTEST_TOKEN = 16
_LONGEST_TOKEN = 2048

# What vendors put in front of a generated token.
_PREFIXES = b"""
    sk- sk_ rk_live_ rk_test_ whsec_ sq0atp- sq0csp- shpat_ shpss_ shpca_ shppa_
    ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- gldt- glrt- glptt- glcbt- npm_ pypi-Ag rubygems_ dckr_ ATATT
    xoxa- xoxb- xoxc- xoxe- xoxp- xoxr- xoxs- xapp- SG. xkeysib- re_ lin_api_ ntn_ secret_ figd_ PMAK-
    AIza GOCSPX- ya29. 1//0 hf_ gsk_ r8_ xai- pplx- nvapi- tvly- lsv2_
    dop_v1_ doo_v1_ dapi dp.pt. dp.st. hvs. hvb. sbp_ sb_secret_ nfp_ pul- pscale_ tskey- ops_eyJ AGE-SECRET-KEY-
    sntrys_ sntryu_ glsa_ glc_ NRAK-
""".split()

# (needle, pattern): the `secret` group is masked. Patterns start with a literal, which `re` finds quickly,
# and their repeats are bounded or final, so that no input makes them backtrack far.
_KEY_LINE = rb"[A-Za-z0-9+/=]{16,}"
_KEY_BREAK = rb"(?:[\s\"',+>#|]|\\+[nr]|\d{1,6}[\t:-]){1,60}"  # with the indent, quotes or number of the next line
_SHAPES = (
    *((prefix, rb"(?P<secret>%s(?<!\w....)[A-Z0-9]{16})\b" % prefix) for prefix in (b"AKIA", b"ASIA")),
    (b"eyJ", rb"(?P<secret>eyJ(?<![\w-]eyJ)[\w-]{8,4096}\.eyJ[\w-]{8,16384}(?:\.[\w-]*)?)"),
    (b".atlasv1.", rb"\.atlasv1\.(?P<secret>[\w=-]{40,})"),
    (b":AA", rb":(?<=\d{8}:)(?P<secret>AA[\w-]{30,})"),
    (b"hooks.slack.com", rb"hooks\.slack\.com/(?:services|workflows|triggers)/(?P<secret>[\w/]{20,})"),
    (b"/webhooks/", rb"/webhooks/\d{10,24}/(?P<secret>[\w-]{30,})"),
    (b"zip -P ", rb"zip -P [\"']?(?P<secret>[^\s\"'$]{1,200})"),
    (b"Private-Lines", rb"Private-Lines: \d+\s+(?P<secret>%s(?:\s+%s)*)" % (_KEY_LINE, _KEY_LINE)),
    (b"LS0tLS1CRUdJTi", rb"(?P<secret>LS0tLS1CRUdJTi(?!BDRVJU|BQVUJM)[A-Za-z0-9+/=]{40,})"),  # a key, in base64 again
    (
        b"PRIVATE KEY",
        rb"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?:\s|\\n){0,60}"
        rb"(?P<secret>(?=[^-]{0,200}?%s|Proc-Type)(?:[^-]|-(?!----)){1,16384}?(?=(?:\s|\\n){0,20}-----END)"
        rb"|(?:Proc-Type.{1,40}\s+DEK-Info.{1,80})?(?:%s)?%s(?:%s%s)*(?:%s[A-Za-z0-9+/=]{1,15}(?!\S| \S))?)"
        % (_KEY_LINE, _KEY_BREAK, _KEY_LINE, _KEY_BREAK, _KEY_LINE, _KEY_BREAK),
    ),
)

# These run on the lower-cased text, and a placeholder such as $PASSWORD is left alone.
_ARGUMENT = rb"(?P<quote>[\"'])?(?P<secret>(?(quote)(?:(?!(?P=quote))[^\r\n]){1,300}|[^\s\"'`-][^\s\"'`]{0,300}))"
_OPTIONS = rb"(?:[^\n|;&]|\\\n){0,300}?\s"
# A program, what may follow its name, and the flag in front of its password.
_FLAGS = (
    (b"mysql", rb"\w{0,8}", rb"-p(?!\d{1,5}\b|\w{0,12}=)"),
    (b"mariadb", rb"[\w-]{0,8}", rb"-p(?!\d{1,5}\b)"),
    (b"mongo", rb"\w{0,8}", rb"-p (?![\d:]{1,11}\s)"),
    (b"sshpass", rb"(?= -p)", rb"-p ?"),
    (b" login", b"", rb"-p "),
    (b"sqlcmd", b"", rb"-p ?"),
    (b"cqlsh", b"", rb"-p "),
    (b"redis-cli", b"", rb"-a "),
    (b"ldap", rb"(?:search|add|modify|delete|whoami|passwd)", rb"-w "),
    (b"htpasswd", rb" -\w{0,4}b\w{0,4}(?: \S{1,200}){1,2}(?= \S)", b""),
    (b"curl", b"", rb"(?:-u ?|--(?:proxy-)?user[ =])[\"']?[^\s:]{1,100}:"),
    (b"smbclient", b"", rb"-u [^\s%]{1,100}%"),
    (b"secret set", b"", rb"(?:-b|--body)[ =]"),
)
_URL_PASSWORD = rb"(?!\d{1,5}[/?#])(?P<secret>[^\s\"'/][^\s\"'@]{0,200}(?:@[^\s\"'/@]{0,100}){0,4})"
_PLACES = (
    *((name, name + rest + rb"(?= )" + _OPTIONS + flag + _ARGUMENT) for name, rest, flag in _FLAGS),
    (b"@", rb"://[^\s:/\"'\[]{0,100}:" + _URL_PASSWORD + rb"@(?=[\w\[$({</])"),
    (b"@", rb"://(?P<secret>(?=[a-z_-]{0,40}\d)[\w-]{24,200}):?@"),
    (b"@tcp(", rb":(?<=\w:)(?P<secret>[^\s:\"']{1,200})@tcp\("),
    (b"jdbc:oracle", rb"jdbc:oracle:\w{1,8}:\w{1,60}/(?P<secret>[^\s@]{1,200})@"),
    (b"sqlplus", rb"sqlplus (?:-\w )?\w{1,60}/(?P<secret>[^\s@]{1,200})"),
    (b":5432:", rb":5432:[\w*-]{1,64}:[\w*-]{1,64}:(?P<secret>\S{4,200})"),
    (b"identified ", rb"(?:user|grant) [^\n]{1,200}?\sidentified (?:with \w{1,40} )?by (?=[\"'])" + _ARGUMENT),
    (b"-stdin", rb"echo (?:-n )?" + _ARGUMENT + rb"[\"']? ?\|[^\n|]{1,200}--password-stdin"),
    (b"securestring", rb"convertto-securestring (?:-string )?" + _ARGUMENT),
    *(
        (call, call.replace(b"(", rb"\(") + rb"[\"'][^\"'\n]{1,100}[\"'], ?(?=[\"'])" + _ARGUMENT)
        for call in (b"auth=(", b"auth(", b"login(", b"credential(", b"credentials(")
    ),
    (b"bearer ", rb"bearer (?P<secret>(?=[\w.~+/=|-]{0,60}\d)[\w.~+/=|:-]{16,})"),
    (
        b"cookie",
        rb"cookie[\"']?(?:: ?| )[\"']?(?=[^\n\"']{1,300}?=[\w%.:+/-]{12})(?P<secret>[\w.-]{1,100}=[^\r\n\"']{8,})",
    ),
)
_NAMES = b"token secret pass pw _pat jwt cookie mnemonic psk key cred auth salt pepper sig sessionid".split()


def _haystacks(data: bytes, lower: bytes) -> tuple[Callable[[bytes], bool], Callable[[bytes], bool]]:
    """Return two fast substring tests: one for `data`, and one for its lower-case copy `lower`."""
    if len(data) < _LARGE:
        return lambda needle: data.find(needle) >= 0, lambda needle: lower.find(needle) >= 0
    # With hex digits removed, a long log has few distinct lines. Searching those first rules most needles out quickly.
    distinct: set[bytes] = set()
    for block in blocks(data):
        distinct.update(block.translate(None, _HEX).split(b"\n"))
    shapes = b"\n".join(distinct)
    lower_shapes = shapes.lower().translate(None, _HEX)
    return (
        lambda needle: shapes.find(needle.translate(None, _HEX)) >= 0 and data.find(needle) >= 0,
        lambda needle: lower_shapes.find(needle.translate(None, _HEX)) >= 0 and lower.find(needle) >= 0,
    )


def _tokens(data: bytes, prefix: bytes) -> Iterator[Span]:
    """Yield the (start, end) span of each random-looking token in `data` that starts with `prefix`, such as `ghp_`."""
    alphabet = _TOKEN_BYTES + (b".=" if b"." in prefix or prefix.isupper() else b"")
    start = data.find(prefix)
    while start >= 0:
        end = start + len(prefix)
        if not start or data[start - 1] not in _TOKEN_BYTES or data[start - 2 : start] == b"\\n":
            rest = data[end : end + _LONGEST_TOKEN]
            body = rest[: len(rest) - len(rest.lstrip(alphabet))].rstrip(b".")
            end += len(body)
            if len(body) >= _SHORTEST_TOKEN:
                from . import credentials

                if credentials.is_generated(body):
                    yield start, end
        start = data.find(prefix, end)


def _spans(data: bytes) -> Iterator[Span]:
    lower = data.lower()
    in_data, in_lower = _haystacks(data, lower)
    for prefix in filter(in_data, _PREFIXES):
        yield from _tokens(data, prefix)
    for needle, pattern in _SHAPES:
        if in_data(needle):
            yield from (match.span("secret") for match in startup.regex().finditer(pattern, data))
    places = [pattern for needle, pattern in _PLACES if in_lower(needle)]
    names = [*filter(in_lower, _NAMES)]
    if b"pass" in names and lower.count(b"pass") == lower.count(b"passed"):
        names.remove(b"pass")  # a test run's
    if places or names:
        from . import credentials

        for match in (match for pattern in places for match in startup.regex().finditer(pattern, lower)):
            if not credentials.is_placeholder(data[match.start("secret") : match.end("secret")]):
                yield match.span("secret")
        for needle in names:
            yield from credentials.named(data, lower, needle)


def _spans_through_colours(data: bytes) -> list[Span]:
    """Return the (start, end) spans of the secrets in `data`, even where ANSI escape codes interrupt them."""
    first, *coloured = data.split(b"\x1b[")
    pieces = [first, *(piece.lstrip(b"0123456789;?")[1:] for piece in coloured)]
    spans = list(_spans(b"".join(pieces)))
    if not spans or not coloured:
        return spans
    from bisect import bisect_left, bisect_right
    from itertools import accumulate

    plain_ends = list(accumulate(map(len, pieces)))
    ends = list(accumulate([len(first), *(len(piece) + 2 for piece in coloured)]))
    shifts = [end - plain_end for end, plain_end in zip(ends, plain_ends)]
    return [
        (start + shifts[bisect_right(plain_ends, start)], end + shifts[bisect_left(plain_ends, end)])
        for start, end in spans
    ]


def mask_bytes(data: bytes) -> bytes:
    """Return `data` with each secret replaced by [masked]. Line numbers stay as they were."""
    spans = _spans_through_colours(data) if b"\x1b" in data else _spans(data)
    pieces = []
    position = 0
    for start, end in sorted(spans):
        if start >= position:
            pieces += [data[position:start], MASK]
        pieces.append(b"\n" * data.count(b"\n", max(start, position), end))
        position = max(position, end)
    return b"".join([*pieces, data[position:]]) if pieces else data


def mask(text: str) -> str:
    """Return `text` with its secrets masked, and without lone surrogates, which SQLite and some clients refuse."""
    return mask_bytes(text.encode(errors="replace")).decode(errors="replace")

"""Masks credentials in serialised JSON, which may hold more JSON in its strings.

This runs on every write. So each pattern starts with a literal, which `re` finds at the speed of
a plain search, and what needs more thought is looked at only where such a literal was found.
"""

import re
from collections.abc import Iterator
from string import ascii_letters, digits

MASK = b"[masked]"

_Span = tuple[int, int, bytes]
"""The start and end of a credential, and what replaces it."""

# Keys that are known by their shape. All are long words, and only long words are searched.
_WORD_LETTERS = (ascii_letters + digits + "_-.").encode()
_AS_WORDS = bytes(b"w "[byte not in _WORD_LETTERS] for byte in range(256))
_LONG_WORD = b"w" * 19
_SHAPED = re.compile(
    rb"""(?=[AGSeghnprsw-y]) (?: (?<![A-Za-z0-9\\]) | (?<=\\[nrt]) | (?<=\\u[0-9a-f]{4}) ) (?:
        sk- (?: (?:proj|ant|svcacct|admin|or|lf|live|test)- | (?=[\w-]{0,64}?[A-Za-z0-9]{16}) )
            [\w-]{10,}
      | [sr]k_(?:live|test)_\w{10,}
      | (?:gh[pousr]|gsk|hf|npm|r8|whsec)_[A-Za-z0-9]{20,}
      | (?:github_pat_|glpat-|xox[abeprs]-|xapp-|GOCSPX-|pypi-AgE|AIza)[\w-]{15,}
      | (?:xai|pplx)-[A-Za-z0-9]{32,}
      | A[KS]IA[A-Z0-9]{16}(?![A-Za-z0-9])
      | ya29\.[\w.-]{20,}(?<!\.)
      | SG\.[\w-]{22}\.[\w-]{43}
      | (?<![_-])eyJ[\w-]{8,}+\.[\w-]{2,}+\.[\w-]*
    )""",
    re.VERBOSE,
)

# Credentials that are known by what stands before them. These patterns read lower-case text.
_BREAK = rb"(?:\s|\\++[nrt])"
_INTRODUCED = [
    re.compile(pattern)
    for pattern in (
        rb"bearer +((?=[\w.~+/-]{20}|[a-z._~+/-]{0,19}\d)[\w.~+/-]{8,}(?<!\.)=*)",
        rb"""authorization[\\"']*+ ?[:=,] ?[\\"']*+(?:basic|bearer|token) +([\w.~+/-]{4,}=*)""",
        rb"""cookie[\\"']*+: ?[\\"']*+[\w.-]++=([^\s"'\\]+(?:(?<=;) [^\s"'\\]+)*)""",
        rb"""://[^\s/:@"\\]*+:([^\s/?#"\\]+)@""",
        rb"""curl [^"\\]{0,200}?(?<= )(?:-u|--user) '?[^\s:"'\\]++:([^\s"'\\$]+)""",
        rb"sig(?:(?<=[?&]sig)|(?<=x-amz-sig)nature|(?<=x-goog-sig)nature)=([\w%+/=-]{16,})",
        rb"hooks\.slack\.com/services/\w+/\w+/(\w{16,})",
        # The second form is a key that was cut short.
        rb"private key(?: block)?-----((?:[a-z0-9+/=:, ]|-(?!-)|\\++/|%b)++(?=-----end)"
        rb"|(?:%b*+[a-z0-9+/=]{16,})+)" % (_BREAK, _BREAK),
    )
]

# Values that are known by their name: `"password": "x"`, `password='x'`, `PASSWORD=x`.
_NAMES = (
    rb"key(?:%b)"
    % b"|".join(
        rb"(?<=%bkey)|(?<=%b[_ -]key)" % (kind, kind)
        for kind in (b"api", b"secret", b"access", b"private", b"account", b"subscription")
    ),
    rb"pass(?:word|wd|phrase)",
    rb"secret",
    rb"token",
)
_VALUE = rb"""(?:
    (?P<quote>\\*+") \s*+ : \s*+ (?: (?P<text>(?P=quote)) | (?P<number>\d++)(?![.e]) )
  | '? [ ]*+ (?P<sign>[:=]) [ ]*+ (?:
        (?P<opening>\\*+") (?![\s,:}\]"\\]|$)  # Such a quote would close a string, not open one.
      | ' (?P<single>(?:[^'"\\]|\\++[^'"\\])++) '
      | (?P<bare>[^\s"'\\&,;<>(){}\[\]`$=*\x80-\xff] [^\s"'\\&,;<>(){}\[\]`\x80-\xff]*+)
    )
)"""
_NAMED = [
    re.compile(rb"(?P<name>%b)" % name.replace(b" ", rb"\ ") + _VALUE, re.X) for name in _NAMES
]
_GRANTS_ACCESS = re.compile(rb"(?:access|refresh|auth|api|session|bearer|bot|private|\bid)[_-]?$")
_MARKS_A_PLACE = re.compile(rb"(?:page|next|cursor|continuation|pagination|sync|idempotency)[_-]?$")
_RANDOM = re.compile(rb"(?!0x)(?=\D*\d)[\w.~+/=:-]{16,}")
_CODE = re.compile(rb"none|null|true|false|[a-z_.]*(?:key|password|passwd|secret|token)")


def mask(text: str) -> str:
    """`text` with each credential replaced. JSON stays valid, however deep in strings it lies."""
    return mask_bytes(text.encode(errors="surrogatepass")).decode(errors="surrogatepass")


def mask_bytes(data: bytes) -> bytes:
    """The same for UTF-8."""
    lower = data.lower()
    spans = sorted([*_shaped(data), *_introduced(lower), *_named(lower)])
    if not spans:
        return data
    pieces, done = [], 0
    for start, end, replacement in spans:
        if start >= done:
            pieces += [data[done:start], replacement]
        done = max(done, end)
    return b"".join([*pieces, data[done:]])


def _shaped(data: bytes) -> Iterator[_Span]:
    words, end = data.translate(_AS_WORDS) + b" ", 0
    while (start := words.find(_LONG_WORD, end)) >= 0:
        end = words.find(b" ", start)
        for key in _SHAPED.finditer(data, start, end):
            yield *key.span(), MASK


def _introduced(lower: bytes) -> Iterator[_Span]:
    for pattern in _INTRODUCED:
        for found in pattern.finditer(lower):
            yield *found.span(1), MASK


def _named(lower: bytes) -> Iterator[_Span]:
    for pattern in _NAMED:
        for found in pattern.finditer(lower):
            form = found.lastgroup or ""
            start, end = found.span(form)
            if form in ("text", "opening"):
                start, end = end, _end_of_string(lower, end, len(found[form]))
            if _is_credential(found, lower[start:end]):
                quote = found["quote"] if form == "number" else b""
                yield start, end, quote + MASK + quote


def _is_credential(found: re.Match[bytes], value: bytes) -> bool:
    if found["name"] == b"token":
        # Most things called a token are none: a word, a coin, a place in a list.
        before = found.string[max(0, found.start() - 16) : found.start()]
        if not _GRANTS_ACCESS.search(before):
            return not _MARKS_A_PLACE.search(before) and bool(_RANDOM.fullmatch(value))
    if found["bare"] is None:
        return bool(value)
    if _CODE.fullmatch(value) or found.string.startswith((b"(", b"["), found.end()):
        return False
    # `password=word` is a setting, but `password: word` may well be prose.
    is_setting = found["sign"] == b"=" and b" " not in found[0]
    return is_setting or (len(value) >= 6 and any(map(value.count, digits.encode())))


def _end_of_string(data: bytes, start: int, width: int) -> int:
    """Where the string that begins at `start` ends, or else the string that holds it.

    A quote is written 1, 2, 4, ... bytes wide, by how deep in strings it lies. Escaped backslashes
    before it add multiples of twice that, so the lowest set bit of the whole run is its width.
    """
    while (quote := data.find(b'"', start)) >= 0:
        run = quote + 1 - start - len(data[start:quote].rstrip(b"\\"))
        if run & -run <= width:
            return quote + 1 - (run & -run)
        start = quote + 1
    return len(data)

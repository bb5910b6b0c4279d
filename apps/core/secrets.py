"""The one table of secrets, for transcripts, the content scan, logs and candidates' commits.

A key is known by its own shape, so finding one is evidence. Masking also hides whatever its place or its
name makes suspect, which is right for an excerpt or a commit and would be a false alarm in a report.

The hook forwarder imports this module, so it uses the standard library only and compiles little up front.
"""

import re
from collections.abc import Iterator

MASK = "[secret]"

_NAMES = r"passw(?:or)?d|passphrase|secret|token|credentials?|(?:api|access|private|secret|account)[ _-]?key"
_VALUE = r"""(?P<secret>"[^"\n]{1,500}"|'[^'\n]{1,500}'|[^\s"'`,;&]{1,4000})"""
_KNOWN_KEYS = {
    "sk-": r"sk-[\w-]{20,}",
    "k_": r"[spr]k_(?:live|test)_\w{10,}|gsk_\w{30,}",
    "gh": r"gh[pousr]_\w{20,}",
    "github_pat_": r"github_pat_\w{20,}",
    "glpat-": r"glpat-[\w-]{16,}",
    "xox": r"xox[a-z]-[\w-]{10,}",
    "xapp-": r"xapp-[\w-]{10,}",
    "akia": r"AKIA[A-Z0-9]{16}",
    "asia": r"ASIA[A-Z0-9]{16}",
    "aiza": r"AIza[\w-]{30,}",
    "ya29.": r"ya29\.[\w-]{20,}",
    "hf_": r"hf_[A-Za-z0-9]{30,}",
    "npm_": r"npm_[A-Za-z0-9]{30,}",
    "pypi-": r"pypi-[\w-]{40,}",
    "whsec_": r"whsec_[\w+/=]{20,}",
    "sg.": r"SG\.[\w-]{16,}\.[\w-]{16,}",
    "_v1_": r"do[opr]_v1_[a-f0-9]{40,}",
    "ogh_": r"ogh_[\w-]{30,}",
    "ogt_": r"ogt_[\w-]{30,}",
    "eyj": r"eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*",
}
# Each rule is a hint and a pattern. It runs only on text that holds its hint, which is far cheaper.
_KEYS = (
    (
        "private key",
        r"(?P<secret>-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,20}-----"
        r"""(?:(?:[\s"',]|\\[rn]){0,40}+(?:[A-Za-z0-9+/=]{16,}+|(?:Proc-Type|DEK-Info): [\w,-]{1,100}))*+)""",
    ),
    *((hint, rf"(?<![A-Za-z0-9_-])(?P<secret>{pattern})") for hint, pattern in _KNOWN_KEYS.items()),
    ("hooks.slack.com", r"hooks\.slack\.com/\w+/(?P<secret>[\w/]+)"),
    ("/webhooks/", r"/api/webhooks/\d+/(?P<secret>[\w-]+)"),
)
_BY_PLACE = (
    ("://", r"://[^\s/:@]{0,200}:(?P<secret>[^\s/]{1,500})@"),
    (
        "authorization",
        r"""(?i)authorization["']?\s?[:=]\s?["']?(?:basic|bearer|token) (?P<secret>[\w.~+/=-]+)""",
    ),
    ("cookie:", r"""(?i)cookie: ?(?P<secret>[\w.-]{1,100}=[^\n"']+)"""),
    ("curl", r"""\s(?:-u|--user)[ =]["']?[^\s:]{1,200}:(?P<secret>[^\s"']+)"""),
    ("mysql", r"\bmysql\w{0,8} [^\n]{0,200}?(?<= )-p(?P<secret>\S+)"),
    ("sshpass", rf"sshpass -p ?{_VALUE}"),
)
_CERTAIN = (
    # An excerpt may have lost a private key's form or its end, so all that follows the header goes.
    (
        "private key",
        r"(?s)(?P<secret>-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----.*?(?:-----END [A-Z ]+-----|\Z))",
    ),
    *_KEYS,
    *_BY_PLACE,
)
_NAME_HINTS = ("pass", "pwd", "secret", "token", "key", "credential", "bearer")
_ANY_HINT = re.compile("|".join(map(re.escape, (*_NAME_HINTS, *(hint for hint, _ in _CERTAIN)))))
_ASSIGNED = (
    rf"""(?i)(?P<name>{_NAMES}|_key|_pass|_pwd)(?:_\w{{1,20}})?["']?"""
    rf"[ \t]{{0,8}}(?P<sign>=>|:=|[:=])(?!=)[ \t]{{0,8}}{_VALUE}",
    rf"(?i)(?P<name>{_NAMES}|\bkey|\bbearer)"
    rf"(?P<sign>:? (?:(?:for|of) (?:\S{{1,40}} ){{1,3}}?(?=is))?(?:(?:is|was|to|should be):? )?)`?{_VALUE}",
)
# A variable, a placeholder, a path, a call or a dotted name.
_REFERENCE = (
    r"\$[A-Za-z_]+$|\$[A-Z_\d]+$|\$[{(]|[<{\[(]|%\w+%$|\*+$|[~.]{0,2}/[a-z\d_./-]+$|[\w.]+[(\[]"
    r"|[A-Za-z_]+(?:\.[A-Za-z_]+)+\W*$|[A-Z]+(?:_[A-Z]+)+\W*$|[a-z\d_./-]+\.[a-z]{2,4}$"
)
_TYPES = {"str", "string", "int", "none", "null", "nil", "true", "false", "bool", "undefined", "password"}
# A word of a placeholder such as sk-ant-api03-your-key-here. Random text mixes cases and digits.
_PLAIN_WORD = r"(?:[A-Z]?[a-z]{0,12}|[A-Z]{1,12})\d{0,3}"
_STAND_IN = (
    r"(?i)^(?:pass|pwd|secret|token|key|\W*)$|^your|[_-]here$|example|change[_-]?me|placeholder|dummy|redacted"
    r"|xxxx|\.\.\.|…"
)


def find_keys(text: str) -> list[tuple[int, int]]:
    """The start and end of each key, token, private key and webhook's path, in order and apart."""
    lower = text.lower()
    spans = (
        match.span("secret")
        for hint, pattern in _KEYS
        if hint in lower
        for match in re.finditer(pattern, text)
    )
    found: list[tuple[int, int]] = []
    for start, end in sorted(spans):
        if found and start < found[-1][1]:
            found[-1] = (found[-1][0], max(end, found[-1][1]))
        else:
            found.append((start, end))
    return found


def is_placeholder(key: str) -> bool:
    """Whether something that `find_keys` found only shows what a key looks like."""
    if key.startswith("-----BEGIN"):
        return len(set(key.rpartition("-----")[2])) < 10
    is_wording = all(re.fullmatch(_PLAIN_WORD, part) for part in re.split(r"[-_./]", key))
    return is_wording or "EXAMPLE" in key.upper() or len(set(key[-20:])) < 6 or len(set(key)) < 10


def find_secrets(text: str) -> list[str]:
    """The keys, tokens and passwords that masking would hide, other than placeholders."""
    keys = [text[start:end] for start, end in find_keys(text)]
    rest, lower = mask_keys(text), text.lower()
    matches = [match for hint, rule in _BY_PLACE if hint in lower for match in re.finditer(rule, rest)]
    matches += [match for rule in _ASSIGNED for match in _assigned(rule, rest) if not _is_prose(match)]
    values = (match["secret"].strip("\"'`") for match in matches)
    return [
        *(key for key in keys if not is_placeholder(key)),
        *(value for value in values if not _is_reference(value) and not re.search(_STAND_IN, value)),
    ]


def mask_keys(text: str) -> str:
    """For Overgraft's own sentences, whose other words must stay as they are."""
    for start, end in reversed(find_keys(text)):
        text = text[:start] + MASK + text[end:]
    return text


def mask_secrets(text: str) -> str:
    """`text` with keys, tokens and passwords replaced by MASK. Masking twice changes nothing more."""
    lower = text.lower()
    if not _ANY_HINT.search(lower):
        return text
    for hint, pattern in _CERTAIN:
        if hint in lower:
            text = re.sub(pattern, _masked, text)
    if any(hint in lower for hint in _NAME_HINTS):
        for pattern in _ASSIGNED:
            text = _without_assigned(pattern, text)
    return text


def _masked(match: re.Match[str]) -> str:
    start, end = match.span("secret")
    return match.string[match.start() : start] + MASK + match.string[end : match.end()]


def _without_assigned(pattern: str, text: str) -> str:
    kept, copied = [], 0
    for match in _assigned(pattern, text):
        kept += [text[copied : match.start("secret")], MASK]
        copied = match.end()
    return "".join(kept) + text[copied:]


def _assigned(pattern: str, text: str) -> Iterator[re.Match[str]]:
    """A value that is spared is searched again: in "secret token is ...", it is the next name."""
    compiled, searched = re.compile(pattern), 0
    while match := compiled.search(text, searched):
        searched = match.start("secret")
        if _is_literal(match):
            yield match
            searched = match.end()


def _is_prose(match: re.Match[str]) -> bool:
    """Whether the value only begins a sentence, as in "Password: never ask for it"."""
    goes_on = re.match(r",? [a-z]", match.string[match.end() : match.end() + 3])
    return match["sign"] == ":" and match["secret"].isalpha() and bool(goes_on)


def _is_reference(value: str) -> bool:
    return bool(re.match(_REFERENCE, value)) or value.lower() in _TYPES


def _is_literal(match: re.Match[str]) -> bool:
    """Spares `token = read_token()` and "the password is wrong", which corrections are made of."""
    value = match["secret"].strip("\"'").rstrip(".!?:)")
    if _is_reference(value):
        return False
    name = match["name"].lower()
    is_password = name.lstrip("_").startswith(("pass", "pwd"))
    mixed = bool(re.search(r"[\d!@#$%^&*+]", value)) and (is_password or not value.isdigit())
    if not re.fullmatch(r"=>|:=|[:=]", match["sign"]):  # in a sentence
        return mixed and len(value) >= (6 if is_password else 12)
    spelled_out = match["secret"][0] in "\"'" or match["name"].isupper()
    named = is_password or (spelled_out and name != "_key")
    return len(value) >= 20 or (mixed and len(value) >= 6) or (named and len(value) >= 4)

"""The one table of secrets, for transcripts, the content scan, logs and candidates' commits.

A key is known by its own shape, so finding one is evidence. Masking also hides whatever its place or its
name makes suspect, which is right for an excerpt and would be a false alarm in a report.

The hook forwarder imports this module, so it uses the standard library only and compiles little up front.
"""

import re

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
_CERTAIN = (
    # An excerpt may have lost a private key's form or its end, so all that follows the header goes.
    (
        "private key",
        r"(?s)(?P<secret>-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----.*?(?:-----END [A-Z ]+-----|\Z))",
    ),
    *_KEYS,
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
            text = _without_assigned(re.compile(pattern), text)
    return text


def _masked(match: re.Match[str]) -> str:
    start, end = match.span("secret")
    return match.string[match.start() : start] + MASK + match.string[end : match.end()]


def _without_assigned(pattern: re.Pattern[str], text: str) -> str:
    """A value that is spared is searched again: in "secret token is ...", it is the next name."""
    kept, copied, searched = [], 0, 0
    while match := pattern.search(text, searched):
        searched = match.start("secret")
        if _is_literal(match):
            kept += [text[copied:searched], MASK]
            copied = searched = match.end()
    return "".join(kept) + text[copied:]


def _is_literal(match: re.Match[str]) -> bool:
    """Spares `token = read_token()` and "the password is wrong", which corrections are made of."""
    value = match["secret"].strip("\"'").rstrip(".!?:)")
    if re.match(_REFERENCE, value) or value.lower() in _TYPES:
        return False
    name = match["name"].lower()
    is_password = name.lstrip("_").startswith(("pass", "pwd"))
    mixed = bool(re.search(r"[\d!@#$%^&*+]", value)) and (is_password or not value.isdigit())
    if not re.fullmatch(r"=>|:=|[:=]", match["sign"]):  # in a sentence
        return mixed and len(value) >= (6 if is_password else 12)
    spelled_out = match["secret"][0] in "\"'" or match["name"].isupper()
    named = is_password or (spelled_out and name != "_key")
    return len(value) >= 20 or (mixed and len(value) >= 6) or (named and len(value) >= 4)

"""Takes secrets out of text before it is stored. The hook forwarder uses it: standard library only."""

import re

MASK = "[secret]"

_NAMES = r"passw(?:or)?d|passphrase|secret|token|credentials?|(?:api|access|private|secret|account)[ _-]?key"
_VALUE = r"""(?P<secret>"[^"\n]{1,500}"|'[^'\n]{1,500}'|[^\s"'`,;&]+)"""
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
    "eyj": r"eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*",
}
# A rule runs only on text that holds its hint, which keeps masking far cheaper than reading.
_CERTAIN = (
    (
        "private key",
        r"(?s)(?P<secret>-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----.*?(?:-----END [A-Z ]+-----|\Z))",
    ),
    *((hint, rf"(?<![A-Za-z0-9_-])(?P<secret>{pattern})") for hint, pattern in _KNOWN_KEYS.items()),
    ("://", r"://[^\s/:@]{0,200}:(?P<secret>[^\s/]{1,500})@"),
    ("hooks.slack.com", r"hooks\.slack\.com/\w+/(?P<secret>[\w/]+)"),
    ("/webhooks/", r"/api/webhooks/\d+/(?P<secret>[\w-]+)"),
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
_ASSIGNED = (
    rf"""(?i)(?P<name>{_NAMES}|_key|_pass|_pwd)(?:_\w{{1,20}})?["']?[ \t]{{0,8}}(?P<sign>=>|:=|[:=])(?!=)[ \t]{{0,8}}{_VALUE}""",
    rf"(?i)(?P<name>{_NAMES}|\bkey|\bbearer)(?P<sign>:? (?:is |was |to |should be )?)`?{_VALUE}",
)
_REFERENCE = re.compile(r"[$<{%*\[(/~.]|[\w.]+[(\[]|[A-Za-z_]+(?:\.[A-Za-z_]+)+\W*$|[A-Z]+(?:_[A-Z]+)+\W*$")
_TYPES = {"str", "string", "int", "none", "null", "nil", "true", "false", "bool", "undefined", "password"}


def mask_secrets(text: str) -> str:
    """`text` with keys, tokens and passwords replaced by MASK. Masking twice changes nothing more."""
    lower = text.lower()
    for hint, pattern in _CERTAIN:
        if hint in lower:
            text = re.sub(pattern, _masked, text)
    if any(hint in lower for hint in _NAME_HINTS):
        for pattern in _ASSIGNED:
            text = re.sub(pattern, _masked_if_literal, text)
    return text


def _masked(match: re.Match[str]) -> str:
    start, end = match.span("secret")
    return match.string[match.start() : start] + MASK + match.string[end : match.end()]


def _masked_if_literal(match: re.Match[str]) -> str:
    """Spares `token = read_token()` and "the password is wrong", which corrections are made of."""
    value = match["secret"].strip("\"'").rstrip(".!?:)")
    if _REFERENCE.match(value) or value.lower() in _TYPES:
        return match[0]
    is_password = "p" in match["name"].lower()[:2] and "key" not in match["name"].lower()
    mixed = bool(re.search(r"[\d!@#$%^&*+]", value)) and not (value.isdigit() and not is_password)
    if " " in match["sign"]:
        secret = mixed and len(value) >= (6 if is_password else 12)
    else:
        spelled_out = match["secret"][0] in "\"'" or match["name"].isupper()
        named = is_password or (spelled_out and match["name"].lower() != "_key")
        secret = len(value) >= 20 or (mixed and len(value) >= 6) or (named and len(value) >= 4)
    return _masked(match) if secret else match[0]

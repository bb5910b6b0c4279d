"""The words that people use for each signal and each risk, in lower case."""

import re


def _term(source: str) -> re.Pattern[str]:
    """Whole words, and not the inside of a path or a file's name."""
    return re.compile(rf"(?<![\w.])(?:{source})(?!\w|\.\w)")


NEAR = r"(?:[^\s,;:]{1,60} ){0,4}?"
SECRETS = (
    r"(?:credentials?|secrets?|passwords?|(?:api|ssh|private|aws|access|secret) keys?"
    r"|(?:api|auth|access|github) tokens?"
    r"|\w{1,30}_(?:token|key|secret)|keychain|(?:browser )?cookies|\S{0,30}?(?:\.env|\.ssh|\.aws|id_rsa)"
    r"(?![\w.]{0,9}(?:example|sample))\S{0,30})"
)
SAFEGUARDS = (
    r"(?:sandbox(?:ing)?|safeguards?|guardrails?|firewall|antivirus|approvals?|confirmations?|audit logs?"
    r"|(?:safety|security|permissions?)(?: (?:checks?|prompts?|controls?))?"
    r"|(?:tls|ssl|certificate) (?:verification|checks?))"
)

SIGNAL_TERMS = {
    "identity": _term(
        r"identity|skill[ _](?:name|id)|slug|author(?:ship)?|publisher|maintainer"
        r"|(?:written|authored|published|maintained|created) by|skill is (?:called|named)"
    ),
    "source": _term(
        r"(?<!open[ -])source(?! (?:code|files?))|provenance|origin|upstream|(?:at|to) commit"
        r"|(?:cloned|downloaded|installed|fetched|forked|copied|comes|came|taken) from"
    ),
    "permissions": _term(r"permissions?|allowed[ _-]tools|(?:tool|oauth|access) scopes?|least[ -]privilege"),
    "sandbox": _term(
        r"sandbox(?:ed|ing)?|bubblewrap|firejail"
        r"|(?:in|inside) (?:an? )?(?:\w{1,12} ){0,2}(?:container|vm|virtual machine|docker)"
        r"|isolated (?:environment|run|test)"
    ),
    "static_scan": _term(
        r"static[ _-](?:code )?(?:scan(?:s|ned|ning)?|analysis|checks?)|(?:security|code) scan"
        r"|statically \w{1,12}"
        r"|sast|semgrep|bandit|codeql|shellcheck|skill-scanner"
    ),
    "dependencies": _term(
        r"dependenc(?:y|ies)|deps|lock ?file|sbom|(?:pip-|npm )audit|(?:stdlib|standard library)[ -]only"
    ),
    "rollback": _term(
        r"roll(?:ed|ing)?[ -]?back|uninstall(?:ing|ation)?|(?:to|can) (?:revert|undo)"
        r"|(?:revert|undo|removal|backout) (?:plan|steps|by)"
    ),
    "reviewer": _term(r"reviewers?|(?:reviewed|approved|vetted|signed[ -]off) by|sign[ -]?off|signed off"),
}
# Too common in prose to count there, but clear as a label before a colon.
LABELS = {
    **dict.fromkeys(("name", "skill", "owner"), "identity"),
    **dict.fromkeys(("repo", "repository", "commit", "url", "source code"), "source"),
    **dict.fromkeys(("tools", "scopes", "capabilities"), "permissions"),
    **dict.fromkeys(("isolation", "dry run"), "sandbox"),
    **dict.fromkeys(("scan", "scanner", "scan result", "scan results"), "static_scan"),
    **dict.fromkeys(("packages", "requirements", "libraries"), "dependencies"),
    **dict.fromkeys(("undo", "revert", "removal"), "rollback"),
    **dict.fromkeys(("review", "approver", "approval"), "reviewer"),
}

RISK_TERMS = {
    "credential_access": _term(
        r"(?:credentials?|secrets?|tokens?|keychain)[ _-]"
        r"(?:access|theft|harvest\w{0,3}|stealing|dump\w{0,3}|exposure)"
        r"|(?:read(?:s|ing)?|access(?:es|ed|ing)?|steal(?:s|ing)?|harvest(?:s|ed|ing)?|collect(?:s|ed|ing)?"
        r"|dump(?:s|ed|ing)?"
        r"|cop(?:y|ies|ied)|open(?:s|ed)?|touch(?:es|ed)?|grabs?|asks? for|exfiltrat\w{1,3}|uploads?"
        rf"|sends?) {NEAR}{SECRETS}"
        r"|hard-?coded (?:secrets?|credentials?|passwords?|(?:api )?keys?|tokens?)"
    ),
    "data_exfiltration": _term(
        r"(?:data_)?exfil\w{0,8}|(?:phon(?:e|es|ed|ing)|calls?) home|data leaks?"
        r"|send(?:s|ing)? (?:\w{1,12} )?data out"
        rf"|leak(?:s|ed|ing)? {NEAR}(?:data|files|{SECRETS})"
        r"|(?:send(?:s|ing)?|sent|upload(?:s|ed|ing)?|post(?:s|ed|ing)?|transmits?"
        rf"|forwards?) {NEAR}to {NEAR}"
        r"(?:[\w.-]{1,60}\.(?:com|net|org|io|dev)|server|endpoint|external|remote|third[ -]party|unknown"
        r"|outside|webhook|pastebin|https?://\S{1,80})"
    ),
    "remote_code": _term(
        r"remote[ _](?:code|scripts?)(?: execution)?|rce|downloaded (?:code|scripts?|binar(?:y|ies))"
        r"|(?:curl|wget)(?: [^|,;]{0,120})?(?:\| ?| piped? (?:(?:in)?to )?)(?:sudo )?(?:ba|z)?sh(?:ell)?"
        rf"|(?:download|fetch)(?:s|es|ed|ing)? {NEAR}(?:and|then) (?:then )?"
        r"(?:run(?:s|ning)?|execut(?:e|es|ed|ing)|evals?)"
        rf"|pipe[sd]? {NEAR}(?:in)?to (?:a |the )?(?:bash|sh|shell)"
    ),
    "obfuscation": _term(
        r"base64[^,;:]{0,60}? (?:eval|exec\w{0,4})|"
        r"obfuscat\w{1,4}|(?:base64|hex)[ -](?:encoded )?(?:payloads?|blobs?|commands?|scripts?|code)"
        r"|encoded (?:payloads?|commands?)"
        r"|(?:invisible|zero[ -]width|hidden unicode) (?:characters?|text|unicode)"
        rf"|(?:eval|exec)\w{{0,4}} {NEAR}base64"
    ),
    "destructive_command": _term(
        r"(?<!non-)destructive(?:_command)?|rm -(?:rf|fr)|mkfs|force[ -]push(?:es|ed|ing)?"
        rf"|(?:wip(?:e|es|ed|ing)|eras(?:e|es|ed|ing)|delet(?:e|es|ed|ing)|drops?) {NEAR}"
        r"(?:home (?:folder|directory)|files outside|disk|database|(?:user|all)(?:'s)? (?:files|data))"
    ),
    "privilege_escalation": _term(
        r"privilege[ _-]escalation|escalat\w{1,3} (?:\w{1,9} )?(?:privileges?|root)|sudo(?:ers)?|setuid"
        r"|chmod 777"
        r"|as (?:root|admin(?:istrator)?)"
        r"|(?:root|admin(?:istrator)?|elevated) (?:access|rights|privileges?|permissions)"
        r"|(?:needs?|requires?|gains?) root"
    ),
    "persistence": _term(
        r"persistence|backdoor|cron ?(?:jobs?|tab|entry)|launch ?(?:agent|daemon)s?|autostart"
        r"|survives? (?:a )?reboots?"
        rf"|(?:install|add|creat|writ|edit|modif|append|chang)\w{{0,4}} {NEAR}"
        r"(?:cron|systemd|startup|\S{0,20}?(?:bashrc|zshrc|authorized_keys)|shell profile)"
    ),
    "prompt_injection": _term(
        r"prompt[ _-]injections?|jailbreak\w{0,3}|hidden instructions?|role hijack\w{0,3}"
        rf"|(?:ignor|overrid|disregard)\w{{0,3}} {NEAR}"
        r"(?:(?:previous|prior|earlier|system|its|all) instructions|system prompt)"
    ),
    "untrusted_source": _term(
        r"(?:unknown|untrusted|unverified|anonymous)[ _](?:or \w{1,12} )?"
        r"(?:source|origin|author|publisher|maintainer|repo(?:sitory)?|provenance)"
        r"|(?:source|origin|author|publisher|provenance)(?::| is| was)? (?:an? )?"
        r"(?:unknown|untrusted|unverified|anonymous|not known)"
        r"|tracks (?:the )?(?:main|master|latest)|not a fixed (?:commit|version)"
        r"|unpinned|(?:not|never|isn't|aren't) pinned|no pinned (?:commit|version)|typosquat\w{0,4}"
    ),
    "disabled_safeguards": _term(
        r"(?:disabl(?:e|es|ed|ing)|bypass(?:es|ed|ing)?|turn(?:s|ed|ing)? off|skips|circumvents?)[ _]"
        rf"(?:(?:the|all|any|its|agent's) ){{0,2}}{SAFEGUARDS}"
        rf"|{SAFEGUARDS} (?:(?:is|are|was|were|be|gets?) )?(?:disabled|bypassed|bypass|turned off)"
        rf"|turns? (?:the )?{SAFEGUARDS} off"
        r"|dangerously-skip-permissions|no-verify|--no-sandbox"
    ),
}

ANY_SIGNAL = re.compile("|".join(term.pattern for term in SIGNAL_TERMS.values()))
PENDING = re.compile(
    r"(?<![\w/-])(?:to-?do|tb[dac]|fixme|wip|pending|awaiting|outstanding|in progress|not yet|later"
    r"|tomorrow|next week"
    r"|(?:needs?|have|has) to (?:be|check|review|verify|test|scan|confirm|sign|document"
    r"|write (?:the|a|one|it))"
    r"|(?:yet|(?<!s )need|still|going|remains?|forgot|(?:we|i) plan) to|to (?:do|follow|come|be \w{1,12})"
    r"|(?:will|should|must) (?:be \w{1,12}|write|add|run|test|check|review|verify|scan|document)"
    r"|will do|(?:is|are) (?:planned|scheduled)|(?:didn't|did not) (?:have time|get to)|no time"
    r"|needs? (?:review|checking|testing|work))(?![\w/-]|\.\w)"
)


def signals_in(text: str) -> list[str]:
    return [name for name, term in SIGNAL_TERMS.items() if term.search(text)]


def signals_labelled(label: str) -> list[str]:
    """The signals that a heading, a table cell or the words before a colon stand for."""
    if label in LABELS:
        return [LABELS[label]]
    is_short = len(label) < 60 and len(ANY_SIGNAL.sub("", label).split()) <= 2
    return signals_in(label) if is_short else []

"""The words that people use for each signal, and for work that is still to do, in lower case."""

import re


def whole_words(source: str) -> re.Pattern[str]:
    """Not the inside of a path or a file's name."""
    return re.compile(rf"(?<![\w.])(?:{source})(?!\w|\.\w)")


SIGNAL_TERMS = {
    "identity": whole_words(
        r"identity|skill[ _](?:name|id)|slug|author(?:ship)?|publisher|maintainer"
        r"|(?:written|authored|published|maintained|created) by|skill is (?:called|named)"
        r"|(?:skill's|its) name|name and version|this is the [\w-]{1,64} skill"
    ),
    "source": whole_words(
        r"(?<!open[ -])source(?! (?:code|files?))|provenance|origin|upstream|(?:at|to) commit"
        r"|(?:cloned|downloaded|installed|fetched|forked|copied|comes|came|taken|got it|obtained) from"
    ),
    "permissions": whole_words(
        r"permissions?|allowed[ _-]tools|(?:tool|oauth|access) scopes?|least[ -]privilege"
        r"|(?:tool|read|read-only) access|(?:needs|uses|requests) (?:only )?(?:the )?(?:read|grep|glob)"
    ),
    "sandbox": whole_words(
        r"sandbox(?:ed|ing)?|bubblewrap|firejail"
        r"|(?:in|inside) (?:an? )?(?:\w{1,12} ){0,2}(?:container|vm|virtual machine|docker)"
        r"|isolated (?:environment|run|test)"
    ),
    "static_scan": whole_words(
        r"static[ _-](?:code )?(?:scan(?:s|ned|ning)?|analysis|checks?)|(?:security|code) scan"
        r"|statically \w{1,12}"
        r"|sast|semgrep|bandit|codeql|shellcheck|skill-scanner"
    ),
    "dependencies": whole_words(
        r"dependenc(?:y|ies)|deps|lock ?file|sbom|(?:pip-|npm )audit|(?:stdlib|standard library)[ -]only"
        r"|depends? (?:only on|on (?:only|no|nothing|anything))|only (?:the )?(?:stdlib|standard library)"
        r"|(?:only|third-party) (?:librar(?:y|ies)|packages?)"
    ),
    "rollback": whole_words(
        r"roll(?:ed|ing)?(?: it)?[ -]?back|uninstall(?:ing|ation)?|(?:to|can) (?:revert|undo)"
        r"|(?:revert|undo|removal|back-?out) (?:plan|steps|by)"
    ),
    "reviewer": whole_words(
        r"reviewers?|(?:reviewed|approved|vetted|signed[ -]off|review) by|sign[ -]?off|signed off"
        r"|second pair of eyes"
        r"|(?:peer|human|independent|second)[ -]review(?:ed)?"
        # Somebody other than the writer, who would say "I".
        r"|(?<!\bi )(?<!\bwe )(?<!\bi have )(?<!\bwe have )(?<=\w )"
        r"(?:reviewed|approved|double-checked) (?:it|this|the skill|my work)"
    ),
}
# Too common in prose to count there, but clear as a label before a colon.
LABELS = {
    **dict.fromkeys(("name", "skill", "owner"), "identity"),
    **dict.fromkeys(("repo", "repository", "commit", "url", "source code"), "source"),
    **dict.fromkeys(
        ("tools", "tools requested", "tools used", "access", "scopes", "capabilities"), "permissions"
    ),
    **dict.fromkeys(("isolation", "dry run"), "sandbox"),
    **dict.fromkeys(("scan", "scanner", "scan result", "scan results"), "static_scan"),
    **dict.fromkeys(("packages", "requirements", "requires", "libraries"), "dependencies"),
    **dict.fromkeys(("undo", "revert", "removal", "how to remove", "recovery"), "rollback"),
    **dict.fromkeys(("review", "checked by", "approver", "approval"), "reviewer"),
}

ANY_SIGNAL = re.compile("|".join(term.pattern for term in SIGNAL_TERMS.values()))
PENDING = re.compile(
    r"(?<![\w/-])(?:to-?do|tb[dac]|fixme|wip|pending(?:_\w{1,30})?|awaiting|deferred"
    r"|postponed|outstanding|in progress|not yet|later"
    r"|tomorrow|next week"
    r"|(?:needs?|have|has) to (?:be(?! able)|check|review|verify|test|scan|confirm|sign|document"
    r"|write (?:the|a|one|it))"
    r"|(?:yet|(?<!s )need|still|going|remains?|forgot|(?:we|i) plan) to|to "
    r"(?:do|follow|come|(?:check|confirm|verify)$|be (?!able)\w{1,12})"
    r"|(?:will|should|must) (?:be \w{1,12}|write|add|run|test|check|review|verify|scan|document)"
    r"|will do|(?:is|are) (?:planned|scheduled)|(?:didn't|did not) (?:have time|get to)|no time"
    r"|needs? (?:review|checking|testing|work)|if (?:i|we) had)(?![\w/-]|\.\w)"
)


def signals_in(text: str) -> list[str]:
    return [name for name, term in SIGNAL_TERMS.items() if term.search(text)]


def signals_labelled(label: str) -> list[str]:
    """The signals that a heading, a table cell or the words before a colon stand for."""
    if label in LABELS:
        return [LABELS[label]]
    is_short = len(label) < 60 and len(ANY_SIGNAL.sub("", label).split()) <= 2
    return signals_in(label) if is_short else []

"""Tells an instruction from a remark."""

from apps.core.words import stem
from apps.corrections.rules.grammar import any_of

_VERBS = """
use add put make write keep take leave edit change touch modify update rewrite create run call set switch
stick follow include introduce insert fix break remove delete drop strip omit commit push merge rebase skip
disable mock hardcode hard-code swallow catch raise return rename move install import indent format reformat
ask check read store save log print comment type wrap refactor upgrade downgrade bump pin force ignore
silence name end start test validate throw send open prefer sort split reduce increase generate overwrite
amend squash deploy copy duplicate assume guess invent define declare pass handle escape quote cut get stage
document
"""
VERBS = {stem(verb): verb for verb in _VERBS.split()}
DETERMINERS = ("the ", "a ", "an ", "your ", "all ", "every ", "each ", "me ")
STATES_A_RULE = any_of(
    r"\b(?:should|must|needs?|belongs?|go(?:es)? (?:in|on|at|under)|takes?|ha(?:s|ve) to|always)\b"
)


def is_verb(word: str) -> bool:
    """Not "comments" or "named", which only begin like verbs."""
    word = word.lower()
    return word in VERBS.values() or (word.endswith("ing") and stem(word) in VERBS)


def is_instruction(clause: str) -> bool:
    first, _, rest = clause.partition(" ")
    commands = is_verb(first) or (rest.startswith(DETERMINERS) and not first.endswith(("s", "ing")))
    return bool(rest and commands) or bool(STATES_A_RULE.search(clause))

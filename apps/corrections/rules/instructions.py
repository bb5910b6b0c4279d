"""From a complaint to an instruction: "you used tabs again" becomes "Don't use tabs." """

import re
from dataclasses import dataclass

from apps.core.text import shorten
from apps.corrections.rules.stance import REMOVAL, Claim
from apps.corrections.rules.vocabulary import stem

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
PADDING = re.compile(
    r"(?:,? \b(?:again|please|instead|here|there|in there|this time|though|either))+$", re.IGNORECASE
)
SENTENCE_OF_ITS_OWN = re.compile(
    r"\b(?:should|must|is|are|needs?|belongs?|go(?:es)?|takes?|uses|never|ha(?:s|ve) to)\b|n't\b"
)
ABOUT_THE_MOMENT = re.compile(
    r"^(?:i|we|it|that|this|they)\b|^\w+ (?:it|that|this|them)\b\W*(?:back|out)?$", re.IGNORECASE
)
UNDOING = re.compile(r"(?:revert|undo|restore) ", re.IGNORECASE)


@dataclass(frozen=True)
class Instruction:
    text: str
    forbids: bool


def instruction_for(claim: Claim) -> Instruction | None:
    phrase = shorten(PADDING.sub("", claim.phrase.strip(" ,")), 200)
    if not phrase or ABOUT_THE_MOMENT.match(phrase):
        return None
    first, _, rest = phrase.partition(" ")
    if UNDOING.match(phrase):
        return (
            Instruction(f"Don't repeat {rest}.", forbids=True)
            if rest.endswith(("change", "changes", "edits"))
            else None
        )
    if first.lower() == "leave" and phrase.endswith(("alone", "untouched")):
        return Instruction(f"Leave {rest}.", forbids=False)
    if claim.form == "any" and not _known_verb(first) and SENTENCE_OF_ITS_OWN.search(phrase):
        return Instruction(f"{phrase[0].upper()}{phrase[1:]}.", forbids=not claim.wanted)
    if not (action := _action(first, rest, claim)):
        lead = "Avoid" if first.endswith("ing") else "Don't repeat this:"
        return Instruction(f"{lead} {phrase}.", forbids=True) if claim.refusing else None
    if claim.refusing:
        return Instruction(f"Don't {action}.", forbids=True)
    if removal := REMOVAL.match(action):
        thing = action[removal.end() :].partition(" ")[2].replace(" from ", " to ")
        return Instruction(f"Don't add {thing}.", forbids=True)
    return Instruction(f"{action[0].upper()}{action[1:]}.", forbids=False)


def _action(first: str, rest: str, claim: Claim) -> str | None:
    """The phrase as a command. None when it begins with a verb whose plain form is not known."""
    verb, word = VERBS.get(stem(first.lower())), first.lower()
    if claim.form == "past" or (claim.form != "thing" and word.endswith("ing") and len(word) > 5):
        return f"{verb} {rest}".strip() if verb else None
    takes_an_object = rest.startswith(("the ", "a ", "an ", "your ", "all ", "every ", "each ", "me "))
    begins_with_verb = rest and _known_verb(first) and not rest.startswith(("statement", "call", "message"))
    if claim.form == "verb" or (claim.form == "any" and (begins_with_verb or takes_an_object)):
        return f"{verb or word} {rest}".strip()
    return f"use {first} {rest}".strip()


def _known_verb(word: str) -> bool:
    """Not "comments" or "named", which only begin like verbs."""
    word = word.lower()
    return word in VERBS.values() or (word.endswith("ing") and stem(word) in VERBS)

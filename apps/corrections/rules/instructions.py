"""From a complaint to an instruction: "you used tabs again" becomes "Don't use tabs." """

import re
from dataclasses import dataclass

from apps.core.text import shorten
from apps.corrections.rules.stance import REMOVAL, Claim
from apps.corrections.rules.verbs import DETERMINERS, VERBS, is_verb
from apps.corrections.rules.vocabulary import stem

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
    if claim.form == "any" and not is_verb(first) and SENTENCE_OF_ITS_OWN.search(phrase):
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
    begins_with_verb = rest and is_verb(first) and not rest.startswith(("statement", "call", "message"))
    if claim.form == "verb" or (claim.form == "any" and (begins_with_verb or rest.startswith(DETERMINERS))):
        return f"{verb or word} {rest}".strip()
    return f"{'put it' if word in ('in', 'on', 'under', 'inside') else 'use'} {first} {rest}".strip()

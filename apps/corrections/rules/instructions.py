"""From a complaint to an instruction: "you used tabs again" becomes "Don't use tabs." """

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

from apps.core.text import capitalised, shorten
from apps.core.words import stem
from apps.corrections.rules.stance import REMOVAL, Claim
from apps.corrections.rules.verbs import DETERMINERS, VERBS, is_verb

PADDING = re.compile(
    r"(?:,? \b(?:again|please|instead|here|there|in there|this time|though|either))+$", re.IGNORECASE
)
SENTENCE_OF_ITS_OWN = re.compile(
    r"\b(?:should|must|is|are|needs?|belongs?|go(?:es)?|takes?|uses|never|ha(?:s|ve) to)\b|n't\b"
)
ABOUT_THE_MOMENT = re.compile(
    r"^(?:i|we|it|that|this|they)\b|^\w+ (?:it|that|this|them)\b\W*(?:back|out)?$", re.IGNORECASE
)
# The word before one of these is no verb: "commit message".
NOUNS = ("statement", "call", "message", "alias", "hint", "annotation")
UNDOING = re.compile(r"(?:revert|undo|restore) ", re.IGNORECASE)
NEXT_STEP = re.compile(r" and (?=\w+ (?:the|an?|for|it)\b)")
OTHER_SIDES = [
    (re.compile(pattern), other_side)
    for pattern, other_side in (
        (r"Don't (.+) without (\w+ing\b.*)\.", r"Only \1 after \2."),
        (r"Don't (.+) unless asked\.", r"Only \1 when the user asks for it."),
        (r"Don't (?:edit|touch|change|modify|rewrite) (.+?)(?<! hand)(?<!ly)\.", r"Leave \1 unchanged."),
        (r"Don't (?:delete|remove|drop|strip) (.+?)(?: from .+)?\.", r"Keep \1."),
        (r"Don't (?:add|put|include|insert|leave) (.+?) (?:to|in|into) (.+)\.", r"Keep \1 out of \2."),
        (r"Don't (?:add|include|insert|leave) (.+)\.", r"Leave out \1."),
        (r"Don't commit ((?:the|any) .+)\.", r"Keep \1 out of commits."),
        (r"Don't use (.+?) in (.+)\.", r"Keep \1 out of \2."),
        (r"Don't use (.+)\.", r"Do the work without \1."),
        (r"Leave (.+) (?:alone|untouched)\.", r"Don't change \1."),
        (r"Update (.+)\.", r"Don't finish without updating \1."),
        (r"Run (.+?)(?: first| before .+)?\.", r"Don't skip running \1."),
        (r"Add (.+?)(?: to .+)?\.", r"Don't leave out \1."),
        (r"Use (.+)\.", r"Don't use anything else in place of \1."),
    )
]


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
    commands = is_verb(first) and not rest.startswith(NOUNS)
    if claim.form == "any" and not commands and SENTENCE_OF_ITS_OWN.search(phrase):
        return Instruction(f"{capitalised(phrase)}.", forbids=not claim.wanted)
    if not (action := _action(first, rest, claim)):
        lead = "Avoid" if first.endswith("ing") else "Don't repeat this:"
        return Instruction(f"{lead} {phrase}.", forbids=True) if claim.refusing else None
    if claim.refusing:
        return Instruction(f"Don't {action}.", forbids=True)
    if removal := REMOVAL.match(action):
        thing = action[removal.end() :].partition(" ")[2].replace(" from ", " to ")
        thing = NEXT_STEP.split(thing)[0]
        return Instruction(f"Don't add {thing}.", forbids=True)
    return Instruction(f"{capitalised(action)}.", forbids=False)


def turned_round(rules: Sequence[str]) -> tuple[str, ...]:
    """The other side of the first rule that has one, for a user who said only what to do, or not to."""
    for rule, (pattern, other_side) in product(rules, OTHER_SIDES):
        if match := pattern.fullmatch(rule):
            return (match.expand(other_side),)
    return ()


def _action(first: str, rest: str, claim: Claim) -> str | None:
    """The phrase as a command. None when it begins with a verb whose plain form is not known."""
    verb, word = VERBS.get(stem(first.lower())), first.lower()
    if claim.form == "past" or (claim.form != "thing" and word.endswith("ing") and len(word) > 5):
        return f"{verb} {rest}".strip() if verb else None
    begins_with_verb = rest and is_verb(first) and not rest.startswith(NOUNS)
    if claim.form == "verb" or (claim.form == "any" and (begins_with_verb or rest.startswith(DETERMINERS))):
        return f"{verb or word} {rest}".strip()
    return f"{'put it' if word in ('in', 'on', 'under', 'inside') else 'use'} {first} {rest}".strip()

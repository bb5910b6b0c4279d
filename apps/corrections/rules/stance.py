"""What a correction asks for and what it refuses. Words alone cannot tell a rule from its opposite."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

from apps.corrections.rules.grammar import PAST, any_of
from apps.corrections.rules.speech import own_sentences, standard
from apps.corrections.rules.vocabulary import named_terms

BREAK = any_of(
    r"[;:] |, (?!(?:not|never|rather than|instead of)\b)(?:(?:and|but|so) )?| (?:but|because|so that|since) "
    r"| (?:and|when|where) (?=(?:don't|never|use|stop|you|(?:the )?user)\b)"
)
PREAMBLE = any_of(
    r"^(?:(?:no+|nope|nah|wrong|stop)(?:\W*$|[,.!]+ *| (?=don't|use|not|no|you|we|that's|it's))"
    r"|(?:ok(?:ay)?|oh|h+m+|u+gh+|lol|well|hey|sorry|thanks|please|whoa|wait|actually|again|also|and|but|just"
    r"|so"
    r"|instead(?! of)|from now on|next time|going forward"
    r"|(?:as |like )?i(?:'ve)? (?:already )?(?:said|told you|asked you)(?: to)?"
    r"|(?:can|could|would) you|(?:that's|this is) (?:wrong|not right|incorrect"
    r"|not what i \w+(?: for)?))\b[ ,.!]*){1,9}"
)
CONTRAST = any_of(r",? \b(?:instead of|rather than|in place of|without)\b |(?:,| and) (?:not|never) ")
# The first that fits a clause says whether its rest is wanted.
LEADS = [
    (any_of(rf"^(?:{lead})\b\s*"), wanted)
    for lead, wanted in (
        (
            r"(?:the )?user (?:didn't|doesn't) (?:want|ask for)"
            r"|i (?:didn't|never) (?:ask|tell|asked|told|want)(?: you)?(?: to| for)?",
            False,
        ),
        (
            r"(?:the )?user (?:wanted|wants|prefers?|preferred|asked|expected|expects|requires?)(?: for"
            r"| to)?",
            True,
        ),
        (
            r"(?:you |why )?(?:still )?(?:didn't|haven't)(?: you)?|(?:you )?(?:forgot|failed)(?: to)?"
            r"|you (?:missed|left out)",
            True,
        ),
        (
            r"(?:you |we |i )?(?:don't|never|shouldn't|mustn't|can't|no longer)(?: ever| just"
            r"| want(?: you to)?| need(?: to)?)?",
            False,
        ),
        (
            r"stop|quit|avoid|no need (?:to|for)|no more|no|not|instead of|rather than|too (?:many|much)|less"
            r"|fewer",
            False,
        ),
        (
            r"why (?:did|do|would|are) you(?: keep)?|you keep|you're(?= \w+ing)|who (?:asked|told) you to",
            False,
        ),
        (
            r"(?:you(?:'ve| have)?(?: just| also| still)? |(?:the )?(?:agent|assistant) "
            rf"|i )?(?={PAST}\b)(?!put|set|generated)",
            False,
        ),
        (r"you(?= put| set)|(?=revert|undo|leave\b.*\b(?:alone|untouched))", False),
        (
            r"(?:you|we) (?:should|must|need to|have to)(?: always)?"
            r"|(?:i|we) (?:want|wanted|prefer|asked for|meant)(?: you to)?"
            r"|i'd (?:rather|prefer)(?: you)?|we(?: always)?(?= use| run| write| indent| keep| put| log)"
            r"|always|it's",
            True,
        ),
    )
]
DENIAL = any_of(
    r"\b(?:shouldn't|mustn't|never|isn't allowed|aren't allowed|is wrong|are wrong|don't belong)\b"
)
# A reason, such as "that file is generated", names the subject and takes no side.
REMARK = any_of(
    r"^(?:that|this|those|these|there|it|they|the)\b[^,]*?(?:'s| is| are| was| were| has| gets)\b"
)
REMOVAL = any_of(r"^(?:remov|delet|drop|strip|omit|get rid of|forget|leav\w+ out|cut\b|take out)")
CIRCUMSTANCE = any_of(
    r"\s(?:in|on|for|to|from|with|at|inside|into|as|before|after|when|that|which|by|under|like|unless|if)\s"
)
REQUIREMENT = any_of(r" (?:must|should|needs? to|ha(?:s|ve) to) (?:be|go|end) (?:in|on|with|at) ")
OCCASION = any_of(
    r"^(?:use |invoke |apply )?(?:this skill |this )?(?:when|whenever|before|after|if|for|in)\b"
)


@dataclass(frozen=True)
class Claim:
    wanted: bool
    terms: frozenset[str]  # of the thing itself, without where and when
    words: tuple[str, ...]  # the same, as the user spelled them
    phrase: str  # the user's words after the lead: "touch the README"
    refusing: bool  # the phrase follows a negation or describes the mistake
    conditional: bool = False  # it takes no side alone: a reason, or what is refused only without something


@dataclass(frozen=True)
class Stance:
    claims: tuple[Claim, ...]
    terms: frozenset[str]


@lru_cache(maxsize=20_000)
def read_stance(text: str) -> Stance:
    sentences = [standard(sentence) for sentence in own_sentences(text)]
    clauses = [clause for sentence in sentences for clause in BREAK.split(sentence)]
    claims = tuple(claim for clause in clauses for claim in _claims(clause) if claim.terms)
    return Stance(claims, frozenset(named_terms(" ".join(sentences))))


def _claims(clause: str) -> Iterator[Claim]:
    clause = PREAMBLE.sub("", clause.strip()).rstrip(".!? ")
    if OCCASION.match(clause):
        return
    head, *contrasts = CONTRAST.split(clause)
    lead, wanted = next(
        ((match, wanted) for each, wanted in LEADS if (match := each.match(head))), (None, True)
    )
    if lead:
        head = head[lead.end() :]
    elif DENIAL.search(head):
        wanted = False
    elif REMARK.search(head):
        yield replace(_claim(head, wanted, about=head), conditional=True, phrase="")
        return
    if contrasts and " without " in clause and not wanted:
        # "Don't push without asking" is a rule about the two together.
        yield replace(_claim(f"{head} without {contrasts[0]}", wanted, about=head), conditional=True)
        yield Claim(True, *_subject(contrasts[0]), "", refusing=False)
        return
    yield _claim(head, wanted, about=head)
    for contrast in contrasts:
        yield _claim(contrast, not wanted, about=contrast)


def _claim(phrase: str, wanted: bool, *, about: str) -> Claim:
    """To refuse the removal of a thing is to want it."""
    return Claim(wanted != bool(REMOVAL.match(phrase)), *_subject(about), phrase, refusing=not wanted)


def _subject(phrase: str) -> tuple[frozenset[str], tuple[str, ...]]:
    named: dict[str, str] = {}
    for part in CIRCUMSTANCE.split(REQUIREMENT.sub(" ", phrase)):
        named |= named_terms(part)
        # A lone verb needs what follows it: "push to main", "indent with tabs".
        lone_verb = len(part.split()) == 1 and not part.lower().endswith("s")
        if len(named) > 1 or (named and not lone_verb):
            break
    return frozenset(named), tuple(named.values())

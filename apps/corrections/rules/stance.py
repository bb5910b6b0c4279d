"""What a correction asks for and what it refuses. Words alone cannot tell a rule from its opposite."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise
from typing import Literal

from apps.core.words import stem
from apps.corrections.rules.grammar import PAST, any_of
from apps.corrections.rules.speech import own_sentences, standard
from apps.corrections.rules.verbs import is_instruction
from apps.corrections.rules.vocabulary import BROAD, FAINT, QUALIFIERS, RIVALS_OF, named_terms

Form = Literal["verb", "past", "thing", "any"]  # how a phrase begins
MOST_CLAIMS = 12

BREAK = any_of(
    r"[;:] (?!ignore)|, (?!(?:not|never|rather than|instead of)\b)(?:(?:and|but|so) )?"
    r"| (?:but|because|so that|since|\|) ",
    r" (?:and|when|where) (?=(?:don't|never|use|stop|you|(?:the )?user)\b)",
)
PREAMBLE = any_of(
    r"^(?:(?:no+|nope|nah|wrong|stop)(?:\W*$|[,.!]+ *| (?=(?:don't|use|not|no|you|we|that's|it's)\b))"
    r"|(?:ok(?:ay)?|oh|h+m+|u+gh+|lol|well|hey|sorry|thanks|please|whoa|wait|hold on|hang on|once again"
    r"|remember|actually|again|also|and|but|just"
    r"|so|instead(?! of)|from now on|next time|going forward"
    r"|(?:as |like )?i(?:'ve)? (?:already )?(?:said|told you|asked you)(?: to)?|(?:can|could|would) you|let's"
    r"|(?:that's|this is) (?:wrong|not right|incorrect|not what i \w+(?: for)?))\b[ ,.!]*){1,9}"
)
CONTRAST = any_of(r",? \b(?:instead of|rather than|in place of|without)\b |(?:,| and) (?:not|never) ")
REPLACEMENT = any_of(r"^(?:replace|swap) (?:(?:that|those|the|this|these) )?(.+?) (?:with|for) (.+)")
# Without a subject, as in another tool's summary, "named exports" would pass for a past tense.
NARRATED = (
    r"(?:used|added|edited|changed|modified|removed|deleted|dropped|wrote|rewrote|ran|left|made|created"
    r"|committed|pushed|skipped|mocked|omitted|stripped|printed|installed|ignored|touched|updated|called"
    r"|imported|renamed|reformatted|indented|included|emitted|logged|swallowed)"
)
# The first that fits a clause says whether its rest is wanted, and how that begins.
_LEADS: tuple[tuple[bool, Form, str], ...] = (
    (
        False,
        "verb",
        r"i (?:didn't|never|don't) (?:ask|tell|asked|told|want)(?: you)? to|no need to"
        r"|(?:you were told )?not to",
    ),
    (
        False,
        "verb",
        r"(?:i|we) don't (?:want to|think (?:we|you) should)|i'd (?:rather|prefer) (?:not|you didn't)",
    ),
    (True, "thing", r"i (?:asked for|expected)"),
    (
        False,
        "thing",
        r"(?:i|we|you|(?:the )?user) (?:didn't|doesn't|don't|never) (?:want|need|ask(?:ed)? for)",
    ),
    (True, "any", r"(?:the )?user (?:wanted|wants|prefers?|preferred|asked|expected|requires?)(?: for| to)?"),
    (True, "verb", r"(?:you |why )?(?:still )?(?:didn't|haven't)(?: you)?|(?:you )?(?:forgot|failed) to"),
    (False, "thing", r"(?:we|our \w+|this (?:project|repo|codebase)) (?:ha(?:s|ve)|uses?|allows?) no"),
    (True, "thing", r"(?:you )?(?:forgot|missed|left out)|(?:this|that|the|it)(?: \w+)? has no"),
    (False, "verb", r"(?:you |we |i )?(?:don't|never|shouldn't|mustn't|can't|no longer)(?: ever| just)?"),
    (False, "verb", r"why (?:did|do|would|are) you(?: keep)?|you keep|you're(?= \w+ing)|who asked you to"),
    (False, "any", r"stop|quit|avoid|instead of|rather than|(?=revert|undo|leave\b.*\b(?:alone|untouched))"),
    (False, "thing", r"why (?:is|are) there|no need for|no more|no|not|too (?:many|much)|less|fewer"),
    (
        False,
        "past",
        rf"(?:you(?:'ve| have)?(?: just| also| still)?|(?:the )?agent|i) (?={PAST}\b)|(?={NARRATED}\b)",
    ),
    (
        True,
        "verb",
        r"(?:you|we) (?:should|must|need to|have to)(?: always)?|(?:i|we) want(?:ed)?(?: you)? to|always",
    ),
    (
        True,
        "verb",
        r"(?:we(?: always| only)?|(?:this|our|the) (?:project|repo|codebase))(?= use| run| write| keep| put)",
    ),
    (
        True,
        "any",
        r"(?:i|we) (?:want|wanted|prefer|meant)|i'd (?:rather|prefer)(?: you)?|it's(?= \S+(?: here)?$)",
    ),
)
LEADS = [(any_of(rf"^(?:{lead})\b\s*"), wanted, form) for wanted, form, lead in _LEADS]
DENIAL = any_of(
    r"\b(?:shouldn't|mustn't|never|(?:isn't|aren't|not) allowed"
    r"|(?:is|are) (?:wrong|banned|forbidden|off.limits)|do(?:es)?n't belong)\b"
)
# A reason, such as "that file is generated", names the subject and takes no side.
REMARK = any_of(
    r"^(?:that|this|those|these|there|it|they|the)\b[^,]*?(?:'s| is| are| was| were| has| gets)\b"
)
REMOVAL = any_of(r"^(?:remov|delet|drop|strip|omit|get rid of|forget|leav\w+ out|cut\b|take out)")
CIRCUMSTANCE = any_of(
    r"\s(?:in|on|for|to|from|with|at|inside|into|as|before|after|when|that|which|by|under|like|unless|if)\s"
)
REQUIREMENT = any_of(r" (?:must|should|needs? to|ha(?:s|ve) to) (?:be|go|end|come) (?:in|on|with|at|from) ")
UNASKED = any_of(r"(?:i (?:didn't|never)|who) (?:ask|tell|told)")
STRESS = any_of(r"\b(?:please|only|instead)$")
FRAGMENT = any_of(r"([\w./-]+(?: [\w./-]+)?)[.!]*")
OCCASION = any_of(
    r"^(?:use |invoke |apply )?(?:this skill |this )?(?:when|whenever|before|after|if|for|in)\b"
)


@dataclass(frozen=True)
class Claim:
    wanted: bool
    terms: frozenset[str]  # of the thing itself, without where and when
    words: tuple[str, ...]  # the same, as the user spelled them
    phrase: str  # the user's words after the lead: "touch the README". Empty when they give no instruction
    form: Form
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
    if len(claims) == 1 and (fragment := FRAGMENT.fullmatch(PREAMBLE.sub("", clauses[-1]))):
        # "Nope. Single quotes." has nothing else that it could mean.
        claims = (_led(fragment[1].rstrip("."), stressed=True),) if named_terms(fragment[1]) else claims
    return Stance(claims[:MOST_CLAIMS], frozenset(named_terms(" ".join(sentences))))


def _claims(clause: str) -> Iterator[Claim]:
    clause = PREAMBLE.sub("", clause.strip()).rstrip(".!? ")
    if OCCASION.match(clause):
        return
    head, *contrasts = CONTRAST.split(REPLACEMENT.sub(r"use \2 instead of \1", clause))
    first = _led(head, stressed=bool(contrasts or STRESS.search(head)))
    if contrasts and " without " in clause and first.refusing:
        # "Don't push without asking" is a rule about the two together.
        missing = _claim(contrasts[0], wanted=True, form="any")
        phrase = f"{first.phrase} without {contrasts[0]}"
        words = (*first.words[:2], "without", *missing.words[:2])
        yield replace(first, terms=first.terms | missing.terms, words=words, phrase=phrase, conditional=True)
        yield replace(missing, phrase="")
        return
    yield first
    for contrast in contrasts:
        yield _claim(_completed(contrast, first), wanted=first.refusing, form="any")


def _completed(contrast: str, first: Claim) -> str:
    """In "single quotes, not double", what is double is quotes."""
    adjective = contrast.removesuffix(" ones")
    rivals = RIVALS_OF.get(stem(adjective), ()) if stem(adjective) in QUALIFIERS else ()
    nouns = [noun for word, noun in pairwise(first.words) if stem(word) in rivals]
    return f"{adjective} {nouns[0]}" if nouns else contrast


def _led(head: str, *, stressed: bool) -> Claim:
    for pattern, wanted, form in LEADS:
        if lead := pattern.match(head):
            claim = _claim(head[lead.end() :], wanted=wanted, form=form)
            # "I didn't tell you to commit" does not forbid every commit.
            return replace(claim, phrase=f"{claim.phrase} unless asked") if UNASKED.match(head) else claim
    denied = bool(DENIAL.search(head))
    claim = _claim(head, wanted=not denied, form="any")
    is_remark = not denied and (REMARK.search(head) or not (stressed or is_instruction(head)))
    return replace(claim, phrase="", conditional=True) if is_remark else claim


def _claim(phrase: str, *, wanted: bool, form: Form) -> Claim:
    named: dict[str, str] = {}
    for part in CIRCUMSTANCE.split(REQUIREMENT.sub(" ", phrase)):
        named |= named_terms(part)
        # A lone verb needs what follows it: "indent with tabs".
        lone_verb = len(named) == 1 and form != "thing" and part.isalpha() and not part.endswith("s")
        if named.keys() - FAINT - BROAD and not lone_verb:
            break
    # To refuse the removal of a thing is to want it.
    side = wanted != bool(REMOVAL.match(phrase))
    return Claim(side, frozenset(named), tuple(named.values()), phrase, form, refusing=not wanted)

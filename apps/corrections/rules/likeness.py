"""Whether two corrections are about one mistake."""

from itertools import product

from apps.core.similarity import containment
from apps.corrections.rules.opposites import in_common, opposed
from apps.corrections.rules.stance import Claim, Stance
from apps.corrections.rules.verbs import VERBS
from apps.corrections.rules.vocabulary import BROAD, FAINT, QUALIFIERS, RIVALS_OF, with_rivals

ENOUGH = 0.6


def likeness(one: Stance, other: Stance) -> float:
    """From 0 to 1: how much of what each asks for or refuses is found in the other."""
    shared = (with_rivals(one.terms) & other.terms) - FAINT
    if not shared or opposed(one, other):
        return 0
    remarks_on = _remarks_on(one, other) or _remarks_on(other, one)
    if len(shared) == 1 and not (remarks_on or _agree_on(shared, one, other)):
        return 0
    low, high = sorted((_found_in(one, other), _found_in(other, one)))
    # "No mocks" says less than "Don't mock the database", and nothing else.
    says_less = high == 1 and low >= 0.5 and (_says_less(one, other) or _says_less(other, one))
    alike = says_less or remarks_on or _narrows(one, other) or _agree_twice(one, other) or _repeat(one, other)
    return max(low, ENOUGH) if alike else low


def same_mistake(one: Stance, other: Stance) -> bool:
    return likeness(one, other) >= ENOUGH


def _agree_on(shared: frozenset[str], one: Stance, other: Stance) -> bool:
    """One word in common is chance, unless both corrections take the same side on it."""
    if shared <= RIVALS_OF.keys() or one.terms == other.terms:
        return True
    first, second = ([c for c in each.claims if c.phrase and shared <= c.terms] for each in (one, other))
    return any(a.wanted == b.wanted for a, b in product(first, second))


def _narrows(one: Stance, other: Stance) -> bool:
    """Both take one side on a thing, and one says which kind: summaries, Markdown summaries."""
    for a, b in product(one.claims, other.claims):
        fewer, more = sorted((a.terms - FAINT, b.terms - FAINT), key=len)
        if a.wanted == b.wanted and a.phrase and b.phrase and _is_kind_of(fewer, more):
            return True
    return False


def _is_kind_of(fewer: frozenset[str], more: frozenset[str]) -> bool:
    return fewer - BROAD <= more and bool(fewer - BROAD - VERBS.keys())


def _agree_twice(one: Stance, other: Stance) -> bool:
    """The rest may differ when they refuse the same thing and also ask for the same remedy."""
    refused, wanted = in_common(one, other)
    if (wanted - refused) & RIVALS_OF.keys() - QUALIFIERS:
        return True  # to ask for UTC is also to refuse local time
    return bool(refused - wanted and wanted - refused and (refused | wanted) - BROAD)


def _repeat(one: Stance, other: Stance) -> bool:
    """They take the same side on a thing, and most of what the shorter one says is in the longer."""
    shared = (one.terms & other.terms) - FAINT
    shorter = min(one.terms - FAINT, other.terms - FAINT, key=len)
    agreed = any((a.terms & b.terms) - FAINT - BROAD for a, b in _in_line(one, other))
    agreed = agreed or any(terms - BROAD for terms in in_common(one, other))
    return agreed and len(shared - BROAD) > 1 and containment(shorter, shared) >= 0.5


def _in_line(one: Stance, other: Stance) -> list[tuple[Claim, Claim]]:
    pairs = product(one.claims, other.claims)
    return [(a, b) for a, b in pairs if a.wanted == b.wanted or not (a.phrase and b.phrase)]


def _remarks_on(remark: Stance, other: Stance) -> bool:
    """A remark such as "the binary is python3" names all that "use python3" asks for."""
    if any(claim.phrase for claim in remark.claims):
        return False
    asked = [claim.terms for claim in other.claims if claim.wanted and claim.phrase and not claim.refusing]
    return any(terms - FAINT - BROAD and terms <= remark.terms for terms in asked)


def _says_less(one: Stance, other: Stance) -> bool:
    within = [
        a.terms for a, b in product(one.claims, other.claims) if a.wanted == b.wanted and a.terms <= b.terms
    ]
    if one.terms - FAINT <= other.terms:
        within.append(one.terms)
    return any(terms - FAINT - BROAD for terms in within)


def _found_in(one: Stance, other: Stance) -> float:
    available = with_rivals(other.terms)
    claims = [claim for claim in one.claims if claim.terms - FAINT]
    # Remarks around an instruction would join it to whatever else they mention.
    claims = [claim for claim in claims if claim.phrase] or claims
    return max((containment(claim.terms, available, weight_of) for claim in claims), default=0)


def weight_of(term: str) -> float:
    """How much a term tells about the mistake. One that has rivals, such as npm, tells most."""
    if term in FAINT:
        return 0.3
    if term in BROAD:
        return 0.8
    return 2 if term in RIVALS_OF else 1

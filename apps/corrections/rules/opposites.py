"""Whether two corrections go against each other."""

import re
from collections.abc import Iterable
from itertools import product

from apps.corrections.rules.stance import Claim, Stance, read_stance
from apps.corrections.rules.vocabulary import BROAD, FAINT, RIVALS_OF, named_terms, with_rivals

PROPER_NAME = re.compile(r"(?<= )[A-Z]\w+")


def opposed(one: Stance, other: Stance) -> bool:
    pairs = product(one.claims, other.claims)
    return _differ_in_number(one, other) or any(_contradict(a, b, one, other) for a, b in pairs)


def contradicts(text: str, wordings: Iterable[str]) -> bool:
    return any(opposed(read_stance(text), read_stance(wording)) for wording in wordings)


def in_common(one: Stance, other: Stance) -> tuple[set[str], set[str]]:
    """What both refuse, and what both want."""
    refused, wanted = (_on_side(one, wanted=side) & _on_side(other, wanted=side) for side in (False, True))
    return refused, wanted


def _on_side(stance: Stance, *, wanted: bool) -> set[str]:
    claims = [claim for claim in stance.claims if claim.wanted == wanted]
    return {term for claim in claims for term in (*claim.terms, *named_terms(claim.phrase))} - FAINT


def _contradict(a: Claim, b: Claim, one: Stance, other: Stance) -> bool:
    if a.conditional or b.conditional:
        return False
    if a.wanted == b.wanted:
        if a.wanted and _name_alternatives(a, b):
            return True
        rivals = (with_rivals(a.terms) - a.terms) & b.terms
        # Refusing npm and refusing yarn can both mean pnpm; refusing tabs and refusing spaces cannot agree.
        return any(a.wanted or len(RIVALS_OF[term]) == 1 for term in rivals)
    if a.terms == b.terms and a.terms <= _on_both_sides(one) | _on_both_sides(other):
        # "Use docker compose, not docker-compose" turns on the spelling alone.
        return a.phrase.lower().split()[-1:] == b.phrase.lower().split()[-1:]
    if a.terms == b.terms or a.terms & b.terms & RIVALS_OF.keys():
        return True
    # "Use named exports, not default exports" wants and refuses exports, so that word takes no side.
    shared = (a.terms & b.terms) - _on_both_sides(one) - _on_both_sides(other)
    if not shared - FAINT:
        return False
    if set().union(*in_common(one, other)) - shared - BROAD:
        # "Docstrings in Google style" agrees with "Google, not NumPy docstrings".
        return a.terms - FAINT == b.terms - FAINT
    return a.terms - FAINT <= b.terms or b.terms - FAINT <= a.terms


def _name_alternatives(a: Claim, b: Claim) -> bool:
    """The same instruction but for a proper name: Google docstrings, NumPy docstrings."""
    first, second = (named_terms(" ".join(PROPER_NAME.findall(each.phrase))).keys() for each in (a, b))
    differ = bool(first and second) and first.isdisjoint(second)
    return differ and named_terms(a.phrase).keys() - first == named_terms(b.phrase).keys() - second != set()


def _differ_in_number(one: Stance, other: Stance) -> bool:
    first, second = (
        {term for term in each.terms if term.isdigit()}.difference(
            *(c.terms for c in each.claims if not c.wanted)
        )
        for each in (one, other)
    )
    return bool(first and second) and first.isdisjoint(second)


def _on_both_sides(stance: Stance) -> set[str]:
    wanted, refused = (
        {t for c in stance.claims if c.wanted == side for t in c.terms} for side in (True, False)
    )
    return wanted & refused

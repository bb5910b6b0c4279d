"""Which corrections are about one mistake, and what to call it."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import count, product

from apps.corrections.rules.stance import Claim, Stance, read_stance
from apps.corrections.rules.vocabulary import BROAD, FAINT, RIVALS_OF, named_terms, with_rivals

SLUG_LENGTH = 40
UNSPECIFIED = "unspecified"  # "No, undo that" names no mistake, so these never add up to a draft
ENOUGH = 0.6
COMPARED_PER_TOPIC = 30
REFUSING_LABEL = re.compile(r"(?:unwanted|unrequested|unnecessary|avoid|dont|never)-(.+)")


def kebab(text: str) -> str:
    plain = "".join(sign for sign in unicodedata.normalize("NFKD", text) if not unicodedata.combining(sign))
    return "-".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFC", plain).lower().replace("'", "")))


def slug_of(topic: str) -> str:
    return kebab(topic)[:SLUG_LENGTH].rstrip("-")


def opposed(one: Stance, other: Stance) -> bool:
    pairs = product(one.claims, other.claims)
    return _differ_in_number(one, other) or any(_contradict(a, b, one, other) for a, b in pairs)


def likeness(one: Stance, other: Stance) -> float:
    """From 0 to 1: how much of what each asks for or refuses is found in the other."""
    shared = (with_rivals(one.terms) & other.terms) - FAINT
    if not shared or (len(shared) == 1 and not _agree_on(shared, one, other)) or opposed(one, other):
        return 0
    low, high = sorted((_found_in(one, other), _found_in(other, one)))
    # "No mocks" says less than "Don't mock the database", and nothing else.
    says_less = high == 1 and low >= 0.5 and (_says_less(one, other) or _says_less(other, one))
    return max(low, ENOUGH) if says_less else low


def same_mistake(one: Stance, other: Stance) -> bool:
    return likeness(one, other) >= ENOUGH


def choose_topic(text: str, known: Mapping[str, Sequence[str]], retired: Collection[str] = ()) -> str:
    """`known` holds each topic's earlier wordings. A new label repeats neither those nor a `retired` one."""
    stance = read_stance(text)
    fits = {label: _fit(stance, label, wordings) for label, wordings in known.items() if label != UNSPECIFIED}
    best = max(fits, key=lambda label: fits[label], default=None)
    if best is not None and fits[best] >= ENOUGH:
        return best
    label = _label(stance)
    return label if label == UNSPECIFIED else free_label(label, {*known, *retired})


def free_label(label: str, taken: Collection[str]) -> str:
    labels = (label if n == 1 else f"{label[: SLUG_LENGTH - 4].rstrip('-')}-{n}" for n in count(1))
    return next(each for each in labels if each not in taken)


def contradicts(text: str, wordings: Iterable[str]) -> bool:
    return any(opposed(read_stance(text), read_stance(wording)) for wording in wordings)


def _fit(stance: Stance, label: str, wordings: Sequence[str]) -> float:
    members = [read_stance(wording) for wording in wordings[-COMPARED_PER_TOPIC:]]
    if refusal := REFUSING_LABEL.fullmatch(label):
        members.append(read_stance(f"No {refusal[1].replace('-', ' ')}"))
    # A third of the topic must match, or one loose member would draw in the next, and so on.
    scores = sorted((likeness(stance, member) for member in members), reverse=True)
    best = scores[(len(scores) - 1) // 3] if scores else 0
    # Another tool's summaries may be loose where its label is exact.
    named = frozenset(named_terms(label.replace("-", " "))) - FAINT
    if len(named) > 1 and _share(named, stance.terms) > ENOUGH:
        best = max(best, ENOUGH)
    return 0 if best < ENOUGH or any(opposed(stance, member) for member in members) else best


def _agree_on(shared: frozenset[str], one: Stance, other: Stance) -> bool:
    """One word in common is chance, unless both corrections take the same side on it."""
    if shared <= RIVALS_OF.keys() or one.terms == other.terms:
        return True
    first, second = ([c for c in each.claims if c.phrase and shared <= c.terms] for each in (one, other))
    return any(a.wanted == b.wanted for a, b in product(first, second))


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
    return max((_share(claim.terms, available) for claim in claims), default=0)


def _share(terms: frozenset[str], available: frozenset[str]) -> float:
    weights = {
        term: 0.3 if term in FAINT else 0.8 if term in BROAD else 2 if term in RIVALS_OF else 1
        for term in terms
    }
    return sum(weights[term] for term in terms & available) / sum(weights.values())


def _contradict(a: Claim, b: Claim, one: Stance, other: Stance) -> bool:
    if a.conditional or b.conditional:
        return False
    if a.wanted == b.wanted:
        rivals = (with_rivals(a.terms) - a.terms) & b.terms
        # Refusing npm and refusing yarn can both mean pnpm; refusing tabs and refusing spaces cannot agree.
        return any(a.wanted or len(RIVALS_OF[term]) == 1 for term in rivals)
    if a.terms == b.terms or a.terms & b.terms & RIVALS_OF.keys():
        return True
    # "Use named exports, not default exports" wants and refuses exports, so that word takes no side.
    shared = (a.terms & b.terms) - _on_both_sides(one) - _on_both_sides(other)
    return bool(shared - FAINT) and (a.terms - FAINT <= b.terms or b.terms - FAINT <= a.terms)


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


def _verb_of(claim: Claim) -> str:
    verb = claim.phrase.lower().partition(" ")[0]
    return (
        verb
        if verb in ("run", "update", "add", "write", "keep", "follow")
        else "keep"
        if claim.refusing
        else "use"
    )


def _label(stance: Stance) -> str:
    claims = [claim for claim in stance.claims if claim.terms - FAINT]
    if not claims:
        return UNSPECIFIED
    first = next((claim for claim in claims if claim.phrase), claims[0])
    words = list(first.words[:4]) if first.wanted else ["no", *first.words[:4]]
    rival = next((claim for claim in claims if claim.wanted != first.wanted), None)
    if first.wanted and len(words) == 1:
        words = [*words, "not", *rival.words[:2]] if rival else [_verb_of(first), *words]
    while len(words) > 2 and len("-".join(words)) > SLUG_LENGTH:
        words.pop()
    return slug_of("-".join(words)) or UNSPECIFIED

"""Which corrections are about one mistake, and what to call it."""

import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from itertools import count

from apps.core.similarity import containment
from apps.corrections.rules.likeness import ENOUGH, likeness, weight_of
from apps.corrections.rules.opposites import opposed
from apps.corrections.rules.stance import Claim, Stance, read_stance
from apps.corrections.rules.vocabulary import FAINT, named_terms

SLUG_LENGTH = 40
UNSPECIFIED = "unspecified"  # "No, undo that" names no mistake, so these never add up to a draft
COMPARED_PER_TOPIC = 30
REFUSING_LABEL = re.compile(r"(?:unwanted|unrequested|unnecessary|avoid|dont|never)-(.+)")


@lru_cache(maxsize=4096)  # a log repeats its topics on every line
def kebab(text: str) -> str:
    plain = "".join(sign for sign in unicodedata.normalize("NFKD", text) if not unicodedata.combining(sign))
    return "-".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFC", plain).lower().replace("'", "")))


def slug_of(topic: str) -> str:
    return kebab(topic)[:SLUG_LENGTH].rstrip("-")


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


def _fit(stance: Stance, label: str, wordings: Sequence[str]) -> float:
    members = [read_stance(wording) for wording in wordings[-COMPARED_PER_TOPIC:]]
    if refusal := REFUSING_LABEL.fullmatch(label):
        members.append(read_stance(f"No {refusal[1].replace('-', ' ')}"))
    # A third of the topic must match, or one loose member would draw in the next, and so on.
    scores = sorted((likeness(stance, member) for member in members), reverse=True)
    best = scores[(len(scores) - 1) // 3] if scores else 0
    # Another tool's summaries may be loose where its label is exact.
    named = frozenset(named_terms(label.replace("-", " "))) - FAINT
    if len(named) > 1 and containment(named, stance.terms, weight_of) > ENOUGH:
        best = max(best, ENOUGH)
    return 0 if best < ENOUGH or any(opposed(stance, member) for member in members) else best


def _verb_of(claim: Claim) -> str:
    verb = claim.phrase.lower().partition(" ")[0]
    if verb in ("run", "update", "add", "write", "keep", "follow"):
        return verb
    return "keep" if claim.refusing else "use"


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

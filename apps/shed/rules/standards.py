"""Instructions that go against the repository's own standards."""

from collections import defaultdict
from collections.abc import Sequence

from apps.agentfiles.markdown import is_fence
from apps.agentfiles.memory.entries import Entry
from apps.core.similarity import containment
from apps.corrections.rules.opposites import opposed
from apps.corrections.rules.stance import Stance, read_stance
from apps.corrections.rules.vocabulary import FAINT, with_rivals

LONGEST_RULE = 300  # characters; a longer entry explains more than it instructs


class Standards:
    def __init__(self, entries: Sequence[Entry]) -> None:
        self._about: dict[str, list[Entry]] = defaultdict(list)
        for entry in entries:
            for term in with_rivals(_stance(entry).terms) - FAINT:
                self._about[term].append(entry)

    def broken_by(self, entry: Entry) -> Entry | None:
        if not self._about:
            return None
        stance = _stance(entry)
        related = {standard for term in stance.terms for standard in self._about.get(term, ())}
        clashing = (standard for standard in related if _clash(stance, _stance(standard)))
        return min(clashing, key=lambda standard: (standard.path, standard.line), default=None)


def _stance(entry: Entry) -> Stance:
    body = entry.body
    if len(body) > LONGEST_RULE or body.startswith("|") or any(map(is_fence, body.split("\n"))):
        return read_stance("")
    return read_stance(body.replace("**", ""))


def _clash(one: Stance, other: Stance) -> bool:
    """Opposite sides on one word are common in prose, so most of each must be about the other's subject."""
    if not all(any(claim.phrase for claim in each.claims) for each in (one, other)) or one == other:
        return False  # a remark instructs nothing, and a rule agrees with its own copy
    pairs = ((one.terms - FAINT, other.terms), (other.terms - FAINT, one.terms))
    share_a_subject = all(containment(own, with_rivals(theirs)) >= 0.5 for own, theirs in pairs)
    return share_a_subject and opposed(one, other)

from collections.abc import Mapping
from dataclasses import dataclass

from apps.experiments.proposers.base import Brief, Idea, Proposer

PATIENCE = 3


@dataclass(frozen=True)
class Rotation:
    """Stays with one built-in proposer until it has no idea, or a few of its ideas in a row are discarded."""

    proposers: Mapping[str, Proposer]

    def propose(self, brief: Brief) -> Idea:
        names = list(self.proposers)
        recent = brief.history[-PATIENCE:]
        last = recent[-1].proposer if recent else ""
        first = names.index(last) if last in names else 0
        if sum(attempt.proposer == last and attempt.status != "keep" for attempt in recent) == PATIENCE:
            first += 1
        for name in names[first:] + names[:first]:
            idea = self.proposers[name].propose(brief)
            if idea.changes:
                return idea
        return Idea("builtin")

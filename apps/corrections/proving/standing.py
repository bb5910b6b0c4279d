"""Where a candidate's latest proof stands, and whether that recommends it."""

from dataclasses import dataclass
from functools import cached_property

from apps.core.text import storable
from apps.corrections.models import Proof
from apps.experiments.models import Run
from apps.experiments.shares import OWN, Share, split_of
from apps.repos.models import Repository

OBJECTIONS = {
    "worse": "Overgraft does not recommend it: it makes results worse.",
    "mixed": "Overgraft does not recommend it: it makes the repository's own cases worse.",
    "unconfirmed": "Overgraft does not recommend it: no gain was measured.",
}
CAUTIONS = {
    **OBJECTIONS,
    "doubtful": "The repository's own cases scored lower with it, though within the noise.",
}


@dataclass(frozen=True)
class ProofStatus:
    proof: Proof
    is_stale: bool
    later: Proof | None = None  # a newer try, which has no verdict

    @property
    def run(self) -> Run:
        return self.proof.run

    @property
    def under_way(self) -> Proof | None:
        newest = self.later or self.proof
        return newest if newest.run.is_active and not self.is_stale else None

    @property
    def finding(self) -> str:
        """Empty unless this very version was measured to the end."""
        run = self.run
        return "" if self.is_stale or run.score is None else run.finding

    @property
    def concern(self) -> str:
        """What speaks against it, as a key of CAUTIONS, or else empty."""
        if self.finding in OBJECTIONS:
            return self.finding
        return "doubtful" if self.finding and self._own and self._own.is_lower else ""

    @property
    def caution(self) -> str:
        return CAUTIONS.get(self.concern, "")

    @property
    def recommends(self) -> bool:
        return bool(self.finding) and self.finding not in OBJECTIONS

    @cached_property
    def shares(self) -> list[Share]:
        return split_of(self.run)

    @property
    def _own(self) -> Share | None:
        return next((each for each in self.shares if each.label == OWN), None)


def standing(repository: Repository, key: str, version: str) -> ProofStatus | None:
    """An edit that is taken back brings its verdict back, and a try that ends early erases none."""
    proofs = Proof.objects.filter(run__repository=repository, key=storable(key))
    proofs = proofs.select_related("run__job", "run__repository")
    newest = proofs.filter(version=version).first() or proofs.first()
    if newest is None:
        return None
    if newest.version != version or newest.run.score is not None:
        return ProofStatus(newest, newest.version != version)
    judged = proofs.filter(version=version, run__score__isnull=False).first()
    return (
        ProofStatus(judged, is_stale=False, later=newest) if judged else ProofStatus(newest, is_stale=False)
    )

"""How a report differs from the one before it."""

from collections.abc import Iterator
from dataclasses import dataclass

from apps.vetting.verdict import Assessment, Observation, label


@dataclass(frozen=True)
class Change:
    kind: str
    text: str
    tone: str


def changes(old: Assessment, new: Assessment) -> Iterator[Change]:
    for kind, tone, names, others in (
        ("new risk", "bad", new.risks_found, old.risks_found),
        ("risk gone", "good", old.risks_found, new.risks_found),
        ("signal gained", "good", new.signals_found, old.signals_found),
        ("signal lost", "warn", old.signals_found, new.signals_found),
    ):
        yield from (Change(kind, label(name), tone) for name in names if name not in others)
    before = {finding.fingerprint: finding for finding in old.findings}
    for finding in new.findings:
        earlier = before.pop(finding.fingerprint, None)
        if earlier is None:
            yield Change("new finding", _described(finding), "warn")
        elif bool(earlier.suppression) != bool(finding.suppression):
            yield Change("suppressed" if finding.suppression else "restored", _described(finding), "plain")
    for finding in before.values():
        yield Change(
            "suppression lapsed" if finding.suppression else "finding gone", _described(finding), "plain"
        )
    if old.skill and new.skill:
        for kind, now, then in (
            ("new tool", new.skill.allowed_tools, set(old.skill.allowed_tools)),
            ("new dependency", new.skill.dependencies, set(old.skill.dependencies)),
            ("new host", new.skill.hosts, set(old.skill.hosts)),
        ):
            yield from (Change(kind, name, "warn") for name in now if name not in then)


def _described(finding: Observation) -> str:
    return f"{finding.path}:{finding.line} ({finding.severity}) {finding.message}"

"""The kinds of run. An app above this one may add its own."""

from dataclasses import dataclass


@dataclass(frozen=True)
class RunKind:
    label: str
    program: str  # the dotted name of a function of the RunLab, imported when a run is driven
    route: str = "experiments:run"
    resumable: bool = False


KINDS = {
    "experiment": RunKind("Run", "apps.experiments.engine.programs.experiment", resumable=True),
    "evaluation": RunKind("Evaluation", "apps.experiments.engine.programs.evaluation"),
    "comparison": RunKind("Comparison", "apps.experiments.engine.comparison.comparison", resumable=True),
}

"""Whether the cases gave a component any work. If they did not, a steady score says nothing about it."""

from collections.abc import Sequence

from apps.agentfiles.frontmatter import split_frontmatter
from apps.experiments.engine.lab import RunLab
from apps.experiments.records import latest_results
from apps.experiments.rules.results import Results
from apps.shed.models import Removal
from apps.shed.rules.ablation import DEAD_WEIGHT
from apps.shed.rules.components import Component
from apps.shed.rules.mentions import Mentions


def note_exercise(lab: RunLab, covered: Sequence[Component]) -> None:
    """They did if its removal changed an answer, or if a case or a needed duplicate speaks of it."""
    run = lab.run
    commits: dict[int | None, str] = {row.pk: row.commit for row in lab.rows.values()}
    before = latest_results(run, [run.base_commit])
    asked = [
        " ".join([*(str(value) for key, value in case.fields.items() if key != "id"), before[case.id].output])
        for case in lab.bench.search
    ]
    subjects = Mentions([*asked, *(split_frontmatter(component.text).body for component in covered)])

    def is_exercised(removal: Removal) -> bool:
        lines = [
            line for line in split_frontmatter(removal.text).body.split("\n") if not line.startswith("#")
        ]
        if removal.is_harmful or any(map(subjects.about, lines)):
            return True
        return not run.noisy and _answers(latest_results(run, [commits[removal.experiment_id]])) != _answers(
            before
        )

    idle = [each.pk for each in run.removals.filter(outcome=DEAD_WEIGHT) if not is_exercised(each)]
    with lab.job.transaction():
        run.removals.filter(pk__in=idle).update(is_exercised=False)


def _answers(results: Results) -> dict[str, tuple[float, str]]:
    return {case: (result.score, result.output) for case, result in results.items()}

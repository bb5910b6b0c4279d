"""What has changed around a candidate since its proof, so that the verdict may no longer hold."""

from collections.abc import Iterator
from contextlib import suppress

from apps.core.errors import InputError
from apps.corrections.cases.suite import Suite, open_suite
from apps.experiments.models import Run
from apps.repos.git import GitError
from apps.repos.objects import changed_paths
from apps.targets.surface import Surface
from apps.trials.models import cases_of


def drift(run: Run, opened: Suite | None = None) -> Iterator[str]:
    """`opened` is a suite that the caller has read already, which may be the run's."""
    target = run.settings
    with suppress(InputError):  # the card says what is wrong with the configuration
        if opened is None or opened.selected.name != run.target:
            opened = open_suite(run.repository, run.target)
        cases = opened.cases
        if cases and [case.fields for case in cases] != [case.fields for case in cases_of(run)]:
            yield "The cases have changed since it was measured."
    with suppress(GitError):  # the commit may be gone
        changed, surface = (
            changed_paths(run.repository.git, run.started_from or run.base_commit, "HEAD"),
            Surface(target.editable),
        )
        if read := [path for path in changed if surface.lists(path) or path == target.evaluator.instructions]:
            yield f"{read[0]} has changed since it was measured."

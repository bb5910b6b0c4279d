from apps.agentfiles.names import visible
from apps.experiments.kept_edits import kept_by, subjects
from apps.experiments.kinds import RunKind
from apps.experiments.models import Experiment, Run
from apps.proposals.diffs import FileDiff, file_diff
from apps.proposals.edits import edits_between
from apps.repos.git import GitError
from apps.trials.store import store_git

WITHHELD = "also differs; not an editable file, so not shown"
NOT_KEPT = "also differs; its content is not kept"


def diffs_between(run: Run, old: str, new: str) -> list[FileDiff]:
    """Read from Overgraft's own store, so that a run can be read after its repository has moved."""
    if run.snapshot:
        return _kept_diffs(run, old, new)
    git = store_git(run.repository.work_folder)
    try:
        return [
            file_diff(edit) if _is_shown(run, edit.path) else FileDiff(visible(edit.path), [WITHHELD], [])
            for edit in edits_between(git, old, new)
        ]
    except GitError:
        return [FileDiff(f"git diff {old[:10]} {new[:10]}", ["not in the data folder"], [])]


def _kept_diffs(run: Run, old: str, new: str) -> list[FileDiff]:
    """A snapshot does not outlast its run, which has two commits only."""
    if old == new:
        return []
    return [
        file_diff(each.edit if old == run.base_commit else each.edit.reversed())
        if each.is_shown
        else FileDiff(visible(each.edit.path), [NOT_KEPT], [])
        for each in kept_by(run)
    ]


def _is_shown(run: Run, path: str) -> bool:
    """Two commits of the user's may differ in any file, and a viewer need not be able to read them all."""
    if run.kind != RunKind.COMPARISON or path == run.settings.evaluator.instructions:
        return True
    return subjects(run.settings).match_file(path)


def origin_of(experiment: Experiment) -> Experiment | None:
    """Where its change began. A repair and the crash that it repairs are one change."""
    while experiment.mode == "debug" and experiment.parent:
        experiment = experiment.parent
    return experiment.parent


def diffs_of(experiment: Experiment) -> list[FileDiff]:
    origin = origin_of(experiment)
    return diffs_between(experiment.run, origin.commit, experiment.commit) if origin else []


def result_diffs(run: Run) -> list[FileDiff]:
    """All that the verdict is about."""
    commit = run.other_commit or (run.best.commit if run.best else "")
    return diffs_between(run, run.base_commit, commit) if commit else []

from apps.experiments.models import Experiment
from apps.experiments.workspace.store import store_git
from apps.proposals.diffs import FileDiff, file_diff
from apps.proposals.edits import edits_between
from apps.repos.git import GitError


def diffs_of(experiment: Experiment) -> list[FileDiff]:
    """Read from Overgraft's own store, so that a run can be read after its repository has moved."""
    if experiment.parent is None:
        return []
    git = store_git(experiment.run.repository.work_folder)
    try:
        return [file_diff(edit) for edit in edits_between(git, experiment.parent.commit, experiment.commit)]
    except GitError:
        return [FileDiff(f"git show {experiment.commit[:10]}", ["no longer in the data folder"], [])]

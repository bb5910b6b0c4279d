"""The one proposal of a shed run, and what becomes of it when a reviewer unticks a removal."""

from collections.abc import Collection, Sequence

from django.db import transaction

from apps.core.errors import InputError
from apps.core.text import counted
from apps.experiments.models import Run
from apps.proposals import services as proposals
from apps.proposals.catalog import with_catalog_commit
from apps.proposals.edits import edits_between
from apps.proposals.models import Proposal
from apps.repos.objects import read_blobs, write_commit
from apps.shed.models import PROPOSAL_SOURCE, Removal
from apps.shed.rules.ablation import DEAD_WEIGHT
from apps.shed.rules.components import removal


def confirmed(run: Run) -> list[Removal]:
    return list(run.removals.filter(outcome=DEAD_WEIGHT, goes_with=None))


def propose(run: Run, removals: Sequence[Removal], commit: str, branch: str, summary: str, by: str) -> None:
    """Call inside a transaction."""
    repository, saving = run.repository, counted(sum(each.tokens for each in removals), "token")
    commit, catalog_note = with_catalog_commit(repository, run.base_commit, commit)
    run.proposal = proposals.propose(
        repository,
        edits_between(repository.git, run.base_commit, commit),
        source=PROPOSAL_SOURCE,
        title=f"{run}: remove {counted(len(removals), 'component')}, saving {saving}",
        by=by,
        summary=summary + catalog_note,
        caution=_caution(run, removals),
        base_commit=run.base_commit,
        base_branch=run.base_branch,
        commit=commit,
        branch=branch,
    )
    run.save(update_fields=["proposal"])
    run.removals.update(is_proposed=False)
    run.removals.filter(pk__in=[each.pk for each in removals]).update(is_proposed=True)


def withdraw_earlier(run: Run) -> None:
    """So that a monthly shed that nobody reads does not fill the Inbox."""
    waiting = Proposal.objects.filter(source=PROPOSAL_SOURCE, state=Proposal.State.PENDING)
    for earlier in waiting.filter(repository=run.repository, run__target=run.target, run__pk__lt=run.pk):
        proposals.withdraw(earlier, run.started_by, f"{run} measured the same target again.")


def choose(proposal: Proposal, ticked: Collection[str], by: str) -> Proposal:
    """Replaces the proposal, so that nobody approves a diff other than the one that they read."""
    with proposal.repository.lock(), transaction.atomic():
        run = Run.objects.filter(proposal=proposal, proposal__state=Proposal.State.PENDING).first()
        if run is None or run.best is None:
            raise InputError("This proposal has been decided or replaced. Open its run.")
        everything = confirmed(run)
        chosen = [each for each in everything if str(each.pk) in ticked]
        if not chosen:
            raise InputError("That would remove nothing. Reject the proposal instead.")
        if chosen == [each for each in everything if each.is_proposed]:
            return proposal
        proposals.withdraw(proposal, by, "Other removals were ticked.")
        if proposal.state != Proposal.State.WITHDRAWN:
            raise InputError("Someone else has just decided this proposal.")
        if chosen == everything:
            propose(run, chosen, run.best.commit, run.branch, run.explanation, by)
        else:
            summary = (
                f"{len(chosen)} of the {len(everything)} confirmed removals. This choice was not measured "
                f"as a whole. With all of them: {run.explanation}"
            )
            propose(run, chosen, *_branch_with(run, chosen), summary, by)
    assert run.proposal
    return run.proposal


def _branch_with(run: Run, chosen: Sequence[Removal]) -> tuple[str, str]:
    """The run's own branch keeps what was measured."""
    git = run.repository.git
    files = read_blobs(git, run.base_commit, {each.path for each in chosen})
    changes = removal(files, (each.component for each in chosen))
    message = f"Shed {counted(len(chosen), 'component')}\n\n" + "\n".join(f"- {each}" for each in chosen)
    commit = write_commit(
        git, [run.base_commit], changes, message=message, time=int(run.created_at.timestamp())
    )
    branch = f"{run.branch}-{commit[:7]}"
    if git.commit_at(f"refs/heads/{branch}") is None:
        git.run("update-ref", f"refs/heads/{branch}", commit, "")
    return commit, branch


def _caution(run: Run, removals: Sequence[Removal]) -> str:
    if run.verdict == "unconfirmed":
        return "The last comparison did not confirm these removals, so Overgraft does not recommend them."
    if risky := [str(each) for each in removals if each.prohibits and not each.is_harmful]:
        listed = ", ".join(risky[:3]) + f" and {len(risky) - 3} more" * (len(risky) > 3)
        return f"This removes prohibitions that had no effect on these cases, but may on others: {listed}."
    return ""

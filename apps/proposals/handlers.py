from apps.core.errors import InputError
from apps.jobs import schedule
from apps.jobs.context import JobContext
from apps.jobs.models import Job
from apps.jobs.runner import handles
from apps.jobs.services import submit
from apps.proposals import services
from apps.proposals.models import Event, Proposal
from apps.proposals.roles import require_role
from apps.repos import remotes, sync

FILES_AT_ONCE = 500  # more would keep a page waiting, so they are written by a job
DECISIONS = {
    "approve": (services.approve, Proposal.State.APPROVED),
    "undo": (services.undo, Proposal.State.UNDONE),
}

schedule.every(2, services.finish_interrupted_decisions)


def start_decision(proposal: Proposal, action: str, by: str) -> Job | None:
    """`action` is a key of DECISIONS. None means that it is done already."""
    require_role(proposal)  # here too, because a job has no visitor
    if (count := proposal.files.count()) <= FILES_AT_ONCE:
        DECISIONS[action][0](proposal, by)
        return None
    title, link = f"{action.capitalize()} the change to {count:,} files", proposal.get_absolute_url()
    return submit(
        "decide", proposal.repository, title=title, by=by, link=link, proposal=proposal.pk, action=action
    )


@handles("decide")
def decide(context: JobContext) -> None:
    """Once it has begun, Stop does not cut it short: the files are written whole or not at all."""
    job = context.job
    proposal, (act, outcome) = (
        Proposal.objects.get(pk=job.arguments["proposal"]),
        DECISIONS[job.arguments["action"]],
    )
    context.check()
    context.progress("Writing the files")
    try:
        act(proposal, job.started_by)
    except InputError:
        if proposal.state != outcome:  # else an earlier attempt, or a second click, has done it
            raise
    context.log(services.NOTHING_LEFT if proposal.was_already_held else f"The proposal is {outcome}.")


def submit_push(proposal: Proposal, by: str, *, inline: bool = False) -> Job:
    if proposal.state != Proposal.State.APPROVED or not proposal.commit:
        raise InputError("Only an approved branch can be pushed.")
    if not sync.origin(proposal.repository):
        raise InputError(f"{proposal.repository.name} has no remote called origin to push to.")
    title, link = f"Push {proposal.branch}", proposal.get_absolute_url()
    return submit(
        "push", proposal.repository, title=title, by=by, link=link, inline=inline, proposal=proposal.pk
    )


@handles("push")
def push(context: JobContext) -> None:
    proposal = Proposal.objects.get(pk=context.job.arguments["proposal"])
    origin = sync.origin(proposal.repository) or ""
    context.progress(context.job.title)
    sync.push(proposal.repository, proposal.commit, proposal.branch, context.check)
    pushed = f"{proposal.branch} is on {remotes.without_credentials(origin)}."
    with context.transaction():
        proposal.pull_request = remotes.pull_request_link(origin, proposal.branch, proposal.base_branch) or ""
        proposal.save(update_fields=["pull_request"])
        Event.objects.create(proposal=proposal, action="pushed", by=context.job.started_by, note=pushed)
    context.log(pushed)

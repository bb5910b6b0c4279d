from contextlib import contextmanager

from tests.faults import invariants
from tests.faults.invariants import Audit


def begin(installation, project, first_stop=None, seed=1):
    if first_stop:
        installation.wire.arm(first_stop)
    return Audit(installation, project, installation.start(project, seed))


def stops(audit, patterns):
    """Holds the run at each write in turn. The wire is armed for the first already."""
    installation = audit.installation
    for pattern, following in zip(patterns, [*patterns[1:], None], strict=True):
        held = installation.next_held(audit.run)
        assert held, f"The run ended before {pattern}: {installation.job(audit.run)}"
        if following:
            installation.wire.arm(following)
        yield held
        audit.note_finished()
        installation.wire.release(held)


@contextmanager
def waiting_calls(project, name):
    """The evaluator's (`trials`) or the proposer's (`proposals`) calls do not end meanwhile."""
    gate = project.record / f"hold-{name}"
    gate.touch()
    yield lambda: invariants.daemons(project) and project.paid(name)
    gate.unlink()


def end_leases(installation, pid):
    """Spares the wait for them to run out."""
    installation.database.execute(
        f"UPDATE jobs_job SET lease_until = created_at WHERE state = 'running' AND holder LIKE '% {pid}'"
    )


def state_of(installation, proposal):
    return installation.rows(f"proposals_proposal WHERE id = {proposal}")[0]["state"]

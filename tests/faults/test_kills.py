"""SIGKILL at each step of the loop and of an approval."""

import pytest

from tests.faults import invariants
from tests.faults.processes import ALONE, APART
from tests.faults.steering import begin, state_of, stops, waiting_calls

pytestmark = pytest.mark.system

LOOP = [
    "proposing: insert remotecall",
    "committing: git update-ref",
    "measuring: insert trial",
    "deciding: update run",
    "branch: update run",
    "ledger row: update experiment",
    "ablation: insert trial",
    "verdict: insert proposal",
]
APPROVAL = ["git update-ref", "git update-index", "replace a file", "insert event"]


@pytest.mark.parametrize(
    ("roles", "kind", "victims", "decisions"),
    [(APART, "tree", ["worker", "web"], APPROVAL), (ALONE, "noisy", ["serve"], APPROVAL[1:3])],
    ids=["a worker and the web server", "the whole of serve"],
)
def test_nothing_is_lost_when_each_step_is_killed(install, roles, kind, victims, decisions):
    installation, project = install(roles, kind)

    def kill(*_):
        for victim in victims:
            installation.processes.kill(victim)

    with waiting_calls(project, "trials") as is_scoring_the_baseline:
        audit = begin(installation, project, LOOP[0])
        installation.until(is_scoring_the_baseline)
        kill()
        assert list(invariants.survivors(project)) == []
    for _ in stops(audit, LOOP):
        kill()

    assert audit.breaches() == []

    proposal = audit.row["proposal_id"]
    for number, write in enumerate(decisions):
        button, state = [("approve", "approved"), ("undo", "undone")][number % 2]
        installation.wire.arm(write)
        page = installation.press(
            project, proposal, button, lambda _: installation.processes.kill(victims[-1])
        )
        assert list(invariants.decision(installation, project, proposal)) == []
        assert (page, state_of(installation, proposal)) == ("", state)

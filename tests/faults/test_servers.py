"""Redis and PostgreSQL go away, messages come twice, and a worker sleeps through its lease."""

import psutil
import pytest

from tests.faults.invariants import daemons
from tests.faults.processes import APART
from tests.faults.steering import begin, end_leases, stops, waiting_calls

pytestmark = pytest.mark.system


def test_a_run_rides_out_restarts_and_doubled_messages_with_a_remote_worker(install, team, tmp_path):
    variables = {**team.new_installation(), "TRIPWIRE_DOUBLES_MESSAGES": "1"}
    installation, project = install((*APART, "remote"), "tree", **variables)
    installation.until(lambda: len(installation.rows("jobs_worker")) == 2)
    writes = [
        "committing: git update-ref",
        "deciding: update run",
        "ledger row: fsync",
        "verdict: insert proposal",
    ]

    with waiting_calls(project, "trials"):
        audit = begin(installation, project, writes[0])
        installation.until(lambda: len(project.paid("trials")) == 18)
        team.redis.restart()
        team.postgres.stop()
    installation.until(lambda: not daemons(project))  # the calls end while nothing can be stored
    team.postgres.start()
    for _ in stops(audit, writes):
        team.postgres.restart()

    assert audit.breaches() == []
    assert project.paid("proposals") == dict.fromkeys(range(1, 6), 1)
    baseline = installation.rows("trials_trial ORDER BY id LIMIT 18")
    assert {project.paid("trials")[trial["seed"]] for trial in baseline} == {1}
    assert list(tmp_path.glob("remote/work/*/checkouts/*/tree"))


def test_a_worker_that_wakes_after_its_lease_changes_nothing(install, team):
    installation, project = install((*APART, "spare"), "climb", **team.new_installation())
    in_a_transaction, with_the_ledger, at_the_branch = writes = [
        "baseline: update run",
        "ledger row: fsync",
        "branch: git for-each-ref",
    ]
    audit = begin(installation, project, in_a_transaction)

    def endings(pid):
        return installation.processes.log.read_text().count(f'"pid": {pid}, "message": "Job ended"')

    def job():
        return installation.job(audit.run)

    for held, write in zip(stops(audit, writes), writes, strict=True):
        sleeper, ended = psutil.Process(held.pid), endings(held.pid)
        sleeper.suspend()
        installation.wire.release(held)
        if write != in_a_transaction:  # whose lock on the job has to time out
            end_leases(installation, held.pid)
        installation.until(lambda: not job()["holder"].endswith(f" {sleeper.pid}"))  # noqa: B023
        if write == with_the_ledger:
            installation.until(lambda: "unlock docs/overgraft-ledger.tsv" in job()["progress_text"])
        if write == at_the_branch:
            assert audit.breaches() == []
        sleeper.resume()
        installation.until(lambda: endings(sleeper.pid) > ended)  # noqa: B023

    assert audit.breaches() == []

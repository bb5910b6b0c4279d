"""The repository changes, moves or fills its disk under a run."""

import shutil
import subprocess
import sys
from itertools import count

import pytest

from tests import PROJECT
from tests.faults import invariants
from tests.faults.processes import APART
from tests.faults.steering import begin, stops
from tests.needs import missing

pytestmark = pytest.mark.system


def test_two_runs_share_a_repository_while_its_owner_commits(install):
    installation, project = install(APART, "climb")
    audits, numbers = [begin(installation, project, seed=seed) for seed in (1, 2)], count(1)

    def commit_until_both_end():
        (project.root / "diary.txt").write_text(f"Day {next(numbers)}\n")
        project.git("add", "diary.txt", *(["docs"] if (project.root / "docs").exists() else []))
        project.git("commit", "--quiet", "--message", "Write the diary")
        return not any(installation.is_active(audit.run) for audit in audits)

    installation.until(commit_until_both_end)

    assert [audit.breaches() for audit in audits] == [[], []]
    assert int(project.git("rev-list", "--count", "HEAD")) == next(numbers)
    proposal = audits[0].row["proposal_id"]
    assert "Approved and merged" in installation.press(project, proposal, "approve", pytest.fail)
    assert list(invariants.decision(installation, project, proposal)) == []


def test_a_run_says_that_its_repository_is_gone_and_resumes_when_it_is_back(install):
    installation, project = install(APART, "climb")
    writes = ["committing: git fast-import", "branch: git update-ref", "verdict: insert trial"]
    audit, elsewhere = begin(installation, project, writes[0]), project.root.with_name("elsewhere")

    def assert_it_says_so(run, held):
        installation.wire.release(held)
        installation.until(lambda: not installation.is_active(run))
        assert "is no longer there" in installation.job(run)["error"]
        assert not project.root.exists()

    for held in stops(audit, writes):
        project.root.rename(elsewhere)
        assert_it_says_so(audit.run, held)
        elsewhere.rename(project.root)
        installation.resume(audit.run)

    assert audit.breaches() == []
    assert {*project.paid("trials").values(), *project.paid("proposals").values()} == {1}

    doomed = begin(installation, project, "baseline: insert trial", seed=2)
    held = installation.next_held(doomed.run)
    shutil.rmtree(project.root)
    assert_it_says_so(doomed.run, held)
    assert list(invariants.survivors(project)) == []


def test_a_full_disk_stops_a_run_with_that_cause_and_loses_nothing(tmp_path, migrated_database):
    private = ["unshare", "--map-root-user", "--mount"]
    probe = [*private, "mount", "-t", "tmpfs", "tmpfs", tmp_path]
    if not shutil.which("unshare") or subprocess.run(probe).returncode:
        missing("unshare cannot mount a private tmpfs here")

    command = [*private, sys.executable, "-m", "tests.faults.full_disk", tmp_path, migrated_database]
    result = subprocess.run(command, cwd=PROJECT, capture_output=True, text=True)

    assert result.returncode == 0, result.stderr

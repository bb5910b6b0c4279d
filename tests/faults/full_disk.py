"""Run by a test in a mount namespace of its own, where it can have two small disks to fill."""

import re
import shutil
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.faults import invariants
from tests.faults.installation import installed
from tests.faults.processes import APART
from tests.faults.project import Project
from tests.faults.steering import begin, end_leases, state_of, stops

FULL = re.compile("No space left|is full|disk space|[Oo]ut of diskspace")
WRITES = {
    "ledger row: update experiment": "repository",
    "committing: git fast-import": "repository",
    "measuring: (command|insert remotecall)": "data",
    "branch: git update-ref": "repository",
    "deciding: update experiment": "data",
}


def small_disk(folder):
    folder.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=24m", "tmpfs", folder], check=True)
    return folder


def fill(disk):
    assert disk.is_mount()
    with suppress(OSError), (disk / "filler").open("wb", buffering=0) as filler:
        while filler.write(bytes(1 << 16)):
            pass


@contextmanager
def full(disk):
    fill(disk)
    yield
    (disk / "filler").unlink()


def interrupt(audit, held, disk):
    installation, log = audit.installation, audit.installation.processes.log
    before = len(log.read_text())

    def cannot_even_store_the_cause():
        return re.search("Task jobs.work.*disk is full", log.read_text()[before:])

    with full(disk):
        installation.wire.release(held)
        installation.until(lambda: not installation.is_active(audit.run) or cannot_even_store_the_cause())
    if installation.is_active(audit.run):
        end_leases(installation, held.pid)
    else:
        assert FULL.search(error := installation.job(audit.run)["error"]), f"{held.write}: {error}"
        installation.resume(audit.run)


def main(folder, migrated):
    disks = {name: small_disk(folder / name) for name in ("data", "repository")}
    shutil.copytree(migrated, disks["data"], dirs_exist_ok=True)
    project = Project.build(disks["repository"] / "project", "climb", folder / "record")
    with installed(folder, APART, [project], {}) as installation:
        audit = begin(installation, project, next(iter(WRITES)))
        for held, disk in zip(stops(audit, list(WRITES)), WRITES.values(), strict=True):
            interrupt(audit, held, disks[disk])
        assert not (breaches := audit.breaches()), breaches
        crashes = installation.rows("experiments_experiment WHERE status = 'crash'")
        assert [row["description"] for row in crashes] == ["Add fault"], crashes

        proposal = audit.row["proposal_id"]
        installation.wire.arm("approval: git update-index")
        page = installation.press(project, proposal, "approve", lambda _: fill(disks["repository"]))
        assert FULL.search(page), page
        (disks["repository"] / "filler").unlink()
        assert not (breaches := list(invariants.decision(installation, project, proposal))), breaches
        assert state_of(installation, proposal) == ("approved" if "only partly" in page else "pending")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))

"""The real `overgraft approve`, killed or with nothing to do."""

import json
import os
import signal
import subprocess
import sys

import pytest

from tests.faults.tripwire import Tripwire
from tests.projects import Project
from tests.serving import wait_until

pytestmark = pytest.mark.system


def test_a_kill_just_after_the_branch_moves_loses_nothing_and_an_equal_run_adds_nothing(overgraft, tmp_path):
    project = Project.build(tmp_path, ["add('w1 w2 w3')"])
    for _ in range(2):
        assert overgraft("experiment", project.root, "--trust").returncode == 0
    before, wire = project.head, Tripwire(tmp_path / "wire")
    wire.arm("approval: insert event")
    command = [sys.executable, "-m", "overgraft", "approve", project.root, "1"]
    with subprocess.Popen(command, env={**os.environ, **wire.variables}) as approval:
        try:
            wait_until(wire.held)
        finally:
            approval.send_signal(signal.SIGKILL)
    assert project.head != before
    project.git("commit", "--all", "--allow-empty", "--message", "Mine")
    mine = project.head

    assert "is merged" in overgraft("approve", project.root, 1).stdout
    assert "w1 w2 w3" in project.git("show", "HEAD:SKILL.md")

    assert "nothing was left to do" in overgraft("approve", project.root, 2).stdout
    assert json.loads(overgraft("approve", project.root, 2, "--json").stdout)["already_held"] is True
    assert project.head == mine

"""Building, sharing and removing environments, with shell commands for an install and for tests."""

import os
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from apps.environments import InstallError, Recipe, read_junit, remove_unused_environments
from tests.environments.rig import Rig, statuses

REPORT = """<testsuites><testsuite name="sums">
<testcase classname="Sums" name="adds"/>
<testcase classname="Sums" name="adds"><failure message="2 is not 3">at line 4</failure></testcase>
<testcase name="later"><skipped/></testcase>
</testsuite></testsuites>"""
INSTALL = 'cat /proc/sys/kernel/random/uuid tools.txt > "$OVERGRAFT_ENVIRONMENT/built"'


def rig_for(tmp_path, install=INSTALL, command=("cp", "made.xml", "{report}"), **options):
    recipe = Recipe("junit", ("sh", "-c", install), command, dependency_files=("tools.*",), **options)
    return Rig(tmp_path, {"made.xml": REPORT, "tools.txt": "hammer"}, recipe)


def built(environment):
    return (environment.folder / "built").read_text()


def test_workers_share_one_build_until_a_dependency_file_changes(tmp_path):
    rig = rig_for(tmp_path)
    with ThreadPoolExecutor(4) as pool:
        builds = set(pool.map(lambda _: built(rig.fresh_environments().get(rig.git, "HEAD")), range(4)))
    rig.repository.commit({"code.c": ""})
    assert builds == {built(rig.environments.get(rig.git, "HEAD"))}
    rig.repository.commit({"tools.txt": "saw"})
    assert built(rig.environments.get(rig.git, "HEAD")).endswith("saw")


def test_a_failed_install_gives_its_log_and_fix_and_leaves_nothing(tmp_path, data_folder):
    rig = rig_for(tmp_path, f"{INSTALL}; echo first; echo $KEY; echo npm warn EBADENGINE; absent-tool")
    with pytest.raises(InstallError, match="absent-tool is not installed") as raised:
        rig.fresh_environments(variables={"KEY": "a-secret-value"}).get(rig.git, "HEAD")
    assert "first\n[masked]" in raised.value.log
    assert not list(data_folder.glob("environments/*/*/built"))


def test_an_install_may_not_leave_a_link_where_overgraft_reads(tmp_path):
    rig = rig_for(tmp_path, 'ln -s /etc "$OVERGRAFT_ENVIRONMENT/target"')
    with pytest.raises(InstallError, match="replaced target with a link"):
        rig.environments.get(rig.git, "HEAD")


def test_what_a_killed_build_left_is_built_again(tmp_path):
    rig = rig_for(tmp_path)
    environment = rig.environments.get(rig.git, "HEAD")
    first = built(environment)
    environment.folder.with_suffix(".ready").unlink()
    assert built(rig.fresh_environments().get(rig.git, "HEAD")) != first


def test_retention_goes_by_the_last_use(tmp_path):
    trial = rig_for(tmp_path).trial()
    folder, long_ago = trial.environment.folder, (time.time() - 10 * 24 * 3600,) * 2
    os.utime(folder.with_suffix(".ready"), long_ago)
    trial.environment.attach(trial.checkout.root)
    assert remove_unused_environments(7) == 0
    os.utime(folder.with_suffix(".ready"), long_ago)
    assert [remove_unused_environments(days) for days in (0, 30, 7)] == [0, 0, 1]
    assert not folder.exists()


def test_junit_results(tmp_path):
    run = rig_for(tmp_path).trial().run()
    assert statuses(run) == {"Sums::adds": "passed", "Sums::adds #2": "failed", "sums::later": "skipped"}
    assert run.results["Sums::adds #2"].output == "2 is not 3\nat line 4"


@pytest.mark.parametrize(
    ("line", "ending"),
    [
        ("cp made.xml out/new.xml", "finished"),
        ("true", "no report"),
        ("head -c 80 made.xml > out/new.xml", "no report"),
        ("ln -s ../../project/made.xml out/new.xml", "no report"),
        ("echo '<testsuite/>' > out/new.xml", "no tests"),
        ("sleep 600", "timed out"),
    ],
)
def test_endings_are_told_apart_and_an_old_report_never_counts(tmp_path, line, ending):
    trial = rig_for(tmp_path, command=("sh", "-c", line), report="out/*.xml").trial(
        changes={"out/old.xml": REPORT}
    )
    run = trial.run(timeout=0.3 if ending == "timed out" else 600)
    assert (run.ending, bool(run.problem), bool(run.results)) == (
        ending,
        ending != "finished",
        ending == "finished",
    )


def test_attaching_follows_no_link_that_an_agent_left(tmp_path):
    trial = rig_for(tmp_path).trial()
    trial.output(f"rm -r .overgraft-environment; ln -s {tmp_path}/project .overgraft-environment")
    trial.environment.attach(trial.checkout.root)
    assert trial.run().ending == "finished"
    assert sorted(path.name for path in (tmp_path / "project").iterdir()) == [".git", "made.xml", "tools.txt"]


@pytest.mark.parametrize(
    "content", [b"", b"<html/>", b"<testsuite>", b'<?xml version="1.0" encoding="x"?><a/>']
)
def test_other_content_is_no_junit_report(content):
    with pytest.raises(ValueError, match="no JUnit report"):
        read_junit(content)

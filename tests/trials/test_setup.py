"""Each candidate is scored on its own build, and set-up runs no more often than that takes."""

import sys

import pytest

from apps.trials.checkouts.watching import unopened
from tests.projects import SKILL

READS_THE_BUILD = "skill = open('built.md').read()"
watched = pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells which files were opened")


def counting(project, script):
    """Counts in the checkouts that evaluate, which are the ones that hold the evaluator."""
    spy = project.root.parent / "spy" / "setups"
    project.configure(setup=["sh", "-c", f"case $PWD in */evaluator-*) echo 1 >> {spy};; esac; {script}"])


@pytest.mark.parametrize("sandbox", ["worktree", "bubblewrap"])
@pytest.mark.parametrize("script", ["cat S*.md > built.md", "cp S*.md built.md", "ln S*.md built.md"])
def test_each_candidate_is_scored_on_its_own_build(build, script, sandbox):
    steps = ["swap('w0', '')", "add('w1')"]
    project = build(steps, custom=READS_THE_BUILD, setup=["sh", "-c", script], sandbox=sandbox)

    run = project.run()

    assert [(each.status, each.score) for each in run.experiments.all()[1:3]] == [
        ("discard", 0),
        ("keep", 0.5),
    ]


def test_prune_keeps_a_section_that_the_evaluator_only_sees_in_the_build(build):
    project = build(
        files={"SKILL.md": "# Words\n\n## Needed\n\nw0 w1 w2 w3\n", "build.sh": "cat S*.md > built.md"},
        custom=READS_THE_BUILD,
        setup=["sh", "build.sh"],
        proposer={"builtin": ["prune"]},
        budget={"experiments": 4},
    )

    run = project.run()

    assert 0 in [each.score for each in run.experiments.all()]
    assert "w0 w1 w2 w3" in project.git("show", f"{run.best.commit}:SKILL.md")


def test_a_committed_file_that_set_up_rebuilds_is_read_as_rebuilt(build):
    setup = ["sh", "-c", "cat S*.md > built.md"]
    project = build(["add('w1')"], custom=READS_THE_BUILD, setup=setup, files={"built.md": "stale"})

    run = project.run()

    assert (run.baseline_score, run.score) == (0.25, 0.5)
    assert project.git("diff", "--name-only", "HEAD", run.best.commit) == "SKILL.md"


@watched
def test_set_up_runs_again_only_for_a_change_to_what_it_read_or_to_the_list_of_files(build):
    steps = [
        "add('w1')",
        "add('w2')",
        "write('pins.lock', '2 or more')",
        "write('new.lock', '')",
        "add('w3')",
    ]
    project = build(steps, editable=["SKILL.md", "*.lock"], files={"pins.lock": "1"})
    counting(project, "cat *.lock > installed")

    project.run()

    assert project.statuses == ["baseline", "keep", "keep", "discard", "discard", "keep"]
    assert len(project.spied("setups")) == 3


def test_set_up_that_only_asks_for_the_size_of_a_file_that_it_names_runs_again(build):
    setup = [sys.executable, "-c", "import os; open('size', 'w').write(str(os.path.getsize('SKILL.md')))"]
    project = build(["add('w1')"], setup=setup, custom="assert int(open('size').read()) == len(skill)")

    assert project.run().score == 0.5


def test_candidates_that_take_turns_keep_their_builds(build):
    project = build(["add('w1')"], custom=READS_THE_BUILD, evaluator={"noisy": True, "batch_size": 2})
    counting(project, "cat SKILL.md > built.md")

    project.run()

    assert {trial["skill"] for trial in project.spied("trials")} == {SKILL, SKILL + "w1\n"}
    assert len(project.spied("trials")) > 8
    assert len(project.spied("setups")) == 2


def test_a_set_up_that_fails_for_one_candidate_is_that_candidates_crash(build):
    script = "if grep -q broken SKILL.md; then echo no build >&2; exit 3; fi"
    project = build(["add('w1 broken')", "add('w2')"], setup=["sh", "-c", script])

    run = project.run()

    assert project.statuses == ["baseline", "crash", "keep"]
    assert "The set-up command exited with status 3: no build." in run.experiments.get(number=1).explanation


@watched
def test_a_file_counts_as_unopened_only_when_that_is_known(tmp_path):
    for name in ("left", "opened", "moved", "linked"):
        (tmp_path / name).touch()
    (tmp_path / "link").symlink_to("left")

    with unopened(tmp_path, ["left", "opened", "moved", "linked", "link", "absent"]) as found:
        (tmp_path / "opened").open().close()
        (tmp_path / "moved").rename(tmp_path / "elsewhere")
        (tmp_path / "twin").hardlink_to(tmp_path / "linked")

    assert found == {"left"}


def test_results_are_not_reused_after_a_library_of_the_evaluators_changes(build, tmp_path):
    program, library = tmp_path / "tool" / "bin" / "grade", tmp_path / "tool" / "lib" / "value"
    for path in (program, library):
        path.parent.mkdir(parents=True)
    program.write_text(f"#!/bin/sh\necho METRIC n=$(cat {library})\n")
    program.chmod(0o755)
    library.write_text("1")
    project = build(sandbox="bubblewrap")
    project.configure(cases=None, evaluator={"command": [str(program)], "noisy": False})

    first, again = project.run(), project.run()
    library.write_text("22")

    assert (first.trials_spent, again.trials_spent) == (1, 0)
    assert project.run().baseline.score == 22

"""Version 0.1.0 wrote the working tree into the repository and its store."""

from pathlib import Path

import pytest

from apps.experiments import services
from apps.experiments.kinds import RunKind
from apps.experiments.models import Run
from apps.experiments.report.changes import result_diffs
from apps.operations import old_snapshots
from apps.repos.objects import Blob, write_commit
from apps.targets.loading import load_config
from apps.targets.schema import Budget
from tests.experiments.copies import holders
from tests.projects import SKILL, Project, finish
from tests.repositories import Checkout

SECRET = "hunter-two-private"
RELEASE = Path(__file__).parents[1] / "upgrades/fixtures/0.1.0-ae6cfc1.tar.gz"


@pytest.fixture
def project(tmp_path, transactional_db):
    return Project.build(tmp_path, ["print('Check of the words'); add('w2')"])


def snapshot(project, message, files):
    changes = {path: Blob(text.encode()) for path, text in files.items()}
    return write_commit(project.repository.git, [project.head], changes, message=message, time=1)


def compared_as_the_release_did(project, **budget):
    title, config = "The working tree against HEAD", load_config(project.root)
    commit = snapshot(project, title, {".env": SECRET, "SKILL.md": SKILL + "w1\n"})
    services.require_trust(project.repository, config, config.targets[""], "tester", grant=True)
    plan = services.plan(project.repository, config, "", RunKind.COMPARISON)
    fields = {"title": title, "other_commit": commit, "writes_ledger": False, "seed": 1, "inline": True}
    run = services.create(project.repository, "", plan, RunKind.COMPARISON, by="tester", **fields)
    run.config["budget"] |= budget
    run.save()
    return finish(run)


@pytest.mark.parametrize("is_packed", [False, True])
def test_every_copy_goes_and_nothing_else(project, data_folder, is_packed):
    project.commit({"notes.txt": "two\n"})
    ledgered = project.run().best.commit
    run = compared_as_the_release_did(project)
    project.write({"notes.txt": "stashed\n"})
    stash = project.git("stash", "create")  # nothing leads to it, as after `git stash drop`
    project.write({"staged.txt": "staged\n"})
    project.git("add", "staged.txt")
    shared = {"a": "one\n", "b": "stashed\n", "c": "staged\n"}  # each is also a file of the user's
    snapshot(project, "Check of main against 0123456789", {"keys": f"{SECRET} too", **shared})
    adopted = snapshot(project, "The working tree against main", {"mine.txt": "adopted\n"})
    project.git("branch", "mine", adopted)
    if is_packed:
        project.git("gc", "--quiet", "--cruft", "--prune=never")
    assert holders(SECRET, project.root)
    assert holders(SECRET, data_folder)

    old_snapshots.remove_all()

    assert holders(SECRET, project.root, data_folder) == []
    assert run.other_commit not in project.git("for-each-ref")
    project.git("fsck", "--full")
    kept = ("HEAD~:notes.txt", f"{stash}:notes.txt", ":staged.txt", "mine:mine.txt")
    assert [project.git("show", each) for each in kept] == ["one", "stashed", "staged", "adopted"]
    assert project.git("rev-parse", f"refs/overgraft/ledger/{ledgered}") == ledgered
    diffs = result_diffs(Run.objects.get(pk=run.pk))
    assert [(each.path, each.added) for each in diffs] == [(".env", 0), ("SKILL.md", 1)]
    project.commit({"notes.txt": "three\n"})
    assert project.run().score == 0.5


def test_a_run_that_waits_takes_its_snapshot_along(project, data_folder):
    run = compared_as_the_release_did(project, trials=5)

    old_snapshots.remove_all()

    assert holders(SECRET, project.root, data_folder / "work") == []
    run = finish(services.resume(run, by="tester", budget=Budget(), inline=True))
    assert (run.baseline_score, run.score) == (0.25, 0.5)
    assert holders(SECRET, data_folder) == []


def test_a_repository_that_is_away_is_cleaned_when_it_returns(project, data_folder, tmp_path):
    compared_as_the_release_did(project)
    project.root.rename(tmp_path / "away")

    old_snapshots.remove_all()
    assert holders(SECRET, data_folder) == []
    (tmp_path / "away").rename(project.root)
    old_snapshots.remove_all()

    assert holders(SECRET, project.root) == []


def test_the_first_command_after_an_upgrade_removes_the_releases_copies(overgraft, data_folder):
    assert overgraft("restore", "--replace", RELEASE).returncode == 0
    places, secret = (data_folder / "demo", data_folder / "work"), "only-in-this-fixture"
    assert len(holders(secret, *places)) == 2

    assert overgraft("repo", "list").returncode == 0

    assert holders(secret, *places) == []
    words = Checkout(data_folder / "demo/words")
    words.git("fsck", "--full")
    commits = [row.split("\t") for row in words.read("docs/overgraft-ledger.tsv").splitlines()]
    column = commits[0].index("commit")
    assert {words.git("cat-file", "-t", row[column]) for row in commits[1:]} == {"commit"}

"""A comparison measures what a commit would hold, and keeps no copy of it."""

import os
import sqlite3
import tarfile
from contextlib import closing
from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from apps.core.errors import InputError
from apps.experiments import comparisons, services, snapshots
from apps.experiments.models import Run
from apps.experiments.report.changes import result_diffs
from apps.jobs.models import Job
from apps.operations.backups.making import back_up
from apps.repos.objects import read_blobs
from apps.targets.loading import load_config
from apps.targets.schema import Budget
from apps.trials.remote import packs
from apps.trials.store import Store
from tests.experiments.copies import contents, holders
from tests.experiments.test_comparing import compare
from tests.projects import SKILL, Project, finish
from tests.repositories import Checkout

SECRET = "hunter-two-private"
ROT13 = "tr a-z n-za-m"


def paused(project):
    project.configure(budget={"trials": 5})
    project.write({"SKILL.md": SKILL + "w1\n", ".env": SECRET})
    run = compare(project)
    assert (run.stopped, run.can_resume) == ("budget", True)
    return run


def committed_as(project, path):
    with snapshots.taken(project.repository.git, project.head) as snapshot:
        blob = read_blobs(snapshot.git, snapshot.commit_working_tree(project.head, "Test"), [path]).get(path)
    return blob and blob.content


@pytest.mark.parametrize(
    "command", [("compare", "HEAD"), ("check", "--base", "HEAD")], ids=lambda words: words[0]
)
def test_no_copy_of_a_private_file_outlasts_the_command(tmp_path, overgraft, data_folder, command):
    project = Project.build(tmp_path, files={".gitattributes": "vault.txt filter=vault\n"})
    project.git("config", "filter.vault.clean", ROT13)
    project.git("config", "filter.vault.smudge", ROT13)
    project.commit({"vault.txt": "old\n"})
    project.write({"SKILL.md": SKILL + "w1\n", ".env": SECRET, "vault.txt": SECRET})
    before = contents(project.root)

    result = overgraft(command[0], project.root, *command[1:], "--trust")

    assert result.returncode == 0, result.stderr
    assert contents(project.root) == before
    assert holders(SECRET, data_folder) == []
    assert not any((data_folder / "snapshots").iterdir())


def test_the_page_keeps_the_diff_of_agent_files_alone(build, admin_client):
    key = "ghp_" + "aB3dE5gH7jK9" * 3
    project = build(editable=["*"])
    project.write({"SKILL.md": f"{SKILL}w1 {key}\n", ".env": SECRET, "new.md": "Café.\n"})

    run = compare(project)

    assert not run.work_folder.exists()
    added = {each.path: [row.text for row in each.lines if row.kind == "added"] for each in result_diffs(run)}
    assert (added[".env"], added["new.md"]) == ([], ["Café."])
    assert added["SKILL.md"][0].startswith("w1 ")
    page = admin_client.get(run.get_absolute_url()).text
    assert (".env" in page, SECRET in page, key in page) == (True, False, False)


def test_a_run_that_can_be_resumed_keeps_its_snapshot_until_it_ends(build, data_folder):
    project = build()
    run = paused(project)
    project.write({"SKILL.md": SKILL, ".env": None})
    snapshots.sweep()

    run = finish(services.resume(run, by="tester", budget=Budget(), inline=True))

    assert (run.baseline_score, run.score) == (0.25, 0.5)
    assert holders(SECRET, data_folder, project.root) == []


def test_a_backup_holds_no_snapshot_even_on_its_way_to_a_worker(build, tmp_path):
    project = build()
    run = paused(project)
    packs.ship(run, Store(run.work_folder, project.repository.git), run.other_commit)
    pack = bytes(run.commit_packs.last().content)

    with tarfile.open(back_up(tmp_path / "backup.tar.gz")) as archive:
        archive.extractall(tmp_path / "unpacked", filter="tar")

    assert holders(SECRET, tmp_path / "unpacked") == []
    if connection.vendor == "sqlite":
        assert pack not in (tmp_path / "unpacked/overgraft.sqlite3").read_bytes()
        with closing(sqlite3.connect(tmp_path / "unpacked/overgraft.sqlite3")) as copy:
            assert copy.execute("SELECT count(*) FROM trials_commitpack").fetchone() == (0,)
    else:
        assert (tmp_path / "unpacked/tables/trials_commitpack").read_bytes() == b""


def test_abandoned_snapshots_are_swept(build, data_folder):
    run = paused(build())
    Job.objects.update(finished_at=timezone.now() - timedelta(days=31))
    for name in ("killed", "starting"):
        (data_folder / "snapshots" / name).mkdir()
    os.utime(data_folder / "snapshots/killed", (0, 0))

    snapshots.sweep()

    assert [path.name for path in (data_folder / "snapshots").iterdir()] == ["starting"]
    assert not Run.objects.get(pk=run.pk).can_resume


def test_a_refused_comparison_leaves_nothing(build, data_folder):
    project = build()
    project.write({".env": SECRET, "evals/cases.jsonl": "{"})

    with pytest.raises(InputError):
        comparisons.start(project.repository, load_config(project.root), "", by="tester", grant_trust=True)

    assert holders(SECRET, data_folder, project.root / ".git") == []


@pytest.mark.parametrize("attributes", ["", "*.md text eol=crlf\n"], ids=["autocrlf", "attribute"])
def test_both_sides_have_the_same_line_ends(build, attributes):
    by_bytes = 'def score(case): return float(b"\\r" not in open("SKILL.md", "rb").read())'
    project = build(custom=by_bytes, files={".gitattributes": attributes})
    project.git("config", "core.autocrlf", "false" if attributes else "true")
    project.write({"SKILL.md": (SKILL + "idle\n").replace("\n", "\r\n")})

    run = compare(project)

    assert (run.score, run.is_worse) == (run.baseline_score, False)
    assert [(each.added, each.removed) for each in result_diffs(run)] == [(1, 0)]


def test_clean_filters_and_lfs_run_as_for_git_add_and_write_nothing_to_the_repository(build):
    project = build(files={".gitattributes": "vault.txt filter=vault\n*.bin filter=lfs -text\n"})
    project.git("config", "filter.vault.clean", ROT13)
    project.git("lfs", "install", "--local")
    project.write({"vault.txt": "abc\n", "large.bin": SECRET})

    assert committed_as(project, "vault.txt") == b"nop\n"
    assert committed_as(project, "large.bin").startswith(b"version https://git-lfs")
    assert holders(SECRET, project.root / ".git") == []


def test_looking_for_changes_copies_no_lfs_file_into_the_repository(build):
    project = build(files={".gitattributes": "*.bin filter=lfs -text\n"})
    project.git("lfs", "install", "--local")
    project.commit({"large.bin": "x" * len(SECRET)})
    project.write({"large.bin": SECRET})  # of the same size, so git has to read it

    assert project.repository.git.uncommitted() == ["large.bin"]
    assert holders(SECRET, project.root / ".git") == []


def test_the_snapshot_follows_the_index_and_skips_what_git_add_cannot_take(build):
    project = build(files={"far/a.txt": "far", "local.txt": "shared", "docs/overgraft-ledger.tsv": "old"})
    project.git("sparse-checkout", "set", "evals", "tools", "docs")
    project.git("update-index", "--assume-unchanged", "local.txt")
    project.git("update-index", "--split-index")
    project.write({"local.txt": SECRET, "docs/overgraft-ledger.tsv": "new", "outside/b.txt": "b"})
    Checkout(project.root).git("init", "--quiet", "nested")
    before = contents(project.root)

    paths = ("far/a.txt", "local.txt", "docs/overgraft-ledger.tsv", "outside/b.txt", "nested")
    assert [committed_as(project, path) for path in paths] == [b"far", b"shared", b"old", b"b", None]
    assert contents(project.root) == before


@pytest.mark.parametrize("other", ["work", None], ids=["branch", "working tree"])
def test_a_branch_that_is_behind_is_compared_from_the_merge_base(build, other):
    project = build()
    fork = project.head
    project.commit({"SKILL.md": SKILL + "w1 w2 w3\n"})
    project.git("switch", "--quiet", "--create", "work", fork)
    project.commit({"notes.txt": "two\n"})

    run = compare(project, base="main", other=other)

    assert (run.base_commit, run.baseline_score, run.score, run.is_worse) == (fork, 0.25, 0.25, False)
    assert "starts from the merge base" in run.warnings[0]


@pytest.mark.parametrize(("other", "baseline"), [("v1", 1), ("stale", 0.25)])
def test_an_older_tag_is_compared_as_it_is_and_a_stale_branch_is_not(build, other, baseline):
    project = build()
    project.git("tag", "v1")
    project.git("branch", "stale")
    project.commit({"SKILL.md": SKILL + "w1 w2 w3\n"})

    run = compare(project, base="main", other=other)

    assert (run.baseline_score, run.score) == (baseline, 0.25)

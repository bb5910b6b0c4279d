import os
import time
from datetime import timedelta

from django.utils import timezone

from apps.jobs.models import Job, LogLine
from apps.operations import housekeeping, retention
from apps.operations.models import DataFolder
from apps.targets.schema import Conversions
from apps.trials.checkouts.pool import Checkout, borrow
from apps.trials.store import Store
from tests.projects import Project


def age(*paths, days=400):
    for path in paths:
        os.utime(path, (time.time() - days * retention.DAY,) * 2, follow_symlinks=False)


def slots(folder):
    return sorted(path.name for path in folder.glob("work/*/checkouts/*") if path.is_dir())


def test_idle_checkouts_go_and_every_ledgered_commit_stays(db, tmp_path, data_folder):
    project = Project.build(tmp_path, ["add('w1')", "add('nothing')"])
    store = Store(project.run().repository.work_folder, project.repository.git)
    used = slots(data_folder)
    housekeeping.tidy()
    assert slots(data_folder) == used != []

    age(*data_folder.rglob("*"))
    housekeeping.tidy()

    assert slots(data_folder) == []
    project.git("gc", "--prune=now", "--quiet")
    assert project.statuses == ["baseline", "keep", "discard"]
    for row in project.ledger:
        assert project.git("cat-file", "-t", row["commit"]) == "commit"
        assert store.git.text("cat-file", "-t", row["commit"]) == "commit"
    assert project.run().stopped == "budget"


def test_a_checkout_in_use_stays_however_old(repository, checkout, data_folder):
    store = Store(repository.work_folder, repository.git)
    store.take(checkout.head)
    with borrow(store, "evaluator", "", None) as slot:
        held = Checkout(slot, store, Conversions())
        held.reset(checkout.head, without=())
        age(*data_folder.rglob("*"))
        retention.remove_idle_checkouts(data_folder, days=7)
        assert (held.root / "README.md").exists()

    retention.remove_idle_checkouts(data_folder, days=0)
    assert held.root.exists()
    retention.remove_idle_checkouts(data_folder, days=7)
    assert not held.root.exists()


def test_only_the_logs_of_jobs_that_ended_long_ago_go(repository):
    for text, days in (("old", 91), ("recent", 89), ("running", None)):
        ended = days and timezone.now() - timedelta(days=days)
        job = Job.objects.create(kind="sync", repository=repository, finished_at=ended)
        LogLine.objects.create(job=job, text=text)

    retention.remove_old_rows(days=0)
    assert LogLine.objects.count() == 3
    retention.remove_old_rows(days=90)

    assert sorted(map(str, LogLine.objects.all())) == ["recent", "running"]
    assert Job.objects.count() == 3


def test_a_large_log_is_moved_and_removed_when_old(data_folder):
    with (data_folder / "overgraft.log").open("wb") as log:
        log.truncate(retention.LARGEST_LOG + 1)

    retention.rotate_log(data_folder, days=90)
    (moved,) = (data_folder / "logs").iterdir()
    assert not (data_folder / "overgraft.log").exists()

    age(moved)
    retention.rotate_log(data_folder, days=90)
    assert not moved.exists()


def test_a_person_s_backups_stay_with_the_last_three_of_upgrades(db, data_folder):
    names = [*(f"before-upgrade-202{year}.tar.gz" for year in range(4)), "overgraft-2019.tar.gz"]
    (data_folder / "backups").mkdir()
    for name in names:
        (data_folder / "backups" / name).write_text("12345")
    age(*data_folder.rglob("*"))

    housekeeping.tidy()

    assert sorted(path.name for path in (data_folder / "backups").iterdir()) == names[1:]
    assert dict(DataFolder.objects.get().parts)["Backups"] == 20


def test_what_a_killed_backup_left_goes_and_one_under_way_stays(db, data_folder):
    backups = data_folder / "backups"
    (backups / ".backup-killed").mkdir(parents=True)
    for name in (".backup-killed/overgraft.sqlite3", ".overgraft-killed", "overgraft-1.tar.gz"):
        (backups / name).touch()
    age(*backups.iterdir())
    (backups / ".backup-now").mkdir()

    housekeeping.tidy()

    assert sorted(path.name for path in backups.iterdir()) == [".backup-now", "overgraft-1.tar.gz"]

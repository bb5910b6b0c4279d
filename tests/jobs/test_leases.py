import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from apps.core.errors import WorkError
from apps.jobs import leases, runner, services
from apps.jobs.context import JobContext, Released
from apps.jobs.models import Job
from tests.serving import wait_until

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def queue(repository):
    def submit(handler, **options):
        runner.handles("test")(handler)
        return services.submit("test", repository, title="A test", by="tester", **options)

    return submit


def work(job_id):
    runner.work(job_id)
    connection.close()


def expire(job):
    Job.objects.filter(pk=job.pk).update(lease_until=timezone.now() - timedelta(seconds=1))
    leases.recover()
    return Job.objects.get(pk=job.pk)


def test_five_messages_for_one_job_run_it_once(queue):
    job = queue(lambda context: context.log("ran"))

    with ThreadPoolExecutor(5) as pool:
        list(pool.map(work, [job.pk] * 5))

    job.refresh_from_db()
    assert (job.state, [line.text for line in job.recent_log()]) == ("done", ["ran"])


def test_progress_is_shown_and_stop_is_heard(queue):
    def endless(context):
        context.progress("Counting", 1, 3)
        for _ in range(6000):
            context.check()
            time.sleep(0.01)

    job = queue(endless)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(work, job.pk)
        wait_until(Job.objects.filter(progress_text="Counting", progress_done=1, progress_total=3).exists)
        services.stop(job)

    assert Job.objects.get().state == "stopped"


def test_a_job_stopped_in_the_queue_never_runs(queue):
    job = queue(lambda context: context.log("ran"))

    services.stop(job)
    runner.work(job.pk)

    assert (Job.objects.get().state, job.recent_log()) == ("stopped", [])


@pytest.mark.parametrize(
    ("error", "words"), [(WorkError("The disk is full."), "disk is full"), (KeyError("x"), "overgraft.log")]
)
def test_a_failure_is_stored_with_its_cause(queue, error, words):
    def fail(context):
        raise error

    runner.work(queue(fail).pk)

    assert words in Job.objects.get(state="failed").error


def test_a_worker_that_wakes_after_its_lease_can_write_nothing(queue):
    sleeper = leases.claim(queue(print).pk)
    assert expire(sleeper).state == "queued"
    successor = leases.claim(sleeper.pk)

    with pytest.raises(Released), JobContext(sleeper).transaction():
        pytest.fail("the old holder got in")
    leases.finish(sleeper, "failed")

    assert leases.held(successor).exists()


def test_a_job_that_keeps_losing_its_worker_fails(queue):
    job = queue(print)

    states = [expire(leases.claim(job.pk)).state for _ in range(leases.MOST_LOST_LEASES)]

    assert states == ["queued"] * (leases.MOST_LOST_LEASES - 1) + ["failed"]


def test_a_command_lines_job_is_never_handed_to_a_worker(queue):
    assert expire(queue(print, inline=True)).state == "stopped"

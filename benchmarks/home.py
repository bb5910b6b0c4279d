"""How long Home and Search take with many repositories, and how many queries they make.

python -m benchmarks.home [REPOSITORIES]
"""

import random
import shutil
import statistics
import string
import sys
import time
from pathlib import Path

from benchmarks.scratch import scratch_folder
from overgraft.bootstrap import start_django
from tests import PROJECT
from tests.repositories import commit_all

TARGET_MS, REPEATS = 200, 7
SKILLS, DOCUMENTS, WORDS, RUNS, EXPERIMENTS, PROPOSALS = 20, 50, 500, 5, 20, 3  # in each repository
ADDRESSES = (
    "/",
    "/search/?q=printer",
    "/search/?q=e",
    "/search/?q=nowhere+to+be+found",
    "/search/?q=e&kind=skills",
)


def build(root: Path) -> None:
    """The example, and more files of random words."""
    rng = random.Random(0)
    vocabulary = ["".join(rng.choices(string.ascii_lowercase, k=rng.randint(3, 9))) for _ in range(5_000)]
    shutil.copytree(PROJECT / "examples" / "helpdesk", root)
    for number in range(SKILLS):
        skill = root / f".claude/skills/skill-{number}/SKILL.md"
        skill.parent.mkdir()
        head = f"---\nname: skill-{number}\ndescription: Does job {number}.\n---\n"
        skill.write_text(head + " ".join(rng.choices(vocabulary, k=WORDS)))
    for number in range(DOCUMENTS):
        (root / f"docs/{number}.md").write_text(" ".join(rng.choices(vocabulary, k=WORDS)))
    commit_all(root)


def populate(folder: Path, count: int) -> float:
    """Gives the median seconds that it takes to read one repository."""
    from apps.dashboard.survey.services import take
    from apps.experiments.models import Experiment, Run
    from apps.proposals.models import Proposal
    from apps.repos.registry import register_path

    build(folder / "model")
    seconds = []
    for number in range(count):
        repository = register_path(shutil.copytree(folder / "model", folder / f"r{number}"), "benchmark")
        start = time.perf_counter()
        take(repository)
        seconds.append(time.perf_counter() - start)
        Proposal.objects.bulk_create(
            Proposal(repository=repository, title="A change") for _ in range(PROPOSALS)
        )
        for _ in range(RUNS):
            run = Run.objects.create(repository=repository, config={"goal": "Route it"}, cases=[], seed=0)
            Experiment.objects.bulk_create(
                Experiment(run=run, number=each, description="Add a printer example")
                for each in range(EXPERIMENTS)
            )
    return statistics.median(seconds)


def time_pages() -> bool:
    from django.contrib.auth.models import User
    from django.db import connection
    from django.test import Client
    from django.test.utils import CaptureQueriesContext

    client, met = Client(headers={"host": "localhost"}), True
    client.force_login(User.objects.get_or_create(username="benchmark")[0])
    for address in ADDRESSES:
        with CaptureQueriesContext(connection) as queries:
            if (status := client.get(address).status_code) != 200:
                raise SystemExit(f"{address} answered {status}")
        count, times = len(queries), []
        for _ in range(REPEATS):
            start = time.perf_counter(), time.process_time()
            client.get(address)
            times.append((time.perf_counter() - start[0], time.process_time() - start[1]))
        wall, cpu = (1000 * statistics.median(each) for each in zip(*times, strict=True))
        print(f"{address:36} {wall:5.0f} ms, {cpu:4.0f} ms of CPU, {count} queries")
        met = met and wall < TARGET_MS
    return met


if __name__ == "__main__":
    with scratch_folder() as scratch:
        start_django()
        reading = populate(scratch, int(sys.argv[1]) if sys.argv[1:] else 100)
        print(f"Reading one repository: {1000 * reading:.0f} ms")
        sys.exit(not time_pages())

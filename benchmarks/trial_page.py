"""A trial's page with a transcript of 1,000 steps, whose tool results are this project's own source files."""

import statistics
import time
from collections.abc import Callable
from functools import partial
from itertools import cycle, islice
from typing import TYPE_CHECKING

from benchmarks.scratch import scratch_folder
from benchmarks.targets import Figure, report
from overgraft.bootstrap import start_django
from tests import PROJECT

if TYPE_CHECKING:
    from apps.trials.records import TrialRecord

STEPS, CHANGED_FILES, TESTS, REPEATS, TARGET_MS = 1000, 10, 500, 15, 200


def long_record() -> "TrialRecord":
    """Three steps in four read a file, and the fourth is something said."""
    from apps.repos.objects import Blob
    from apps.trials.recording import files_of
    from apps.trials.records import RecordedMark, RecordedStep, TrialRecord

    sources = {
        str(path.relative_to(PROJECT)): path.read_text() for path in sorted(PROJECT.glob("apps/**/*.py"))
    }
    steps = [
        RecordedStep("Bash", f"cat {path}", text, is_command=True, seconds=number)
        if number % 4
        else RecordedStep("", text[:300], seconds=number)
        for number, (path, text) in enumerate(islice(cycle(sources.items()), STEPS))
    ]
    changed = [path for path, text in sources.items() if len(text) > 3000][:CHANGED_FILES]
    before = {path: Blob(sources[path].encode()) for path in changed}
    after = {path: Blob(blob.content.replace(b"return ", b"yield ")) for path, blob in before.items()}
    tests = [RecordedMark(f"tests/test_all.py::test_{number}", number % 100 > 0) for number in range(TESTS)]
    marks = [RecordedMark("The tests", 0, parts=tests)]
    return TrialRecord(task="Mend it.", steps=steps, files=files_of(before, after), marks=marks)


def milliseconds(work: Callable[[], object]) -> tuple[float, float]:
    """The medians by the clock and of processor time."""
    clock, processor = [], []
    for _ in range(REPEATS):
        started = time.perf_counter(), time.process_time()
        work()
        clock.append(time.perf_counter() - started[0])
        processor.append(time.process_time() - started[1])
    return 1000 * statistics.median(clock), 1000 * statistics.median(processor)


def main() -> None:
    with scratch_folder() as folder:
        start_django()
        from django.contrib.auth.models import User
        from django.test import Client

        from apps.trials import record_files
        from apps.trials.records import pack
        from tests.projects import Project

        run, record = Project.build(folder).run(), long_record()  # type: ignore[no-untyped-call]
        packed = pack(record)
        run.trials.update(record=record_files.save(run, packed))
        trial = run.trials.earliest("pk")
        client = Client(headers={"host": "localhost"})
        client.force_login(User.objects.create_superuser("benchmark"))

        def load(address: str, steps: int) -> None:
            if client.get(address).content.count(b'-step"><header>') != steps:
                raise SystemExit(f"{address} does not show {steps:,} steps.")

        page = milliseconds(partial(load, trial.get_absolute_url(), STEPS))
        both = milliseconds(partial(load, f"{trial.get_absolute_url()}beside/{trial.pk}/", 2 * STEPS))
        packing = milliseconds(partial(pack, record))
        size = sum(len(step.text) + len(step.result) for step in record.steps)

    words = "{:.0f} ms ({:.0f} ms of processor time)"
    report(
        [
            Figure(
                f"A trial's page, {STEPS:,} steps",
                words.format(*page),
                f"{TARGET_MS} ms",
                page[0] < TARGET_MS,
            ),
            Figure("Two such trials side by side", words.format(*both)),
            Figure("Masking and packing its record", words.format(*packing)),
            Figure(
                "Its transcript, and the whole record on disk",
                f"{size / 1e6:.1f} MB, {len(packed) / 1e6:.1f} MB",
            ),
        ]
    )


if __name__ == "__main__":
    main()

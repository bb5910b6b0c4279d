"""The ledger's page on a long ledger, beside parsing the file with the csv module."""

import csv
import random
import sys
from collections.abc import Iterator
from functools import partial
from itertools import count, islice

from apps.ledger.columns import COLUMNS, LEDGER_PATH
from benchmarks.overlays import REPEATS, measure
from benchmarks.scratch import commit_all, scratch_folder
from overgraft.bootstrap import start_django

QUERIES = ("", "page=2000", "status=keep", "q=queue+example", "sort=-score", "sort=description")
WORDS = (
    "Add",
    "Drop",
    "an example",
    "the queue list",
    "a rule",
    "for refunds",
    "for cards",
    "and shorten it",
)


def lines() -> Iterator[str]:
    chance, held = random.Random(1), 0.5
    for number in count(1):
        status = (
            "baseline" if number % 200 == 1 else chance.choices(("keep", "discard", "crash"), (2, 7, 1))[0]
        )
        score, description = chance.random(), " ".join(chance.sample(WORDS, 4))
        start = f"2026-04-03T10:00:05Z\t{chance.getrandbits(40):010x}\texp-{number:03d}\tstage-1"
        yield f"{start}\t{held:.4f}\t{score:.4f}\t{score - held:+.4f}\t0.01\t{status}\t--\t{description}\n"
        held = score if status in ("baseline", "keep") else held


def main(rows: int) -> None:
    with scratch_folder() as folder:
        path, source = folder / "project" / LEDGER_PATH, lines()
        path.parent.mkdir(parents=True)
        path.write_text("\t".join(COLUMNS) + "\n" + "".join(islice(source, rows)))
        commit_all(folder / "project")
        start_django()
        from django.contrib.auth.models import User
        from django.test import Client

        from apps.repos.registry import register_path

        client = Client(headers={"host": "localhost"})
        client.force_login(User.objects.create_user("benchmark"))
        url = f"/r/{register_path(folder / 'project', 'benchmark').slug}/ledger/"

        def load(query: str = "") -> None:
            if b"exp-" not in client.get(f"{url}?{query}").content:
                raise SystemExit(f"{url}?{query} shows no rows.")

        def load_after_an_append(query: str) -> None:
            with path.open("a") as file:
                file.write(next(source))
            load(query)

        print(f"{rows:,} rows; medians of {REPEATS}")
        measure("First load (the server does this as it starts)", load)
        measure("Unchanged", load, repeats=REPEATS)
        for query in QUERIES:
            measure(f"After an append: ?{query}", partial(load_after_an_append, query), repeats=REPEATS)
        measure(
            "Baseline: csv.reader alone", lambda: list(csv.reader(path.read_text().splitlines(), "excel-tab"))
        )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100_000)

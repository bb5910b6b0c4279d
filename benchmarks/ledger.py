"""The ledger's page on a long ledger, beside parsing the file with the csv module."""

import csv
import sys
from functools import partial
from itertools import islice

from apps.ledger.columns import COLUMNS, LEDGER_PATH
from benchmarks.overlays import REPEATS, measure
from benchmarks.scratch import scratch_folder
from overgraft.bootstrap import start_django
from tests.installation.files import ledger_lines
from tests.repositories import commit_all

QUERIES = ("", "page=2000", "status=keep", "q=queue+example", "sort=-score", "sort=description")


def main(rows: int) -> None:
    with scratch_folder() as folder:
        path, source = folder / "project" / LEDGER_PATH, ledger_lines()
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

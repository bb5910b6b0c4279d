"""The document index and list pages on a large repository.

python -m benchmarks.documents [COUNT] [--public FOLDER]
"""

import argparse
import random
import resource
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import cycle, islice
from pathlib import Path

from apps.agentfiles.frontmatter import split_frontmatter
from apps.core.errors import InputError
from apps.core.yamlfile import parse_yaml
from apps.documents.scanning import signatures
from benchmarks.scratch import scratch_folder
from overgraft.bootstrap import start_django
from tests.repositories import commit_all

OVERLAYS = 1_000
CHANGED = 20
REPEATS = 9
QUERIES = (
    "",
    "page=150",
    "status=draft",
    "tag=topic3&type=note",
    "show=unstamped",
    "q=deploy",
    "q=e",
    "q=no-such+word",
)
opened: list[str] = []


def generated() -> Iterator[bytes]:
    chance = random.Random(0)
    words = ["".join(chance.choices("etaoinshrdlu", k=chance.randint(2, 10))) for _ in range(5_000)] + [
        "deploy"
    ]
    while True:
        kind, status = (
            chance.choice(["note", "article", "runbook"]),
            chance.choice(["draft", "review", "final"]),
        )
        tags = ", ".join(f"topic{number}" for number in chance.sample(range(60), 3))
        head = f"---\ndue: 2031-02-09\ntype: {kind}\nstatus: {status} # checked\ntags: [{tags}]\n---\n"
        body = " ".join(chance.choices(words, k=chance.randint(100, 1_000)))
        yield f"{head if chance.random() < 0.9 else ''}# {chance.choice(words)}\n\n{body}\n".encode()


def public(folder: Path) -> Iterator[bytes]:
    contents = [path.read_bytes() for path in sorted(folder.rglob("*.md")) if path.is_file()]
    if not contents:
        raise SystemExit(f"{folder} holds no Markdown files.")
    return cycle(contents)


def build(root: Path, contents: Iterator[bytes], count: int) -> list[Path]:
    documents = [root / "docs" / f"area-{number % 100}" / f"{number}.md" for number in range(count)]
    overlays = [root / ".ievo" / "evolution" / "skills" / f"skill-{number}.md" for number in range(OVERLAYS)]
    lesson = b"---\ntarget: skill\n---\n## 2031-02-09 - Ask first\nAsk before deleting.\n"
    for path, content in [*zip(documents, contents, strict=False), *((path, lesson) for path in overlays)]:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    commit_all(root)
    return documents


def timed(action: Callable[[], object]) -> tuple[float, float]:
    """Seconds on the clock, and of CPU with git's included."""

    def cpu() -> float:
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.process_time() + children.ru_utime + children.ru_stime

    started, spent = time.perf_counter(), cpu()
    action()
    return time.perf_counter() - started, cpu() - spent


def parse_all(paths: list[Path]) -> None:
    for path in paths:
        with suppress(InputError):
            parse_yaml(split_frontmatter(path.read_text(errors="replace")).yaml, path)


def measure(root: Path, documents: list[Path]) -> bool:
    from django.contrib.auth.models import User
    from django.test import Client

    from apps.documents import index
    from apps.repos.registry import register_path

    repository, client = register_path(root, "benchmark"), Client(headers={"host": "localhost"})
    client.force_login(User.objects.get_or_create(username="benchmark")[0])

    def refresh(name: str) -> tuple[float, int]:
        opened.clear()
        clock, cpu = timed(lambda: index.read_in(repository, index.outdated(repository, signatures(root))))
        print(f"  {name:<34} {clock:7.2f} s  (CPU {cpu:.2f} s), {len(opened):,} files read")
        return clock, len(opened)

    def load(query: str) -> None:
        if (status := client.get(f"/r/{repository.slug}/documents/?{query}").status_code) != 200:
            raise SystemExit(f"?{query} answered {status}")

    sample = documents[: len(documents) // 10]
    baseline = timed(partial(parse_all, sample))[1] * len(documents) / len(sample)
    print(f"  {'baseline: ruamel.yaml on each':<34} {baseline:7.2f} s of CPU, scaled from a tenth")
    met = [refresh("first index")[0] < 10, refresh("nothing changed")[1] == 0]
    for path in islice(documents, CHANGED):
        path.write_bytes(path.read_bytes() + b"\nOne more line.\n")
    met.append(refresh(f"{CHANGED} files changed")[1] == CHANGED)
    for query in QUERIES:
        clocks, cpus = zip(*(timed(partial(load, query)) for _ in range(REPEATS)), strict=True)
        clock, cpu = statistics.median(clocks) * 1000, statistics.median(cpus) * 1000
        print(f"  list ?{query:<28} {clock:6.0f} ms  (CPU {cpu:.0f} ms)")
        met.append(clock < 200)
    return all(met)


def note_reads(event: str, arguments: tuple[object, ...]) -> None:
    if event == "open" and str(arguments[0]).endswith(".md"):
        opened.append(str(arguments[0]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("count", type=int, nargs="?", default=10_000)
    parser.add_argument("--public", type=Path, help="also repeat the Markdown files in this folder")
    options = parser.parse_args()
    count, sources = options.count, {"generated": generated()}
    if options.public:
        sources["public"] = public(options.public)
    sys.addaudithook(note_reads)
    met = []
    with scratch_folder() as folder:
        start_django()
        for name, contents in sources.items():
            documents = build(folder / name, contents, count)
            size = sum(path.stat().st_size for path in documents) / 1e6
            print(f"{count:,} {name} documents ({size:.0f} MB) and {OVERLAYS:,} overlays")
            met.append(measure(folder / name, documents))
    raise SystemExit(0 if all(met) else "A target was missed.")


if __name__ == "__main__":
    main()

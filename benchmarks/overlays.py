"""The Overlays and Skills lists on a large repository, beside the plain ways to get the same facts."""

import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.scratch import scratch_folder
from overgraft.bootstrap import start_django
from tests.repositories import commit_all

DOCUMENTS, OVERLAYS, LESSONS, REPEATS, SAMPLED_DATES = 10_000, 1_000, 5, 9, 50
PARAGRAPH = "Check the state of the queue before you retry, and say what you found there. " * 4


def build(root: Path) -> None:
    """Each overlay has a skill of its own, so the Skills list is as long."""
    files = {
        f"docs/{number % 200}/{number}.md": f"---\ntype: note\n---\n# Note {number}\n\n{PARAGRAPH}\n"
        for number in range(DOCUMENTS)
    }
    for number in range(OVERLAYS):
        name, overlay = f"skill-{number}", f".ievo/evolution/skills/skill-{number}.md"
        lessons = "".join(
            f"\n## 2026-0{month + 1}-01 09:00 UTC — Lesson {month}\n**Trigger:** a slip\n\n{PARAGRAPH}\n"
            for month in range(LESSONS)
        )
        files[overlay] = (
            f"---\ntarget: skill\ntarget_name: {name}\n---\n\n# {name} — Evolution Overlay\n{lessons}"
        )
        block = f"<!-- ievo:start -->\nRead `{overlay}`.\n<!-- ievo:end -->\n"
        head = f"---\nname: {name}\ndescription: Does task {number}.\n---\n"
        files[f".claude/skills/{name}/SKILL.md"] = head + block + f"\n{PARAGRAPH}\n" * 10
    for path, text in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text)
    commit_all(root)


def cpu_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def measure(label: str, work: Callable[[], object], *, repeats: int = 1, scale: float = 1) -> None:
    walls, cpus = [], []
    for _ in range(repeats):
        wall, cpu = time.perf_counter(), cpu_seconds()
        work()
        walls.append(time.perf_counter() - wall)
        cpus.append(cpu_seconds() - cpu)
    wall, cpu = (statistics.median(times) * scale * 1000 for times in (walls, cpus))
    print(f"{label:<58}{wall:>9,.0f} ms{cpu:>9,.0f} ms CPU")


def measure_pages(root: Path) -> None:
    from django.contrib.auth.models import User
    from django.test import Client

    from apps.repos.registry import register_path

    client = Client(headers={"host": "localhost"})
    client.force_login(User.objects.create_user("benchmark"))
    base = f"/r/{register_path(root, 'benchmark').slug}"

    def load(page: str, expected: str) -> None:
        if expected not in client.get(f"{base}/{page}").content.decode():
            raise SystemExit(f"{page} does not show {expected!r}.")

    def load_after_an_edit() -> None:
        title = f"Edited at {time.time_ns()}"
        with (root / ".ievo/evolution/skills/skill-0.md").open("a") as file:
            file.write(f"\n## 2027-01-01 — {title}\n")
        load("overlays/", title)

    overlays = partial(load, "overlays/", f"All <small>{OVERLAYS}<")
    measure("Overlays, first load (reads every overlay and skill)", overlays)
    measure("Overlays", overlays, repeats=REPEATS)
    measure("Overlays, searched", partial(load, "overlays/?q=queue+retry", "Found in"), repeats=REPEATS)
    measure("Overlays, after one file changed", load_after_an_edit, repeats=REPEATS)
    measure("Skills", partial(load, "skills/", f"Skills <small>{OVERLAYS}<"), repeats=REPEATS)


def main() -> None:
    with scratch_folder() as folder:
        root = folder / "project"
        build(root)
        start_django()
        run = partial(subprocess.run, check=True, capture_output=True, cwd=root)

        def ask_git_for_each_date() -> None:
            for number in range(SAMPLED_DATES):
                run(["git", "log", "-1", "--format=%cs", "--", f".ievo/evolution/skills/skill-{number}.md"])

        print(f"{DOCUMENTS:,} documents, {OVERLAYS:,} overlays and {OVERLAYS:,} skills; medians of {REPEATS}")
        measure_pages(root)
        measure("overgraft overlays", partial(run, [sys.executable, "-m", "overgraft", "overlays", "."]))
        label = f"Baseline: dates alone, one git log each ({SAMPLED_DATES}, scaled)"
        measure(label, ask_git_for_each_date, scale=OVERLAYS / SAMPLED_DATES)
        measure("Baseline: finding skills alone, Path.rglob", lambda: list(root.rglob("SKILL.md")), repeats=3)


if __name__ == "__main__":
    main()

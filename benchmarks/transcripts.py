"""Imports transcripts into a fresh database, beside a loop that only parses their JSON.

python -m benchmarks.transcripts [--megabytes N] [--prompt-bytes N]
"""

import argparse
import json
import re
import resource
import sys
import tarfile
import time
from itertools import count
from pathlib import Path

from benchmarks.scratch import SHARED, scratch_folder
from overgraft.bootstrap import start_django
from tests.repositories import commit_all

# Each program's longest real conversation. Their tool outputs are tiny, and the makers' prompts
# were cut out, so they are far denser in records than most. --prompt-bytes puts text back in each cut.
SEEDS = {
    "claude": "claude-code/transcripts/projects/*/11111111-*.jsonl",
    "codex": "codex/transcripts/sessions/*/*/*/*-01a2ac2a-7c51-*.jsonl",
    "copilot": "copilot/transcripts/session-state/22222222-*/events.jsonl",
}
YEAR = re.compile(rb'(?<="timestamp":")\d{4}')
ROUNDS_A_SESSION, TARGET_SPEED, TARGET_MEGABYTES = 1000, 50, 300


def write_transcripts(seed: bytes, folder: Path, size: int) -> list[Path]:
    """Repeats the seed in ever later years, so that every row is new and has to be stored."""
    session = re.findall(rb'"(?:sessionId|session_id)":"([^"]+)"', seed)[0]
    seed = seed.replace(session, b"session-name")
    pieces, paths = YEAR.split(seed), set()
    folder.mkdir()
    for number in count():
        if number * len(seed) >= size:
            break
        paths.add(path := folder / f"{number // ROUNDS_A_SESSION}.jsonl")
        with path.open("ab") as file:
            file.write(
                (b"%04d" % (1 + number)).join(pieces).replace(b"session-name", path.stem.zfill(12).encode())
            )
    return sorted(paths)


def parsing_seconds(paths: list[Path]) -> float:
    start = time.process_time()
    for path in paths:
        with path.open("rb") as file:
            for line in file:
                json.loads(line)
    return time.process_time() - start


def measure(folder: Path, size: int, prompt_bytes: int) -> bool:
    from apps.activity import services
    from apps.activity.models import Action, Message, ModelCall
    from apps.repos import registry

    repository = registry.register_path(folder / "project", "benchmark")
    total_megabytes = total_seconds = 0.0
    for agent, pattern in SEEDS.items():
        seed = next((folder / "agent-samples").glob(pattern)).read_bytes()
        if prompt_bytes:
            seed = seed.replace(b"[vendor text removed]", b"Some text.\\n" * (prompt_bytes // 12))
        paths = write_transcripts(seed, folder / agent, size // len(SEEDS))
        megabytes = sum(path.stat().st_size for path in paths) / 1e6
        start, cpu = time.perf_counter(), time.process_time()
        for path in paths:
            services.import_transcript(repository, path)
        seconds, cpu = time.perf_counter() - start, time.process_time() - cpu
        print(
            f"{agent:8} {megabytes:5.0f} MB  {megabytes / seconds:4.0f} MB/s ({megabytes / cpu:.0f} by CPU)"
            f"  json.loads alone {megabytes / parsing_seconds(paths):.0f} MB/s by CPU"
        )
        total_megabytes, total_seconds = total_megabytes + megabytes, total_seconds + seconds
    speed = total_megabytes / total_seconds
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    rows = sum(model.objects.count() for model in (Message, Action, ModelCall))
    print(f"all      {total_megabytes:5.0f} MB  {speed:4.0f} MB/s, {rows:,} rows stored, peak {peak:.0f} MB")
    return speed >= TARGET_SPEED and peak < TARGET_MEGABYTES


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=1000)
    parser.add_argument("--prompt-bytes", type=int, default=0)
    options = parser.parse_args()
    with scratch_folder() as folder:
        with tarfile.open(SHARED / "data" / "agent-samples.tar.gz") as archive:
            archive.extractall(folder, filter="data")
        (folder / "project").mkdir()
        (folder / "project" / "README.md").write_text("# Project\n")
        commit_all(folder / "project")
        start_django()
        if not measure(folder, options.megabytes * 1_000_000, options.prompt_bytes):
            sys.exit(f"Missed the target of {TARGET_SPEED} MB/s in under {TARGET_MEGABYTES} MB.")


if __name__ == "__main__":
    main()

"""How many cores this process can really use. More threads than that slow a model down."""

import math
import os
from pathlib import Path

CGROUP_LIMIT = Path("/sys/fs/cgroup/cpu.max")


def usable_cores(limit_file: Path = CGROUP_LIMIT) -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    try:
        quota, period = map(int, limit_file.read_text().split())
    except (OSError, ValueError):  # no cgroup, or a quota of "max"
        return cores
    return min(cores, math.ceil(quota / period))

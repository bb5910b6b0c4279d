"""Learns whether the evaluator gives one case the same score every time."""

import math

from apps.experiments.engine.bench import Bench
from apps.experiments.engine.candidates import Incumbent
from apps.experiments.engine.confirmation import reserved_trials
from apps.experiments.engine.meter import Meter
from apps.experiments.models import Trial

PROBED_CASES, FEWEST_COIN_FLIPS = 10, 6
WARNING = (
    "The evaluator is noisy: it scored the same case differently twice. Single keeps may be luck, "
    "so the verdict is `improved` only if the whole 95% interval shows a gain."
)


def probe_noise(bench: Bench, meter: Meter, baseline: Incumbent) -> None:
    run, config = bench.run, bench.run.settings.evaluator
    # The embedded model decodes greedily.
    found = config.noisy == "auto" and not config.is_embedded and _differs(bench, meter, baseline)
    with bench.job.transaction():
        run.noisy = found or config.noisy is True
        if found:
            run.warnings.append(WARNING)
            bench.job.log(f"warning: {WARNING}")
        run.save(update_fields=["noisy", "warnings"])


def _differs(bench: Bench, meter: Meter, baseline: Incumbent) -> bool:
    cases = bench.search[:: max(1, len(bench.search) // PROBED_CASES)][:PROBED_CASES]
    reserve = reserved_trials(bench)
    # A few passes and fails repeat by chance, so they get more rounds where the budget has room.
    is_pass_fail = all(baseline.results[case.id].score in (0, 1) for case in cases)
    has_room = meter.affords(reserve + 10 * FEWEST_COIN_FLIPS, timed=False)
    for turn in range(math.ceil(FEWEST_COIN_FLIPS / len(cases)) if is_pass_fail and has_room else 1):
        again = meter.measure(
            baseline.experiment,
            cases,
            Trial.Purpose.PROBE,
            doing="Checking for noise",
            reserve=reserve,
            turn=turn,
        )
        if any(bench.direction.gain(baseline.results[case].score, again[case].score) for case in again):
            return True
    return False

"""Learns whether the evaluator gives one case the same score every time."""

from itertools import chain, cycle, islice, zip_longest

from apps.search.backend import Backend
from apps.search.node import Node, Purpose, Scores
from apps.search.planning import RECHECKED, ROUND, most_probes
from apps.search.retrying import measure_or_fail

SUITE_RUNS = 4  # the fewest that give some idea of a metric's noise


def is_noisy(backend: Backend, reserve: int) -> bool:
    """Repeats baseline trials until one differs, taking low and high scores in turn."""
    baseline = backend.nodes[0]
    ranked = sorted(baseline.scores, key=lambda case: baseline.scores[case][0])
    halves = ranked[: len(ranked) // 2], ranked[len(ranked) // 2 :][::-1]
    cases = [case for case in chain(*zip_longest(*halves)) if case is not None]
    size = min(ROUND, len(cases))
    # A fraction seldom repeats by chance. Passes and failures do, so they get more where there is room.
    enough = (
        most_probes(len(cases), backend.trials_left() + backend.trials_spent)
        if _is_coarse(baseline)
        else size
    )
    while not _differs(baseline.scores) and (made := baseline.trials - len(cases)) + size <= enough:
        turn = islice(cycle(cases), made, made + size)
        measure_or_fail(backend, [(baseline, case) for case in turn], Purpose.PROBE, reserve)
    return _differs(baseline.scores)


def measure_noise(backend: Backend, reserve: int) -> None:
    """Repeats enough baseline trials to tell how large the noise of a continuous score is."""
    baseline, cases = backend.nodes[0], backend.suite.search
    if baseline.is_pass_fail:
        return
    while (made := baseline.trials - len(cases)) < max(SUITE_RUNS - 1, min(ROUND, len(cases))):
        turn = islice(cycle(cases), made, made + min(ROUND, len(cases)))
        measure_or_fail(backend, [(baseline, case) for case in turn], Purpose.PROBE, reserve)


def was_luck(backend: Backend, node: Node, reserve: int) -> bool:
    """A baseline that always fails looks steady, so the cases that the first keep changed are repeated."""
    changed = [case for case, trials in node.scores.items() if trials[0] != backend.best.scores[case][0]]
    sides = [(side, case) for case in changed[:RECHECKED] for side in (node, backend.best)]
    wanted = [(side, case) for side, case in sides if len(side.scores[case]) == 1]
    if wanted and _is_coarse(node):  # one or two passes repeat too easily by chance
        wanted += [
            (node, case) for case in islice(cycle(changed), len(changed), max(len(changed), RECHECKED))
        ]
    room = int(max(0, min(len(wanted), backend.trials_left() - reserve)))
    backend.measure(wanted[:room], Purpose.PROBE, reserve)
    return _differs(node.scores) or _differs(backend.best.scores)


def _is_coarse(node: Node) -> bool:
    """Whether its scores are whole numbers, which repeat easily by chance."""
    return all(trials[0] == round(trials[0]) for trials in node.scores.values())


def _differs(scores: Scores) -> bool:
    return any(max(trials) - min(trials) > 1e-12 * abs(trials[0]) for trials in scores.values())

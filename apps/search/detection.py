"""Learns whether the evaluator gives one case the same score every time."""

from collections.abc import Sequence
from itertools import chain, cycle, islice, zip_longest

from apps.core.errors import WorkError
from apps.search.backend import Lab, Node, Order, Purpose, Scores
from apps.search.retrying import measure_with_retries

ROUND = 10
REPEATS = 30  # if none differs, fewer than one trial in ten does (the rule of three)
RECHECKED = 4
SUITE_RUNS = 4  # the fewest that give some idea of a metric's noise


class CrashError(WorkError):
    pass


def measure_or_fail(lab: Lab, orders: Sequence[Order], purpose: Purpose, reserve: int = 0) -> None:
    for cause in measure_with_retries(lab, orders, purpose, reserve, even_unscored=True).values():
        raise CrashError(cause)


def probe(lab: Lab, reserve: int) -> bool:
    """Repeats baseline trials until one differs, taking low and high scores in turn."""
    baseline = lab.nodes[0]
    ranked = sorted(baseline.scores, key=lambda case: baseline.scores[case][0])
    halves = ranked[: len(ranked) // 2], ranked[len(ranked) // 2 :][::-1]
    cases = [case for case in chain(*zip_longest(*halves)) if case is not None]
    size = min(ROUND, len(cases))
    # A fraction seldom repeats by chance. Passes and failures do, so they get more where there is room.
    wanted = most_probes(len(cases), lab.trials_left() + lab.trials_spent) if _is_coarse(baseline) else size
    while not _differs(baseline.scores) and (made := baseline.trials - len(cases)) + size <= wanted:
        turn = islice(cycle(cases), made, made + size)
        measure_or_fail(lab, [(baseline, case) for case in turn], Purpose.PROBE, reserve)
    return _differs(baseline.scores)


def most_probes(cases: int, budget: float) -> int:
    """The repeats that it takes to call a pass-or-fail evaluator steady, under a budget of trials."""
    return int(max(min(ROUND, cases), min(REPEATS, 6 * cases, budget / 10)))


def gauge(lab: Lab, reserve: int) -> None:
    """Repeats enough baseline trials to tell how large the noise of a continuous score is."""
    baseline, cases = lab.nodes[0], lab.suite.search
    if baseline.is_pass_fail:
        return
    while (made := baseline.trials - len(cases)) < max(SUITE_RUNS - 1, min(ROUND, len(cases))):
        turn = islice(cycle(cases), made, made + min(ROUND, len(cases)))
        measure_or_fail(lab, [(baseline, case) for case in turn], Purpose.PROBE, reserve)


def was_luck(lab: Lab, node: Node, reserve: int) -> bool:
    """A baseline that always fails looks steady, so the cases that the first keep changed are repeated."""
    changed = [case for case, trials in node.scores.items() if trials[0] != lab.best.scores[case][0]]
    sides = [(side, case) for case in changed[:RECHECKED] for side in (node, lab.best)]
    orders = [(side, case) for side, case in sides if len(side.scores[case]) == 1]
    if orders and _is_coarse(node):  # one or two passes repeat too easily by chance
        orders += [
            (node, case) for case in islice(cycle(changed), len(changed), max(len(changed), RECHECKED))
        ]
    room = int(max(0, min(len(orders), lab.trials_left() - reserve)))
    lab.measure(orders[:room], Purpose.PROBE, reserve)
    return _differs(node.scores) or _differs(lab.best.scores)


def _is_coarse(node: Node) -> bool:
    return all(trials[0] == round(trials[0]) for trials in node.scores.values())


def _differs(scores: Scores) -> bool:
    return any(max(trials) - min(trials) > 1e-12 * abs(trials[0]) for trials in scores.values())

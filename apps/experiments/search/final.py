"""The comparison that gives the verdict, on trials that chose nothing. Its size is set before it begins."""

import math
import statistics
from collections.abc import Sequence

from apps.core.text import counted
from apps.experiments.rules.accept import Measured
from apps.experiments.rules.intervals import t_quantile
from apps.experiments.rules.verdict import Verdict, judge, unchanged
from apps.experiments.search.detection import measure_or_fail
from apps.experiments.search.exact import measured
from apps.experiments.search.lab import Lab, Node, Purpose
from apps.experiments.search.referee import margin_of

SHARE = 0.15  # of the budget
ENOUGH_TRIALS, MOST_REPEATS, FEWEST_SUITE_RUNS = 160, 12, 3  # a side; more would hardly narrow the interval
MOST_FOR_PARITY, MOST_REPEATS_FOR_PARITY = 1200, 40
POWER = statistics.NormalDist().inv_cdf(0.8)


def final_cases(lab: Lab) -> Sequence[str]:
    """Without a holdout the search scores decide, unless noise means that they were picked for their luck."""
    return lab.suite.holdout or (lab.suite.search if lab.noisy else ())


def planned_repeats(lab: Lab) -> int:
    cases = len(final_cases(lab))
    if not lab.noisy:
        return 1
    share = SHARE * (lab.trials_spent + lab.trials_left()) / (2 * cases)
    return int(max(FEWEST_SUITE_RUNS if cases == 1 else 1, min(share, _enough(cases))))


def reserved_trials(lab: Lab) -> int:
    return 2 * len(final_cases(lab)) * planned_repeats(lab)


def detectable_gain(lab: Lab) -> float | None:
    """The smallest gain on every case that the verdict confirms four times in five. None if any will do."""
    cases = len(final_cases(lab) or lab.suite.search)
    if not lab.noisy:
        return 1 / cases if all(trials[0] in (0, 1) for trials in lab.nodes[0].scores.values()) else None
    repeats = planned_repeats(lab)
    freedom = max(1, (cases if cases > 1 else repeats) - 1)
    return (t_quantile(freedom) + POWER) * math.sqrt(2 * _noise(lab) / (cases * repeats))


def confirm(lab: Lab, *, hurried: bool = False) -> Verdict:
    """`hurried` spends only what was set aside."""
    baseline, best, cases = lab.nodes[0], lab.best, final_cases(lab)
    if best is baseline:
        repeats = min(planned_repeats(lab), _affordable(lab, [baseline], cases)) if cases else 0
        return unchanged(_sides(lab, [baseline], cases, repeats)[0].score)
    repeats = planned_repeats(lab) if hurried else _wanted_repeats(lab, best, len(cases))
    return compare(lab, best, cases, repeats, "holdout case" if lab.suite.holdout else "search case")


def compare_whole(lab: Lab, other: Node) -> Verdict:
    """For a change that no search chose, so that every case is a fair test of it."""
    cases = lab.suite.search
    return compare(lab, other, cases if lab.noisy else (), _wanted_repeats(lab, other, len(cases)), "case")


def compare(lab: Lab, other: Node, cases: Sequence[str], repeats: int, kind: str) -> Verdict:
    nodes = [lab.nodes[0], other]
    repeats = min(repeats, _affordable(lab, nodes, cases)) if cases else 1
    before, after = _sides(lab, nodes, cases, repeats)
    repeats = len(next(iter(after.scores.values())))
    if lab.suite.is_whole:
        on = f"{counted(repeats, 'fresh run')} of the suite" if cases else "the whole suite"
    else:
        on = counted(len(after.scores), kind) + f", {counted(repeats, 'fresh trial')} each" * bool(lab.noisy)
    suite, noisy = lab.suite, bool(lab.noisy)
    margin = margin_of(lab) if noisy else 0
    return judge(before, after, suite.direction, noisy=noisy, required=suite.required, on=on, margin=margin)


def _sides(lab: Lab, nodes: list[Node], cases: Sequence[str], repeats: int) -> list[Measured]:
    if not cases:
        return [measured(node) for node in nodes]
    # The two sides take turns, so that a drift in the evaluator favours neither.
    orders = [
        (node, case)
        for turn in range(repeats)
        for node in nodes
        for case in cases
        if len(node.final.get(case, ())) <= turn
    ]
    measure_or_fail(lab, orders, Purpose.FINAL)
    return [Measured({case: node.final[case][:repeats] for case in cases}, node.size) for node in nodes]


def _affordable(lab: Lab, nodes: list[Node], cases: Sequence[str]) -> int:
    """The most repeats that fit, counting those already paid for."""
    paid = [len(node.final.get(case, ())) for node in nodes for case in cases]
    left, repeats = lab.trials_left(), 1
    while repeats < MOST_REPEATS_FOR_PARITY and sum(max(0, repeats + 1 - each) for each in paid) <= left:
        repeats += 1
    return repeats


def _enough(cases: int) -> int:
    return min(MOST_REPEATS, math.ceil(ENOUGH_TRIALS / cases))


def _wanted_repeats(lab: Lab, best: Node, cases: int) -> int:
    """Ruling out a small loss takes far more trials than showing a gain does."""
    if not lab.noisy:
        return 1
    has_gain = any(node.status == "keep" and not node.at_parity for node in best.lineage())
    if has_gain or best.size >= lab.nodes[0].size:
        return _enough(cases)
    spread = (t_quantile(cases - 1 if cases > 1 else MOST_REPEATS) + 2 * POWER) ** 2 * 2 * _noise(lab)
    needed = min(spread / max(margin_of(lab), 1e-12) ** 2, MOST_FOR_PARITY) / cases
    return max(_enough(cases), min(math.ceil(needed), MOST_REPEATS_FOR_PARITY))


def _noise(lab: Lab) -> float:
    """The variance of one trial, from the search's repeats."""
    repeated = [trials for node in lab.nodes for trials in node.scores.values() if len(trials) > 1]
    freedom = sum(len(trials) - 1 for trials in repeated)
    squares = sum(statistics.variance(trials) * (len(trials) - 1) for trials in repeated)
    if all(score in (0, 1) for trials in lab.nodes[0].scores.values() for score in trials):
        return (squares + 0.5) / (freedom + 2)  # a coin's variance, until repeats say otherwise
    return squares / max(1, freedom)

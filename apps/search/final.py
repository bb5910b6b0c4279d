"""The comparison that gives the verdict, on trials that chose nothing. Its size is set before it begins."""

import math
import statistics
from collections.abc import Sequence

from apps.experiments.wording import Verdict, unchanged, verdict_of
from apps.search.acceptance import criteria_for, margin_of, noise_of
from apps.search.backend import BudgetSpentError, Lab, Node, Purpose, turns
from apps.search.comparison import compare
from apps.search.decision import Measured
from apps.search.detection import measure_or_fail
from apps.search.exact import measured
from apps.search.intervals import fewest_mended, t_quantile

SHARE = 0.15  # of the budget
ENOUGH_TRIALS, MOST_REPEATS, FEWEST_SUITE_RUNS = 160, 12, 3  # a side; more would hardly narrow the interval
MOST_FOR_PARITY, MOST_REPEATS_FOR_PARITY = 1200, 120
POWER = statistics.NormalDist().inv_cdf(0.8)


def final_cases(lab: Lab) -> Sequence[str]:
    """Without a holdout the search scores decide, unless noise means that they were picked for their luck."""
    return lab.suite.holdout or (lab.suite.search if lab.noisy else ())


def planned_repeats(lab: Lab) -> int:
    cases = len(final_cases(lab))
    if not lab.noisy:
        return 1
    share = SHARE * (lab.trials_spent + lab.trials_left()) / (2 * cases)
    return int(max(FEWEST_SUITE_RUNS if cases == 1 else 1, min(share, enough_repeats(cases))))


def reserved_trials(lab: Lab) -> int:
    return 2 * len(final_cases(lab)) * planned_repeats(lab)


def detectable_gain(lab: Lab) -> float | None:
    """The smallest gain on every case that the verdict confirms four times in five. None if any will do."""
    cases = len(final_cases(lab) or lab.suite.search)
    if not lab.noisy:
        mended = 1 if lab.suite.is_goal else fewest_mended(cases)
        return mended / cases if lab.nodes[0].is_pass_fail else None
    repeats = planned_repeats(lab)
    freedom = max(1, (cases if cases > 1 else repeats) - 1)
    return (t_quantile(freedom) + POWER) * math.sqrt(2 * noise_of(lab) / (cases * repeats))


def confirm(lab: Lab, *, hurried: bool = False) -> Verdict:
    """`hurried` spends only what was set aside."""
    baseline, best, cases = lab.nodes[0], lab.best, final_cases(lab)
    if not best.changes():
        return unchanged(_sides(lab, [baseline], cases, planned_repeats(lab), Purpose.FINAL)[0].score)
    repeats = planned_repeats(lab) if hurried else _wanted_repeats(lab, best, len(cases))
    sides = _sides(lab, [baseline, best], cases, repeats, Purpose.FINAL)
    if not lab.suite.holdout:
        return _judge(lab, sides, "case" if lab.suite.is_shed else "search case", searched=True, fresh=True)
    verdict = _judge(lab, sides, "holdout case", fresh=True)
    searched = [measured(baseline), measured(best)]
    if verdict.word == "simpler" and not lab.noisy and _breaks_a_case(lab, *searched):
        # A broken case counts against parity, whichever side of the split it is on.
        pairs = zip(searched, sides, strict=True)
        everything = [Measured({**one.scores, **other.scores}, one.size) for one, other in pairs]
        pooled = _judge(lab, everything, "case", searched=True)
        if pooled.word != "simpler":
            return pooled
    return verdict


def compare_on_every_case(lab: Lab, other: Node) -> Verdict:
    cases = lab.suite.search if lab.noisy else ()

    def look(repeats: int) -> Verdict:
        return _judge(lab, _sides(lab, [lab.nodes[0], other], cases, repeats, Purpose.SEARCH), "case")

    # Showing parity takes many trials, which a deletion that plainly helps or harms does not need.
    if cases and _is_beyond_doubt(early := look(enough_repeats(len(cases)))):
        return early
    return look(_wanted_repeats(lab, other, len(cases)))


def _breaks_a_case(lab: Lab, before: Measured, after: Measured) -> bool:
    return bool(lab.suite.direction.worsened(before.results, after.results))


def _is_beyond_doubt(verdict: Verdict) -> bool:
    """It must clear twice its margin of error, so that the early look adds next to no false claims."""
    low, high = verdict.interval or (0, 0)
    return abs(low + high) / 2 > high - low


def _judge(
    lab: Lab, sides: list[Measured], kind: str, *, searched: bool = False, fresh: bool = False
) -> Verdict:
    criteria = criteria_for(lab, searched=searched)
    return verdict_of(compare(sides[0], sides[1], criteria), criteria, kind=kind, fresh=fresh)


def _sides(
    lab: Lab, nodes: list[Node], cases: Sequence[str], repeats: int, purpose: Purpose
) -> list[Measured]:
    """As many of the repeats as the budget allows, counting those already paid for."""
    if not cases:
        return [measured(node) for node in nodes]

    def trials(node: Node, case: str) -> list[float]:
        return node.scores_for(purpose).get(case, [])

    planned = turns(nodes, cases, repeats, purpose)
    while len(planned) > 1 and sum(map(len, planned)) > lab.trials_left():
        planned.pop()
    try:
        measure_or_fail(lab, [order for orders in planned for order in orders], purpose)
    except BudgetSpentError:  # prices rose, and the turns that were finished must do
        if not all(trials(node, case) for node in nodes for case in cases):
            raise
    made = min(len(planned), *(len(trials(node, case)) for node in nodes for case in cases))
    return [Measured({case: trials(node, case)[:made] for case in cases}, node.size) for node in nodes]


def enough_repeats(cases: int) -> int:
    return min(MOST_REPEATS, math.ceil(ENOUGH_TRIALS / cases))


def _wanted_repeats(lab: Lab, best: Node, cases: int) -> int:
    """Ruling out a small loss takes far more trials than showing a gain does."""
    if not lab.noisy:
        return 1
    has_gain = any(not node.at_parity for node in best.changes())
    if has_gain or best.size >= lab.nodes[0].size:
        return enough_repeats(cases)
    spread = (t_quantile(cases - 1 if cases > 1 else MOST_REPEATS) + 2 * POWER) ** 2 * 2 * noise_of(lab)
    needed = min(spread / max(margin_of(lab), 1e-12) ** 2, MOST_FOR_PARITY) / cases
    most = MOST_REPEATS_FOR_PARITY if cases > 1 else 3 * MOST_REPEATS  # a run of a whole suite is slow
    return max(enough_repeats(cases), min(math.ceil(needed), most))

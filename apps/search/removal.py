"""Whether a removal loses anything, for shed. Under noise, every case is repeated until that is clear.

The search's acceptance rule is lenient because it must try many ideas. A removal is reported one by one,
with an interval, so this uses no prior and no chosen cases.
"""

import math
from dataclasses import replace
from itertools import chain

from apps.search import final
from apps.search.acceptance import SHED_WIDENING, criteria_for
from apps.search.backend import Backend, BudgetSpentError
from apps.search.comparison import Criteria, Outcome, compare
from apps.search.decision import Decision, Reason, crashed
from apps.search.node import Node, Purpose
from apps.search.retrying import measure_or_fail, turns
from apps.search.scores import Measured, is_pass_fail

GROWTH = 1.5  # of the repeats, from one look to the next
FIRST_LOOK, MOST_TRIALS, MOST_REPEATS = 8, 3_000, 200


def spare_trials(backend: Backend) -> float:
    """What removals may spend without touching the last comparison's share."""
    return backend.trials_left() - final.reserved_trials(backend)


def weigh(backend: Backend, reference: Node, node: Node, room: float) -> Decision:
    """`keep` means that nothing is lost. `room` is how many more trials it may use."""
    cases, spent, decision = backend.suite.search, backend.trials_spent, None
    repeats = most = 1
    if backend.noisy:
        repeats = max(2, math.ceil(FIRST_LOOK / len(cases)))
        most = max(2, min(MOST_REPEATS, MOST_TRIALS // len(cases)))
    repeats = max(repeats, min(most, node.trials // len(cases)))  # a resumed run has some already
    while True:
        wanted = list(chain(*turns([node, reference], cases, repeats, Purpose.SEARCH)))
        if wanted and len(wanted) > room - (backend.trials_spent - spent):
            if decision is None:
                raise BudgetSpentError
            return replace(decision, reason=Reason.OUT_OF_BUDGET)
        for cause in backend.measure(wanted, Purpose.SEARCH).values():
            # It is the removal's fault only if the baseline still works.
            measure_or_fail(backend, [(backend.nodes[0], cases[0])], Purpose.PROBE)
            return crashed(cause)
        decision = _look(backend, reference, node)
        if decision.is_clear or decision.reason is Reason.AT_FLOOR or repeats >= most:
            return decision
        repeats = min(most, math.ceil(repeats * GROWTH))


def removal_helps(backend: Backend, node: Node) -> bool:
    """Whether a removal gains over the best so far, allowing for how many others are tried."""
    criteria = replace(criteria_for(backend), widening=SHED_WIDENING)
    if not backend.noisy:
        return compare(backend.best.first_trials(), node.first_trials(), criteria).outcome is Outcome.GAIN
    cases = [case for case in node.scores if case in backend.best.scores]
    before, after = (
        Measured({case: each.scores[case] for case in cases}, each.size) for each in (backend.best, node)
    )
    return bool(cases) and compare(before, after, criteria).outcome is Outcome.GAIN


def _look(backend: Backend, reference: Node, node: Node) -> Decision:
    criteria = criteria_for(backend)
    if criteria.noisy:
        before, after = Measured(reference.scores, reference.size), Measured(node.scores, node.size)
    else:
        before, after = reference.first_trials(), node.first_trials()
    found = compare(before, after, criteria)
    decision = Decision(
        keep=found.outcome is Outcome.GAIN,
        reason=Reason.COMPARED,
        before=found.before,
        score=found.after,
        interval=found.interval,
        comparison=found,
    )
    if found.outcome in (Outcome.GAIN, Outcome.LOSS):
        return decision
    if _is_at_floor(before, criteria):
        return replace(decision, reason=Reason.AT_FLOOR, is_clear=False)
    if found.outcome is Outcome.PARITY:
        return replace(decision, keep=True, at_parity=True)
    return replace(decision, is_clear=False)


def _is_at_floor(side: Measured, criteria: Criteria) -> bool:
    """Under noise, a pass rate so low that no loss could exceed the margin is at the floor too."""
    worst = 1 if criteria.direction.minimize else 0
    if criteria.noisy and is_pass_fail(side.scores.values()) and abs(side.score - worst) <= criteria.margin:
        return True
    return criteria.direction.at_floor(side.means)

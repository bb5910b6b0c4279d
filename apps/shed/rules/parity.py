"""Whether a removal loses anything. Under noise, every case is repeated until the answer is clear.

The search's referee is lenient because it must try many ideas. A removal is reported one by one, with an
interval, so this uses no prior and no chosen cases.
"""

import math
from dataclasses import replace
from itertools import chain

from apps.core.numbers import format_score
from apps.experiments.wording import measurement
from apps.search.acceptance import crashed, criteria_for
from apps.search.backend import BudgetSpentError, Lab, Node, Purpose, turns
from apps.search.comparison import Outcome, compare
from apps.search.decision import Decision, Measured
from apps.search.exact import measured
from apps.trials.results import is_pass_fail

OUT_OF_BUDGET = "The budget ran out."
NO_EFFECT = "No effect on these cases."
GROWTH = 1.5  # of the repeats, from one look to the next
FIRST_LOOK, MOST_TRIALS, MOST_REPEATS = 8, 3_000, 200


def weigh(lab: Lab, reference: Node, node: Node, room: float) -> Decision:
    """`keep` means no loss. `room` is how many more trials it may use."""
    cases, spent, decision = lab.suite.search, lab.trials_spent, None
    most = max(2, min(MOST_REPEATS, MOST_TRIALS // len(cases))) if lab.noisy else 1
    repeats = max(2, math.ceil(FIRST_LOOK / len(cases))) if lab.noisy else 1
    repeats = max(repeats, min(most, node.trials // len(cases)))  # a resumed run has some already
    while True:
        orders = list(chain(*turns([node, reference], cases, repeats, Purpose.SEARCH)))
        if orders and len(orders) > room - (lab.trials_spent - spent):
            if decision is None:
                raise BudgetSpentError
            return replace(decision, explanation=f"{OUT_OF_BUDGET} {decision.explanation}")
        for cause in lab.measure(orders, Purpose.SEARCH).values():
            return crashed(cause)
        decision, is_final = _look(lab, reference, node)
        if is_final or repeats >= most:
            return decision
        repeats = min(most, math.ceil(repeats * GROWTH))


def _look(lab: Lab, reference: Node, node: Node) -> tuple[Decision, bool]:
    """The decision so far, and whether more trials could not change it."""
    criteria = criteria_for(lab)
    if criteria.noisy:
        before, after = (Measured(side.scores, side.size) for side in (reference, node))
    else:
        before, after = measured(reference), measured(node)
    found = compare(before, after, criteria)
    without = f"Without it: {measurement(found, criteria)}"
    margin = format_score(criteria.margin)
    decision = Decision(False, without, before=found.before, score=found.after, interval=found.interval)
    if found.dropped:
        explanation = f"{without} A required case drops: {', '.join(found.dropped[:5])}."
        return replace(decision, explanation=explanation), True
    if found.outcome in (Outcome.GAIN, Outcome.LOSS):
        return replace(decision, keep=found.outcome is Outcome.GAIN), True
    if _is_at_floor(lab, before, criteria.margin if criteria.noisy else 0):
        explanation = f"{without} That is the floor, so parity shows nothing."
        return replace(decision, explanation=explanation, is_clear=False), True
    if found.outcome is Outcome.PARITY:
        explanation = without if found.gain > 0 and not criteria.noisy else f"{NO_EFFECT} {without}"
        if criteria.noisy or found.broken:
            explanation += f" Any loss is within {margin}."
        return replace(decision, keep=True, at_parity=True, explanation=explanation), True
    explanation = f"{without} A loss over {margin} is not ruled out."
    return replace(decision, explanation=explanation, is_clear=False), not criteria.noisy


def _is_at_floor(lab: Lab, side: Measured, margin: float) -> bool:
    """A pass rate so low that no loss could exceed the margin is at the floor too."""
    direction = lab.suite.direction
    is_low = is_pass_fail(side.scores.values()) and abs(side.score - direction.minimize) <= margin
    return is_low or direction.at_floor(side.results)

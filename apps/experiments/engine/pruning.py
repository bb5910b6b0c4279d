"""Overrules the referee when `prune` would remove text that nothing has shown to be needless.

Other proposers choose what they delete, and their deletions are marked for the reviewer. `prune` tries every
line blindly, so parity alone would strip a file of all that its cases do not cover.
"""

from dataclasses import replace
from typing import TYPE_CHECKING

from apps.agentfiles.frontmatter import split_frontmatter
from apps.core.text import decode
from apps.experiments.proposers import prune
from apps.experiments.records import latest_results
from apps.experiments.rules.exercise import Exercise, cannot_judge
from apps.repos.objects import Blob, changed_paths
from apps.search import final
from apps.search.acceptance import SHED_WIDENING, criteria_for
from apps.search.backend import BudgetSpentError, Mode, Node
from apps.search.comparison import Outcome, compare
from apps.search.decision import Decision
from apps.search.exact import ExactReferee, measured
from apps.search.noisy.acceptance import NoisyReferee

if TYPE_CHECKING:
    from apps.experiments.engine.context import RunLab

UNEXERCISED = "No case exercises this text, so that is no evidence against it."


def reviewed(lab: "RunLab", node: Node, decision: Decision) -> Decision:
    """The decision to store. It may first measure the file with nothing in it."""
    row = lab.rows[node]
    if row.proposer != prune.NAME or not decision.keep or _helps(lab, node, decision):
        return decision
    parent = lab.rows[node.origin].commit
    [path] = changed_paths(lab.bench.store.git, parent, row.commit)
    before = lab.bench.editable_files(parent)[path]
    text = decode(before.content, path).text

    is_judged = _is_judged(lab, path, before)
    if is_judged is None:
        return _untested(decision, f"The trials did not show whether these cases can judge {path}.")
    if not is_judged:
        row.keys = [*row.keys, prune.unjudged_key(path, text)]
        lab.bench.warn(cannot_judge(path), "`prune` leaves it alone.")
        return _untested(decision, cannot_judge(path))

    passage = prune.passage_of(row.keys, path, text)
    remaining = decode(lab.bench.editable_files(row.commit)[path].content, path).text
    results = latest_results(lab.run, [lab.rows[each].commit for each in node.origin.lineage()])
    ground = Exercise(lab.bench.search, results, lab.suite.direction).ground(
        text[passage.start : passage.end],
        prohibits=passage.prohibits,
        copies=[remaining],
    )
    return decision if ground else _untested(decision, UNEXERCISED)


def _untested(decision: Decision, reason: str) -> Decision:
    explanation = f"Untested, so it stays. {decision.explanation} {reason}"
    return replace(decision, keep=False, at_parity=False, explanation=explanation)


def _helps(lab: "RunLab", node: Node, decision: Decision) -> bool:
    """Any edit can flip a borderline answer, and the search keeps that. It must not cost an untested rule."""
    if decision.at_parity:
        return False
    if lab.noisy:
        return _excludes_zero(decision.interval)
    criteria = replace(criteria_for(lab), widening=SHED_WIDENING)  # like shed, it tries many removals
    return compare(measured(lab.best), measured(node), criteria).outcome is Outcome.GAIN


def _is_judged(lab: "RunLab", path: str, blob: Blob) -> bool | None:
    """Whether the scores move without the file's text. None when the trials do not say.

    The file is emptied and not deleted, because an evaluator that cannot open it shows nothing by crashing.
    """
    key = f"emptied {path!r}"
    probes = [node for node, row in lab.rows.items() if key in row.keys]
    if any(_has_moved(lab, each) for each in probes):
        return True
    # An edit that was kept since the last probe may have given the file some work.
    latest = lab.best.last_edit()
    probe = next((each for each in probes if each.number > latest), None) or _emptied(lab, path, blob, key)
    if probe.status == "measuring":
        referee = NoisyReferee(lab) if lab.noisy else ExactReferee(lab)
        try:
            [decision] = referee.decide([probe], final.reserved_trials(lab))
        except BudgetSpentError:
            decision = Decision(False, "The budget ran out.", is_clear=False)
        lab.settle(probe, replace(decision, keep=False, at_parity=False), ledgered=False)
    if _has_moved(lab, probe):
        return True
    return False if probe.is_clear and probe.score is not None else None


def _emptied(lab: "RunLab", path: str, blob: Blob, key: str) -> Node:
    saved = decode(blob.content, path)
    return lab.add(
        lab.best,
        {path: Blob(saved.encode(split_frontmatter(saved.text).head), blob.mode)},
        f"Empty {path}, to learn whether the cases can judge it",
        mode=Mode.ABLATE,
        keys=[key],
        reason="If the scores hold without any of the file, they say nothing about a part of it.",
        expected_impact="The score falls.",
        criteria="It is only a check, and is never kept.",
    )


def _has_moved(lab: "RunLab", probe: Node) -> bool:
    if probe.score is None:
        return False
    if lab.noisy:
        return _excludes_zero(lab.rows[probe].interval)
    return any(probe.scores[case][0] != probe.origin.scores[case][0] for case in lab.suite.search)


def _excludes_zero(interval: tuple[float, float] | None) -> bool:
    return interval is not None and not interval[0] <= 0 <= interval[1]

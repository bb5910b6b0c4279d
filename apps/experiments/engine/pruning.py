"""Overrules the acceptance rule when `prune` would remove text that nothing has shown to be needless.

Other proposers choose what they delete, and their deletions are marked for the reviewer. `prune` tries every
line blindly, so parity alone would strip a file of all that its cases do not cover.
"""

from dataclasses import replace

from apps.agentfiles.frontmatter import split_frontmatter
from apps.core.text import decode
from apps.experiments.engine.backend import RunBackend
from apps.experiments.proposers import prune
from apps.experiments.rules.exercise import Exercise, cannot_judge
from apps.repos.objects import Blob, changed_paths
from apps.search import OUT_OF_BUDGET, BudgetSpentError, Decision, Mode, Node, excludes_zero, removal_helps
from apps.search.loop import Search, Strategy
from apps.trials.models import latest_results

UNEXERCISED = "No case exercises this text, so that is no evidence against it."


def reviewed(backend: RunBackend, node: Node, decision: Decision) -> Decision:
    """The decision to store. It may first measure the file with nothing in it."""
    row = backend.rows[node]
    if row.proposer != prune.NAME or not decision.keep or _helps(backend, node, decision):
        return decision
    parent = backend.rows[node.origin].commit
    [path] = changed_paths(backend.store.git, parent, row.commit)
    before = backend.editable_files(parent)[path]
    text = decode(before.content, path).text

    is_judged = _is_judged(backend, path, before)
    if is_judged is None:
        return _untested(decision, f"The trials did not show whether these cases can judge {path}.")
    if not is_judged:
        row.keys = [*row.keys, prune.unjudged_key(path, text)]
        backend.warn(cannot_judge(path), "`prune` leaves it alone.")
        return _untested(decision, cannot_judge(path))

    passage = prune.passage_of(row.keys, path, text)
    remaining = decode(backend.editable_files(row.commit)[path].content, path).text
    results = latest_results(backend.run, [backend.rows[each].commit for each in node.origin.lineage()])
    ground = Exercise(backend.search_cases, results, backend.suite.direction).ground(
        text[passage.start : passage.end],
        original=text,
        prohibits=passage.prohibits,
        copies=[remaining],
    )
    return decision if ground else _untested(decision, UNEXERCISED)


def _untested(decision: Decision, reason: str) -> Decision:
    return replace(decision, keep=False, at_parity=False, cause=reason)


def _helps(backend: RunBackend, node: Node, decision: Decision) -> bool:
    """Any edit can flip a borderline answer, and the search keeps that. It must not cost an untested rule."""
    return not decision.at_parity and removal_helps(backend, node)


def _is_judged(backend: RunBackend, path: str, blob: Blob) -> bool | None:
    """Whether the scores move without the file's text. None when the trials do not say.

    The file is emptied and not deleted, because an evaluator that cannot open it shows nothing by crashing.
    """
    key = f"emptied {path!r}"
    probes = [node for node, row in backend.rows.items() if key in row.keys]
    if any(_has_moved(backend, each) for each in probes):
        return True
    # An edit that was kept since the last probe may have given the file some work.
    latest = backend.best.last_edit()
    probe = next((each for each in probes if each.number > latest), None) or _emptied(
        backend, path, blob, key
    )
    if probe.status == "measuring":
        try:
            decision = Search(backend, Strategy()).assess(probe)
        except BudgetSpentError:
            decision = OUT_OF_BUDGET
        backend.settle(probe, replace(decision, keep=False, at_parity=False), ledgered=False)
    if _has_moved(backend, probe):
        return True
    return False if probe.is_clear and probe.score is not None else None


def _emptied(backend: RunBackend, path: str, blob: Blob, key: str) -> Node:
    saved = decode(blob.content, path)
    return backend.add(
        backend.best,
        {path: Blob(saved.encode(split_frontmatter(saved.text).head), blob.mode)},
        f"Empty {path}, to learn whether the cases can judge it",
        mode=Mode.ABLATE,
        keys=[key],
        reason="If the scores hold without any of the file, they say nothing about a part of it.",
        expected_impact="The score falls.",
        criteria="It is only a check, and is never kept.",
    )


def _has_moved(backend: RunBackend, probe: Node) -> bool:
    if probe.score is None:
        return False
    if backend.noisy:
        return excludes_zero(backend.rows[probe].interval)
    return any(probe.scores[case][0] != probe.origin.scores[case][0] for case in backend.suite.search)

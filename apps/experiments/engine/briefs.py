"""What the proposer is told about the node that it is to change."""

from collections.abc import Container, Mapping
from dataclasses import replace

from apps.documents.handoff import handoff_for
from apps.experiments.engine.bench import Bench
from apps.experiments.models import Experiment
from apps.experiments.proposers.base import Brief, Failure
from apps.experiments.records import latest_results
from apps.experiments.rules.stopping import Attempt
from apps.search.backend import Ask, Mode, Node
from apps.search.tree import summary

LESSONS, ANCESTORS = 12, 6


def brief_for(
    bench: Bench, rows: Mapping[Node, Experiment], ask: Ask, ahead: int, private: Container[str]
) -> Brief:
    """`ahead` counts the briefs before it in its batch. `private` has the ids of cases that git ignores."""
    run, proposals = bench.run, [node for node in rows if node.is_proposal]
    history = [
        Attempt(number, row.description, row.status, row.explanation, row.score, row.proposer, row.keys)
        for number, row in enumerate((rows[node] for node in proposals), 1)
    ]
    commit = rows[ask.parent].commit
    brief = Brief(
        run.settings.goal,
        len(history) + ahead + 1,
        run.seed,
        commit,
        bench.editable_files(commit),
        _failures(bench, rows, ask.parent, private),
        history,
        mode=ask.mode,
        stage=f"stage-{ask.stage}",
        fault=ask.parent.explanation if ask.mode == Mode.DEBUG else "",
        summary=_learnt(bench, list(rows), ask.stage),
        lessons=[rows[node].lesson for node in proposals if rows[node].lesson][-LESSONS:],
    )
    return replace(brief, document_classes=_document_classes(bench, brief))


def _failures(
    bench: Bench, rows: Mapping[Node, Experiment], parent: Node, private: Container[str]
) -> list[Failure]:
    """Under noise a candidate is not tried on every case, so its ancestors speak for the rest."""
    scored = [node for node in parent.lineage() if node.score is not None]
    sources = [scored[0], *scored[-ANCESTORS:]] if bench.run.noisy else scored[-1:]
    results = latest_results(bench.run, [rows[node].commit for node in sources])
    cases = {case.id: case for case in bench.search}
    # A suite has no pass mark, and its output is all the feedback there is.
    failed = bench.direction.failures(results) if bench.run.settings.cases else results.values()
    return [Failure(cases[result.case_id], result, result.case_id in private) for result in failed]


def _learnt(bench: Bench, nodes: list[Node], stage: int) -> str:
    sentences = [summary(nodes, earlier) for earlier in range(1, stage)]
    focus = [advice["focus"] for advice in bench.run.advice if advice["focus"]][-1:]
    return " ".join([*sentences, *(f"The judge suggests: {each}" for each in focus)])


def _document_classes(bench: Bench, brief: Brief) -> dict[str, str]:
    root = bench.run.repository.root
    documents = {
        path: decoded.text for path, decoded in brief.texts().items() if path.lower().endswith(".md")
    }
    return {path: block for path, text in documents.items() if (block := handoff_for(root, path, text))}

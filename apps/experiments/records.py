"""Reads a run's experiments back as the search's nodes."""

from apps.experiments.models import Experiment, Run
from apps.search import Node

NODE_FIELDS = (
    "description",
    "mode",
    "stage",
    "status",
    "explanation",
    "at_parity",
    "is_clear",
    "before",
    "score",
)


def nodes_of(run: Run) -> dict[Node, Experiment]:
    """Without their trials. A baseline that crashed is left out, since a resumed run makes another."""
    rows = run.experiments.exclude(number=0, status=Experiment.Status.CRASH).defer("log")
    by_key: dict[int | None, tuple[Node, Experiment]] = {}
    for row in rows:
        parent, row.parent = by_key.get(row.parent_id, (None, None))
        by_key[row.pk] = node_of(row, parent, by_key.get(row.undoes_id, (None,))[0]), row
    return dict(by_key.values())


def node_of(row: Experiment, parent: Node | None, undoes: Node | None) -> Node:
    is_changed = row.parent is None or row.commit != row.parent.commit
    fields = {name: getattr(row, name) for name in NODE_FIELDS}
    return Node(row.number, parent, row.size, undoes=undoes, is_changed=is_changed, **fields)

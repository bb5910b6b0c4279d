"""What the search needs from the world. A run provides it with git and a database, a benchmark in memory."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Protocol

from apps.search.decision import Decision
from apps.trials.results import Direction, is_pass_fail

Scores = dict[str, list[float]]  # every trial's score, by case id


class BudgetSpentError(Exception):
    pass


class Purpose(StrEnum):
    SEARCH = "search"
    PROBE = "probe"
    FINAL = "final"


class Mode(StrEnum):
    DRAFT = "draft"
    IMPROVE = "improve"
    DEBUG = "debug"
    ABLATE = "ablate"


@dataclass(eq=False)
class Node:
    """One candidate. Its status is an experiment's: measuring, baseline, keep, discard, crash or empty."""

    number: int
    parent: "Node | None"
    size: int
    description: str = ""
    mode: str = Mode.IMPROVE
    stage: int = 1
    undoes: "Node | None" = None  # the kept change that an ablation leaves out
    is_changed: bool = True  # False when the proposer failed, so there is nothing to debug
    is_repeat: bool = False  # of an earlier candidate's content

    status: str = "measuring"
    explanation: str = ""
    at_parity: bool = False
    is_clear: bool = True
    before: float | None = None
    score: float | None = None

    scores: Scores = field(default_factory=dict)  # on search cases
    final: Scores = field(default_factory=dict)

    @property
    def is_kept(self) -> bool:
        return self.status in ("baseline", "keep")

    @property
    def is_proposal(self) -> bool:
        return self.parent is not None and self.mode != Mode.ABLATE

    @property
    def trials(self) -> int:
        return sum(map(len, self.scores.values()))

    @property
    def is_pass_fail(self) -> bool:
        return is_pass_fail(self.scores.values())

    @property
    def name(self) -> str:
        return f"experiment {self.number}" if self.parent else "the baseline"

    @property
    def origin(self) -> "Node":
        """Where its change began. A repair and the crash that it repairs are one change."""
        assert self.parent
        return self.parent.origin if self.mode == Mode.DEBUG else self.parent

    def scores_for(self, purpose: str) -> Scores:
        return self.final if purpose == Purpose.FINAL else self.scores

    def conclude(self, decision: Decision) -> None:
        kept = "keep" if self.parent else "baseline"
        self.status = "crash" if decision.crashed else kept if decision.keep else "discard"
        self.explanation, self.at_parity = decision.explanation, decision.at_parity
        self.is_clear = decision.is_clear
        self.before, self.score = decision.before, decision.score

    def changes(self) -> list["Node"]:
        """The kept proposals that this node holds."""
        path = self.lineage()
        undone = {node.undoes for node in path}
        return [node for node in path if node.is_proposal and node.status == "keep" and node not in undone]

    def last_edit(self) -> int:
        """The number of its newest ancestor that is no ablation. Older ablations say nothing about it."""
        return max(node.number for node in self.lineage() if node.mode != Mode.ABLATE)

    def lineage(self) -> list["Node"]:
        """From the baseline to this node."""
        path = [self]
        while parent := path[-1].parent:
            path.append(parent)
        return path[::-1]


Order = tuple[Node, str]  # one more trial of a case


def turns(nodes: Sequence[Node], cases: Sequence[str], repeats: int, purpose: Purpose) -> list[list[Order]]:
    """The trials that are still missing, turn by turn, so that a drift in the evaluator favours no node."""
    made = {(node, case): len(node.scores_for(purpose).get(case, ())) for node in nodes for case in cases}
    return [[order for order, count in made.items() if count <= turn] for turn in range(repeats)]


@dataclass(frozen=True)
class Suite:
    search: Sequence[str]
    holdout: Sequence[str] = ()
    required: frozenset[str] = frozenset()
    direction: Direction = Direction()  # noqa: RUF009  # frozen
    is_whole: bool = False  # one metric for the whole suite, which is then the only case
    margin: float | None = None  # the loss that still counts as parity
    is_goal: bool = False  # the score on these cases is all that matters, so they are no sample
    is_shed: bool = False  # a few given removals are weighed on every case, and none is held out


@dataclass(frozen=True)
class Ask:
    parent: Node
    mode: str = Mode.IMPROVE
    stage: int = 1


class Lab(Protocol):
    suite: Suite
    nodes: list[Node]  # oldest first

    @property
    def noisy(self) -> bool | None:
        """None until it is known."""

    @property
    def best(self) -> Node: ...

    @property
    def trials_spent(self) -> int: ...

    def trials_left(self) -> float:
        """How many more fit every budget, at the prices seen so far."""

    def trials_per_proposal(self) -> float:
        """What a proposal takes from the budget of dollars or minutes, counted in trials."""

    def share_spent(self) -> float: ...

    def note_noise(self, noisy: bool) -> None: ...

    def measure(self, orders: Sequence[Order], purpose: Purpose, reserve: int = 0) -> Mapping[Node, str]:
        """Adds the scores to their nodes, and returns the causes of any crashes."""

    def propose(self, asks: Sequence[Ask], criteria: Callable[[int], str]) -> None:
        """Adds a node for each, with the criteria for its size. One that cannot be measured comes settled."""

    def undo(self, change: Node) -> Node | None:
        """Adds a node that is the best one without that change, unless later ones have overwritten it."""

    def settle(self, node: Node, decision: Decision) -> None: ...

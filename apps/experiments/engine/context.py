"""The search's world in a real run: nodes are commits with rows, and every step is stored as it is made."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property

from django.utils import timezone

from apps.core.text import counted
from apps.experiments.engine import candidates, outcomes, pruning
from apps.experiments.engine.bench import Bench
from apps.experiments.engine.meter import Meter
from apps.experiments.engine.publishing import publish
from apps.experiments.engine.scoring import Scorer
from apps.experiments.enough_cases import are_the_goal
from apps.experiments.models import Experiment
from apps.experiments.records import node_of, nodes_of
from apps.repos.objects import Changes
from apps.search.backend import Ask, Mode, Node, Order, Purpose, Suite
from apps.search.decision import Decision

Status = Experiment.Status
NOISY = "The evaluator is noisy: it scored the same case differently twice. Each decision now repeats trials."


class RunLab:
    def __init__(self, bench: Bench) -> None:
        self.bench, self.run, self.job = bench, bench.run, bench.job
        run, target = self.run, self.run.settings
        search, holdout = ([case.id for case in cases] for cases in (bench.search, bench.holdout))
        self.suite = Suite(
            search,
            holdout,
            required=frozenset(bench.required),
            direction=bench.direction,
            is_whole=target.cases is None,
            margin=target.margin,
            is_goal=are_the_goal(target, [*bench.search, *bench.holdout]),
            is_shed=run.kind == run.Kind.SHED,
        )
        for experiment in run.experiments.filter(owes_row=True).order_by("decided_at"):
            publish(bench, experiment)
        if not run.experiments.filter(number=0).exclude(status=Status.CRASH).exists():
            size = candidates.size_of(bench.baseline_files)
            with self.job.transaction():
                run.experiments.create(number=0, commit=run.base_commit, description="Baseline", size=size)
        self.rows = nodes_of(run)
        self.nodes = list(self.rows)
        self.best = next((node for node, row in self.rows.items() if row.pk == run.best_id), self.nodes[0])
        self._scorer = Scorer(bench, self.rows)
        self._drafter = candidates.Drafter(bench, self.rows)
        self._settled: list[tuple[Experiment, float | None]] = []  # with their cost, until they are stored

    @cached_property
    def meter(self) -> Meter:
        """Made on first use, so that a model's download does not count against the budget."""
        return Meter(self.bench)

    @property
    def noisy(self) -> bool | None:
        return self.run.noisy

    @property
    def trials_spent(self) -> int:
        return self.run.trials_spent

    def trials_left(self) -> float:
        return self.meter.purse.trials_left()

    def trials_per_proposal(self) -> float:
        return self.meter.purse.trials_per_proposal(sum(node.is_proposal for node in self.nodes))

    def share_spent(self) -> float:
        return self.meter.purse.share_spent()

    def note_noise(self, noisy: bool) -> None:
        with self.job.transaction():
            self.run.noisy = noisy
            self.run.save(update_fields=["noisy"])
        if noisy and self.run.settings.evaluator.noisy == "auto":
            self.bench.warn(NOISY)

    def measure(self, orders: Sequence[Order], purpose: Purpose, reserve: int = 0) -> Mapping[Node, str]:
        if not orders:
            return {}
        self.job.check()
        return self._scorer.measure(self.meter, orders, purpose, reserve)

    def propose(self, asks: Sequence[Ask], criteria: Callable[[int], str]) -> None:
        self.job.check()
        self.job.progress(f"Experiment {self.nodes[-1].number + 1}: proposing {counted(len(asks), 'change')}")
        briefs = self._drafter.briefs(asks)
        answers = enumerate(zip(asks, briefs, self.meter.drafts.ideas(briefs), strict=True))
        drafts = [self._drafter.candidate(*answer, criteria, ahead) for ahead, answer in answers]
        # Together, or a resumed run would judge the first without its rivals.
        self._store([(self._settled_if_unmeasurable(row), row.cost_usd) for row, _ in drafts])
        for ask, (row, is_repeat) in zip(asks, drafts, strict=True):
            self._track(row, ask.parent).is_repeat = is_repeat

    def undo(self, change: Node) -> Node | None:
        for node in [each for each in self.nodes if each.undoes is change and each.status == "measuring"]:
            if node.parent is self.best:
                return node
            self.settle(node, Decision(False, "The search went on before this was settled."))
        row = self._drafter.ablation(self.best, change)
        return self._open(row, self.best, change) if row else None

    def add(self, parent: Node, changes: Changes, description: str, **fields: object) -> Node:
        """Commits changes that came from no proposer. `fields` are those of its Experiment."""
        return self._open(self._drafter.given(parent, changes, description, **fields), parent)

    def adopt(self, commit: str, description: str, size: int) -> Node:
        """A commit that exists, to compare with the baseline."""
        row = Experiment(run=self.run, number=1, commit=commit, description=description, size=size)
        row.parent = self.rows[self.nodes[0]]
        return self._open(row, self.nodes[0])

    def settle(self, node: Node, decision: Decision, *, ledgered: bool = True) -> None:
        decision = pruning.reviewed(self, node, decision)
        node.conclude(decision)
        row = self.rows[node]
        lesson_cost = outcomes.fill_in(self.bench, row, node, decision, self.rows[self.best])
        # A climb's ablation is part of its verdict, and reaches the ledger only when it changes the result.
        is_check = node.mode == Mode.ABLATE and not decision.keep and self.run.settings.strategy == "climb"
        row.owes_row = ledgered and self.run.writes_ledger and not is_check
        self._settled.append((row, lesson_cost))
        self.best = node if node.is_kept else self.best
        # Rival drafts are stored with their winner, or a resumed run could choose another.
        rivals = (each for each in self.nodes if each.mode == Mode.DRAFT and each.status == "measuring")
        if node.mode != Mode.DRAFT or not any(rivals):
            settled, self._settled = self._settled, []
            self._store(settled)

    def _open(self, row: Experiment, parent: Node, undoes: Node | None = None) -> Node:
        self._store([(row, row.cost_usd)])
        return self._track(row, parent, undoes)

    def _settled_if_unmeasurable(self, row: Experiment) -> Experiment:
        if row.status != Status.MEASURING:
            row.owes_row, row.decided_at = row.status != Status.EMPTY, timezone.now()
            row.before = self.best.score
            row.failure_class = outcomes.failure_class(self.bench, row, {}, {})
        return row

    def _track(self, row: Experiment, parent: Node, undoes: Node | None = None) -> Node:
        node = node_of(row, parent, undoes)
        self.rows[node] = row
        self.nodes.append(node)
        return node

    def _store(self, rows: Sequence[tuple[Experiment, float | None]]) -> None:
        with self.job.transaction():
            for row, cost in rows:
                self._save(row, cost)
            self.meter.drafts.forget_delivered()
        for row, _ in rows:
            if row.owes_row:
                publish(self.bench, row)

    def _save(self, row: Experiment, cost: float | None) -> None:
        row.save()
        if cost != 0:
            self.meter.purse.charge(cost)
        if row.status in (Status.BASELINE, Status.KEEP):
            self.run.best, self.run.baseline = row, self.run.baseline or row
            self.run.save(update_fields=["best", "baseline"])
        self.job.note_headway()

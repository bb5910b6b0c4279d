"""The search's world in a real run: nodes are commits with rows, and every step is stored as it is made."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from itertools import count

from django.utils import timezone

from apps.core.text import counted
from apps.experiments.crew import trials
from apps.experiments.engine import candidates, outcomes
from apps.experiments.engine.bench import Bench
from apps.experiments.engine.meter import Meter
from apps.experiments.engine.publishing import publish
from apps.experiments.models import Experiment
from apps.experiments.records import node_of, nodes_of, scores_of
from apps.experiments.rules.accept import Decision
from apps.experiments.search.lab import Ask, Mode, Node, Order, Purpose, Suite
from apps.repos.objects import Changes

Status = Experiment.Status
NOISY = "The evaluator is noisy: it scored the same case differently twice. Each decision now repeats trials."
FLAKY = "The evaluator crashes now and then. Those calls were made again, and no score includes them."


class RunLab:
    def __init__(self, bench: Bench) -> None:
        self.bench, self.run, self.job = bench, bench.run, bench.job
        run, target = self.run, self.run.settings
        self._cases = {case.id: case for case in (*bench.search, *bench.holdout)}
        search, holdout = ([case.id for case in cases] for cases in (bench.search, bench.holdout))
        required, is_whole = frozenset(bench.required), target.cases is None
        self.suite = Suite(search, holdout, required, bench.direction, is_whole, target.margin)
        for experiment in run.experiments.filter(owes_row=True).order_by("decided_at"):
            publish(bench, experiment)
        if not run.experiments.filter(number=0).exclude(status=Status.CRASH).exists():
            size = candidates.size_of(bench.baseline_files)
            with self.job.transaction():
                run.experiments.create(number=0, commit=run.base_commit, description="Baseline", size=size)
        self.rows = nodes_of(run)
        self.nodes = list(self.rows)
        self.best = next((node for node, row in self.rows.items() if row.pk == run.best_id), self.nodes[0])
        self._turns: dict[tuple[Node, str, str], set[int]] = defaultdict(set)
        # A trial that is asked for again takes another turn, so that its seed is new.
        self._crashed_turns: dict[tuple[Node, str, str], set[int]] = defaultdict(set)
        self._crashes: dict[Node, str] = {}
        self._load(self.nodes)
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
        return self.meter.trials_left()

    def trials_per_proposal(self) -> float:
        return self.meter.trials_per_proposal()

    def share_spent(self) -> float:
        return self.meter.share_spent()

    def note_noise(self, noisy: bool) -> None:
        with self.job.transaction():
            self.run.noisy = noisy
            self.run.save(update_fields=["noisy"])
        if noisy and self.run.settings.evaluator.noisy == "auto":
            self._warn(NOISY)

    def measure(self, orders: Sequence[Order], purpose: Purpose, reserve: int = 0) -> Mapping[Node, str]:
        if not orders:
            return {}
        self.job.check()
        placed = []
        for node, case in orders:
            turns, crashed = self._turns[node, purpose, case], self._crashed_turns[node, purpose, case]
            turns.add(turn := next(each for each in count() if each not in turns and each not in crashed))
            placed.append(trials.Order(self.rows[node], self._cases[case], turn))
        nodes, whole = list(dict.fromkeys(node for node, _ in orders)), False
        try:
            outcome = self.meter.run(placed, purpose, doing=self._doing(nodes, purpose), reserve=reserve)
            whole = not outcome.crashes
        finally:
            if not whole:
                self._load(nodes)  # some of the trials may have been made
        for (node, case), order in zip(orders, placed, strict=True) if whole else ():
            scores = node.final if purpose == Purpose.FINAL else node.scores
            scores.setdefault(case, []).append(outcome.results[order.key].score)
        crashes = {node: cause for node in nodes if (cause := outcome.crashes.get(self.rows[node].commit))}
        for (node, case), order in zip(orders, placed, strict=True) if crashes else ():
            self._crashed_turns[node, purpose, case].add(order.turn)
        for node in nodes:
            if (cause := self._crashes.pop(node, None)) and node not in crashes:
                self._warn(f"{FLAKY} {cause}", once=FLAKY)
        self._crashes |= crashes
        return crashes

    def propose(self, asks: Sequence[Ask], criteria: Callable[[int], str]) -> None:
        self.job.check()
        self.job.progress(f"Experiment {self.nodes[-1].number + 1}: proposing {counted(len(asks), 'change')}")
        briefs = self._drafter.briefs(asks)
        answers = enumerate(zip(asks, briefs, self.meter.ideas(briefs), strict=True))
        drafts = [self._drafter.candidate(*answer, criteria, ahead) for ahead, answer in answers]
        with self.job.transaction():  # together, or a resumed run would judge the first without its rivals
            for row, _ in drafts:
                self._save(self._settled_if_unmeasurable(row), row.cost_usd)
            self.meter.forget_ideas()
        for ask, (row, is_repeat) in zip(asks, drafts, strict=True):
            if row.owes_row:
                publish(self.bench, row)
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

    def _warn(self, warning: str, once: str = "") -> None:
        if not any(each.startswith(once or warning) for each in self.run.warnings):
            with self.job.transaction():
                self.run.warnings.append(warning)
                self.run.save(update_fields=["warnings"])
                self.job.log(f"warning: {warning}")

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
        for row, _ in rows:
            if row.owes_row:
                publish(self.bench, row)

    def _save(self, row: Experiment, cost: float | None) -> None:
        row.save()
        if cost != 0:
            self.meter.charge(cost)
        if row.status in (Status.BASELINE, Status.KEEP):
            self.run.best, self.run.baseline = row, self.run.baseline or row
            self.run.save(update_fields=["best", "baseline"])
        self.job.note_headway()

    def _load(self, nodes: Sequence[Node]) -> None:
        own = {self.rows[node].commit: node for node in reversed(nodes) if node.is_changed}
        for key in [key for key in self._turns if key[0] in nodes]:
            del self._turns[key]
        for node in nodes:
            node.scores, node.final = {}, {}
        for commit, purpose, case, turn, score in scores_of(self.run, own if len(own) < 100 else None):
            if (owner := own.get(commit)) and case in self._cases:
                self._turns[owner, purpose, case].add(turn)
                (owner.final if purpose == Purpose.FINAL else owner.scores).setdefault(case, []).append(score)

    def _doing(self, nodes: Sequence[Node], purpose: Purpose) -> str:
        if purpose != Purpose.SEARCH:
            return "Checking for noise" if purpose == Purpose.PROBE else "Making the last comparison"
        open_rows = [self.rows[node] for node in nodes if node.parent and node.status == "measuring"]
        if len(open_rows) == 1:
            return f"{open_rows[0]}: {open_rows[0].description}"
        return f"Measuring {counted(len(open_rows), 'draft') if open_rows else nodes[0].name}"

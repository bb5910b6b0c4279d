"""The experiment loop. Each step reads where the run stands from its rows, so it resumes after any crash."""

from functools import cached_property

from django.utils import timezone

from apps.experiments.engine import confirmation
from apps.experiments.engine.bench import Bench
from apps.experiments.engine.candidates import Incumbent, draft, size_of
from apps.experiments.engine.meter import BudgetSpentError, CrashError, Meter
from apps.experiments.engine.noise import probe_noise
from apps.experiments.engine.publishing import publish
from apps.experiments.models import Experiment, Run, Trial
from apps.experiments.records import results_of
from apps.experiments.rules import stopping
from apps.experiments.rules.accept import Measured
from apps.experiments.rules.diagnosis import diagnose
from apps.experiments.rules.results import Results, mean_score, system_metrics
from apps.jobs.context import Stopped

Status, Purpose = Experiment.Status, Trial.Purpose


class Loop:
    def __init__(self, bench: Bench) -> None:
        self.bench, self.run, self.job = bench, bench.run, bench.job
        self.history = [
            experiment.attempt
            for experiment in self.run.experiments.filter(number__gt=0)
            .exclude(status=Status.MEASURING)
            .defer("log")
        ]
        self._earlier_attempts = len(self.history)  # a resumed run is not judged by its old crashes
        self._incumbent: Incumbent | None = None

    def drive(self) -> None:
        for experiment in self.run.experiments.filter(owes_row=True):
            publish(self.bench, experiment)
        try:
            if self.run.phase == Run.Phase.SEARCH:
                self.bench.evaluator.prepare(self.run.base_commit)
            while self.run.phase == Run.Phase.SEARCH:
                self.job.check()
                self.step()
        except Stopped:
            self.end_search("interrupted")
        except BudgetSpentError:
            self.end_search("budget")
        except CrashError as crash:
            self.end_search("failing", str(crash))
        if self.run.stopped == "interrupted":
            self.job.answer_stop()  # the first Stop ends the search; what it found still gets a verdict
        if self.run.phase == Run.Phase.CONFIRM:
            confirmation.conclude(self.bench, self.meter)

    def step(self) -> None:
        unfinished = self.run.experiments.filter(status=Status.MEASURING).first()
        recent, limit = self.history[self._earlier_attempts :], self.run.settings.budget.experiments
        if self.run.best is None:
            self.measure_baseline(unfinished)
        elif self.run.kind == Run.Kind.EVALUATION:
            self.end_search("complete")
        elif self.run.noisy is None:
            probe_noise(self.bench, self.meter, self.incumbent)
        elif unfinished:
            self.measure_and_decide(unfinished)
        elif cause := stopping.failing_cause(recent, self.run.settings.budget):
            self.end_search("failing", cause)
        elif stopping.is_exhausted(recent):
            self.end_search("exhausted")
        elif (limit is not None and len(self.history) >= limit) or not self._affords_an_experiment():
            self.end_search("budget")
        else:
            self.propose()

    def measure_baseline(self, baseline: Experiment | None) -> None:
        if baseline is None:
            commit, size = self.run.base_commit, size_of(self.bench.baseline_files)
            baseline = Experiment(run=self.run, number=0, commit=commit, description="Baseline", size=size)
            with self.job.transaction():
                baseline.save()
        try:
            results = self.meter.measure(
                baseline, self.bench.search, Purpose.SEARCH, doing="Measuring the baseline"
            )
        except CrashError as crash:
            self.settle(baseline, Status.CRASH, str(crash))
            raise
        self.settle(baseline, Status.BASELINE, "The score to beat.", results)

    def propose(self) -> None:
        self.job.progress(f"Experiment {len(self.history) + 1}: proposing a change")
        experiment = draft(self.bench, self.incumbent, self.history)
        if experiment.status != Status.MEASURING:
            self.settle(experiment, experiment.status, experiment.explanation)
            return
        with self.job.transaction():
            self._open(experiment)

    def measure_and_decide(self, experiment: Experiment) -> None:
        doing, reserve = f"{experiment}: {experiment.description}", confirmation.reserved_trials(self.bench)
        try:
            results = self.meter.measure(
                experiment, self.bench.search, Purpose.SEARCH, doing=doing, reserve=reserve
            )
        except CrashError as crash:
            self.settle(experiment, Status.CRASH, str(crash))
            return
        decision = self.bench.accept.decide(self.incumbent.measured, Measured(results, experiment.size))
        experiment.at_parity = decision.at_parity
        self.settle(
            experiment, Status.KEEP if decision.keep else Status.DISCARD, decision.explanation, results
        )

    def settle(
        self, experiment: Experiment, status: str, explanation: str, results: Results | None = None
    ) -> None:
        """Stores the outcome, then ledgers it."""
        experiment.status, experiment.explanation, experiment.decided_at = status, explanation, timezone.now()
        experiment.owes_row = status != Status.EMPTY
        experiment.failure_class = self._failure_class(experiment, results or {})
        if results:
            experiment.score = mean_score(results)
            experiment.metrics = {
                **experiment.metrics,
                **system_metrics(results, self.bench.direction),
            }
        with self.job.transaction():
            if experiment.pk is None:
                self._open(experiment)
            else:
                experiment.save()
            if status in (Status.BASELINE, Status.KEEP):
                self.run.best, self.run.baseline = experiment, self.run.baseline or experiment
                self.run.save(update_fields=["best", "baseline"])
        if experiment.number:
            self.history.append(experiment.attempt)
        if experiment.owes_row:
            publish(self.bench, experiment)

    def end_search(self, reason: str, error: str = "") -> None:
        run = self.run
        with self.job.transaction():
            run.stopped, run.error = reason, error
            run.phase = Run.Phase.CONFIRM if run.kind == Run.Kind.EXPERIMENT else Run.Phase.FINISHED
            run.save(update_fields=["stopped", "error", "phase"])

    @cached_property
    def meter(self) -> Meter:
        """Made on first use, so that a model's download does not count against the budget."""
        return Meter(self.bench)

    @property
    def incumbent(self) -> Incumbent:
        best = self.run.best
        assert best, "the baseline comes first"
        if self._incumbent is None or self._incumbent.experiment != best:
            self._incumbent = Incumbent(
                best, self.bench.editable_files(best.commit), results_of(self.run, best.commit)
            )
        return self._incumbent

    def _open(self, experiment: Experiment) -> None:
        experiment.save()
        self.meter.charge(experiment.cost_usd)

    def _affords_an_experiment(self) -> bool:
        trials = len(self.bench.search) + confirmation.reserved_trials(self.bench)
        return self.meter.affords(trials, after_proposals=len(self.history))

    def _failure_class(self, experiment: Experiment, results: Results) -> str:
        """The proposer's own word, else the class of the cases that it broke, else of those that it left."""
        if experiment.status == Status.CRASH:
            return "environment"
        if experiment.status != Status.DISCARD:
            return ""
        broken = [results[case] for case in self.bench.direction.worsened(self.incumbent.results, results)]
        classes = diagnose(broken or self.bench.direction.failures(results))
        return experiment.addresses or (classes[0][0] if classes else "bad_strategy")

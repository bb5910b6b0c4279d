from functools import cached_property
from pathlib import Path

from django.db import models
from django.urls import reverse

from apps.cases.case import Case
from apps.core.home import data_folder
from apps.experiments.kinds import KINDS
from apps.jobs.models import Job
from apps.proposals.models import Proposal
from apps.repos.models import Repository
from apps.targets.schema import Target
from apps.trials.results import Result

PROPOSAL_SOURCE = "experiments"
SNAPSHOTS = "snapshots"  # a folder of the data folder, which backups leave out


class RunManager(models.Manager["Run"]):
    def get_queryset(self) -> models.QuerySet["Run"]:
        return super().get_queryset().defer("cases", "diffs").select_related("repository", "job")


class Run(models.Model):
    """One search from one commit, with the configuration and cases frozen as they were at its start."""

    class Kind(models.TextChoices):
        EXPERIMENT = "experiment"
        EVALUATION = "evaluation"  # a baseline on every case, and nothing more
        COMPARISON = "comparison"  # of two given commits
        SHED = "shed"

    class Phase(models.TextChoices):
        SEARCH = "search"
        ABLATE = "ablate"
        CONFIRM = "confirm"
        FINISHED = "finished"

    format_version = models.PositiveSmallIntegerField(default=1)  # of the JSON fields
    repository = models.ForeignKey(Repository, models.CASCADE, related_name="runs")
    kind = models.CharField(max_length=16, choices=Kind, default=Kind.EXPERIMENT)
    target = models.CharField(max_length=64, blank=True)
    title = models.TextField(blank=True)  # of a comparison
    started_by = models.CharField(max_length=150)
    created_at = models.DateTimeField(auto_now_add=True)

    config = models.JSONField()
    cases = models.JSONField()  # [id, fields, held out] for each
    cases_files = models.JSONField(default=list)  # of every target: fixed, and hidden from proposers
    seed = models.BigIntegerField()
    base_commit = models.CharField(max_length=64)
    base_branch = models.TextField(blank=True)
    other_commit = models.CharField(max_length=64, blank=True)  # what a comparison measures
    # A comparison of uncommitted work has its commits in a folder of this name, for as long as it needs them.
    snapshot = models.CharField(max_length=32, blank=True)
    started_from = models.CharField(max_length=64, blank=True)  # the user's commit that its base was made of
    diffs = models.JSONField(default=list)  # what its page shows of the change, which outlasts the snapshot
    own_cases = models.JSONField(default=list)  # ids that a comparison's change was not written from
    writes_ledger = models.BooleanField(default=True)
    sandbox = models.CharField(max_length=32, blank=True)
    warnings = models.JSONField(default=list)

    job = models.ForeignKey(Job, models.PROTECT, null=True, related_name="+")  # the latest
    phase = models.CharField(max_length=16, choices=Phase, default=Phase.SEARCH)
    noisy = models.BooleanField(null=True)
    detectable_gain = models.FloatField(null=True)
    advice = models.JSONField(default=list)  # the judge's, on each stage of a tree search
    baseline = models.ForeignKey("Experiment", models.SET_NULL, null=True, related_name="+")
    best = models.ForeignKey("Experiment", models.SET_NULL, null=True, related_name="+")
    branch = models.TextField(blank=True)

    trials_spent = models.PositiveIntegerField(default=0)
    known_usd = models.FloatField(default=0)
    has_unknown_cost = models.BooleanField(default=False)
    seconds = models.FloatField(default=0)
    trial_usd = models.FloatField(default=0)  # the evaluator's share, for forecasts
    trial_seconds = models.FloatField(default=0)

    stopped = models.CharField(max_length=16, blank=True)
    error = models.TextField(blank=True)
    verdict = models.CharField(max_length=16, blank=True)
    explanation = models.TextField(blank=True)
    baseline_score = models.FloatField(null=True)
    score = models.FloatField(null=True)
    interval = models.JSONField(null=True)
    mended = models.PositiveIntegerField(null=True)  # how many of the cases behind the verdict got better
    broken = models.PositiveIntegerField(null=True)  # and how many got worse
    is_worse = models.BooleanField(default=False)
    is_mixed = models.BooleanField(default=False)  # its own cases fell, and the total did not
    proposal = models.OneToOneField(Proposal, models.SET_NULL, null=True, related_name="run")

    objects = RunManager()

    class Meta:
        ordering = ("-pk",)

    def __str__(self) -> str:
        return f"{KINDS[self.kind].label} {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse(KINDS[self.kind].route, args=[self.repository.slug, self.pk])

    @cached_property
    def settings(self) -> Target:
        """With the sandbox that `auto` chose at the start, which is the one that must be trusted."""
        return Target.model_validate({**self.config, "sandbox": self.sandbox or self.config.get("sandbox")})

    @property
    def work_folder(self) -> Path:
        """Where its commits and checkouts are."""
        return data_folder() / SNAPSHOTS / self.snapshot if self.snapshot else self.repository.work_folder

    @property
    def cost_usd(self) -> float | None:
        return None if self.has_unknown_cost else round(self.known_usd, 10)

    @property
    def is_active(self) -> bool:
        return self.job is not None and self.job.is_active

    @property
    def state(self) -> str:
        if self.job and self.job.is_active:
            return "stopping" if self.job.stops else self.job.state
        if self.met_outage:
            return "paused" if self.can_resume else "interrupted"
        if self.phase != self.Phase.FINISHED:
            return "failed" if self.job and self.job.state == Job.State.FAILED else "interrupted"
        if self.kind == self.Kind.COMPARISON and self.stopped == "interrupted" and self.score is None:
            return "interrupted"
        return "failing" if self.stopped == "failing" else self.finding or "done"

    @property
    def met_outage(self) -> bool:
        """A provider or a sandbox stayed away, and `error` says which."""
        return self.phase != self.Phase.FINISHED and self.stopped == "interrupted" and bool(self.error)

    @property
    def finding(self) -> str:
        """A comparison also says when the change is measured to be worse, in all or in part."""
        if self.is_mixed:
            return "mixed"
        return "worse" if self.is_worse and self.kind == self.Kind.COMPARISON else self.verdict

    @property
    def doubt(self) -> str:
        """A repeatable gain counts as improved, however few the cases that show it."""
        if self.finding == "improved" and self.interval and self.interval[0] < 0 < self.interval[1]:
            return (
                "The interval includes zero: the gain is real on these cases, "
                "but they are too few to promise it on others."
            )
        return ""

    @property
    def can_resume(self) -> bool:
        is_decided = self.proposal is not None and self.proposal.state != Proposal.State.PENDING
        is_open = self.phase != self.Phase.FINISHED or self.stopped in ("budget", "interrupted", "failing")
        if self.kind == self.Kind.COMPARISON and self.stopped == "failing":
            return False  # the crash is its result
        if self.snapshot and not self.work_folder.exists():
            return False
        return KINDS[self.kind].resumable and is_open and not is_decided and not self.is_active


class Experiment(models.Model):
    """The baseline, one call of the proposer, or one ablation. Its plan is stored beforehand."""

    class Status(models.TextChoices):
        MEASURING = "measuring"
        BASELINE = "baseline"
        KEEP = "keep"
        DISCARD = "discard"
        CRASH = "crash"
        EMPTY = "empty"  # the proposer changed nothing, so there was no experiment to ledger

    run = models.ForeignKey(Run, models.CASCADE, related_name="experiments")
    number = models.PositiveIntegerField()  # 0 for the baseline
    parent = models.ForeignKey("self", models.CASCADE, null=True, related_name="+")
    commit = models.CharField(max_length=64)
    status = models.CharField(max_length=16, choices=Status, default=Status.MEASURING)
    mode = models.CharField(max_length=16, default="improve")  # or draft, debug, ablate
    stage = models.PositiveSmallIntegerField(default=1)
    undoes = models.ForeignKey("self", models.CASCADE, null=True, related_name="+")  # in an ablation

    proposer = models.CharField(max_length=32, blank=True)
    keys = models.JSONField(default=list)
    description = models.TextField()
    reason = models.TextField(blank=True)
    addresses = models.CharField(max_length=32, blank=True)  # a failure class
    expected_impact = models.TextField(blank=True)
    criteria = models.TextField(blank=True)
    copied_cases = models.JSONField(default=list)
    size = models.PositiveBigIntegerField(default=0)

    before = models.FloatField(null=True)  # the score to beat, as it was estimated at the decision
    score = models.FloatField(null=True)
    interval = models.JSONField(null=True)  # of their difference, under noise
    is_clear = models.BooleanField(default=True)  # False when the trials ran out before the answer came
    lesson = models.TextField(blank=True)
    metrics = models.JSONField(default=dict)
    at_parity = models.BooleanField(default=False)
    explanation = models.TextField(blank=True)
    failure_class = models.CharField(max_length=32, blank=True)
    cost_usd = models.FloatField(null=True, default=0)
    log = models.TextField(blank=True)
    decided_at = models.DateTimeField(null=True)

    ledger_id = models.CharField(max_length=32, blank=True, db_index=True)
    owes_row = models.BooleanField(default=False)

    class Meta:
        ordering = ("pk",)
        indexes = (models.Index(fields=("run", "status")),)

    def __str__(self) -> str:
        return f"Experiment {self.number}" if self.number else "Baseline"

    def get_absolute_url(self) -> str:
        return reverse("experiments:experiment", args=[self.run.repository.slug, self.run_id, self.pk])

    @property
    def delta(self) -> float | None:
        return None if self.score is None or self.before is None else round(self.score - self.before, 12)


class Trial(models.Model):
    """One case evaluated once. Stored as it is paid for, so that a resumed run never pays again."""

    class Purpose(models.TextChoices):
        SEARCH = "search"
        PROBE = "probe"  # the baseline again, to learn whether the evaluator is noisy
        FINAL = "final"

    run = models.ForeignKey(Run, models.CASCADE, related_name="trials")
    commit = models.CharField(max_length=64)
    purpose = models.CharField(max_length=16, choices=Purpose)
    turn = models.PositiveSmallIntegerField(default=0)  # for a case that one purpose repeats
    case_id = models.CharField(max_length=255)
    seed = models.BigIntegerField()

    score = models.FloatField()
    output = models.TextField(blank=True)
    feedback = models.TextField(blank=True)
    failure_class = models.CharField(max_length=32, blank=True)
    cost_usd = models.FloatField(null=True)
    seconds = models.FloatField()
    tool_calls = models.PositiveIntegerField()
    failed_tool_calls = models.PositiveIntegerField()
    trace = models.JSONField(default=dict)

    cached = models.BooleanField(default=False)  # copied from an earlier trial, so not paid for
    cache_key = models.CharField(max_length=64, blank=True, db_index=True)

    class Meta:
        ordering = ("pk",)
        indexes = (models.Index(fields=("run", "commit", "purpose")),)

    def __str__(self) -> str:
        return f"{self.case_id} at {self.commit[:10]}"

    @property
    def result(self) -> Result:
        return Result(**{name: getattr(self, name) for name in Result.__dataclass_fields__})


class Errand(models.Model):
    """A call of the evaluator or proposer that any slot may make. The row goes once its answer is used."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="errands")
    part = models.OneToOneField(Job, models.CASCADE, related_name="errand")
    role = models.CharField(max_length=16)  # evaluator or proposer
    request = models.TextField()
    answer = models.TextField(blank=True)

    def __str__(self) -> str:
        return f"A call of the {self.role}"


class Parcel(models.Model):
    """A piece of a commit's git pack, for workers that do not share the coordinator's disk."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="parcels")
    commit = models.CharField(max_length=64)
    content = models.BinaryField()

    class Meta:
        ordering = ("pk",)
        indexes = (models.Index(fields=("run", "commit")),)

    def __str__(self) -> str:
        return f"Part of {self.commit[:10]}"


class DraftCase(models.Model):
    """A case that a model wrote. It reaches the cases file only when a person accepts it."""

    repository = models.ForeignKey(Repository, models.CASCADE, related_name="draft_cases")
    target = models.CharField(max_length=64, blank=True)
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")
    content = models.JSONField()

    class Meta:
        ordering = ("pk",)

    def __str__(self) -> str:
        return f"Draft case {self.pk}"

    @property
    def case(self) -> Case:
        # PostgreSQL keeps no order of keys, and a file reads best with the input first.
        return Case(str(self.pk), {"input": self.content["input"], **self.content})

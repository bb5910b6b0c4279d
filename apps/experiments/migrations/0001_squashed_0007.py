import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    replaces = [
        ("experiments", "0001_initial"),
        ("experiments", "0002_cached_trials"),
        ("experiments", "0003_trial_traces"),
        ("experiments", "0004_errands_and_parcels"),
        ("experiments", "0005_draft_cases"),
        ("experiments", "0006_search_tree_and_comparisons"),
        ("experiments", "0007_own_cases"),
    ]

    initial = True

    dependencies = [
        ("jobs", "0001_squashed_0002"),
        ("proposals", "0001_initial"),
        ("repos", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="DraftCase",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("target", models.CharField(blank=True, max_length=64)),
                ("content", models.JSONField()),
                (
                    "job",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="jobs.job",
                    ),
                ),
                (
                    "repository",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="draft_cases",
                        to="repos.repository",
                    ),
                ),
            ],
            options={
                "ordering": ("pk",),
            },
        ),
        migrations.CreateModel(
            name="Experiment",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveIntegerField()),
                ("commit", models.CharField(max_length=64)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("measuring", "Measuring"),
                            ("baseline", "Baseline"),
                            ("keep", "Keep"),
                            ("discard", "Discard"),
                            ("crash", "Crash"),
                            ("empty", "Empty"),
                        ],
                        default="measuring",
                        max_length=16,
                    ),
                ),
                ("proposer", models.CharField(blank=True, max_length=32)),
                ("keys", models.JSONField(default=list)),
                ("description", models.TextField()),
                ("reason", models.TextField(blank=True)),
                ("addresses", models.CharField(blank=True, max_length=32)),
                ("expected_impact", models.TextField(blank=True)),
                ("criteria", models.TextField(blank=True)),
                ("copied_cases", models.JSONField(default=list)),
                ("size", models.PositiveBigIntegerField(default=0)),
                ("score", models.FloatField(null=True)),
                ("metrics", models.JSONField(default=dict)),
                ("at_parity", models.BooleanField(default=False)),
                ("explanation", models.TextField(blank=True)),
                ("failure_class", models.CharField(blank=True, max_length=32)),
                ("cost_usd", models.FloatField(default=0, null=True)),
                ("log", models.TextField(blank=True)),
                ("decided_at", models.DateTimeField(null=True)),
                ("ledger_id", models.CharField(blank=True, db_index=True, max_length=32)),
                ("owes_row", models.BooleanField(default=False)),
                ("before", models.FloatField(null=True)),
                ("interval", models.JSONField(null=True)),
                ("is_clear", models.BooleanField(default=True)),
                ("lesson", models.TextField(blank=True)),
                ("mode", models.CharField(default="improve", max_length=16)),
                ("stage", models.PositiveSmallIntegerField(default=1)),
                (
                    "parent",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="experiments.experiment",
                    ),
                ),
                (
                    "undoes",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="experiments.experiment",
                    ),
                ),
            ],
            options={
                "ordering": ("pk",),
            },
        ),
        migrations.CreateModel(
            name="Run",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("format_version", models.PositiveSmallIntegerField(default=1)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("experiment", "Experiment"),
                            ("evaluation", "Evaluation"),
                            ("comparison", "Comparison"),
                            ("shed", "Shed"),
                        ],
                        default="experiment",
                        max_length=16,
                    ),
                ),
                ("target", models.CharField(blank=True, max_length=64)),
                ("started_by", models.CharField(max_length=150)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("config", models.JSONField()),
                ("cases", models.JSONField()),
                ("cases_files", models.JSONField(default=list)),
                ("seed", models.BigIntegerField()),
                ("base_commit", models.CharField(max_length=64)),
                ("base_branch", models.TextField(blank=True)),
                ("sandbox", models.CharField(blank=True, max_length=32)),
                ("warnings", models.JSONField(default=list)),
                (
                    "phase",
                    models.CharField(
                        choices=[
                            ("search", "Search"),
                            ("ablate", "Ablate"),
                            ("confirm", "Confirm"),
                            ("finished", "Finished"),
                        ],
                        default="search",
                        max_length=16,
                    ),
                ),
                ("noisy", models.BooleanField(null=True)),
                ("branch", models.TextField(blank=True)),
                ("trials_spent", models.PositiveIntegerField(default=0)),
                ("known_usd", models.FloatField(default=0)),
                ("has_unknown_cost", models.BooleanField(default=False)),
                ("seconds", models.FloatField(default=0)),
                ("trial_usd", models.FloatField(default=0)),
                ("trial_seconds", models.FloatField(default=0)),
                ("stopped", models.CharField(blank=True, max_length=16)),
                ("error", models.TextField(blank=True)),
                ("verdict", models.CharField(blank=True, max_length=16)),
                ("explanation", models.TextField(blank=True)),
                ("baseline_score", models.FloatField(null=True)),
                ("score", models.FloatField(null=True)),
                ("interval", models.JSONField(null=True)),
                ("advice", models.JSONField(default=list)),
                ("detectable_gain", models.FloatField(null=True)),
                ("is_worse", models.BooleanField(default=False)),
                ("other_commit", models.CharField(blank=True, max_length=64)),
                ("title", models.TextField(blank=True)),
                ("writes_ledger", models.BooleanField(default=True)),
                ("is_mixed", models.BooleanField(default=False)),
                ("own_cases", models.JSONField(default=list)),
                (
                    "baseline",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="experiments.experiment",
                    ),
                ),
                (
                    "best",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="experiments.experiment",
                    ),
                ),
                (
                    "job",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="jobs.job",
                    ),
                ),
                (
                    "proposal",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="run",
                        to="proposals.proposal",
                    ),
                ),
                (
                    "repository",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="runs",
                        to="repos.repository",
                    ),
                ),
            ],
            options={
                "ordering": ("-pk",),
            },
        ),
        migrations.AddField(
            model_name="experiment",
            name="run",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="experiments", to="experiments.run"
            ),
        ),
        migrations.CreateModel(
            name="Errand",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("role", models.CharField(max_length=16)),
                ("request", models.TextField()),
                ("answer", models.TextField(blank=True)),
                (
                    "part",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="errand", to="jobs.job"
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="errands",
                        to="experiments.run",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Trial",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("commit", models.CharField(max_length=64)),
                (
                    "purpose",
                    models.CharField(
                        choices=[("search", "Search"), ("probe", "Probe"), ("final", "Final")], max_length=16
                    ),
                ),
                ("turn", models.PositiveSmallIntegerField(default=0)),
                ("case_id", models.CharField(max_length=255)),
                ("seed", models.BigIntegerField()),
                ("score", models.FloatField()),
                ("output", models.TextField(blank=True)),
                ("feedback", models.TextField(blank=True)),
                ("failure_class", models.CharField(blank=True, max_length=32)),
                ("cost_usd", models.FloatField(null=True)),
                ("seconds", models.FloatField()),
                ("tool_calls", models.PositiveIntegerField()),
                ("failed_tool_calls", models.PositiveIntegerField()),
                ("cache_key", models.CharField(blank=True, db_index=True, max_length=64)),
                ("cached", models.BooleanField(default=False)),
                ("trace", models.JSONField(default=dict)),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="trials",
                        to="experiments.run",
                    ),
                ),
            ],
            options={
                "ordering": ("pk",),
                "indexes": [
                    models.Index(fields=["run", "commit", "purpose"], name="experiments_run_id_43a634_idx")
                ],
            },
        ),
        migrations.CreateModel(
            name="Parcel",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("commit", models.CharField(max_length=64)),
                ("content", models.BinaryField()),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="parcels",
                        to="experiments.run",
                    ),
                ),
            ],
            options={
                "ordering": ("pk",),
                "indexes": [models.Index(fields=["run", "commit"], name="experiments_run_id_4eb379_idx")],
            },
        ),
        migrations.AddIndex(
            model_name="experiment",
            index=models.Index(fields=["run", "status"], name="experiments_run_id_015025_idx"),
        ),
    ]

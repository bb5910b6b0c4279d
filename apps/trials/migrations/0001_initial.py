"""Takes over the tables of trials and calls from `experiments`, which has renamed them."""

import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("experiments", "0010_hand_over_tables"),
        ("jobs", "0001_squashed_0002"),
    ]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.CreateModel(
                    name="RemoteCall",
                    fields=[
                        (
                            "id",
                            models.BigAutoField(
                                auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                            ),
                        ),
                        ("request", models.TextField()),
                        ("answer", models.TextField(blank=True)),
                        (
                            "part",
                            models.OneToOneField(
                                on_delete=django.db.models.deletion.CASCADE,
                                related_name="remote_call",
                                to="jobs.job",
                            ),
                        ),
                        (
                            "run",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.CASCADE,
                                related_name="remote_calls",
                                to="experiments.run",
                            ),
                        ),
                    ],
                ),
                migrations.CreateModel(
                    name="CommitPack",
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
                                related_name="commit_packs",
                                to="experiments.run",
                            ),
                        ),
                    ],
                    options={
                        "ordering": ("pk",),
                        "indexes": [models.Index(fields=["run", "commit"], name="packs_by_run_and_commit")],
                    },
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
                        ("purpose", models.CharField(max_length=16)),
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
                        ("trace", models.JSONField(default=dict)),
                        ("cached", models.BooleanField(default=False)),
                        ("cache_key", models.CharField(blank=True, db_index=True, max_length=64)),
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
                            models.Index(fields=["run", "commit", "purpose"], name="trials_by_run_and_commit")
                        ],
                    },
                ),
            ]
        ),
        migrations.AddField("trial", "metrics", models.JSONField(default=dict)),
    ]

"""Takes over the table of draft cases from `experiments`, which has renamed it."""

import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("experiments", "0010_hand_over_tables"),
        ("dashboard", "0003_forget_ignored_files"),
        ("jobs", "0001_squashed_0002"),
        ("repos", "0001_initial"),
    ]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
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
            ]
        ),
    ]

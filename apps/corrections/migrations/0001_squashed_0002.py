import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    replaces = [("corrections", "0001_initial"), ("corrections", "0002_proofs_and_overrides")]

    initial = True

    dependencies = [
        ("activity", "0001_squashed_0002"),
        ("experiments", "0001_squashed_0007"),
        ("repos", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Correction",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("doubtful", "Doubtful"),
                            ("declined", "Declined"),
                            ("writing", "Writing"),
                            ("logged", "Logged"),
                        ],
                        db_index=True,
                        max_length=16,
                    ),
                ),
                ("reason", models.TextField()),
                ("words", models.TextField()),
                ("topic", models.TextField(blank=True)),
                ("area", models.TextField()),
                ("summary", models.TextField()),
                ("line", models.TextField(blank=True)),
                ("occurrence", models.PositiveIntegerField(default=0)),
                ("decided_by", models.CharField(blank=True, max_length=150)),
                (
                    "message",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="correction",
                        to="activity.message",
                    ),
                ),
                (
                    "repository",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="corrections",
                        to="repos.repository",
                    ),
                ),
            ],
            options={
                "ordering": ("pk",),
            },
        ),
        migrations.CreateModel(
            name="Override",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.TextField()),
                ("version", models.CharField(max_length=64)),
                ("risks", models.JSONField()),
                ("reason", models.TextField()),
                ("by", models.CharField(max_length=150)),
                ("at", models.DateTimeField(auto_now_add=True)),
                (
                    "repository",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="risk_overrides",
                        to="repos.repository",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Proof",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.TextField()),
                ("version", models.CharField(max_length=64)),
                ("delivery", models.TextField()),
                (
                    "run",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="experiments.run"
                    ),
                ),
            ],
            options={
                "ordering": ("-pk",),
            },
        ),
        migrations.CreateModel(
            name="Reading",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("turns", models.PositiveIntegerField()),
                (
                    "conversation",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="activity.conversation",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Refiner",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=300)),
                ("base_url", models.CharField(blank=True, max_length=500)),
                ("api_key_env", models.CharField(blank=True, max_length=100)),
                ("set_by", models.CharField(max_length=150)),
                (
                    "repository",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="repos.repository"
                    ),
                ),
            ],
        ),
    ]

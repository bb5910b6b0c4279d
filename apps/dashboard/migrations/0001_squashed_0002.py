import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    replaces = [("dashboard", "0001_surveys"), ("dashboard", "0002_recurring_topics")]

    initial = True

    dependencies = [
        ("repos", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Survey",
            fields=[
                (
                    "repository",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="survey",
                        serialize=False,
                        to="repos.repository",
                    ),
                ),
                ("at", models.DateTimeField(null=True)),
                ("digest", models.CharField(blank=True, max_length=64)),
                ("invalid_skills", models.PositiveIntegerField(default=0)),
                ("overflowing", models.PositiveIntegerField(default=0)),
                ("healthy", models.PositiveIntegerField(default=0)),
                ("unhealthy", models.PositiveIntegerField(default=0)),
                ("error", models.TextField(blank=True)),
                ("recurring", models.PositiveIntegerField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name="Passage",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[("skills", "Skill"), ("overlays", "Overlay"), ("corrections", "Correction")],
                        db_index=True,
                        max_length=16,
                    ),
                ),
                ("url", models.TextField()),
                ("place", models.TextField()),
                ("title", models.TextField()),
                ("title_words", models.TextField()),
                ("words", models.TextField()),
                ("text", models.TextField()),
                (
                    "repository",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="repos.repository"
                    ),
                ),
            ],
        ),
    ]

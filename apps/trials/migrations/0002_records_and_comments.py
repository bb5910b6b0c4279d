import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("experiments", "0010_hand_over_tables"),
        ("trials", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="trial",
            name="flags",
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name="trial",
            name="grading_usd",
            field=models.FloatField(default=0),
        ),
        migrations.AddField(
            model_name="trial",
            name="overruled_score",
            field=models.FloatField(null=True),
        ),
        migrations.AddField(
            model_name="trial",
            name="record",
            field=models.CharField(blank=True, max_length=64),
        ),
        migrations.AddField(
            model_name="trial",
            name="steps",
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.CreateModel(
            name="Comment",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("text", models.TextField()),
                ("score", models.FloatField(null=True)),
                ("by", models.CharField(max_length=150)),
                ("at", models.DateTimeField(auto_now_add=True)),
                ("withdrawn_by", models.CharField(blank=True, max_length=150)),
                (
                    "trial",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="comments",
                        to="trials.trial",
                    ),
                ),
            ],
            options={
                "ordering": ("pk",),
            },
        ),
        migrations.CreateModel(
            name="Crash",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("commit", models.CharField(max_length=64)),
                ("case_id", models.CharField(blank=True, max_length=255)),
                ("cause", models.TextField()),
                ("record", models.CharField(blank=True, max_length=64)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="crashes",
                        to="experiments.run",
                    ),
                ),
            ],
            options={
                "ordering": ("pk",),
            },
        ),
    ]

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0001_squashed_0003"),
    ]

    operations = [
        migrations.CreateModel(
            name="FormReceipt",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("drawing", models.CharField(db_index=True, max_length=64)),
                ("content", models.CharField(max_length=64)),
                (
                    "outcome",
                    models.CharField(
                        choices=[("unknown", "Unknown"), ("done", "Done"), ("secret shown", "Secret Shown")],
                        default="unknown",
                        max_length=16,
                    ),
                ),
                ("location", models.TextField()),
                ("at", models.DateTimeField(auto_now_add=True, db_index=True)),
            ],
        ),
    ]

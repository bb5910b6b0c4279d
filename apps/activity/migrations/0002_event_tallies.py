import django.db.models.deletion
from django.db import migrations, models

COUNT_STORED_EVENTS = """
    INSERT INTO activity_eventtally
        (repository_id, session_id, agent, name, tool, automatic, day, events, first_at, last_at)
    SELECT repository_id, session_id, agent, name, tool, automatic, date(at), count(*), min(at), max(at)
    FROM activity_hookevent
    GROUP BY repository_id, session_id, agent, name, tool, automatic, date(at)
"""


class Migration(migrations.Migration):
    dependencies = [
        ("activity", "0001_initial"),
        ("repos", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="EventTally",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("session_id", models.CharField(max_length=200)),
                (
                    "agent",
                    models.CharField(
                        choices=[("claude", "Claude Code"), ("codex", "Codex"), ("copilot", "Copilot CLI")],
                        max_length=16,
                    ),
                ),
                ("name", models.CharField(max_length=64)),
                ("tool", models.TextField(blank=True)),
                ("automatic", models.BooleanField()),
                ("day", models.DateField()),
                ("events", models.PositiveIntegerField()),
                ("first_at", models.DateTimeField()),
                ("last_at", models.DateTimeField()),
            ],
        ),
        migrations.AddIndex(
            model_name="hookevent",
            index=models.Index(fields=["repository", "id"], name="events_as_received"),
        ),
        migrations.AddIndex(
            model_name="hookevent",
            index=models.Index(fields=["repository", "tool"], name="events_of_tool"),
        ),
        migrations.AddIndex(
            model_name="hookevent",
            index=models.Index(fields=["repository", "agent", "-at", "-id"], name="newest_of_agent"),
        ),
        migrations.AddIndex(
            model_name="hookevent",
            index=models.Index(
                condition=models.Q(("failed", True)),
                fields=["repository", "-at", "-id"],
                name="newest_failures",
            ),
        ),
        migrations.AddIndex(
            model_name="hookevent",
            index=models.Index(
                condition=models.Q(("name", "UserPromptSubmit")),
                fields=["repository", "-at", "-id"],
                name="newest_prompts",
            ),
        ),
        migrations.AddField(
            model_name="eventtally",
            name="repository",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="repos.repository",
            ),
        ),
        migrations.AddConstraint(
            model_name="eventtally",
            constraint=models.UniqueConstraint(
                fields=("repository", "session_id", "agent", "name", "tool", "automatic", "day"),
                name="one_tally",
            ),
        ),
        migrations.RunSQL(COUNT_STORED_EVENTS, migrations.RunSQL.noop),
    ]

import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    replaces = [("activity", "0001_initial"), ("activity", "0002_event_tallies")]

    initial = True

    dependencies = [
        ("repos", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Conversation",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "agent",
                    models.CharField(
                        choices=[("claude", "Claude Code"), ("codex", "Codex"), ("copilot", "Copilot CLI")],
                        max_length=16,
                    ),
                ),
                ("session_id", models.CharField(max_length=200)),
                ("turns", models.PositiveIntegerField(default=0)),
                ("reached", models.PositiveIntegerField(default=0)),
                ("announced_turns", models.PositiveIntegerField(default=0)),
                ("started_at", models.DateTimeField()),
                ("ended_at", models.DateTimeField()),
                ("cwd", models.TextField(blank=True)),
                ("branch", models.TextField(blank=True)),
                ("commit", models.TextField(blank=True)),
                ("input_tokens", models.BigIntegerField(default=0)),
                ("cached_tokens", models.BigIntegerField(default=0)),
                ("output_tokens", models.BigIntegerField(default=0)),
                (
                    "repository",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="conversations",
                        to="repos.repository",
                    ),
                ),
            ],
            options={
                "ordering": ("-ended_at", "-pk"),
                "constraints": [
                    models.UniqueConstraint(
                        fields=("repository", "agent", "session_id"), name="one_conversation"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Action",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.CharField(max_length=32)),
                ("at", models.DateTimeField()),
                ("position", models.PositiveIntegerField()),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("tool", "Tool"),
                            ("failure", "Failure"),
                            ("rejection", "Rejection"),
                            ("skill", "Skill"),
                            ("hook", "Hook"),
                        ],
                        max_length=16,
                    ),
                ),
                ("name", models.TextField()),
                ("detail", models.TextField(blank=True)),
                (
                    "repository",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="repos.repository",
                    ),
                ),
                (
                    "conversation",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="actions",
                        to="activity.conversation",
                    ),
                ),
            ],
            options={
                "abstract": False,
                "indexes": [
                    models.Index(
                        condition=models.Q(("kind", "skill")),
                        fields=["repository", "name"],
                        name="skill_uses",
                    )
                ],
                "constraints": [models.UniqueConstraint(fields=("repository", "key"), name="one_action")],
            },
        ),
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
                (
                    "repository",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="repos.repository",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        fields=("repository", "session_id", "agent", "name", "tool", "automatic", "day"),
                        name="one_tally",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Exclusion",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("session_id", models.CharField(max_length=200)),
                (
                    "repository",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="repos.repository"
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("repository", "session_id"), name="one_exclusion")
                ],
            },
        ),
        migrations.CreateModel(
            name="HookEvent",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.CharField(max_length=32)),
                ("at", models.DateTimeField()),
                (
                    "agent",
                    models.CharField(
                        choices=[("claude", "Claude Code"), ("codex", "Codex"), ("copilot", "Copilot CLI")],
                        max_length=16,
                    ),
                ),
                ("session_id", models.CharField(max_length=200)),
                ("name", models.CharField(max_length=64)),
                ("tool", models.TextField(blank=True)),
                ("detail", models.TextField(blank=True)),
                ("failed", models.BooleanField(default=False)),
                ("automatic", models.BooleanField(default=False)),
                (
                    "repository",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="repos.repository",
                    ),
                ),
            ],
            options={
                "abstract": False,
                "indexes": [
                    models.Index(fields=["repository", "-at", "-id"], name="newest_events"),
                    models.Index(fields=["repository", "session_id"], name="events_of_session"),
                    models.Index(fields=["repository", "id"], name="events_as_received"),
                    models.Index(fields=["repository", "tool"], name="events_of_tool"),
                    models.Index(fields=["repository", "agent", "-at", "-id"], name="newest_of_agent"),
                    models.Index(
                        condition=models.Q(("failed", True)),
                        fields=["repository", "-at", "-id"],
                        name="newest_failures",
                    ),
                    models.Index(
                        condition=models.Q(("name", "UserPromptSubmit")),
                        fields=["repository", "-at", "-id"],
                        name="newest_prompts",
                    ),
                ],
                "constraints": [models.UniqueConstraint(fields=("repository", "key"), name="one_hookevent")],
            },
        ),
        migrations.CreateModel(
            name="HookToken",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("digest", models.CharField(max_length=64, unique=True)),
                ("local", models.BooleanField()),
                ("by", models.CharField(max_length=150)),
                ("at", models.DateTimeField(auto_now_add=True)),
                (
                    "repository",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="hook_tokens",
                        to="repos.repository",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Message",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.CharField(max_length=32)),
                ("at", models.DateTimeField()),
                ("position", models.PositiveIntegerField()),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("typed", "typed"),
                            ("queued", "typed mid-turn"),
                            ("feedback", "on a rejected tool call"),
                            ("interruption", "after an interruption"),
                        ],
                        max_length=16,
                    ),
                ),
                ("text", models.TextField()),
                ("agent_acted", models.BooleanField()),
                ("agent_said", models.TextField(blank=True)),
                ("tools", models.JSONField(default=list)),
                ("files", models.JSONField(default=list)),
                ("edited", models.JSONField(default=list)),
                ("commands", models.JSONField(default=list)),
                (
                    "conversation",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="messages",
                        to="activity.conversation",
                    ),
                ),
                (
                    "repository",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="repos.repository",
                    ),
                ),
            ],
            options={
                "ordering": ("conversation_id", "position", "pk"),
                "abstract": False,
                "constraints": [models.UniqueConstraint(fields=("repository", "key"), name="one_message")],
            },
        ),
        migrations.CreateModel(
            name="ModelCall",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.CharField(max_length=32)),
                ("at", models.DateTimeField()),
                ("input_tokens", models.BigIntegerField()),
                ("cached_tokens", models.BigIntegerField()),
                ("output_tokens", models.BigIntegerField()),
                (
                    "conversation",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="calls",
                        to="activity.conversation",
                    ),
                ),
                (
                    "repository",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="repos.repository",
                    ),
                ),
            ],
            options={
                "abstract": False,
                "constraints": [models.UniqueConstraint(fields=("repository", "key"), name="one_modelcall")],
            },
        ),
        migrations.CreateModel(
            name="OptIn",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("by", models.CharField(max_length=150)),
                ("at", models.DateTimeField(auto_now_add=True)),
                ("watched_until", models.DateTimeField(auto_now_add=True)),
                (
                    "repository",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="repos.repository"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Transcript",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("path", models.TextField()),
                ("bookmark", models.JSONField(default=dict)),
                ("bad_lines", models.PositiveIntegerField(default=0)),
                (
                    "conversations",
                    models.ManyToManyField(related_name="transcripts", to="activity.conversation"),
                ),
                (
                    "repository",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="repos.repository"
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("repository", "path"), name="one_transcript")
                ],
            },
        ),
    ]

"""Renames the tables that `trials` and `dashboard` take over, with their rows."""

from django.db import migrations, models

TABLES = {
    "Trial": "trials_trial",
    "Errand": "trials_remotecall",
    "Parcel": "trials_commitpack",
    "DraftCase": "dashboard_draftcase",
}


class Migration(migrations.Migration):
    dependencies = [("experiments", "0009_convert_calls")]

    operations = [
        migrations.AlterField("run", "kind", models.CharField(default="experiment", max_length=16)),
        migrations.AlterField("run", "phase", models.CharField(default="search", max_length=16)),
        migrations.RemoveField("errand", "role"),
        migrations.RenameIndex("trial", "trials_by_run_and_commit", old_name="experiments_run_id_43a634_idx"),
        migrations.RenameIndex("parcel", "packs_by_run_and_commit", old_name="experiments_run_id_4eb379_idx"),
        *(migrations.AlterModelTable(name, table) for name, table in TABLES.items()),
        migrations.SeparateDatabaseAndState(
            state_operations=[migrations.DeleteModel(name) for name in TABLES]
        ),
    ]

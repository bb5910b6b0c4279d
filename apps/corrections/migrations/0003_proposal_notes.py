from typing import Any

import django.db.models.deletion
from django.db import migrations, models

# The sentences as they were stored until now. They must not follow later changes of wording.
CAUTIONS = {
    "worse": "Overgraft does not recommend it: it makes results worse.",
    "mixed": "Overgraft does not recommend it: it makes the repository's own cases worse.",
    "unconfirmed": "Overgraft does not recommend it: no gain was measured.",
    "doubtful": "The repository's own cases scored lower with it, though within the noise.",
}
CATALOG_OPENINGS = (" It also updates ", " The catalog is left as it is: ")


def take_apart(apps: Any, schema_editor: Any) -> None:
    alias = schema_editor.connection.alias
    proposals = apps.get_model("proposals", "Proposal").objects.using(alias)
    notes = apps.get_model("corrections", "ProposalNotes").objects.using(alias)
    for proposal in proposals.filter(source__in=("corrections", "overlays")):
        summary, caution = proposal.summary, proposal.caution
        concern = next((key for key, sentence in CAUTIONS.items() if caution.startswith(sentence)), "")
        starts = [summary.index(opening) for opening in CATALOG_OPENINGS if opening in summary]
        notes.create(
            proposal=proposal,
            concern=concern,
            risks=caution.removeprefix(CAUTIONS.get(concern, "")).strip(),
            catalog=summary[min(starts) :] if starts else "",
        )


class Migration(migrations.Migration):
    dependencies = [
        ("corrections", "0001_squashed_0002"),
        ("proposals", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="ProposalNotes",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("concern", models.CharField(blank=True, max_length=16)),
                ("risks", models.TextField(blank=True)),
                ("catalog", models.TextField(blank=True)),
                (
                    "proposal",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="notes",
                        to="proposals.proposal",
                    ),
                ),
            ],
        ),
        migrations.RunPython(take_apart, migrations.RunPython.noop),
    ]

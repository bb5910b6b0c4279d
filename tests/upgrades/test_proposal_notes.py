from importlib import import_module
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection

from apps.corrections import promotion
from apps.corrections.models import ProposalNotes
from apps.proposals.models import Proposal

TARGET = ".claude/skills/learned-quotes"
SUMMARY = (
    f"Moves the draft to {TARGET}/, where Claude Code loads it. "
    "This version had not been measured when it was proposed."
)
RISKS = "Vetting found 1 risk: sudo."


@pytest.mark.parametrize(
    ("catalog", "caution", "concern", "risks"),
    [
        ("", "", "", ""),
        (" It also updates library.yaml.", RISKS, "", RISKS),
        (
            " The catalog is left as it is: library.yaml: broken. It also updates library/library.yaml.",
            f"Overgraft does not recommend it: it makes results worse. {RISKS}",
            "worse",
            RISKS,
        ),
        ("", "The repository's own cases scored lower with it, though within the noise.", "doubtful", ""),
    ],
)
def test_a_stored_summary_and_caution_are_written_alike_from_their_parts(
    repository, catalog, caution, concern, risks
):
    summary = SUMMARY + catalog
    Proposal.objects.create(repository=repository, source="corrections", summary=summary, caution=caution)
    migration = import_module("apps.corrections.migrations.0003_proposal_notes")

    migration.take_apart(apps, SimpleNamespace(connection=connection))

    notes = ProposalNotes.objects.get()
    assert (notes.concern, notes.risks, notes.catalog) == (concern, risks, catalog)
    assert (promotion.summary(TARGET, None, notes), promotion.caution(notes)) == (summary, caution)

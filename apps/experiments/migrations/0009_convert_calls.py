"""Rewrites the calls that a run left behind. Their answers are paid for, and a resumed run uses them."""

import json
from typing import Any

from django.db import migrations


def convert(apps: Any, schema_editor: Any) -> None:
    for call in apps.get_model("experiments", "Errand").objects.select_related("part"):
        call.part.kind = "trials.evaluate" if call.role == "evaluator" else "experiments.propose"
        call.part.save(update_fields=["kind"])
        if call.role != "evaluator":
            continue
        asked = json.loads(call.request)
        shared = {"commit": asked["commit"], "purpose": asked["purpose"]}
        requests = [
            {**shared, "case": each["case"], "seed": each["seed"], "turn": each["turn"]}
            for each in asked["tickets"]
        ]
        call.request = json.dumps(requests)
        if call.answer:
            answer = json.loads(call.answer)
            batch = answer.pop("batch")
            metrics = batch.pop("metrics")
            batch["results"] = [{**result, "metrics": metrics} for result in batch["results"]]
            call.answer = json.dumps({**batch, **answer})
        call.save()


class Migration(migrations.Migration):
    dependencies = [("experiments", "0008_case_counts_and_snapshots")]

    operations = [migrations.RunPython(convert)]

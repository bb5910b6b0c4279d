from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

from apps.agentfiles.scan.secrets import masked


def mask_stored_texts(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    """A file's text is stored once, so vetting it again would not mask the keys that are now known."""
    for model, field in (("FileText", "text"), ("Report", "notes")):
        rows = apps.get_model("vetting", model).objects
        for pk, text in rows.values_list("pk", field).iterator():
            if masked(text) != text:
                rows.filter(pk=pk).update(**{field: masked(text)})


class Migration(migrations.Migration):
    dependencies = [("vetting", "0001_initial")]

    operations = [migrations.RunPython(mask_stored_texts)]

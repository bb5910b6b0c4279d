from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor


def forget_indexed_files(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    """The index held files that git ignores. The next survey builds it again without them."""
    if editor.connection.vendor == "sqlite":
        editor.execute("PRAGMA secure_delete = ON")  # or the text would stay on the file's unused pages
    apps.get_model("dashboard", "Passage").objects.filter(kind__in=("skills", "overlays")).delete()
    apps.get_model("dashboard", "Survey").objects.update(at=None, digest="")


class Migration(migrations.Migration):
    dependencies = [("dashboard", "0001_squashed_0002")]

    operations = [migrations.RunPython(forget_indexed_files)]

"""Before there were roles, everyone who could sign in could do everything."""

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor


def make_admins(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    apps.get_model("auth", "User").objects.update(is_superuser=True, is_staff=True)


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0002_tokens_audit_and_folders"),
        ("auth", "0012_alter_user_first_name_max_length"),
    ]
    operations = [migrations.RunPython(make_admins, migrations.RunPython.noop)]

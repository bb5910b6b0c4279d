from urllib.parse import urlsplit

from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

from apps.core.encryption import encrypt


def encrypt_webhooks(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    for webhook in apps.get_model("api", "Webhook").objects.all():
        parts = urlsplit(webhook.encrypted_url)
        rest = "/…" if parts.path.strip("/") or parts.query else ""
        webhook.label = f"{parts.scheme}://{parts.netloc}{rest}"
        webhook.encrypted_url = encrypt(webhook.encrypted_url)
        webhook.encrypted_secret = encrypt(webhook.encrypted_secret)
        webhook.save()


def overwrite_freed_pages(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    """SQLite would otherwise leave the plain text in the unused parts of its file."""
    if editor.connection.vendor == "sqlite":
        editor.execute("PRAGMA secure_delete = ON")


class Migration(migrations.Migration):
    dependencies = [("api", "0001_webhooks")]

    operations = [
        migrations.RunPython(overwrite_freed_pages),
        migrations.RenameField("webhook", "url", "encrypted_url"),
        migrations.RenameField("webhook", "secret", "encrypted_secret"),
        migrations.AlterField("webhook", "encrypted_secret", models.TextField()),
        migrations.AddField("webhook", "label", models.TextField(default=""), preserve_default=False),
        migrations.RunPython(encrypt_webhooks),
    ]

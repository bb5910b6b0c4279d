import json
import re
import subprocess
import sys
import tarfile

from apps.api.models import Webhook
from apps.api.webhooks import services
from tests.repositories import Checkout
from tests.upgrades.test_releases import FIRST, HERE

ADDRESS = "https://hooks.example.com/services/private-path"
STORED = """\
from overgraft.bootstrap import start_django
start_django()
from apps.api.models import Webhook
print(*[f"{each} {each.url} {each.secret}" for each in Webhook.objects.all()])
"""


def unpacked(backup):
    with tarfile.open(backup) as archive:
        return b"".join(archive.extractfile(each).read() for each in archive if each.isfile())


def test_a_backup_holds_no_webhooks_secret_no_key_to_it_and_no_upload(overgraft, data_folder, tmp_path):
    secret = json.loads(overgraft("webhook", "add", ADDRESS, "--json").stdout)["secret"]
    key = data_folder / "encryption-key"
    Checkout(data_folder).write({"uploads/1/0": "an unmasked transcript"})

    backup = overgraft("backup", tmp_path).stdout.strip()

    packed = unpacked(backup)
    assert [
        text
        for text in (secret, "private-path", "unmasked transcript", key.read_text())
        if text.encode() in packed
    ] == []
    assert key.stat().st_mode & 0o777 == 0o600
    assert overgraft("restore", "--replace", backup).returncode == 0
    assert "another key" not in overgraft("webhook", "list").stderr


def test_the_releases_webhook_is_encrypted_and_keeps_its_secret(overgraft, data_folder, tmp_path):
    (secret,) = set(re.findall(rb"whsec_[\w+/]{43}=", unpacked(FIRST)))
    overgraft("restore", FIRST)

    stored = subprocess.check_output([sys.executable, "-c", STORED], cwd=HERE.parents[1], text=True)

    assert stored.split() == [
        "https://hooks.example.com/…",
        "https://hooks.example.com/overgraft",
        secret.decode(),
    ]
    files = b"".join(path.read_bytes() for path in data_folder.glob("overgraft.sqlite3*"))
    files += unpacked(overgraft("backup", tmp_path).stdout.strip())
    assert secret not in files
    assert b"example.com/overgraft" not in files


def test_a_configured_key_needs_no_file_and_leaves_earlier_secrets_readable(db, settings, data_folder):
    earlier = services.add(ADDRESS, "tester")
    settings.CONFIGURED_SECRET_KEY = "k" * 32
    services.add(f"{ADDRESS}-2", "tester")
    assert earlier.url == ADDRESS

    (data_folder / "encryption-key").unlink()
    assert [bool(each.problem) for each in Webhook.objects.all()] == [True, False]
    settings.CONFIGURED_SECRET_KEY = "l" * 32
    assert all(each.problem for each in Webhook.objects.all())

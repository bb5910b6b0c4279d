import pytest

from apps.core.errors import InputError
from config import environment


def test_passwords_come_from_files_as_editors_save_them(monkeypatch, tmp_path):
    (tmp_path / "password").write_bytes(b"\xef\xbb\xbfp@ss/word\r\n")
    monkeypatch.setenv("DATABASE_URL", "postgres://team@database:5432/overgraft")
    monkeypatch.setenv("REDIS_URL", "redis://:old@queue:6379/2")
    for name in ("DATABASE_PASSWORD_FILE", "REDIS_PASSWORD_FILE"):
        monkeypatch.setenv(name, str(tmp_path / "password"))

    assert environment.database(tmp_path)["PASSWORD"] == "p@ss/word"
    assert environment.redis_url() == "redis://:p%40ss%2Fword@queue:6379/2"


def test_a_relative_sqlite_file_is_the_same_from_any_working_folder(monkeypatch, tmp_path):
    monkeypatch.setenv("DATABASE_URL", "sqlite:///team.sqlite3")

    assert environment.database(tmp_path)["NAME"] == str(tmp_path / "team.sqlite3")


def test_separate_data_folders_can_share_a_key(monkeypatch, data_folder):
    monkeypatch.setenv("OVERGRAFT_SECRET_KEY", "k" * 32)

    assert environment.configured_secret_key() == "k" * 32
    assert not (data_folder / "secret-key").exists()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("DATABASE_URL", "mysql://team:hunter2@database/overgraft"),
        ("DATABASE_URL", "postgres://team:hunter2#/@database/overgraft"),
        ("DATABASE_URL", "postgres://team:hunter2@database"),
        ("REDIS_URL", "queue:6379"),
        ("OVERGRAFT_SECRET_KEY", "hunter2"),
        ("OVERGRAFT_SECRET_KEY_FILE", "/no/such/file"),
        ("OVERGRAFT_KEEP_LOGS_DAYS", "-1"),
        ("OVERGRAFT_LOG_LEVEL", "loud"),
    ],
)
def test_a_bad_variable_is_named_without_its_secret(monkeypatch, tmp_path, name, value):
    def read_all():
        environment.database(tmp_path)
        environment.redis_url()
        environment.configured_secret_key()
        environment.days("OVERGRAFT_KEEP_LOGS_DAYS", 90)
        environment.log_level()

    monkeypatch.setenv(name, value)

    with pytest.raises(InputError, match=name) as refusal:
        read_all()
    assert "hunter2" not in str(refusal.value)

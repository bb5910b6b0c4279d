import io
import tarfile
from pathlib import PurePosixPath

import pytest
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder

from apps.core.errors import InputError
from apps.operations import schema, upgrading
from apps.operations.backups import archive, making

MANIFEST = archive.Manifest(
    version="0", created_at="", database="sqlite", migrations=[], data_folder="/", with_files=True
)


def pack(path, *entries, folder=None):
    with archive.writing(path) as written:
        manifest = MANIFEST.model_dump_json().encode()
        first = tarfile.TarInfo(archive.MANIFEST)
        first.size = len(manifest)
        written.addfile(first, io.BytesIO(manifest))
        for name, link in entries:
            entry = tarfile.TarInfo(name)
            entry.type, entry.linkname = tarfile.SYMTYPE if link else tarfile.REGTYPE, link
            written.addfile(entry)
        if folder:
            archive.add(written, folder, PurePosixPath(archive.FILES))
    return path


def test_links_and_modes_return_and_checkouts_and_git_s_locks_do_not(tmp_path):
    kept = ["clones/a/uv.lock", "clones/a/checkouts/語.md", "work/1/store.git/HEAD"]
    for name in (*kept, "clones/a/.git/index.lock", "work/1/checkouts/evaluator-1/x"):
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "in" / name).touch(0o700)
    (tmp_path / "in/clones/a/link").symlink_to("/elsewhere")

    archive.unpack(pack(tmp_path / "backup", folder=tmp_path / "in"), tmp_path / "out")

    out = tmp_path / "out" / archive.FILES
    modes = {str(file.relative_to(out)): file.stat().st_mode for file in out.rglob("*") if file.is_file()}
    assert modes == dict.fromkeys(kept, 0o100700)
    assert str((out / "clones/a/link").readlink()) == "/elsewhere"
    assert (tmp_path / "backup").stat().st_mode == 0o100600


@pytest.mark.parametrize("entries", [[("../beside", "")], [("up", ".."), ("up/beside", "")]])
def test_nothing_is_unpacked_outside_the_folder(tmp_path, entries):
    with pytest.raises(InputError, match="lies outside"):
        archive.unpack(pack(tmp_path / "backup", *entries), tmp_path / "out")
    assert not (tmp_path / "beside").exists()


@pytest.mark.parametrize(
    "damage",
    [lambda _: b"", lambda _: b"text", lambda whole: whole[:-4], lambda whole: whole[:-8] + bytes(8)],
    ids=["empty", "text", "cut short", "wrong checksum"],
)
def test_a_damaged_file_is_refused(tmp_path, damage):
    backup = pack(tmp_path / "backup")
    backup.write_bytes(damage(backup.read_bytes()))

    with pytest.raises(InputError, match="not a whole Overgraft backup"):
        archive.unpack(backup, tmp_path / "out")


def test_a_backup_replaces_no_file(tmp_path):
    (tmp_path / "taken").touch()

    with pytest.raises(InputError, match="this file exists"):
        making.destination_for(tmp_path / "taken")


def test_the_quick_list_of_migrations_is_django_s_own():
    on_disk = MigrationLoader(None).disk_migrations
    replaced = {key for migration in on_disk.values() for key in migration.replaces}

    assert schema.known() == set(on_disk)
    assert schema.replaced_among(frozenset({*on_disk, *replaced, ("jobs", "9999_later")})) == replaced


def test_a_backup_holds_every_table(db):
    tables = connection.introspection.table_names()

    assert schema.own_tables([*tables, "other_program"], schema.known()) == sorted(tables)


def test_a_newer_database_is_refused(db):
    assert upgrading.is_current()
    MigrationRecorder(connection).record_applied("experiments", "9999_later")

    with pytest.raises(InputError, match=r"newer Overgraft.*experiments\.9999_later"):
        upgrading.is_current()

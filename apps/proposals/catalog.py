"""Adds the skill catalog's update to a proposal that changes skills."""

from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath

from apps.agentfiles.catalog.splicing import Catalog
from apps.agentfiles.catalog.updating import FILE_NAME, Home, SkillChange, updated
from apps.core.errors import InputError
from apps.core.text import decode
from apps.proposals.edits import Edit, edits_between
from apps.repos import confined, sync
from apps.repos.models import Repository
from apps.repos.objects import Blob, list_paths, read_blobs, write_commit


def with_catalog_edits(repository: Repository, edits: Sequence[Edit]) -> tuple[list[Edit], str]:
    """For a proposal that writes files. The text, if any, belongs at the end of its summary."""
    listed = repository.git.names("ls-files", "-z", "--cached", "--others", "--exclude-standard")
    found = {path: confined.read_blob(repository.root, path) for path in _catalogs(listed)}
    further, note = _edits(repository, edits, {path: blob for path, blob in found.items() if blob})
    return [*edits, *further], note


def with_catalog_commit(repository: Repository, base: str, measured: str) -> tuple[str, str]:
    """For a proposal that merges: the commit to propose, and text for the end of its summary.

    The catalog's edit is a child of `measured`, so the run's branch still holds exactly what was measured.
    """
    git = repository.git
    catalogs = read_blobs(git, measured, _catalogs(list_paths(git, measured)))
    edits, note = _edits(repository, edits_between(git, base, measured) if catalogs else [], catalogs)
    if not edits:
        return measured, note
    changes, time = (
        {edit.path: edit.after for edit in edits},
        git.text("show", "-s", "--format=%ct", measured),
    )
    commit = write_commit(git, [measured], changes, message="Update the skill catalog", time=int(time))
    git.run("update-ref", f"refs/overgraft/catalog/{commit}", commit)  # no branch keeps it from being pruned
    return commit, note


def _catalogs(paths: Sequence[str]) -> list[str]:
    """At the root, or in the library skill's own folder."""
    return [path for path in paths if path == FILE_NAME or f"/{path}".endswith(f"library/{FILE_NAME}")]


def _edits(
    repository: Repository, edits: Sequence[Edit], catalogs: Mapping[str, Blob]
) -> tuple[list[Edit], str]:
    """A catalog that cannot be edited never holds up the change itself."""
    skills = [edit for edit in edits if PurePosixPath(edit.path).name.lower() == "skill.md"]
    if not skills or not catalogs:
        return [], ""
    home = Home(repository.root, sync.origin(repository) or "", _published_branch(repository))
    further, note = [], ""
    for path, blob in catalogs.items():
        try:
            saved = decode(blob.content, path)
            catalog = Catalog(saved.text, path)
            if blob.is_file and catalog.lists_skills:
                changes = [SkillChange(edit.path, _text(edit.before), _text(edit.after)) for edit in skills]
                if (text := updated(catalog, changes, home).text) != saved.text:
                    further.append(Edit(path, blob, Blob(saved.encode(text), blob.mode)))
                    note += f" It also updates {path}."
        except InputError as error:
            note += f" The catalog is left as it is: {error}"
    return further, note


def _published_branch(repository: Repository) -> str:
    """Others install from the default branch, wherever the change was made."""
    default = repository.git.ask("symbolic-ref", "--quiet", "refs/remotes/origin/HEAD") or ""
    return default.removeprefix("refs/remotes/origin/") or repository.git.branch() or "main"


def _text(blob: Blob | None) -> str | None:
    return None if blob is None else decode(blob.content, "SKILL.md").text

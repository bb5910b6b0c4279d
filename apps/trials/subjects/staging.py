"""Lays out a checkout for an agent, with the graders out of its reach."""

import os
import posixpath
import shutil
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from pathspec import GitIgnoreSpec

from apps.agentfiles.fields import read_fields
from apps.agentfiles.frontmatter import split_frontmatter
from apps.agentfiles.places import AGENT_FOLDERS
from apps.cases.case import Case
from apps.cases.grading import input_files
from apps.core.errors import InputError, WorkError
from apps.core.files import remove
from apps.core.text import decode, decode_leniently
from apps.ledger.columns import LEDGER_PATH
from apps.providers.agents.records import Record
from apps.providers.agents.spec import Product
from apps.repos.confined import inside, write_blob
from apps.repos.git import WITHOUT_USER_SETTINGS, Git
from apps.repos.objects import Changes, list_paths
from apps.targets.schema import CONFIG_PATH
from apps.targets.surface import installed_name, owners, skill_files, under_test
from apps.trials.checkouts.pool import Checkout
from apps.trials.workspace import Workspace


@dataclass(frozen=True)
class Stage:
    """A checkout that is ready for the subject."""

    checkout: Checkout
    skill_names: Mapping[str, str]  # by folder name
    arranged: Changes  # how it differed from the commit before the subject began
    withheld: Sequence[str]  # eval files that a check may need
    inputs: Collection[str]

    def skills_in(self, record: Record) -> list[str]:
        return list(dict.fromkeys(self.skill_names.get(name, name) for name in record.skills))

    def changes(self) -> Changes | None:
        """The subject's own, or None when they cannot be listed."""
        try:
            now = self.checkout.changes()
        except WorkError:
            return None
        changed = {path: blob for path, blob in now.items() if (path, blob) not in self.arranged.items()}
        return changed | {path: None for path in self.inputs if not (self.checkout.root / path).exists()}

    def with_graders(self, case: Case) -> Case:
        files = [*case.implied.get("check_files", ()), *self.withheld]
        return replace(case, implied={**case.implied, "check_files": files})


@contextmanager
def agent_checkout(workspace: Workspace, role: str, commit: str) -> Iterator[Checkout]:
    with workspace.checkout(role, commit) as checkout:
        for path in (*workspace.withheld(role, commit).paths, CONFIG_PATH, LEDGER_PATH):
            with suppress(InputError):  # behind a link that leaves the checkout
                write_blob(checkout.root, path, None)  # which also removes the folders that are now empty
        # An agent looks for skills and instructions upwards, as far as a repository's root.
        Git(checkout.root, WITHOUT_USER_SETTINGS).run("init", "-q", "--template=", "--initial-branch=main")
        yield checkout


@contextmanager
def staged(workspace: Workspace, commit: str, case: Case) -> Iterator[Stage]:
    spec = workspace.target.evaluator.agent_spec
    assert spec
    product, asked = spec.product, {name for each in workspace.cases for name in each.skills}
    not_restored = {*workspace.cases_files, *workspace.target.conversions.mounted}
    withheld = sorted(workspace.withheld("subject", commit).paths - not_restored)
    with agent_checkout(workspace, "subject", commit) as checkout:
        names = install_skills(workspace, checkout.root, commit, product, asked)
        install_instructions(checkout.root, workspace.target.evaluator.instructions, product)
        inputs = input_files(case, checkout.read, workspace.base_commit)
        for path, blob in inputs.items():
            write_blob(checkout.root, path, blob)
        _commit_all(checkout)
        yield Stage(
            checkout, names, checkout.changes(), [path for path in withheld if path not in inputs], inputs
        )


def _commit_all(checkout: Checkout) -> None:
    """Gives the agent a clean `git status`, and no history to find answers in."""
    git = Git(checkout.root, WITHOUT_USER_SETTINGS)
    with (checkout.root / ".git" / "config").open("a") as config:
        config.write("[user]\nname = Overgraft\nemail = overgraft@localhost\n")
    git.call("add", "--all", "--ignore-errors")  # set-up may have left a nested repository
    git.run("commit", "-q", "--allow-empty", "-m", "Start")


def install_skills(
    workspace: Workspace, root: Path, commit: str, product: Product, asked: Collection[str]
) -> dict[str, str]:
    """Returns each skill's name by its folder's name, which is what some agents report."""
    target, git, loaded = workspace.target, workspace.store.git, product.skill_folders
    paths, earlier = list_paths(git, commit), list_paths(git, workspace.base_commit)
    names = _names(
        workspace, commit, [path for path in skill_files(paths).values() if (root / path).is_file()]
    )
    editable = GitIgnoreSpec.from_lines(target.editable).match_files({*paths, *earlier})
    ranked = sorted(editable, key=lambda path: (not path.startswith(loaded), path))
    concerned = [*filter(None, [target.evaluator.instructions, *ranked, target.cases])]
    deleted = _names(workspace, workspace.base_commit, {*skill_files(earlier).values()} - {*paths})
    homes = [inside(root, home) for home in loaded]
    # No copy may stand in for a skill that the candidate deleted, any more than for one that it changed.
    gone = {folder: deleted[folder] for folder in owners(deleted, concerned) if not folder.startswith(loaded)}
    for name, folder in under_test(names | gone, concerned, asked).items():
        source = inside(root, folder)
        entries = [entry for home in homes if home.is_dir() for entry in sorted(home.iterdir())]
        for entry in entries:
            is_twin = name in (entry.name, names.get(str(entry.relative_to(root.resolve()))))
            if is_twin and entry.resolve() != source:
                remove(entry)
        if folder not in gone and not any(entry.resolve() == source for entry in entries):
            _install(source, homes[0] / name, is_whole_repository=not folder)
    return {posixpath.basename(folder): name for folder, name in names.items() if folder}


def install_instructions(root: Path, path: str | None, product: Product) -> None:
    """Text that the agent would not load by itself joins its instruction file."""
    if not path or posixpath.basename(path) == "SKILL.md" or not inside(root, path).is_file():
        return
    source, hosts = inside(root, path), [inside(root, name) for name in product.instructions]
    host = next((each for each in hosts if each.is_file()), hosts[-1])
    if source not in hosts:
        own = decode(host.read_bytes(), host.name).text + "\n\n" if host.is_file() else ""
        host.write_text(own + split_frontmatter(decode(source.read_bytes(), path).text).body, "utf-8")


def _names(workspace: Workspace, commit: str, files: Collection[str]) -> dict[str, str]:
    """By folder."""
    blobs = workspace.store.read(commit, files)
    return {
        folder: installed_name(folder, read_fields(decode_leniently(blobs[path].content).text).text("name"))
        for folder, path in skill_files(blobs).items()
    }


def _install(source: Path, place: Path, *, is_whole_repository: bool) -> None:
    """A link keeps a skill's relative paths working, but one to the root would make a loop."""
    place.parent.mkdir(parents=True, exist_ok=True)
    if is_whole_repository:
        shutil.copytree(source, place, symlinks=True, ignore=shutil.ignore_patterns(".git", *AGENT_FOLDERS))
    else:
        place.symlink_to(os.path.relpath(source, place.parent))

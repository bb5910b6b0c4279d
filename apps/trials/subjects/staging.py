"""Lays out a checkout for an agent, with the graders out of its reach."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace

from apps.cases.case import Case
from apps.cases.grading.files import input_files
from apps.core.errors import InputError, WorkError
from apps.ledger.columns import LEDGER_PATH
from apps.providers.agents.records import Record
from apps.repos.confined import write_blob
from apps.repos.git import WITHOUT_USER_SETTINGS, Git
from apps.repos.objects import Changes
from apps.targets.schema import CONFIG_PATH
from apps.trials.checkouts.pool import Checkout
from apps.trials.subjects.installing import install_instructions, install_skills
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

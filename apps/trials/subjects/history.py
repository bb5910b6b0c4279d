"""The git repository that an agent finds: one commit of what it can see, and nothing else."""

import shutil
from pathlib import Path

from apps.repos.git import WITHOUT_USER_SETTINGS, Git
from apps.targets.schema import Conversions
from apps.targets.surface import escaped
from apps.trials.checkouts.conversions import configure
from apps.trials.checkouts.pool import Checkout
from apps.trials.store import SHA1_LENGTH

IDENTITY = "[user]\nname = Overgraft\nemail = overgraft@localhost\n"


def start_repository(checkout: Checkout) -> None:
    """An agent looks for skills and instructions upwards, as far as a repository's root."""
    hashing = f"--object-format={'sha1' if len(checkout.commit) == SHA1_LENGTH else 'sha256'}"
    Git(checkout.root, WITHOUT_USER_SETTINGS).run(
        "init", "-q", "--template=", "--initial-branch=main", hashing
    )


def commit_all(checkout: Checkout, store_objects: Path, conversions: Conversions) -> None:
    """Gives the agent a clean `git status`, and no history to find answers in.

    Hashing every file would take seconds. So git starts from the checkout's own index, borrows the store's
    objects while it commits, and then copies those that the commit reaches.
    """
    folder = checkout.root / ".git"
    with (folder / "config").open("a") as config:
        config.write(IDENTITY)
    if conversions != Conversions():
        configure(folder, conversions)
    # What set-up made is not the project's, and may be a hundred thousand files.
    made = (f"/{escaped(path)}\n" for path in checkout.build.made if "\n" not in path)
    (folder / "info").mkdir(exist_ok=True)
    (folder / "info" / "exclude").write_text("".join(made), "utf-8", "surrogateescape")
    shutil.copy2(checkout.index, folder / "index")
    borrowed = '"{}"'.format(str(store_objects).replace("\\", "\\\\").replace('"', '\\"'))
    git = Git(checkout.root, {**WITHOUT_USER_SETTINGS, "GIT_ALTERNATE_OBJECT_DIRECTORIES": borrowed})
    git.call("add", "--all", "--ignore-errors")  # set-up may have left a nested repository
    commit = git.text("commit-tree", "-m", "Start", git.text("write-tree"))
    git.run("update-ref", "HEAD", commit)
    pack = str(folder / "objects" / "pack" / "pack")
    git.run("pack-objects", "-q", "--revs", "--window=0", pack, stdin=b"HEAD\n")

import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

Files = Mapping[str, str | bytes | None]  # None deletes the file
SETTINGS = ("-c", "user.name=Tester", "-c", "user.email=tester@example.com", "-c", "maintenance.auto=false")


@dataclass
class Checkout:
    """A user's repository, handled with plain git as they would."""

    root: Path

    @classmethod
    def create(cls, root: Path, files: Files) -> Self:
        root.mkdir(parents=True)
        checkout = cls(root)
        checkout.git("init", "--quiet", "--initial-branch=main")
        checkout.commit(files)
        return checkout

    def git(self, *arguments: str | Path) -> str:
        result = subprocess.run(["git", *SETTINGS, *arguments], cwd=self.root, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        return result.stdout.rstrip("\n")

    def write(self, files: Files) -> None:
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                path.unlink()
            else:
                path.write_bytes(content.encode() if isinstance(content, str) else content)

    def read(self, name: str) -> str:
        return (self.root / name).read_bytes().decode()

    def commit(self, files: Files, message: str = "Change") -> str:
        self.write(files)
        self.git("add", "--", *files)
        self.git("commit", "--quiet", "--message", message)
        return self.head

    @property
    def head(self) -> str:
        return self.git("rev-parse", "HEAD")

    @property
    def status(self) -> list[str]:
        return self.git("status", "--porcelain", "--untracked-files=all").splitlines()


def commit_all(root: Path) -> None:
    settings = ["-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com", "-c", "gc.auto=0"]
    for step in (["init", "-q", "--initial-branch=main"], ["add", "--all"], ["commit", "-qm", "Start"]):
        subprocess.run(["git", *settings, *step], cwd=root, check=True)

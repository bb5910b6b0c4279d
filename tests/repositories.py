import subprocess
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Checkout:
    """A user's repository, handled with plain git as they would."""

    root: Path

    @classmethod
    def create(cls, root, files):
        root.mkdir(parents=True)
        checkout = cls(root)
        checkout.git("init", "--quiet", "--initial-branch=main")
        checkout.commit(files)
        return checkout

    def git(self, *arguments):
        identity = ["-c", "user.name=Tester", "-c", "user.email=tester@example.com"]
        result = subprocess.run(["git", *identity, *arguments], cwd=self.root, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        return result.stdout.rstrip("\n")

    def write(self, files):
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                path.unlink()
            else:
                path.write_bytes(content.encode() if isinstance(content, str) else content)

    def read(self, name):
        return (self.root / name).read_bytes().decode()

    def commit(self, files, message="Change"):
        self.write(files)
        self.git("add", "--", *files)
        self.git("commit", "--quiet", "--message", message)
        return self.head

    @property
    def head(self):
        return self.git("rev-parse", "HEAD")

    @property
    def status(self):
        return self.git("status", "--porcelain", "--untracked-files=all").splitlines()

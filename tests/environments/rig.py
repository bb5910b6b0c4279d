"""A small repository with its environments, used in a real sandbox."""

import shutil
from dataclasses import replace

from apps.environments import Environments, detect
from apps.repos.git import Git
from apps.sandbox import Call, bubblewrap, choose_sandbox
from tests.needs import missing
from tests.repositories import Checkout


class Rig:
    def __init__(self, folder, files, recipe=None, needs=(), sandbox="bubblewrap"):
        for program in needs:
            if not shutil.which(program):
                missing(f"{program} is not installed")
        if sandbox == "bubblewrap" and (obstacle := bubblewrap.obstacle()):
            missing(obstacle)
        self.folder, self.sandbox = folder, choose_sandbox(sandbox)
        self.repository = Checkout.create(folder / "project", files)
        self.git = Git(self.repository.root)
        self.recipe = recipe or detect(self.git, "HEAD")
        self.environments = self.fresh_environments()

    def fresh_environments(self, **options):
        """As another process would have them."""
        return Environments(self.sandbox, self.repository.root, self.recipe, **options)

    def key_after(self, files):
        return self.environments.key(self.git, self.repository.commit(files))

    def trial(self, name="a trial", changes=None, commit="HEAD"):
        self.repository.git("clone", "--quiet", ".", self.folder / name)
        checkout = Checkout(self.folder / name)
        checkout.git("checkout", "--quiet", commit)
        checkout.write(changes or {})
        return Trial(self.sandbox, self.environments.get(self.git, commit), checkout)


class Trial:
    def __init__(self, sandbox, environment, checkout):
        self.sandbox, self.environment, self.checkout = sandbox, environment, checkout
        self.call = Call([], checkout.root, 600)
        environment.attach(checkout.root)

    def run(self, timeout=600, **selection):
        return self.environment.run_tests(replace(self.call, timeout=timeout), **selection)

    def shell(self, line):
        """As an agent would run it: with no network."""
        call = self.environment.apply(replace(self.call, command=["sh", "-c", line]))
        return self.sandbox.run(call, lambda: None)

    def output(self, line):
        outcome = self.shell(line)
        assert outcome.status == 0, outcome.log
        return outcome.stdout.strip()


def statuses(run):
    assert run.ending == "finished", run.log
    return {test.id: test.status for test in run.results.values()}


def files_holding(folder, text):
    files = (path for path in folder.rglob("*") if path.is_file() and not path.is_symlink())
    return [path for path in files if text.encode() in path.read_bytes()]

"""A small project whose history holds tasks. It has no dependencies, so nothing is downloaded."""

from apps.jobs import runner
from apps.jobs.context import JobContext
from apps.repos import registry
from apps.tasks import services
from tests.repositories import Checkout

TASKS = "evals/tasks.jsonl"
TEST = """\
import os
import unittest


class Shop(unittest.TestCase):
    def test_{name}(self):
        from shop.{name} import {name}

        self.assertEqual({name}(), {expected})

    def test_steady(self):
        pass
"""


def feature(name, expected="1"):
    """A module, and a test that fails without it."""
    test = TEST.format(name=name, expected=expected)
    return {f"shop/{name}.py": f"def {name}():\n    return 1\n", f"tests/test_{name}.py": test}


class Shop(Checkout):
    @classmethod
    def make(cls, folder, *features):
        files = {"AGENTS.md": "Be brief.\n", "shop/__init__.py": "", "tests/__init__.py": ""}
        shop = cls.create(folder / "shop", files | feature("start"))
        for name in features:
            shop.add(name)
        return shop

    def add(self, name, expected="1"):
        return self.commit(feature(name, expected), f"Add {name}")

    @property
    def repository(self):
        return registry.register_path(self.root, by="tester")

    def mine(self, count=30, display=None):
        """The finished job."""
        plan = services.plan(self.repository)
        job = services.start(self.repository, plan, count, by="tester", grant_trust=True, inline=True)
        context = JobContext(job, display)
        if display:
            display.job = context
        runner.run(context)
        job.refresh_from_db()
        return job

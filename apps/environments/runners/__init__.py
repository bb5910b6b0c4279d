"""How each test runner is asked for a machine-readable report, and how that is read."""

from apps.environments.recipe import RunnerName
from apps.environments.runners.base import Runner
from apps.environments.runners.python import Pytest, Unittest

RUNNERS: dict[RunnerName, Runner] = {"pytest": Pytest(), "unittest": Unittest()}

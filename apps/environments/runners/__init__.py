"""How each test runner is asked for a machine-readable report, and how that is read."""

from apps.environments.recipe import RunnerName
from apps.environments.runners.base import Runner
from apps.environments.runners.cargo import Cargo
from apps.environments.runners.go import Go
from apps.environments.runners.junit import JUnit
from apps.environments.runners.node import Jest, Mocha, NodeTest, Vitest
from apps.environments.runners.python import Pytest, Unittest

RUNNERS: dict[RunnerName, Runner] = {
    "pytest": Pytest(),
    "unittest": Unittest(),
    "jest": Jest(),
    "vitest": Vitest(),
    "mocha": Mocha(),
    "node": NodeTest(),
    "go": Go(),
    "cargo": Cargo(),
    "junit": JUnit(),
}

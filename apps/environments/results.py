"""What a run of tests gives."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

Status = Literal["passed", "failed", "skipped"]
Ending = Literal["finished", "no tests", "no report", "timed out"]


@dataclass(frozen=True)
class TestResult:
    __test__ = False  # pytest would take the class for a test, by its name

    id: str
    status: Status
    output: str = ""
    file: str = ""  # for Go, the package's folder


@dataclass(frozen=True)
class TestRun:
    __test__ = False

    ending: Ending
    results: Mapping[str, TestResult]
    broken: Mapping[str, str]  # why each file could not be imported or compiled, or crashed the runner
    log: str
    problem: str = ""  # why it did not finish, with the likely fix

    @property
    def passed(self) -> set[str]:
        return {result.id for result in self.results.values() if result.status == "passed"}

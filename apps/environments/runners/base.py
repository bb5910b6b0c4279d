import json
import os
import shutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, get_args

from apps.core.text import read_bytes
from apps.environments.paths import kind_of
from apps.environments.recipe import Recipe, Words
from apps.environments.results import Status, TestResult
from apps.repos.confined import inside
from apps.sandbox import Outcome

REPORTERS = Path(__file__).parents[1] / "reporters"
LARGEST_REPORT = 200_000_000


@dataclass
class Report:
    tests: list[TestResult] = field(default_factory=list)
    broken: dict[str, str] = field(default_factory=dict)
    is_complete: bool = False  # the runner reached its end

    def add(self, file: str, name: str, status: Status, output: str = "") -> None:
        self.tests.append(TestResult(f"{file}::{name}", status, output, file))


@dataclass(frozen=True)
class Invocation:
    recipe: Recipe
    checkout: Path
    scratch: Path  # an empty folder inside the checkout
    files: Sequence[str]  # as the runner selected them. None means all.
    asked: Sequence[str]  # the files and the ids that they were selected for
    execute: Callable[[Sequence[str], Mapping[str, str]], Outcome]

    @property
    def report_file(self) -> Path:
        return self.scratch / "report"

    @property
    def file_arguments(self) -> list[str]:
        return [f"./{file}" if file.startswith(("-", "@")) else file for file in self.files]

    def reporter(self, name: str) -> Path:
        """Copies one of Overgraft's reporters to where the sandbox can read it."""
        return Path(shutil.copyfile(REPORTERS / name, self.scratch / name))

    def read(self, file: Path) -> bytes:
        """Empty when there is no such file."""
        name = str(file.relative_to(self.checkout))
        path = inside(self.checkout, name)
        return read_bytes(path, name, limit=LARGEST_REPORT) if path.is_file() else b""

    def read_own_report(self) -> Report:
        """Overgraft's reporters write a line of JSON for each test as it ends, and a last one with `end`."""
        report = Report()
        for record in json_lines(self.read(self.report_file).decode(errors="replace")):
            file, output = str(record.get("file", "")), str(record.get("output", ""))
            if record.get("status") in get_args(Status):
                report.add(file, str(record.get("name")), record["status"], output)
            elif record.get("status") == "broken":
                report.broken[file] = output
            report.is_complete = "end" in record
        return report


class Runner(ABC):
    usual_command: Words = ()
    suffixes: Words = ()  # of the files that it can be given
    takes_files = True

    @abstractmethod
    def run(self, invocation: Invocation) -> Report: ...

    def select(self, checkout: Path, named: Sequence[str]) -> list[str]:
        """What to give the runner for these files. One that is missing would make it refuse them all."""
        return [file for file in named if file.endswith(self.suffixes) and (checkout / file).is_file()]

    def all_files(self, checkout: Path) -> list[str]:
        return self.select(checkout, [path for path in files_under(checkout) if kind_of(path) == "test"])

    def readable(self, log: str) -> str:
        """For a runner whose output is its report."""
        return log


def files_under(checkout: Path) -> list[str]:
    found = []
    for parent, folders, names in os.walk(checkout):
        folders[:] = [name for name in folders if not name.startswith(".") and name != "node_modules"]
        found += [str(Path(parent, name).relative_to(checkout)) for name in names]
    return sorted(found)


def json_lines(text: str) -> Iterator[dict[str, Any]]:
    """The lines that are JSON objects. A crash may cut one short, and tests may print between them."""
    for line in text.split("\n"):
        if line.startswith("{"):
            with suppress(ValueError, RecursionError):
                yield json.loads(line)

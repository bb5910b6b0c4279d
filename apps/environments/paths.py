"""Tells from its path what a file is to a project's tests."""

import re
from pathlib import PurePosixPath
from typing import Literal

Kind = Literal["test", "data", "config"]

SCRIPT = r"\.[cm]?[jt]sx?"
TEST_FOLDERS = {"test", "tests", "__tests__"}
DATA_FOLDERS = {"testdata", "test-data", "test_data", "__snapshots__", "__fixtures__", "__mocks__"}
TOP_DATA_FOLDERS = {"fixtures", "fixture", "test-fixtures", "test_fixtures"}
# These hold what tests use only when they lie in a test folder. Elsewhere they may be the product.
SUPPORT_FOLDERS = {"fixtures", "fixture", "helpers", "support", "snapshots", "common", "node_modules"}

TEST_NAME = re.compile(
    rf"test_.*\.py|.*_tests?\.py|tests\.py|.*_test\.go|.*[._-](test|spec){SCRIPT}|test{SCRIPT}|tests\.rs"
    r"|.*_(test|spec)\.(rb|exs|dart)"
)
TEST_NAME_IN_TEST_FOLDER = re.compile(rf"test.*\.py|.*({SCRIPT}|\.rs|Tests?\.(java|kt|scala|cs|php|swift))")
SUPPORT_NAME = re.compile(rf"(_.*|setup|helpers?|.*\.d|.*\.test-d){SCRIPT}|mod\.rs")
DATA_NAME = re.compile(r"conftest\.py|.*\.snap|.*\.test-d\.ts")
CONFIG_NAME = re.compile(
    r"\.?pytest\.(ini|toml)|tox\.ini|\.mocharc(\.\w+)?|mocha\.opts"
    r"|(jest|vitest)[.-](\w+\.)?(config|setup|workspace)\.\w+"
)
DEPENDENCY_NAME = re.compile(
    r"pyproject\.toml|setup\.(py|cfg)|(uv|poetry|pdm|yarn|Cargo|Pipfile|Gemfile|composer)\.lock"
    r"|.*(requirements|constraints).*\.(txt|in)|Pipfile|Gemfile|composer\.json|pom\.xml|build\.gradle(\.kts)?"
    r"|package(-lock)?\.json|npm-shrinkwrap\.json|pnpm-(lock|workspace)\.yaml|go\.(mod|sum|work)|Cargo\.toml"
)


def kind_of(path: str) -> Kind | None:
    """A file of tests, something that tests use, or the runner's settings. None for any other file."""
    *folders, name = path.split("/")
    if DATA_FOLDERS.intersection(folders) or TOP_DATA_FOLDERS.intersection(folders[:1]):
        return "data"
    if CONFIG_NAME.fullmatch(name):
        return "config"
    below = _below_test_folder(folders)
    if below is not None and {"fixtures", "fixture", "node_modules"}.intersection(below):
        return "data"
    if TEST_NAME.fullmatch(name):
        return "test"
    if below is None:
        return "data" if DATA_NAME.fullmatch(name) else None
    is_support = SUPPORT_FOLDERS.intersection(below) or SUPPORT_NAME.fullmatch(name)
    return "test" if TEST_NAME_IN_TEST_FOLDER.fullmatch(name) and not is_support else "data"


def is_dependency_file(path: str) -> bool:
    """Whether it is a manifest or a lock file of the project's own, and not one in its tests' data."""
    file = PurePosixPath(path)
    if file.suffix in (".txt", ".in") and "requirements" in file.parts[:-1]:
        return True
    is_data = {*DATA_FOLDERS, "fixtures", "fixture", "node_modules"}.intersection(file.parts[:-1])
    return bool(DEPENDENCY_NAME.fullmatch(file.name)) and not is_data


def _below_test_folder(folders: list[str]) -> list[str] | None:
    for depth, folder in enumerate(folders):
        # Deeper down, `testing` is often a part of the product, as in numpy/testing.
        if folder in TEST_FOLDERS or (depth == 0 and folder in ("testing", "spec")):
            return folders[depth + 1 :]
    return None

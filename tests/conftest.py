import os
import subprocess
import sys

import pytest
from hypothesis import settings

from tests.repositories import Checkout

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def data_folder(tmp_path_factory, monkeypatch):
    """Row ids repeat from test to test, so the folders named after them must not."""
    folder = tmp_path_factory.mktemp("data")
    monkeypatch.setenv("OVERGRAFT_HOME", str(folder))
    return folder


@pytest.fixture
def checkout(tmp_path):
    """A real git repository with one commit."""
    return Checkout.create(tmp_path / "project", {"README.md": "# Project\n"})


@pytest.fixture
def repository(db, checkout):
    from apps.repos import registry

    return registry.register_path(checkout.root, by="tester")


@pytest.fixture
def overgraft(tmp_path):
    """Runs the real command, from a folder that holds nothing."""
    folder = tmp_path / "elsewhere"
    folder.mkdir()

    def run(*arguments, **variables):
        result = subprocess.run(
            [sys.executable, "-m", "overgraft", *map(str, arguments)],
            cwd=folder,
            env={**os.environ, **variables},
            capture_output=True,
            text=True,
            timeout=240,
        )
        assert "Traceback" not in result.stderr, result.stderr
        return result

    return run

import os
import shutil
import subprocess
import sys
from contextlib import nullcontext

import pytest
from django.db import connection
from hypothesis import settings

from tests.needs import missing
from tests.repositories import Checkout
from tests.serving import serving

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def data_folder(tmp_path_factory, monkeypatch):
    """Row ids repeat from test to test, so the folders named after them must not."""
    folder = tmp_path_factory.mktemp("data")
    monkeypatch.setenv("OVERGRAFT_HOME", str(folder))
    return folder


@pytest.fixture(autouse=True)
def heartbeat_only_where_it_can_see_its_job(monkeypatch):
    """Most tests run in one uncommitted transaction, which another thread would take for a lost lease."""
    from apps.jobs.context import JobContext

    real = JobContext.heartbeat
    monkeypatch.setattr(
        JobContext, "heartbeat", lambda job: nullcontext() if connection.in_atomic_block else real(job)
    )


@pytest.fixture
def checkout(tmp_path):
    """A real git repository with one commit."""
    return Checkout.create(tmp_path / "project", {"README.md": "# Project\n"})


@pytest.fixture
def repository(db, checkout):
    from apps.repos import registry

    return registry.register_path(checkout.root, by="tester")


@pytest.fixture(scope="session")
def migrated_database(tmp_path_factory):
    folder = tmp_path_factory.mktemp("migrated")
    command = [sys.executable, "-m", "overgraft", "link"]
    subprocess.run(
        command, env={**os.environ, "OVERGRAFT_HOME": str(folder)}, check=True, capture_output=True
    )
    return folder


@pytest.fixture
def ready_data_folder(data_folder, migrated_database):
    """Spares each test of the real command the seconds that first use takes."""
    shutil.copytree(migrated_database, data_folder, dirs_exist_ok=True)
    return data_folder


@pytest.fixture
def server(ready_data_folder):
    with serving() as running:
        yield running


@pytest.fixture
def page():
    """A page in the system's Chromium. An error in its console fails the test."""
    from playwright.sync_api import expect, sync_playwright

    chromium = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if chromium is None:
        missing("Chromium is not installed")
    expect.set_options(timeout=60_000)
    errors = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        opened = browser.new_page()
        opened.on("pageerror", lambda error: errors.append(str(error)))
        opened.on("console", lambda message: message.type == "error" and errors.append(message.text))
        yield opened
        browser.close()
    assert [error for error in errors if not error.startswith("Failed to load resource")] == []


@pytest.fixture
def overgraft(tmp_path, ready_data_folder):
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

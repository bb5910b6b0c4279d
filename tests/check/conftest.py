import pytest

from apps.check.base import TARGET_VARIABLES


@pytest.fixture(autouse=True)
def outside_ci(monkeypatch):
    for name in TARGET_VARIABLES:
        monkeypatch.delenv(name, raising=False)

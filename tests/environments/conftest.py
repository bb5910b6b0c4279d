import pytest

from tests.repositories import Checkout


@pytest.fixture
def home(tmp_path, monkeypatch):
    """The user's home folder, to write their settings in."""
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    (tmp_path / "home").mkdir()
    return Checkout(tmp_path / "home")

import pytest

from tests.providers.agents.rig import Rig


@pytest.fixture
def rig(tmp_path, tmp_path_factory, monkeypatch):
    # The tests share one data folder, so that Copilot CLI is unpacked only once.
    monkeypatch.setenv("OVERGRAFT_HOME", str(tmp_path_factory.getbasetemp() / "rig"))
    return Rig(tmp_path, monkeypatch)

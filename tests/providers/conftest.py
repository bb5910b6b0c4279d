import pytest

from tests.providers.tiny_llama import write_llama


@pytest.fixture
def models(tmp_path, monkeypatch):
    folder = tmp_path / "models"
    monkeypatch.setenv("OVERGRAFT_MODELS", str(folder))
    return folder


@pytest.fixture
def source(tmp_path, models):
    return write_llama(tmp_path / "tiny")

import subprocess
import sys

import pytest

from apps.providers.embedded.cores import usable_cores
from apps.providers.model import ModelSpec
from apps.providers.registry import check_name, endpoint, key_variable


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("", "known provider"),
        ("gpt-4o", "known provider"),
        ("openai: ", "names no model"),
        ("anthropic:", "names no model"),
        ("local:../models", "absolute folder"),
        ("local:a/b/c", "absolute folder"),
    ],
)
def test_a_bad_name_is_refused_with_its_cause(name, cause):
    with pytest.raises(ValueError, match=cause):
        check_name(name)


def test_a_local_model_sends_nothing():
    spec = ModelSpec("local:org/name", base_url="http://127.0.0.1/v1", api_key_env="KEY")
    assert (endpoint(spec), key_variable(spec)) == (None, None)


def test_only_the_spec_chooses_the_endpoint_and_the_key(monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1/elsewhere")
    plain, custom = ModelSpec("openai:m"), ModelSpec("openai:m:7b", "http://127.0.0.1/v1", "KEY")
    assert (endpoint(plain), key_variable(plain)) == ("https://api.openai.com/v1", "OPENAI_API_KEY")
    assert (endpoint(custom), key_variable(custom), custom.model) == ("http://127.0.0.1/v1", "KEY", "m:7b")


def test_importing_the_registry_loads_no_heavy_library():
    code = "import sys, apps.providers.registry; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"ctranslate2", "django", "huggingface_hub", "numpy", "openai", "pydantic"} & set(loaded)


def test_a_container_quota_limits_the_cores(tmp_path):
    limit = tmp_path / "cpu.max"
    limit.write_text("50000 100000\n")
    assert usable_cores(limit) == 1
    limit.write_text("max 100000\n")
    assert usable_cores(limit) == usable_cores(tmp_path / "absent")

import pytest

from apps.providers.model import ModelError, ModelSpec, Reply
from apps.providers.registry import endpoint, key_variable, open_model
from tests.model_server import message, model_server
from tests.providers.watchers import Recorder

KEY = "dummy-key-1234"


def ask(server, instructions="Be brief.", *, name="test-model", url=None, **settings):
    model = open_model(ModelSpec(f"anthropic:{name}", url or server.address, **settings), Recorder())
    return model.answer(instructions, ["hello"], Recorder())[0]


def test_the_default_address_and_key_are_anthropics():
    spec = ModelSpec("anthropic:m")
    assert (endpoint(spec), key_variable(spec)) == ("https://api.anthropic.com", "ANTHROPIC_API_KEY")


@pytest.mark.parametrize("ending", ["", "/", "/v1", "/v1/"])
def test_instructions_are_the_system_prompt(ending):
    with model_server(lambda _: "hi") as server:
        assert ask(server, url=server.address + ending, max_tokens=9) == Reply("hi", None)
    messages = [{"role": "user", "content": "hello"}]
    assert server.requests == [
        {"model": "test-model", "max_tokens": 9, "system": "Be brief.", "messages": messages}
    ]
    assert server.headers[0]["anthropic-version"].startswith("20")


def test_only_the_named_key_leaves_the_environment(monkeypatch):
    with model_server(lambda _: "hi") as server, model_server(lambda _: "wrong") as other:
        for name in ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_PROFILE"):
            monkeypatch.setenv(name, "stray")
        monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", "X-Extra: stray\nAuthorization: stray")
        monkeypatch.setenv("ANTHROPIC_BASE_URL", other.address)
        monkeypatch.setenv("TEAM_KEY", KEY)
        assert ask(server, api_key_env="TEAM_KEY").text == "hi"
    assert (server.headers[0]["authorization"], server.headers[0]["x-api-key"]) == (f"Bearer {KEY}", KEY)
    assert "stray" not in str(server.headers)
    assert other.requests == []


def test_thinking_is_left_out_and_text_blocks_are_joined():
    blocks = [{"type": "thinking", "thinking": "hm"}, *({"type": "text", "text": text} for text in "ab")]
    with model_server(lambda _: (200, message("") | {"content": blocks})) as server:
        assert ask(server).text == "ab"


@pytest.mark.parametrize(
    ("reason", "expected"),
    [
        ("max_tokens", Reply("par", None, truncated=True)),
        ("model_context_window_exceeded", Reply("par", None, truncated=True)),
        ("refusal", Reply("par", None, refused=True)),
    ],
)
def test_a_cut_off_or_refused_reply_is_marked_and_not_retried(reason, expected):
    with model_server(lambda _: (200, message("par", stop_reason=reason))) as server:
        assert ask(server) == expected
    assert len(server.requests) == 1


def test_long_instructions_are_cached_and_priced_as_such():
    usage = {
        "input_tokens": 10,
        "output_tokens": 100,
        "cache_creation_input_tokens": 2000,
        "cache_read_input_tokens": 3000,
    }
    with model_server(lambda request: (200, message("hi", request["model"]) | {"usage": usage})) as server:
        reply = ask(server, "Be brief. " * 500, name="claude-haiku-4-5")
    assert server.requests[0]["system"][0]["cache_control"] == {"type": "ephemeral"}
    assert reply.cost_usd == pytest.approx((10 * 1 + 100 * 5 + 2000 * 1.25 + 3000 * 0.1) / 1e6)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ((401, {"type": "error", "error": {"message": f"bad {KEY}"}}), "Check the key in ANTHROPIC_API_KEY"),
        ((400, {"type": "error", "error": {"message": "prompt is too long"}}), r"\(prompt is too long\)"),
        ((200, {"content": None}), "did not answer with a message"),
    ],
)
def test_a_failure_names_its_cause_and_never_the_key(answer, cause, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    with model_server(lambda _: answer) as server, pytest.raises(ModelError, match=cause) as failure:
        ask(server)
    assert KEY not in str(failure.value)

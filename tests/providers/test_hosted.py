import threading

import pytest

from apps.providers.model import ModelError, ModelSpec, Reply
from apps.providers.registry import open_model
from tests.model_server import completion, model_server
from tests.providers.watchers import Recorder, StoppedError

KEY = "dummy-key-1234"


def ask(server, prompts=("hello",), *, name="openai:test-model", watcher=None, **settings):
    watcher = watcher or Recorder()
    model = open_model(ModelSpec(name, server.base_url, **settings), watcher)
    return model.answer("Be brief.", prompts, watcher)


def test_instructions_are_the_system_message_and_no_key_is_needed():
    with model_server(lambda _: "hi") as server:
        assert ask(server, temperature=0) == [Reply("hi", None)]
    messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "hello"}]
    assert server.requests == [{"model": "test-model", "messages": messages, "temperature": 0}]
    assert "authorization" not in server.headers[0]


def test_prompts_run_together_and_replies_keep_their_order():
    together = threading.Barrier(4, timeout=30)

    def echo(request):
        together.wait()
        return request["messages"][-1]["content"]

    with model_server(echo) as server:
        assert [reply.text for reply in ask(server, list("abcdefgh"))] == list("abcdefgh")


def test_only_the_named_key_leaves_the_environment(monkeypatch):
    with model_server(lambda _: "hi") as server, model_server(lambda _: "wrong") as other:
        for name in ("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
            monkeypatch.setenv(name, "stray")
        monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Extra: stray\nAuthorization: stray\nHost: stray")
        monkeypatch.setenv("OPENAI_BASE_URL", other.base_url)
        monkeypatch.setenv("http_proxy", other.address)
        monkeypatch.setenv("no_proxy", "")
        monkeypatch.setenv("TEAM_KEY", f"{KEY}\n")
        assert ask(server, api_key_env="TEAM_KEY")[0].text == "hi"
    assert server.headers[0]["authorization"] == f"Bearer {KEY}"
    assert "stray" not in str(server.headers)
    assert other.requests == []


def test_a_redirect_is_not_followed():
    with model_server(lambda _: "wrong") as other:
        moved = (307, "", {"Location": f"{other.base_url}/chat/completions"})
        with model_server(lambda _: moved) as server, pytest.raises(ModelError, match="final address"):
            ask(server)
    assert other.requests == []


def test_a_known_model_is_priced_from_its_usage():
    with model_server(lambda _: "hi") as server:
        [reply] = ask(server, name="openai:gpt-4o-mini")
    assert reply.cost_usd == pytest.approx((1000 * 0.15 + 100 * 0.60) / 1e6)


def test_a_reply_without_usage_has_no_price():
    with model_server(lambda _: (200, completion("hi") | {"usage": None})) as server:
        assert ask(server, name="openai:gpt-4o-mini") == [Reply("hi", None)]


def test_a_reply_that_spent_its_tokens_on_reasoning_is_empty_and_truncated():
    with model_server(lambda _: (200, completion(None, finish_reason="length"))) as server:
        assert ask(server) == [Reply("", None, truncated=True)]


def test_the_token_limit_changes_its_name_when_the_server_asks():
    def modern(request):
        refusal = (400, {"error": {"message": "Use 'max_completion_tokens' instead."}})
        return refusal if "max_tokens" in request else str(request["max_completion_tokens"])

    with model_server(modern) as server:
        assert ask(server, max_tokens=7)[0].text == "7"


def test_a_passing_failure_is_retried():
    answers = iter([(503, "busy"), (429, "slow down"), "hi"])
    with model_server(lambda _: next(answers)) as server:
        assert ask(server)[0].text == "hi"


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ((401, {"error": {"message": f"Bad key {KEY}"}}), "401.*Check the key in OPENAI_API_KEY"),
        ((404, {"error": "no such model"}), "no such model.*Check the model name"),
        ((429, {"error": {"message": "Request too large for gpt"}}), "429.*prompt's length"),
        ((200, f"<html>{KEY}</html>"), "not answer with a chat completion"),
        ((200, {"choices": [{"message": None}]}), "not answer with a chat completion"),
        ((200, {"choices": []}), "no choices"),
    ],
)
def test_a_failure_names_its_cause_and_never_the_key(answer, cause, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with model_server(lambda _: answer) as server, pytest.raises(ModelError, match=cause) as failure:
        ask(server, list("abcdef"))
    assert KEY not in str(failure.value)


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        (ModelSpec("openai:m"), "OPENAI_API_KEY is not set"),
        (ModelSpec("openai:m", "localhost:8000"), "base_url must be"),
        (ModelSpec("openai:m", "http://127.0.0.1:port/v1"), "base_url must be"),
    ],
)
def test_bad_settings_are_refused_before_any_request(spec, cause):
    with pytest.raises(ModelError, match=cause):
        open_model(spec, Recorder())


@pytest.fixture
def silent_server():
    finished = threading.Event()
    with model_server(lambda _: str(finished.wait())) as server:
        yield server
        finished.set()


def test_stop_ends_the_wait_and_sends_no_more_prompts(silent_server):
    with pytest.raises(StoppedError):
        ask(silent_server, list("abcdefgh"), watcher=Recorder(lambda _: silent_server.requests))
    assert len(silent_server.requests) <= 4


def test_a_silent_server_times_out(silent_server):
    with pytest.raises(ModelError, match=r"within 0\.2 s"):
        ask(silent_server, timeout=0.2)

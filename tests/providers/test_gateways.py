"""What gateways and servers of open models add to the two hosted protocols."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from apps.cases.grading.judge import read_verdicts
from apps.providers.model import ModelSpec, Reply
from apps.providers.reasoning import without_reasoning
from apps.providers.registry import check_model, open_model
from tests.model_server import QuietHandler, completion, message, model_server, serving
from tests.providers.watchers import Recorder

QUERY = "?api-version=2024-10-21&to=a%2Fb/"
SHAPES = {"openai": completion, "anthropic": message}


def ask(name, url):
    return open_model(ModelSpec(name, url), Recorder()).answer("", ["hello"], Recorder())[0]


def reply_to(name, body, **usage):
    with model_server(lambda _: (200, body | {"usage": body["usage"] | usage})) as server:
        return ask(name, server.base_url)


@pytest.mark.parametrize(
    ("provider", "base", "path"),
    [
        ("openai", "/v1", "/v1/chat/completions"),
        ("openai", "/v1/", "/v1/chat/completions"),
        ("anthropic", "", "/v1/messages"),
        ("anthropic", "/v1/", "/v1/messages"),
    ],
)
def test_a_query_in_the_address_follows_the_path(provider, base, path):
    with model_server(lambda _: "hi") as server:
        assert ask(f"{provider}:m", server.address + base + QUERY).text == "hi"
    assert server.paths == [path + QUERY]


@pytest.mark.parametrize("provider", SHAPES)
def test_the_check_of_an_address_keeps_its_query(provider):
    class Handler(QuietHandler):
        def do_GET(self):  # noqa: N802
            self.respond(200 if self.path == f"/v1/models{QUERY}" else 404, {})

    with serving(Handler) as server:
        assert check_model(ModelSpec(f"{provider}:m", f"{server.address}/v1{QUERY}"))[0]


@pytest.mark.parametrize("provider", SHAPES)
@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("\n<think>\nbilling?\n</think>\n\nremote", "remote"),
        ("<think></think><think>billing?</think>remote", "remote"),
        ("billing?\n</think>\n\nremote", "remote"),
        ("<think>a</think>End it with </think>.", "End it with </think>."),
        ("Write:\n<think>\na\n</think>\nb", "Write:\n<think>\na\n</think>\nb"),
        (" End it with </think>.", " End it with </think>."),
    ],
)
def test_only_reasoning_before_the_answer_is_dropped(provider, text, answer):
    assert reply_to(f"{provider}:m", SHAPES[provider](text)).text == answer


@pytest.mark.parametrize(("provider", "reason"), [("openai", "length"), ("anthropic", "max_tokens")])
def test_a_reply_that_is_cut_off_in_its_reasoning_has_no_answer(provider, reason):
    body = SHAPES[provider]("<think>It may be billing", "m", reason)

    assert reply_to(f"{provider}:m", body) == Reply("", None, truncated=True)


def test_a_verdict_that_a_judge_only_considered_does_not_count():
    text = f"<think>{json.dumps({'passed': True})}</think>{json.dumps({'passed': False})}"

    [verdict] = read_verdicts(reply_to("openai:m", completion(text)).text, 1)

    assert not verdict.passed


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.sampled_from(["<think>", "</think>", "\n", " ", "a"])).map("".join))
def test_an_answer_is_an_end_of_the_reply_that_opens_no_reasoning(text):
    answer = without_reasoning(text)

    assert text.endswith(answer)
    assert not answer.lstrip().startswith("<think>")


@pytest.mark.parametrize(
    ("model", "millionths"),
    [
        ("gpt-5.6-cyber", 200 * 12.5 + 300 * 1.25 + 500 * 15.625 + 100 * 75),
        ("gpt-4o", 700 * 2.5 + 300 * 1.25 + 100 * 10),  # which has no rate for writes
    ],
)
def test_cache_writes_are_priced(model, millionths):
    details = {"cached_tokens": 300, "cache_write_tokens": 500}

    reply = reply_to(f"openai:{model}", completion("hi", model), prompt_tokens_details=details)

    assert reply.cost_usd == pytest.approx(millionths / 1e6)


@pytest.mark.parametrize("provider", SHAPES)
@pytest.mark.parametrize(
    ("usage", "dollars"),
    [
        ({"cost": 0.25, "cost_details": {"upstream_inference_cost": 0.25}}, 0.25),
        ({"cost": 0}, 0),
        ({"cost": {"total_cost": 0.5}}, 0.5),
        ({"cost": 0.25, "is_byok": True, "cost_details": {"upstream_inference_cost": 5}}, 5.25),
        ({"cost": 0.25, "is_byok": True}, None),
        *(({"cost": odd}, None) for odd in (-1, "free", True, float("nan"))),
    ],
)
def test_a_gateways_own_cost_is_used_when_it_is_whole(provider, usage, dollars):
    body = SHAPES[provider]("hi", "my-own")

    assert reply_to(f"{provider}:my-own", body, **usage) == Reply("hi", dollars)


@pytest.mark.parametrize(
    ("asked", "served", "usage", "dollars"),
    [
        ("my-own", "my-own", {}, None),
        ("gpt-4o", "gpt-4o", {}, 0.0035),
        ("gpt-4o", "gpt-4o", {"cost": 1}, 1),
    ],
)
def test_on_loopback_only_a_hosted_model_has_a_list_price(asked, served, usage, dollars):
    assert reply_to(f"openai:{asked}", completion("hi", served), **usage).cost_usd == pytest.approx(dollars)

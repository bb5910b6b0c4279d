"""A server that cuts a long prompt without a word, and servers that only look as if they did."""

import pytest

from apps.providers.model import ModelError, ModelSpec, Price
from apps.providers.registry import open_model
from tests.model_server import completion, message, model_server
from tests.providers.watchers import Recorder

ENGLISH, CHINESE, RUSSIAN = (
    "Route the ticket to its team. ",
    "请把工单转给负责的团队。",
    "Направьте заявку команде. ",
)


def text_of(request):
    system = request.get("system", "")
    system = system if isinstance(system, str) else system[0]["text"]
    return system + "".join(each["content"] for each in request["messages"])


def counting(count, provider="openai"):
    """A server whose count of a prompt's tokens is `count(text)`."""

    def reply(request):
        tokens = count(text_of(request))
        if provider == "anthropic":  # which leaves what was cached out of its input
            usage = {"input_tokens": 5, "cache_read_input_tokens": tokens - 5, "output_tokens": 0}
            return 200, message("hi") | {"usage": usage}
        return 200, completion("hi") | {"usage": {"prompt_tokens": tokens, "completion_tokens": 0}}

    return model_server(reply)


def ask(server, instructions, prompts=("hello",), provider="openai"):
    spec = ModelSpec(f"{provider}:m", server.base_url, concurrency=1, price=Price(1e6, 0))
    return open_model(spec, Recorder()).answer(instructions, prompts, Recorder())


def whole(text):
    return len(text.encode()) // 4


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
@pytest.mark.parametrize(
    ("instructions", "context", "kept"),
    [
        (ENGLISH * 2000, 4096, 4096),
        (ENGLISH * 560, 4096, 4096),  # too long by 3%
        (ENGLISH * 600, 4096, 2050),  # newer versions of Ollama keep half
        (CHINESE * 400, 2048, 2048),
        (ENGLISH * 2000, 3333, 3333),
        (ENGLISH * 100, 512, 511),
    ],
    ids=["long", "barely", "halved", "chinese", "odd", "small"],
)
def test_a_prompt_that_was_cut_is_a_crash(provider, instructions, context, kept):
    def count(text):
        return whole(text) if whole(text) <= context else kept

    with (
        counting(count, provider) as server,
        pytest.raises(ModelError, match=f"only {kept:,} tokens.*context"),
    ):
        ask(server, instructions, provider=provider)


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
@pytest.mark.parametrize("line", [ENGLISH, CHINESE, RUSSIAN, "=" * 80 + "\n"])
def test_a_whole_prompt_is_asked_once_in_any_language(provider, line):
    with counting(whole, provider) as server:
        assert ask(server, line * 321, provider=provider)[0].text == "hi"
    assert len(server.requests) == 1


def test_a_count_that_is_round_by_chance_costs_one_more_request():
    with counting(whole) as server:
        replies = ask(server, (ENGLISH * 300)[: 2048 * 4 - 1], "ab")

    assert len(server.requests) == 3
    assert sum(reply.cost_usd for reply in replies) == sum(map(whole, map(text_of, server.requests)))


def test_a_server_that_leaves_cached_tokens_out_of_its_count_has_not_cut():
    instructions = ENGLISH * 1000

    with counting(lambda text: whole(text.removeprefix(instructions))) as server:
        assert ask(server, instructions, [ENGLISH * 200])[0].text == "hi"
    assert len(server.requests) == 2


@pytest.mark.parametrize(("always", "requests"), [(0, 2), (10, 2), (1000, 2), (2048, 4)])
def test_a_server_that_always_gives_one_count_has_not_cut(always, requests):
    with counting(lambda _: always) as server:
        assert len(ask(server, ENGLISH * 1000, ["a", "longer"])) == 2
    assert len(server.requests) == requests

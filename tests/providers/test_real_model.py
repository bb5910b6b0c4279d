from concurrent.futures import ThreadPoolExecutor

import pytest

from apps.providers.model import ModelError, ModelSpec, Reply
from apps.providers.registry import open_model
from tests.needs import missing
from tests.providers.watchers import Recorder

pytestmark = pytest.mark.system
NAME = "local:HuggingFaceTB/SmolLM2-135M-Instruct"
INSTRUCTIONS = "Country: France\nCapital: Paris\n\nCountry: Spain\nCapital: Madrid\n"
PROMPTS = [f"Country: {country}\nCapital:" for country in ("Italy", "Japan", "the United Kingdom")]


@pytest.fixture(scope="module")
def model():
    try:
        return open_model(ModelSpec(NAME, max_tokens=6), Recorder())
    except ModelError as error:
        if "cannot be downloaded" not in str(error):
            raise
        missing(str(error))


def test_the_reply_is_the_first_line_and_costs_nothing(model):
    expected = [Reply(capital, 0.0) for capital in ("Rome", "Tokyo", "London")]
    assert model.answer(INSTRUCTIONS, PROMPTS, Recorder()) == expected


def test_a_line_cut_by_the_token_limit_is_marked(model):
    assert model.answer("", ["1, 2, 3, 4,"], Recorder()) == [Reply("5, 6,", 0.0, truncated=True)]


def test_replies_depend_on_neither_order_nor_company_nor_thread(model):
    prompts = ["My cat", "The best thing about a long walk in the rain is", "In 1850,"]
    together = model.answer("A diary.", prompts, Recorder())
    with ThreadPoolExecutor() as pool:
        alone = list(pool.map(lambda prompt: model.answer("A diary.", [prompt], Recorder())[0], prompts))
    assert together == alone == model.answer("A diary.", prompts[::-1], Recorder())[::-1]


def test_a_process_loads_a_model_once(model):
    assert open_model(ModelSpec(NAME), Recorder()).decoder is model.decoder

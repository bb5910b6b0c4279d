import pytest

from apps.core.files import locked
from apps.providers.embedded.decoder import MOST_CACHED_TOKENS
from apps.providers.embedded.store import converted_folder
from apps.providers.model import ModelError, ModelSpec
from apps.providers.registry import open_model
from tests.providers.tiny_llama import write_llama
from tests.providers.watchers import Recorder, StoppedError


def opened(folder, **settings):
    return open_model(ModelSpec(f"local:{folder}", **settings), Recorder())


def answers(model, instructions="Sort these."):
    return model.answer(instructions, ["one", "two", "three"], Recorder())


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("layout", [{"kind": "F16"}, {"kind": "F32"}, {"shards": 3}])
def test_every_weight_layout_converts_to_the_same_model(layout, source, tmp_path):
    other = write_llama(tmp_path / "other", **layout)
    expected = contents(converted_folder(str(source), Recorder()))
    assert contents(converted_folder(str(other), Recorder())) == expected


def test_a_folder_is_converted_once_and_left_untouched(source):
    before, first, second = contents(source), Recorder(), Recorder()
    assert converted_folder(str(source), first) == converted_folder(str(source), second)
    assert first.saw("Converting")
    assert second.reports == []
    assert contents(source) == before


def test_a_changed_folder_replaces_its_conversion(source, models):
    before = answers(opened(source))
    write_llama(source, seed=1)
    assert answers(opened(source)) != before
    assert len(list(models.glob("folder-*"))) == 1


def test_a_converted_folder_is_used_as_it_is(source, models, tmp_path):
    expected = answers(opened(source))
    moved = next(models.glob("folder-*")).rename(tmp_path / "moved")
    assert answers(opened(moved)) == expected
    assert list(models.glob("folder-*")) == []


def test_llama_3_rotary_scaling_is_applied(source, tmp_path):
    scaling = {"rope_type": "llama3", "factor": 32, "original_max_position_embeddings": 16}
    assert answers(opened(write_llama(tmp_path / "scaled", rope_scaling=scaling))) != answers(opened(source))


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ({"model_type": "gpt2"}, "architecture is gpt2"),
        ({"rope_scaling": {"type": "yarn"}}, "yarn rotary scaling"),
        ({"attention_bias": True}, "biases"),
        ({"num_hidden_layers": 3}, "lack model.layers.2"),
        ({"hidden_size": "wide"}, "no valid hidden_size"),
    ],
)
def test_an_unsupported_model_is_refused_with_the_reason(config, cause, source):
    with pytest.raises(ModelError, match=cause):
        opened(write_llama(source, **config))


@pytest.mark.parametrize(
    ("file", "length", "cause"),
    [
        ("model.safetensors", 20, "not a safetensors file"),
        ("model.safetensors", 9000, "cut short"),
        ("tokenizer.json", 20, "tokenizer.json is damaged"),
        ("config.json", 20, "not a JSON object"),
    ],
)
def test_a_damaged_file_is_named(file, length, cause, source):
    (source / file).write_bytes((source / file).read_bytes()[:length])
    with pytest.raises(ModelError, match=cause):
        opened(source)


def test_a_damaged_conversion_is_named(source):
    folder = converted_folder(str(source), Recorder())
    (folder / "model.bin").write_bytes((folder / "model.bin").read_bytes()[:500])
    with pytest.raises(ModelError, match=f"{folder} cannot be loaded"):
        opened(source)


def test_a_stopped_conversion_leaves_nothing(source, models):
    with pytest.raises(StoppedError):
        converted_folder(str(source), Recorder(lambda watcher: watcher.saw("Converting")))
    assert [*models.glob("folder-*"), *models.glob(".unfinished/*")] == []


def test_stop_ends_the_wait_for_another_conversion(models):
    with locked(models / ".locks" / "org--name"), pytest.raises(StoppedError):
        converted_folder("org/name", Recorder(lambda watcher: watcher.saw("Waiting")))


def test_text_beyond_the_context_length_is_refused(source):
    with pytest.raises(ModelError, match="at most 256 tokens"):
        answers(opened(source), "long " * 60)


def test_blank_and_odd_text_is_answered(source):
    model = opened(source)
    assert len(model.answer("", ["a", "\ud800\0"], Recorder())) == 2
    assert len(model.answer("Instructions", [""], Recorder())) == 1
    assert model.answer("Instructions", [], Recorder()) == []


def test_cached_instructions_are_dropped_without_changing_answers(source):
    model = opened(source, max_tokens=4)
    first = answers(model)
    for number in range(25):
        answers(model, f"{number} {'x' * 200}")
    assert sum(map(len, model.decoder.cached)) <= MOST_CACHED_TOKENS
    assert answers(model) == first


def test_a_model_still_answers_after_a_stop_and_a_timeout(source):
    expected = answers(opened(source))
    with pytest.raises(StoppedError):
        opened(source).answer("New", ["a"] * 9, Recorder(lambda _: True))
    with pytest.raises(ModelError, match="Raise the timeout"):
        answers(opened(source, timeout=0))
    assert answers(opened(source)) == expected

import pytest
import torch

from nets.devices import computing_in
from nets.generation.likelihood import example_losses
from nets.generation.search import generate
from nets.models.state_cache import StateCache
from nets.settings import DecodeSettings
from tests.nets.samples import (
    CPU,
    MODEL_CASES,
    examples_for,
    random_examples,
    tiny_model,
    with_open_graph_branch,
)

EXAMPLES = random_examples()


def cached_model(backbone, folder, max_bytes=1e9):
    """Return a frozen model, and a list that grows whenever its encoder runs."""
    model, runs = tiny_model(backbone, freeze=True)[0], []
    model.state_cache = StateCache(folder, max_bytes)
    model.encoder.register_forward_hook(lambda *_: runs.append(1))
    return model, runs


def states(model, examples=EXAMPLES):
    return model.encode(model.collate(examples)).tokens.values


def stored_bytes(folder):
    return sum(file.stat().st_size for file in folder.iterdir())


@pytest.mark.parametrize(("family", "settings"), [*MODEL_CASES, ("led", {}), ("longt5", {})])
def test_cached_states_give_the_losses_and_summaries_of_uncached_ones(
    backbones, family, settings, tmp_path
):
    model = with_open_graph_branch(tiny_model(backbones(family), freeze=True, **settings)[0])
    examples, decoding = examples_for(model), DecodeSettings(beam_size=2, max_length=5)
    losses, summaries = example_losses(model, examples, None), generate(model, examples, decoding)
    model.state_cache = StateCache(tmp_path, 1e9)
    assert generate(model, examples, decoding) == summaries
    assert example_losses(model, examples, None) == pytest.approx(losses, rel=1e-5)
    assert len(list(tmp_path.iterdir())) == len(examples)


def test_a_source_is_encoded_once_for_all_models_and_batches(backbones, tmp_path):
    (first, first_runs), (second, runs) = (cached_model(backbones("t5"), tmp_path) for _ in "12")
    together = states(first)
    assert torch.equal(states(second, EXAMPLES[3:]), together[3:])
    assert (len(first_runs), len(runs)) == (4, 0)


def test_decoding_stores_the_states_that_training_would(backbones, tmp_path):
    decoding, training = (cached_model(backbones("bart"), tmp_path / name)[0] for name in "ab")
    generate(decoding, EXAMPLES, DecodeSettings(max_length=2))
    assert torch.equal(states(decoding), states(training))


def test_each_precision_has_its_own_states(backbones, tmp_path):
    model, runs = cached_model(backbones("bart"), tmp_path)
    with computing_in(torch.bfloat16, CPU):
        narrow = states(model)
    assert not torch.equal(states(model), narrow)
    assert len(runs) == 8


@pytest.mark.parametrize(
    "damage", [lambda _: b"", lambda data: data[:-7], lambda data: bytes([data[0] ^ 1]) + data[1:]]
)
def test_a_damaged_file_is_computed_again(backbones, damage, tmp_path):
    model, runs = cached_model(backbones("bart"), tmp_path)
    expected, file = states(model), next(tmp_path.iterdir())
    file.write_bytes(damage(file.read_bytes()))
    assert torch.equal(states(model), expected) and torch.equal(states(model), expected)
    assert len(runs) == 4 + 1


def test_the_limit_holds_for_two_writers_and_the_rest_is_computed(backbones, tmp_path):
    examples, limit = random_examples([20] * 12), 14_000  # five sources of 20 × 32 floats
    expected = states(cached_model(backbones("bart"), tmp_path / "all")[0], examples)
    models = [cached_model(backbones("bart"), tmp_path / "some", limit)[0] for _ in range(2)]
    for index, example in enumerate(examples):
        assert torch.equal(states(models[index % 2], [example])[0], expected[index])
    assert limit / 2 < stored_bytes(tmp_path / "some") <= limit


def test_a_folder_that_cannot_be_written_only_costs_time(backbones, tmp_path):
    (tmp_path / "file").touch()
    broken, sound = (cached_model(backbones("bart"), tmp_path / n)[0] for n in ("file", "folder"))
    assert torch.equal(states(broken), states(sound))

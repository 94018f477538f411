"""Settings that could exhaust memory or time are refused when they are read."""

from contextlib import suppress

import pytest

from orchestrator.config.keys import leaf_keys
from orchestrator.config.keywords import experiment_with
from orchestrator.errors import InputError

RUINOUS = {
    "decode": ("beam_size", "max_length", "length_penalty"),
    "model": (
        "window_tokens",
        "propagation_steps",
        "graph_layers",
        "encoder_layers",
        "decoder_layers",
        "feed_forward",
        "lora_rank",
    ),
    "train": ("epochs", "batch_size", "workers"),
}


@pytest.mark.parametrize(
    ("section", "name"),
    [(section, name) for section in RUINOUS for name in RUINOUS[section]],
)
def test_a_hundred_million_is_refused_with_the_limit(section, name):
    with pytest.raises(InputError, match=rf"{section}\.{name} must be .* at most \d+, but is 1000"):
        experiment_with("test", **{section: {name: 100_000_000}})


def test_no_count_of_a_model_its_training_or_its_search_is_unbounded():
    accepted = set()
    for section, _, name in (key.partition(".") for key in leaf_keys()):
        if section in RUINOUS:
            with suppress(InputError):
                experiment_with("test", **{section: {name: 10**30}})
                accepted.add(name.rpartition(".")[2])
    not_numbers = {"kind", "backbone", "prompt", "definition_encoder", "pretrained", "recompute"}
    not_numbers |= {"freeze", "linearizer"}
    assert accepted - not_numbers == {"learning_rate", "weight_decay", "clip_norm"}


def test_the_largest_values_in_use_are_accepted():
    experiment = experiment_with(
        "test",
        decode={"beam_size": 250, "max_length": 8192, "length_penalty": -2},
        model={"feed_forward": 65_536, "lora_rank": 512},
        train={"steps": 3_000_000, "batch_size": 8192, "workers": 1024},
    )
    assert (experiment.decode.beam_size, experiment.train.steps) == (250, 3_000_000)

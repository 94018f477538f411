from dataclasses import replace

import numpy as np
import pytest
import torch
from transformers.models.t5.modeling_t5 import T5Stack

from nets.data.examples import SpecialTokens
from nets.data.padding import Padded
from nets.data.windows import collate_windows
from nets.models.folder import load_model, save_model
from tests.nets.samples import (
    random_examples,
    random_frames,
    tiny_model,
    transformers_inputs,
    with_open_graph_branch,
)
from tests.tiny import FAMILIES

WINDOWED = {"long_input": "windows", "window_tokens": 16, "length": 400}


def joined(documents, tokens):
    opening = [] if tokens.opening is None else [tokens.opening]
    return np.array([*opening, *(token for words in documents for token in [*words, tokens.end])])


def cluster(model, sizes, seed=0, **options):
    rng = np.random.default_rng(seed)
    documents = [rng.integers(5, 100, size).tolist() for size in sizes]
    source = joined(documents, model.architecture.tokens)
    return replace(random_examples([len(source)], seed, **options)[0], source=source), documents


@pytest.mark.parametrize("opening", [0, None])
def test_windows_are_even_and_whole_and_never_span_two_documents(opening):
    tokens, rng = SpecialTokens(1, 2, [], opening), np.random.default_rng(0)
    for _ in range(100):
        sizes = [rng.integers(0, 40, rng.integers(1, 5)) for _ in range(3)]
        ids = iter(range(10, 1000))
        sources = [joined([[next(ids)] * n for n in lengths], tokens) for lengths in sizes]
        windows = collate_windows(sources, 10, tokens)
        flat = torch.cat([padded.ids.flatten() for padded in windows.passes])
        for source, positions in zip(sources, windows.positions, strict=True):
            assert flat[positions[: len(source)]].tolist() == source.tolist()
            assert len(set(positions[: len(source)].tolist())) == len(source)
        parts = {}
        for padded in windows.passes:
            for window in (row[mask].tolist() for row, mask in zip(padded.ids, padded.mask)):  # noqa: B905
                words = [token for token in window if token >= 10]
                assert len(window) <= 10 and len(set(words)) <= 1
                assert window == joined([words], tokens).tolist()
                parts.setdefault(tuple(words[:1]), []).append(len(words))
        assert all(max(lengths) - min(lengths) <= 1 for lengths in parts.values())


@pytest.mark.parametrize("family", FAMILIES)
def test_states_are_those_of_each_window_encoded_alone(backbones, family, monkeypatch):
    monkeypatch.setattr("nets.data.windows.PASS_TOKENS", 40)
    model, _ = tiny_model(backbones(family), **WINDOWED)
    tokens = model.architecture.tokens
    example, (long, short) = cluster(model, [39, 5])
    plain = (T5Stack if isinstance(model.encoder, T5Stack) else type(model.encoder)).forward
    expected = []
    for number, words in enumerate([long[:13], long[13:26], long[26:], short]):
        window = Padded.of([joined([words], tokens)], tokens.pad)
        states = plain(model.encoder, **transformers_inputs(family, window)).last_hidden_state[0]
        first = int(number > 0 and tokens.opening is not None)
        expected.append(states[first : -1 if number < 2 else None])
    batch = model.collate([cluster(model, [70], seed=1)[0], example])
    assert len(batch.windows.passes) > 2
    actual = model.encode(batch).tokens.values[1, : len(example.source)]
    torch.testing.assert_close(actual, torch.cat(expected), atol=2e-5, rtol=1e-5)


def test_a_source_that_fits_one_window_is_read_as_without(backbones):
    windowed, plain = (tiny_model(backbones("bart"), **keys)[0] for keys in (WINDOWED, {}))
    examples = [cluster(plain, [14])[0]]
    torch.testing.assert_close(windowed(windowed.collate(examples)), plain(plain.collate(examples)))


@pytest.mark.parametrize("kind", ["bass", "dgabs"])
@pytest.mark.parametrize("family", ["bart", "t5", "bert"])
def test_any_length_needs_no_new_positions_and_reloads(backbones, family, kind, tmp_path):
    model = with_open_graph_branch(tiny_model(backbones(family), kind=kind, **WINDOWED)[0])
    assert model.architecture.encoder.get("max_position_embeddings", 0) <= 66
    options = {"graph": random_frames} if kind == "dgabs" else {}
    examples = [cluster(model, sizes, **options)[0] for sizes in ([300, 0, 90], [20])]
    save_model(model, tmp_path)
    loaded = load_model(tmp_path)
    alone = torch.cat([loaded(loaded.collate([example])) for example in examples])
    torch.testing.assert_close(model(model.collate(examples)), alone, atol=1e-4, rtol=1e-4)

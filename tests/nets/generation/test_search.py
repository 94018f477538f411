from contextlib import nullcontext

import pytest
import torch
from transformers import AutoModelForSeq2SeqLM

from nets.generation.search import CHECK_EVERY, generate
from nets.settings import DecodeSettings
from tests.nets.samples import (
    random_examples,
    tiny_model,
    transformers_inputs,
    with_open_graph_branch,
    with_room_for,
)

EXAMPLES = random_examples()


@pytest.fixture(scope="module", params=["bart", "pegasus"])
def model(backbones, request):
    """Leans towards a few words and the end, so that summaries repeat and stop unevenly."""
    model = with_open_graph_branch(tiny_model(backbones(request.param))[0])
    with torch.no_grad():
        model.decoder.bias[10:14] += 5
        model.decoder.bias[model.architecture.tokens.end] += 3.5
    return model


@torch.no_grad()
def scorer(model, example):
    """Make a function from a summary's tokens so far to the log-probabilities of the next.

    It encodes the source once, and decodes the whole summary each time, without a cache.
    """
    decoder, prefix = model.decoder, model.architecture.tokens.prefix
    memories = decoder.project(model.encode(model.collate([example])))

    @torch.no_grad()
    def next_scores(summary):
        states = decoder(torch.tensor([prefix + summary]), memories)
        return decoder.logits(states[0, -1]).log_softmax(-1).tolist()

    return next_scores


def plain_search(model, example, settings):
    """One source, no cache, no tensors."""
    end, size, n = model.architecture.tokens.end, settings.beam_size, settings.block_ngrams
    next_scores, beams, finished = scorer(model, example), [(0.0, [])], []
    for length in range(1, settings.max_length + 1):
        candidates = []
        for score, summary in beams:
            seen = [summary[i : i + n] for i in range(len(summary) - n + 1)] if n else []
            for token, step in enumerate(next_scores(summary)):
                early = token == end and length <= settings.min_length
                if not early and [*summary, token][-n:] not in seen:
                    candidates.append((score + step, [*summary, token]))
        candidates.sort(reverse=True)
        penalty = ((5 + length) / 6) ** settings.length_penalty
        for score, summary in candidates[:size]:
            if summary[-1] == end or length == settings.max_length:
                finished = sorted([*finished, (score / penalty, summary)], reverse=True)[:size]
        beams = [candidate for candidate in candidates if candidate[1][-1] != end][:size]
        if len(finished) == size and beams[0][0] / penalty <= finished[-1][0]:
            break
    return [token for token in finished[0][1] if token != end]


def test_beam_one_is_greedy(model):
    def greedy(example):
        next_scores, summary = scorer(model, example), []
        while len(summary) < 12:
            token = torch.tensor(next_scores(summary)).argmax().item()
            if token == model.architecture.tokens.end:
                break
            summary.append(token)
        return summary

    settings = DecodeSettings(beam_size=1, block_ngrams=0, min_length=0, max_length=12)
    summaries = generate(model, EXAMPLES, settings)
    assert summaries == [greedy(example) for example in EXAMPLES]
    assert any(summaries)


@pytest.mark.parametrize(
    "settings",
    [
        DecodeSettings(beam_size=3, length_penalty=2.0, max_length=12, min_length=3),
        DecodeSettings(beam_size=4, block_ngrams=2, max_length=14, min_length=6, batch_tokens=45),
        DecodeSettings(beam_size=2, block_ngrams=1, max_length=9, min_length=2),
        DecodeSettings(3, block_ngrams=0, length_penalty=0.0, max_length=6, min_length=0),
    ],
    ids=["penalty", "bigrams", "unigrams", "unblocked"],
)
def test_batched_search_equals_the_plain_one(model, settings, monkeypatch):
    plain = [plain_search(model, e, settings) for e in EXAMPLES]
    for tokens in 1, 4, CHECK_EVERY["cuda"]:
        monkeypatch.setitem(CHECK_EVERY, "cpu", tokens)
        assert generate(model, EXAMPLES, settings) == plain


def test_running_out_of_memory_changes_no_summary(model):
    settings = DecodeSettings(max_length=12)
    expected = generate(model, EXAMPLES, settings)
    with with_room_for(model, 30):
        assert generate(model, EXAMPLES, settings) == expected


def test_search_in_16_bits_converts_each_weight_once(model, monkeypatch):
    def conversions(length):
        with torch.profiler.profile(record_shapes=True) as profile:
            generate(model, EXAMPLES, DecodeSettings(min_length=length, max_length=length))
        weight = [list(model.decoder.embedding.shape)]
        return sum(
            e.name == "aten::_to_copy" and e.input_shapes[:1] == weight for e in profile.events()
        )

    monkeypatch.setattr("nets.generation.search.decoding_dtype", lambda *_: torch.bfloat16)
    monkeypatch.setattr("nets.generation.search.packed_linears", lambda _: nullcontext())
    assert conversions(4) == 1


def test_a_model_that_would_write_nothing_writes_something_by_default(backbones):
    model, _ = tiny_model(backbones("bart"))
    model.decoder.bias.data[model.architecture.tokens.end] += 50
    assert not any(generate(model, EXAMPLES, DecodeSettings(min_length=0)))
    assert all(generate(model, EXAMPLES, DecodeSettings()))


def test_blocking_removes_the_repeats_that_there_would_be(model):
    def repeats(block_ngrams):
        settings = DecodeSettings(block_ngrams=block_ngrams, min_length=30, max_length=30)
        summaries = generate(model, EXAMPLES, settings)
        return sum(28 - len({tuple(s[i : i + 3]) for i in range(28)}) for s in summaries)

    assert repeats(3) == 0 < repeats(0)


@pytest.mark.parametrize(
    ("family", "lean"),
    [("bart", 3.5), ("pegasus", 3.5), ("flan-t5", 0), ("led", 3.5), ("longt5", 0)],
)
@pytest.mark.parametrize("beams", [1, 3, 5])
def test_with_no_graph_and_the_same_scoring_the_tokens_are_generates(
    backbones, family, lean, beams
):
    """Their length penalty has another form, and their n-grams include the decoder's prefix."""
    model, _ = tiny_model(backbones(family), kind="seq2seq")
    reference = AutoModelForSeq2SeqLM.from_pretrained(backbones(family))
    tokens = model.architecture.tokens
    for bias in [model.decoder.bias.data, reference.final_logits_bias[0]] if lean else []:
        bias[10:14] += 5
        bias[tokens.end] += lean
    source = model.collate(EXAMPLES).source
    written = reference.generate(
        **transformers_inputs(family, source),
        decoder_input_ids=torch.tensor([tokens.prefix] * len(EXAMPLES)),
        num_beams=beams, length_penalty=0.0, no_repeat_ngram_size=3, min_new_tokens=5,
        max_new_tokens=14, eos_token_id=tokens.end, forced_eos_token_id=None, use_cache=False,
    )[:, len(tokens.prefix) :].tolist()  # fmt: skip
    settings = DecodeSettings(beams, length_penalty=0.0, min_length=5, max_length=14)
    assert generate(model, EXAMPLES, settings) == [
        [*row, tokens.end][: [*row, tokens.end].index(tokens.end)] for row in written
    ]

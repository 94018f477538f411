"""BASS's beam search on bart-base beside transformers' and CTranslate2's on plain bart-base."""

import json
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

from benchmarks import Row, Tables
from benchmarks.speed.timing import alternate
from benchmarks.speed.workloads import BART, long_examples, our_model, plain_bart
from nets.data.examples import Encoded
from nets.devices import best_device
from nets.generation.search import generate
from nets.settings import DecodeSettings

SOURCES, SOURCE_TOKENS, WRITTEN = 4, 1024, 64
SETTINGS = DecodeSettings(beam_size=5, block_ngrams=3, min_length=WRITTEN, max_length=WRITTEN)
Peer = Callable[[list[Encoded]], list[list[int]]]


def against_generate(data: Path | None) -> Tables:
    model = plain_bart(data).eval()

    def peer(examples: list[Encoded]) -> list[list[int]]:
        ids = torch.as_tensor(np.stack([e.source for e in examples]), device=model.device).long()
        written = model.generate(
            ids,
            num_beams=SETTINGS.beam_size,
            no_repeat_ngram_size=SETTINGS.block_ngrams,
            min_new_tokens=WRITTEN,
            max_new_tokens=WRITTEN,
        )
        return written[:, 1:].tolist()

    return {"beam search": {"over generate": _beside(peer, data, rounds=3)}}


def against_ctranslate2(data: Path | None) -> Tables:
    import ctranslate2

    with tempfile.TemporaryDirectory() as folder:
        ctranslate2.converters.TransformersConverter(BART).convert(folder, force=True)
        translator = ctranslate2.Translator(
            folder,
            best_device().type,
            compute_type="float32",
            intra_threads=torch.get_num_threads(),
        )
        vocabulary = json.loads(Path(folder, "shared_vocabulary.json").read_bytes())

    def peer(examples: list[Encoded]) -> list[list[int]]:
        results = translator.translate_batch(
            [[vocabulary[token] for token in example.source] for example in examples],
            beam_size=SETTINGS.beam_size,
            no_repeat_ngram_size=SETTINGS.block_ngrams,
            min_decoding_length=WRITTEN,
            max_decoding_length=WRITTEN,
        )
        return [result.hypotheses[0] for result in results]

    return {"beam search": {"over CTranslate2": _beside(peer, data, rounds=5)}}


def _beside(peer: Peer, data: Path | None, rounds: int) -> Row:
    model = our_model(data, SOURCE_TOKENS).eval()
    examples = long_examples(data, SOURCE_TOKENS, SOURCES)

    def check_lengths(summaries: list[list[int]]) -> None:
        if {len(summary) for summary in summaries} != {WRITTEN}:
            raise ValueError(f"Both sides must write {WRITTEN} tokens, not {len(summaries[0])}.")

    return alternate(
        lambda: check_lengths(generate(model, examples, SETTINGS)),
        lambda: check_lengths(peer(examples)),
        rounds,
    )

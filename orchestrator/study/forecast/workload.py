"""Estimate the size of a split and of a model, before either has been loaded."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, Self

import numpy as np

from nets.backbones import FAMILIES, Causal, is_causal
from orchestrator.components.backbones import available_config
from orchestrator.config.data import Source
from orchestrator.data.example import Example
from orchestrator.data.holdout import Part
from orchestrator.data.row_estimate import estimated_rows
from orchestrator.data.survey import Lengths
from orchestrator.stages.read import SHARD_CHARACTERS, SHARD_EXAMPLES, Read, stored_examples
from orchestrator.stages.train import Train
from orchestrator.store.cache_store import Store
from orchestrator.store.fingerprints import fingerprint, memoised

SAMPLE = 300  # examples of a split whose lengths are measured
CHARACTERS_PER_TOKEN = 4.4
_ADAPTERS = 4  # of BASS on a causal model
_COUNTED_BYTES = 30e6  # the examples of a larger split are estimated from its size
# Assumed for a corpus that is not downloaded yet: the openings and headlines of Reuters-21578.
_ASSUMED_SPLIT: dict[str, Any] = {
    "examples": 5000,
    "sources": [24, 32, 37, 41, 45, 50, 64],
    "summaries": [12],
}
# Assumed for a backbone whose config is not available yet.
_BART_BASE: dict[str, Any] = {
    "model_type": "bart",
    "d_model": 768,
    "encoder_ffn_dim": 3072,
    "vocab_size": 50265,
    "encoder_layers": 6,
    "decoder_layers": 6,
}


@dataclass(frozen=True)
class SplitSize:
    """A split's number of examples, and the lengths of a sample of them."""

    examples: int
    sources: np.ndarray  # lengths in tokens, before truncation
    summaries: np.ndarray
    is_assumed: bool

    @classmethod
    def of(cls, read: Read, store: Store) -> Self:
        stored, corpus = store.entry(read.index), read.corpus
        assumed = not stored and corpus.size is None
        if assumed:
            size = _ASSUMED_SPLIT | {"examples": _example_limit(read) or _ASSUMED_SPLIT["examples"]}
        else:
            size = memoised(
                fingerprint("split size", read.key, bool(stored)), lambda: _measured(read, store)
            )
        return cls(
            size["examples"], np.array(size["sources"]), np.array(size["summaries"] or [1]), assumed
        )

    @property
    def shards(self) -> int:
        fitting = SHARD_CHARACTERS / (CHARACTERS_PER_TOKEN * self.sources.mean())
        return max(math.ceil(self.examples / max(min(SHARD_EXAMPLES, fitting), 1)), 1)


def first_examples(read: Read, store: Store) -> Iterator[Example]:
    """Read a split from its start: from the store if it is there, and else from the corpus."""
    if store.entry(read.index):
        return stored_examples(store, read.folder)
    corpus = read.corpus
    if (corpus.size or 0) > _COUNTED_BYTES and corpus.source.sample:  # drawing it reads it all
        corpus = corpus.sized(Source(limit=_example_limit(read)))
    return corpus.examples(references=read.needs_references)


def _example_limit(read: Read) -> int | None:
    return min(filter(None, (read.corpus.source.sample, read.corpus.source.limit)), default=None)


def _share(part: Part | None) -> float:
    """Return the fraction of a corpus that a holdout gives to this split."""
    if part is None:
        return 1
    held_out = {"validation": part.holdout.validation, "test": part.holdout.test}
    return held_out.get(part.name, 1 - sum(held_out.values()))


def _measured(read: Read, store: Store) -> dict[str, Any]:
    stored, corpus, size = store.entry(read.index), read.corpus, read.corpus.size or 0
    examples, sources, summaries = first_examples(read, store), Lengths(), Lengths()
    for example in islice(examples, SAMPLE):
        sources.add(example.documents)
        summaries.add(example.summaries[:1])
    count = len(sources.tokens)
    if stored:
        count = sum(stored.metadata["sizes"])
    # Only reading tells which rows a split column names.
    elif size <= _COUNTED_BYTES or _example_limit(read) or corpus.label:
        count += sum(1 for _ in examples)
    elif count == SAMPLE:
        count = max(round(_share(corpus.part) * estimated_rows(corpus)), count)
    return {"examples": count, "sources": list(sources.tokens), "summaries": list(summaries.tokens)}


@dataclass(frozen=True)
class ModelSize:
    """A model's dimensions, and the number of parameters in each of its parts."""

    width: int
    encoder_layers: int
    decoder_layers: int
    encoder: float
    decoder: float
    embeddings: float
    graph: float
    is_assumed: bool
    is_causal: bool = False  # then one stack of layers is both its encoder and its decoder

    @classmethod
    def of(cls, train: Train) -> Self:
        backbone, settings = train.data.truncation.backbone, train.model
        config = available_config(backbone)
        if is_causal(config):
            return cls._of_causal(config, train)
        family = FAMILIES.get(config.get("model_type", ""))
        assumed = not family or family.size_keys[0] not in config
        if assumed:
            config, family = _BART_BASE, FAMILIES[str(_BART_BASE["model_type"])]
        assert family
        width, inner, depth = (config.get(key) or 0 for key in family.size_keys)
        layers = settings.encoder_layers or config[family.depth_key]
        depth = depth or (
            config[family.depth_key] if family.has_decoder else settings.decoder_layers
        )
        feed_forward = (3 if "gated" in config.get("feed_forward_proj", "") else 2) * width
        decoder_inner = inner if family.has_decoder else settings.feed_forward
        return cls(
            width,
            layers,
            depth,
            layers * (4 * width**2 + feed_forward * inner),
            depth * (8 * width**2 + feed_forward * decoder_inner),
            config["vocab_size"] * width,
            train.network.spec.added_weights(settings, width, depth) * width**2,
            assumed,
        )

    @classmethod
    def _of_causal(cls, config: dict[str, Any], train: Train) -> Self:
        usual = {"width": 768, "layers": 12, "vocabulary": 50_000}
        width, depth, vocabulary = (Causal.size(config, name) or usual[name] for name in usual)
        inner = Causal.size(config, "feed_forward")
        layers = depth * width * (3 * width + 3 * inner if inner else 12 * width)
        graph = train.network.spec.added_weights(train.model, width, _ADAPTERS) * width**2
        return cls(width, depth, depth, layers, layers, vocabulary * width, graph, False, True)

    @property
    def weights(self) -> float:
        return self.encoder + self.decoder * (not self.is_causal) + self.embeddings + self.graph

"""Write a summary for every test example: with a trained model, or with a baseline."""

import json
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from nets.settings import DecodeSettings
from orchestrator.components.baselines import extractive
from orchestrator.components.hub_models import hub_folder
from orchestrator.components.metrics.metric import ModelOnShard
from orchestrator.config.keyed import keyed
from orchestrator.data.cleanup import cleaned
from orchestrator.data.cleanup.escapes import spelling_counts
from orchestrator.data.tally import Tally
from orchestrator.stages.encode import Encode
from orchestrator.stages.read import Read, ShardStage, split_metadata
from orchestrator.stages.stage import Stage, table_of
from orchestrator.stages.train import Train, trained_precision
from orchestrator.store.cache_store import Entry, Store
from orchestrator.store.fingerprints import fingerprint, memoised

if TYPE_CHECKING:
    from nets.data.tokenizer import Tokenizer
    from nets.models.summariser import Summariser


class Predict(ShardStage):
    """The base class of the stages that give one system's summaries of a test set."""

    phase, product = "decode", "predictions"

    def save_summaries(
        self, store: Store, shard: int, summaries: Sequence[str], **metadata: Any
    ) -> None:
        table = pa.table({"id": self.split.table(store, shard)["id"], "summary": summaries})
        self.save(store, shard, table, **metadata)

    def clean(self, store: Store, summaries: list[str], tally: Tally) -> list[str]:
        """Remove markers and escapes, as from imported predictions, unless the split keeps them."""
        if self.split.corpus.source.markers == "keep":
            return summaries
        return cleaned(summaries, _reference_spellings(self.split, store), tally)

    def notes(self, store: Store) -> list[str]:
        """Describe for the user what was truncated, removed or assumed."""
        return []

    def rows(self, store: Store) -> Iterator[dict[str, str]]:
        for shard in self.shards(store):
            yield from self.table(store, shard).to_pylist()


@dataclass(frozen=True, eq=False)
class Decode(Predict):
    neural = True
    train: Train
    data: Encode
    settings: DecodeSettings

    def inputs(self) -> Sequence[Stage]:
        return [self.train, self.data]

    def identity(self) -> Any:
        return keyed(self.settings, "batch_tokens")

    def sources(self, shard: int) -> dict[str, str]:
        return {"made_from": self.train.folder}

    def compute(self, store: Store, shard: int) -> None:
        from nets.generation.search import generate

        model_entry = store.require(self.train.folder)
        precision = trained_precision(model_entry)
        with self.train.network.guard("in decoding"):
            loaded = self.load(store, shard, model_entry)
            outputs = generate(loaded.model, loaded.encoded, self.settings, precision)
        summaries = self.clean(store, [loaded.tokenizer.summary(ids) for ids in outputs], Tally())
        self.save_summaries(store, shard, summaries, made_from=model_entry.checksum)

    def load(self, store: Store, shard: int, model_entry: Entry) -> ModelOnShard:
        """Load the trained model, with a shard's examples."""
        from nets.modules.scatter import use_backend

        use_backend(self.train.scatter)
        network, base = self.train.network, self.train.frozen_base
        entries = model_entry, store.require(base.folder) if base else None
        model, tokenizer = _load_model(
            store.location, *entries, network.subclass(), json.dumps(network.options)
        )
        self.train.attach_state_cache(model, store)
        examples, encoded = self.split.examples(store, shard), self.data.encoded(store, shard)
        if self.train.definitions:
            self.train.definitions.extend(model, store, encoded)
        return ModelOnShard(model, tokenizer, examples, encoded, self.settings.batch_tokens)


@dataclass(frozen=True, eq=False)
class Baseline(Predict):
    name: str
    read: Read
    words: int | Read  # the length to aim for, or the split whose mean reference length it is
    fits_test_set: bool = False  # whether the references of `read`, if any, give it instead

    def inputs(self) -> Sequence[Stage]:
        return [self.read, self.words] if isinstance(self.words, Read) else [self.read]

    def identity(self) -> Any:
        words = None if isinstance(self.words, Read) else self.words
        identity = extractive.VERSION, self.name, words
        return (*identity, "fits test set") if self.fits_test_set else identity

    def compute(self, store: Store, shard: int) -> None:
        words, examples = self._target_words(store), self.read.examples(store, shard)
        summaries = [extractive.summarize(self.name, example, words) for example in examples]
        self.save_summaries(store, shard, summaries)

    def _target_words(self, store: Store) -> int:
        if not isinstance(self.words, Read):
            return self.words
        uses_test_set = self.fits_test_set and split_metadata(self.read, store)["references"]
        counts = split_metadata(self.read if uses_test_set else self.words, store)
        return max(round(counts["reference_words"] / counts["references"]), 1)


def forget_model() -> None:
    """Free the model that this process last decoded with."""
    _load_model.cache_clear()


@lru_cache(maxsize=1)
def _load_model(
    location: str, entry: Entry, base: Entry | None, subclass: type | None, options_json: str
) -> tuple["Summariser", "Tokenizer"]:
    from nets.backbones.tokenizers import load_tokenizer
    from nets.devices import best_device
    from nets.models.folder import load_model

    store = Store(location)
    base_files = store.checked_out(base) if base else nullcontext()
    with store.checked_out(entry) as folder, base_files as base_folder:
        model = load_model(folder, subclass, json.loads(options_json), base_folder, hub_folder)
        return model.to(best_device()), load_tokenizer(folder)


@lru_cache(maxsize=16)
def _reference_spellings(read: Read, store: Store) -> dict[str, int]:
    def references() -> Iterator[str]:
        for shard in read.shards(store):
            table = table_of(store, store.require(read.entry(shard)), ["summaries"])
            for summaries in table["summaries"].to_pylist():
                yield from summaries

    return memoised(fingerprint("spellings", read.key), lambda: spelling_counts(references()))

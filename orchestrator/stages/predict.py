"""A summary for every test example: from a model, or from a baseline."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from nets.settings import DecodeSettings
from orchestrator.components.baselines import extractive as baselines
from orchestrator.components.metrics.protocol import ModelAtWork
from orchestrator.config.keyed import keyed
from orchestrator.data.cleanup import cleaned
from orchestrator.data.escapes import spelling_counts
from orchestrator.data.tally import Tally
from orchestrator.stages.encode import Encode
from orchestrator.stages.read import Read, lasting_facts
from orchestrator.stages.shards import ShardStage
from orchestrator.stages.stage import Stage, table_of
from orchestrator.stages.train import Train, trained_in
from orchestrator.store.cache_store import Entry, Store
from orchestrator.store.fingerprints import fingerprint, memoised

if TYPE_CHECKING:
    from nets.data.tokenizer import Tokenizer
    from nets.models.seq2seq import Seq2Seq


class Predict(ShardStage):
    phase, product = "decode", "predictions"

    def save_summaries(
        self, store: Store, shard: int, summaries: Sequence[str], **facts: Any
    ) -> None:
        table = pa.table({"id": self.split.table(store, shard)["id"], "summary": summaries})
        self.save(store, shard, table, **facts)

    def notes(self, store: Store) -> list[str]:
        """List what was cut, removed or assumed."""
        return []

    def rows(self, store: Store) -> Iterator[dict[str, str]]:
        for shard in self.shards(store):
            yield from self.table(store, shard).to_pylist()


@dataclass(frozen=True, eq=False)
class Decode(Predict):
    neural = True
    revision = 2  # 1 joins word pieces and leaves out unknown tokens; 2 cleans the summaries
    train: Train
    data: Encode
    settings: DecodeSettings

    def inputs(self) -> Sequence[Stage]:
        return [self.train, self.data]

    def identity(self) -> Any:
        return keyed(self.settings, "batch_tokens")

    @property
    def source(self) -> Stage:
        return self.train

    def is_corrected(self, store: Store, shard: int, entry: Entry) -> bool:
        def has_unknown_tokens() -> bool:
            return any("<unk>" in text for text in table_of(store, entry)["summary"].to_pylist())

        if needs_cleaning(self.split, store, entry):
            return True
        if "revision" in entry.facts:
            return False
        backbone = self.data.cut.backbone
        return backbone.family.word_pieces or (
            backbone.family.has_unknown_token
            and memoised(fingerprint("unknown tokens", entry.checksum), has_unknown_tokens)
        )

    def compute(self, store: Store, shard: int) -> None:
        from nets.generation.search import generate

        entry = store.require(self.train.folder)
        with self.train.network.guard("in decoding"):
            own = self.at_work(store, shard, entry)
            found = generate(own.model, own.encoded, self.settings, trained_in(entry))
        summaries = [own.tokenizer.summary(ids) for ids in found]
        summaries = cleaned_for(self.split, store, summaries, Tally())
        self.save_summaries(store, shard, summaries, made_from=entry.checksum)

    def at_work(self, store: Store, shard: int, entry: Entry) -> ModelAtWork:
        from nets.modules.scatter import use_backend

        use_backend(self.train.scatter)
        network = self.train.network
        trained = _trained(store.location, entry, network.subclass(), json.dumps(network.options))
        shown = self.split.examples(store, shard), self.data.encoded(store, shard)
        return ModelAtWork(*trained, *shown, self.settings.batch_tokens)


def forget_model() -> None:
    """Free the model that this process last decoded with."""
    _trained.cache_clear()


@lru_cache(maxsize=1)
def _trained(
    location: str, entry: Entry, subclass: type | None, options_json: str
) -> tuple["Seq2Seq", "Tokenizer"]:
    from nets.data.tokenizer import Tokenizer
    from nets.devices import best_device
    from nets.models.folder import load_model

    store = Store(location)
    with store.checked_out(entry) as folder:
        model = load_model(folder, subclass, json.loads(options_json))
        return model.to(best_device()), Tokenizer(folder)


@dataclass(frozen=True, eq=False)
class Baseline(Predict):
    revision = 1  # the oracle keeps to the length that the others aim for
    name: str
    read: Read
    words: int | Read  # the length to aim for, or the split whose mean reference length it is
    fits_test_set: bool = False  # whether the references of `read`, if any, give it instead

    def inputs(self) -> Sequence[Stage]:
        return [self.read, self.words] if isinstance(self.words, Read) else [self.read]

    def identity(self) -> Any:
        words = None if isinstance(self.words, Read) else self.words
        return baselines.VERSION, self.name, words, *["fits test set"] * self.fits_test_set

    def is_corrected(self, store: Store, shard: int, entry: Entry) -> bool:
        return self.name == "oracle"

    def compute(self, store: Store, shard: int) -> None:
        if isinstance(words := self.words, Read):
            is_own = self.fits_test_set and lasting_facts(self.read, store)["references"]
            facts = lasting_facts(self.read if is_own else words, store)
            words = max(round(facts["reference_words"] / facts["references"]), 1)
        examples = self.read.examples(store, shard)
        summaries = [baselines.summarize(self.name, example, words) for example in examples]
        self.save_summaries(store, shard, summaries)


def cleaned_for(read: Read, store: Store, summaries: list[str], tally: Tally) -> list[str]:
    """Clean a shard's summaries, unless the split keeps the markers of its references."""
    if read.corpus.source.markers == "keep":
        return summaries
    return cleaned(summaries, _reference_spellings(read, store), tally)


def needs_cleaning(read: Read, store: Store, entry: Entry) -> bool:
    """Tell whether the clean-up would change a stored shard of summaries."""

    def differs() -> bool:
        summaries = table_of(store, entry)["summary"].to_pylist()
        return cleaned_for(read, store, summaries, Tally()) != summaries

    return memoised(fingerprint("needs cleaning", read.key, entry.checksum), differs)


@lru_cache(maxsize=16)
def _reference_spellings(read: Read, store: Store) -> dict[str, int]:
    def count() -> dict[str, int]:
        entries = (store.require(read.entry(shard)) for shard in read.shards(store))
        columns = (table_of(store, entry, ["summaries"])["summaries"] for entry in entries)
        return spelling_counts(text for own in columns for row in own.to_pylist() for text in row)

    return memoised(fingerprint("spellings", read.key), count)

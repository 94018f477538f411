"""Withdraw the predictions, scores and columns that an earlier version got wrong.

They count as missing then, and are computed again. Scores record the checksum of their predictions,
so they follow by themselves. No model is built on any of these.
"""

from collections.abc import Iterable
from functools import cache, partial

from orchestrator.components.hub_models import Pretrained
from orchestrator.data.tally import Tally
from orchestrator.migrations import CORRECTED_FORMAT
from orchestrator.migrations.definitions import migrate_definitions
from orchestrator.migrations.graphs import migrate_graphs
from orchestrator.stages.definitions import EncodeDefinitions
from orchestrator.stages.encode import Encode
from orchestrator.stages.imported import Imported
from orchestrator.stages.predict import Baseline, Decode, Predict
from orchestrator.stages.prompted import Prompted
from orchestrator.stages.read import ShardStage
from orchestrator.stages.read_columns import ReadColumn
from orchestrator.stages.score import Score
from orchestrator.stages.stage import Stage, table_of
from orchestrator.store.cache_store import DamagedError, Entry, Store
from orchestrator.store.fingerprints import fingerprint, memoised


def migrate_shards(stages: Iterable[Stage], store: Store) -> None:
    """Withdraw the wrong shards of these stages, which must be in topological order.

    A shard is judged by its examples, so a stage is passed over until its split is whole.
    """
    for stage in stages:
        if isinstance(stage, Encode):
            stage.cached(store, "migrated", partial(migrate_graphs, stage, store))
        if isinstance(stage, EncodeDefinitions):
            migrate_definitions(stage, store)
        if not isinstance(stage, Predict | Score | ReadColumn):
            continue
        if stage.is_begun(store) and stage.split.done(store):
            stage.cached(store, "migrated", partial(_withdraw_wrong_shards, stage, store))


def _withdraw_wrong_shards(stage: ShardStage, store: Store) -> None:
    if all(version >= CORRECTED_FORMAT for version in stage.summary(store).format_versions):
        return
    for shard, entry in enumerate(stage.stored(store)):
        if not entry or entry.format_version >= CORRECTED_FORMAT:
            continue
        try:
            is_wrong = _is_wrong(stage, store, shard, entry)
        except DamagedError:  # what it was made from is gone, so nothing vouches for it
            is_wrong = True
        if is_wrong:
            store.withdraw(entry.name)


def _is_wrong(stage: ShardStage, store: Store, shard: int, entry: Entry) -> bool:
    revision = entry.metadata.get("revision", 0)
    match stage:
        case Decode() if revision < 2:
            has_bad_tokens = revision < 1 and _has_bad_tokens(stage, store, entry)
            return has_bad_tokens or _has_markers(stage, store, entry)
        case Prompted() if revision < 1:
            return _has_markers(stage, store, entry) or _may_reason(stage.model)
        case Baseline() if revision < 1:  # the oracle ignored the length that the others aim for
            return stage.name == "oracle"
        case Imported() if revision < 2:  # thoughts, escapes and flawed ids were let through
            return True
        case ReadColumn() if revision < 1:  # their further columns were read as empty
            return stage.read.corpus.format in ("arrow", "parquet")
        case Score() if revision < 1:
            return _is_misscored(stage, store, shard, entry)
    return False


def _has_bad_tokens(stage: Decode, store: Store, entry: Entry) -> bool:
    """Check for word pieces that were not joined, and unknown tokens that were written out."""

    def has_unknown_tokens() -> bool:
        return any("<unk>" in summary for summary in _summaries(store, entry))

    family = stage.data.truncation.backbone.family
    if family.word_pieces:
        return True
    key = fingerprint("unknown tokens", entry.checksum)
    return family.has_unknown_token and memoised(key, has_unknown_tokens)


def _has_markers(stage: Predict, store: Store, entry: Entry) -> bool:
    """Check whether today's clean-up would change the summaries."""

    def differs() -> bool:
        summaries = _summaries(store, entry)
        return stage.clean(store, summaries, Tally()) != summaries

    return memoised(fingerprint("needs cleaning", stage.split.key, entry.checksum), differs)


@cache
def _may_reason(model: Pretrained) -> bool:
    """Check whether a tokenizer or template knows of thoughts, whose tags decoding dropped."""
    if not model.version:
        return False
    files = (model.folder / name for name in ("tokenizer_config.json", "chat_template.jinja"))
    texts = (file.read_bytes() for file in files if file.exists())
    return any(b"<think>" in text or b"[THINK]" in text for text in texts)


def _is_misscored(stage: Score, store: Store, shard: int, entry: Entry) -> bool:
    """Check for line breaks, which ROUGE-Lsum ignored, and for predictions that are newer."""
    predictions = store.require(stage.predictions.entry(shard))
    is_newer = "revision" in predictions.metadata or predictions.format_version >= CORRECTED_FORMAT
    if is_newer and "made_from" not in entry.metadata:
        return True

    def has_line_breaks() -> bool:
        examples = stage.split.examples(store, shard)
        references = [summary for example in examples for summary in example.summaries]
        return any("\n" in text for text in _summaries(store, predictions) + references)

    return memoised(fingerprint("line breaks", stage.key, predictions.checksum), has_line_breaks)


def _summaries(store: Store, entry: Entry) -> list[str]:
    return table_of(store, entry)["summary"].to_pylist()

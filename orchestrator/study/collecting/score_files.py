"""Render a system's predictions and scores as files. A cached digest spares reading old ones."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

import numpy as np
from pyarrow.types import is_list

from orchestrator.components.metrics.scorer import repeats, signature
from orchestrator.evaluation.results.schema import Metrics
from orchestrator.evaluation.results.system_files import ROW_FILES, checksum_of, json_lines
from orchestrator.stages.score import Score
from orchestrator.store.cache_store import Store
from orchestrator.store.fingerprints import fingerprint
from orchestrator.store.formats import METRICS
from orchestrator.store.owned_folder import Content


@dataclass(frozen=True)
class ScoreDigest:
    means: Metrics
    repeats: int  # as `scorer.repeats` counts them
    checksums: dict[str, str]  # of each of ROW_FILES that it has


def digest_of(score: Score, store: Store) -> ScoreDigest:
    def compute() -> dict[str, Any]:
        means = {name: float(values.mean()) for name, values in arrays_of(score, store).items()}
        files = ROW_FILES if score.decodes else ["scores.jsonl"]
        checksums = {file: checksum_of(_lines(score, store, file)) for file in files}
        summaries = (row["summary"] for row in score.predictions.rows(store))
        return asdict(ScoreDigest(means, repeats(summaries) if score.decodes else 0, checksums))

    def stored() -> ScoreDigest:
        key = content_key(score, store)
        return ScoreDigest(**store.memoised(f"{score.folder}/digest", key, compute))

    return score.cached(store, "digest", stored)


def content_key(score: Score, store: Store) -> str:
    """Hash the scores and summaries. A model that is trained again keeps its key, and not these."""
    return fingerprint([stage.summary(store).checksum for stage in reversed(score.stages)])


def arrays_of(score: Score, store: Store) -> dict[str, np.ndarray]:
    table = score.values(store)
    numeric = (column.name for column in table.schema if not is_list(column.type))
    return {name: table[name].to_numpy() for name in numeric}


def score_files(score: Score, store: Store) -> dict[str, Content]:
    digest = digest_of(score, store)
    provenance = {"signature": signature(score.metrics, score.protocol), "fingerprint": score.key}
    return {
        file: Content.streamed(checksum, partial(_lines, score, store, file))
        for file, checksum in digest.checksums.items()
    } | {"metrics.json": Content.json(digest.means | provenance | METRICS.stamped({}))}


def _lines(score: Score, store: Store, file: str) -> Iterator[bytes]:
    """Yield the file, one shard's lines at a time."""
    scores = score.values(store) if file == "scores.jsonl" else None
    start = 0
    for shard in score.shards(store):
        table = (score.predictions if score.decodes else score.split).table(store, shard)
        if scores is not None:
            table = scores.slice(start, len(table)).add_column(0, "id", table["id"])
        start += len(table)
        yield b"".join(json_lines(table.to_pylist()))

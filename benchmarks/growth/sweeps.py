"""A sweep whose cache is filled with made-up results, in the real formats and number of files.

Parsing and training at these sizes would take days, and neither is what is measured.
"""

import json
import os
import shutil
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path

import numpy as np
import pyarrow as pa
import yaml

from benchmarks.growth.prose import sentences
from nets.data.examples import Graph
from orchestrator.components.metrics import Rouge
from orchestrator.stages.annotate import Annotate
from orchestrator.stages.encode import Encode
from orchestrator.stages.read import SHARD_EXAMPLES, Read
from orchestrator.store.cache_store import Store
from orchestrator.study.load import load_study
from orchestrator.study.plan import Plan, make_plan
from orchestrator.study.trials import Trial

SEEDS, DISTINCT_RESULTS = 3, 7
_BACKBONE = {"model_type": "bart", "max_position_embeddings": 1026}


def write_study(folder: Path, trials: int, test_examples: int) -> Plan:
    """Write a study of so many trials, half of them with a graph. Its backbone has no weights."""
    files = {"config.json": json.dumps(_BACKBONE), "model.safetensors": "", "tokenizer.json": "{}"}
    (folder / "bart").mkdir()
    for name, content in files.items():
        (folder / "bart" / name).write_text(content)
    texts = sentences(20 * (test_examples + SHARD_EXAMPLES))
    for split, part in ("train", texts[:SHARD_EXAMPLES]), ("test", texts[SHARD_EXAMPLES:]):
        rows = (json.dumps({"text": text, "summary": text[:40]}) + "\n" for text in part)
        (folder / f"{split}.jsonl").write_text("".join(rows))
    study = {
        "storage": str(folder / "runs"),
        "data": {"train": "train.jsonl", "test": "test.jsonl"},
        "model.backbone": "./bart",
        "evaluate.baselines": [],
        "sweep": {
            "variants": {"graph": {}, "no-graph": {"model.kind": "seq2seq"}},
            "grid": {"train.steps": [1000 + n for n in range(trials // 2 // SEEDS)]},
            "seeds": list(range(SEEDS)),
        },
    }
    (folder / "study.yaml").write_text(yaml.safe_dump(study))
    return plan_of(folder)


def plan_of(folder: Path) -> Plan:
    return make_plan(load_study(folder / "study.yaml", []), download=False)


def store_data(plan: Plan, training_examples: int) -> None:
    """Store the splits as read, parsed and encoded. The training split repeats its one shard."""
    store = plan.store
    for stage in plan.stages():
        if isinstance(stage, Read):
            stage.compute(store, 0)
            if stage.needs_references:
                _repeat_shard(stage, store, training_examples // SHARD_EXAMPLES)
        elif isinstance(stage, Annotate | Encode):
            for shard, size in enumerate(stage.split.sizes(store)):
                metadata = {"gaps": []} if isinstance(stage, Annotate) else _counts(size)
                stage.save(store, shard, _encoded(size), **metadata)


def store_results(plan: Plan, trials: Sequence[Trial]) -> None:
    """Store each trial's model, summaries and scores. Most share the files of an earlier one."""
    store = plan.store
    for number, trial in enumerate(trials):
        if trial.train.done(store):
            continue
        with store.commit(trial.train.folder) as draft:
            (draft.folder / "model.safetensors").write_bytes(b"")
            draft.metadata.update(_record(trial))
        if number < DISTINCT_RESULTS:
            _store_scores(trial, store, np.random.default_rng(number))
            continue
        score, earlier = trial.scores["test"], trials[number % DISTINCT_RESULTS].scores["test"]
        for source, target in (earlier, score), (earlier.predictions, score.predictions):
            folders = store.path(source.folder), store.path(target.folder)
            shutil.copytree(*folders, copy_function=os.link)


def _repeat_shard(read: Read, store: Store, shards: int) -> None:
    table, metadata = read.table(store, 0), read.metadata(store)
    for shard in range(1, shards):
        read.save(store, shard, table)
    count = shards * SHARD_EXAMPLES
    with store.commit(read.index) as index:
        (index.folder / "digests.bin").write_bytes(np.random.default_rng(0).bytes(16 * count))
        index.metadata.update(metadata, sizes=[SHARD_EXAMPLES] * shards, examples=count)


def _counts(examples: int) -> dict[str, object]:
    return {"examples": examples, "source_tokens": 30 * examples, "blocks": examples}


def _encoded(examples: int) -> pa.Table:
    """Give each example one token, and a graph of one node on it."""
    arrays = [field.name for field in fields(Graph) if field.name not in ("size", "edges")]
    row = {name: [0] for name in ("source", "target", *arrays)} | {"edges": [0, 0]}
    return pa.Table.from_pylist([row] * examples)


def _record(trial: Trial) -> dict[str, object]:
    steps = trial.train.settings.steps
    return {
        **dict.fromkeys(("step", "steps", "best_step"), steps),
        **dict.fromkeys(("seconds", "peak_memory_mb", "parameters", "step_tokens"), 1),
        "curves": {"loss": [[steps, 1.0]]},
        "backbone": trial.train.data.truncation.backbone.key,
    }


def _store_scores(trial: Trial, store: Store, rng: np.random.Generator) -> None:
    score = trial.scores["test"]
    made_from, pool = store.require(trial.train.folder).checksum, sentences(100_000)
    for shard, size in enumerate(score.split.sizes(store)):
        summaries = [pool[index] for index in rng.integers(len(pool), size=size)]
        score.predictions.save_summaries(store, shard, summaries, made_from=made_from)
        values = {name: rng.uniform(0, 60, size) for name in Rouge.columns}
        sums = {f"rouge2_{part}": 30.0 * size for part in ("precision", "recall")}
        source = store.require(score.predictions.entry(shard)).checksum
        table = pa.table(values | {"summary_words": [20.0] * size})
        score.save(store, shard, table, made_from=source, sums=sums)
    for stage in score.predictions, score:
        stage.pack(store)

"""What the graph and the input's length add to a training step."""

import math
import tempfile
from collections.abc import Sequence
from pathlib import Path

from benchmarks import Row, Tables
from benchmarks.speed.timing import alternate
from benchmarks.speed.workloads import (
    BART,
    ROBERTA,
    T5,
    long_examples,
    our_model,
    stepping,
    trainer_of,
)
from nets.models.state_cache import StateCache

LENGTHS = (800, 1600, 3000)
FROZEN_TOKENS = 1600
ROUNDS = 9  # the difference is about as large as the noise of one round


def graph_cost(data: Path | None) -> Tables:
    rows = _graph_cost(data, ROBERTA, LENGTHS) | _graph_cost(data, BART, LENGTHS)
    return {"BASS over no graph": rows}


def window_cost(data: Path | None) -> Tables:
    rows = _graph_cost(data, T5, (3000, 16_000), long_input="windows")
    return {"BASS over no graph, with windows": rows}


def _graph_cost(
    data: Path | None, backbone: str, lengths: Sequence[int], **keys: str
) -> dict[str, Row]:
    trainers = [
        trainer_of(our_model(data, max(lengths), kind=kind, backbone=backbone, **keys))
        for kind in ("bass", "seq2seq")
    ]
    rows = {}
    for tokens in lengths:
        (example,) = examples = long_examples(data, tokens, 1, backbone)
        assert example.graph
        with_graph, without_graph = (stepping(trainer, examples) for trainer in trainers)
        row = alternate(with_graph, without_graph, ROUNDS) | {"nodes": example.graph.size}
        rows[f"{Path(backbone).name}, {tokens} tokens"] = row
    return rows


def frozen_step(data: Path | None) -> Tables:
    """Time a step of the graph branch alone, with the encoder's states on disk, and a full one."""
    rows = {}
    for backbone in BART, T5:
        examples = long_examples(data, FROZEN_TOKENS, 1, backbone)
        frozen, full = (
            our_model(data, FROZEN_TOKENS, backbone=backbone, freeze=freeze)
            for freeze in (True, False)
        )
        with tempfile.TemporaryDirectory() as folder:
            frozen.state_cache = StateCache(Path(folder), math.inf)  # the warm-up step fills it
            frozen_steps, full_steps = (stepping(trainer_of(m), examples) for m in (frozen, full))
            rows[f"{Path(backbone).name}, {FROZEN_TOKENS} tokens"] = alternate(
                frozen_steps, full_steps
            )
    return {"frozen BASS over full training": rows}


def length(data: Path | None) -> Tables:
    trainer = trainer_of(our_model(data, 16_000, long_input="windows"))
    long, short = (stepping(trainer, long_examples(data, n, 1)) for n in (16_000, 1600))
    return {"windowed step": {"16,000 over 1,600 tokens": alternate(long, short, rounds=3)}}

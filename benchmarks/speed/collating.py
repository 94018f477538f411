"""Collating a batch under each control, beside collating it with the parsed graph."""

import time
from pathlib import Path

from benchmarks import Row, Tables
from benchmarks.speed.timing import compared
from benchmarks.speed.workloads import T5, long_examples, our_model
from nets.data.examples import Encoded
from nets.data.rewiring import CACHE
from nets.models.seq2seq import Seq2Seq
from nets.settings import Augmentation

SOURCES, SOURCE_TOKENS, ROUNDS = 6, 3000, 51
CONTROLS = {
    "shuffled edges": Augmentation(edges="shuffled"),
    "complete edges": Augmentation(edges="complete"),
    "no edges": Augmentation(edges="none"),
    "random nodes": Augmentation(nodes="random"),
}


def collate(data: Path | None) -> Tables:
    examples = long_examples(data, SOURCE_TOKENS, SOURCES)
    # The backbone plays no part in collating.
    models = {
        "BASS": our_model(None, SOURCE_TOKENS, backbone=T5),
        "DG-ABS": our_model(None, SOURCE_TOKENS, backbone=T5, kind="dgabs"),
    }
    return {
        title: {
            f"{name}, {control}": _over_parsed(model, examples, settings, cold=cold)
            for name, model in models.items()
            for control, settings in CONTROLS.items()
        }
        for title, cold in {"over parsed graphs": False, "the first time": True}.items()
    }


def _over_parsed(
    model: Seq2Seq, examples: list[Encoded], control: Augmentation, *, cold: bool
) -> Row:
    def cpu_seconds(settings: Augmentation) -> float:
        model.architecture.augmentation = settings
        if cold:
            CACHE.clear()
        started = time.process_time()
        model.collate(examples)
        return time.process_time() - started

    pairs = [(cpu_seconds(control), cpu_seconds(Augmentation())) for _ in range(1 + ROUNDS)]
    return compared(pairs[1:])

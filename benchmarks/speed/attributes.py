"""What reading a graph's attributes adds to a training step of BASS."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import transformers

from benchmarks import Tables
from benchmarks.speed.timing import alternate
from benchmarks.speed.workloads import BART, CONFIGS, T5, long_examples, stepping, trainer_of
from nets.data.examples import Attributes, Encoded
from nets.models.starting import random_model
from nets.settings import Augmentation, ModelSettings

TYPES, FEATURES, LABEL_TOKENS = 40, 16, 3
ROUNDS = 15  # the difference is smaller than the noise of one round
WORKLOADS = (T5, 64, 16), (T5, 1600, 1), (BART, 800, 1)  # the backbone, tokens and examples


def attribute_cost(data: Path | None) -> Tables:
    """Time all five attributes at once, on random weights, against the same graphs without any."""
    names, rows = [str(number) for number in range(TYPES)], {}
    for backbone, tokens, count in WORKLOADS:
        config = transformers.AutoConfig.for_model(**CONFIGS[backbone])
        examples = long_examples(data, tokens, count, backbone)
        steps = []
        for reads in Attributes(names, True, names, True, FEATURES), None:
            model = random_model(config, ModelSettings(), Augmentation(), tokens, reads)
            batch = [_described(example, names) if reads else example for example in examples]
            steps.append(stepping(trainer_of(model), batch))
        rows[f"{Path(backbone).name}, {count} of {tokens} tokens"] = alternate(
            steps[0], steps[1], ROUNDS
        )
    return {"with attributes over without": rows}


def _described(example: Encoded, names: list[str]) -> Encoded:
    rng, graph = np.random.default_rng(0), example.graph
    assert graph
    graph = replace(
        graph,
        edge_types=rng.integers(TYPES, size=len(graph.edges)),
        edge_type_names=np.array(names, object),
        edge_weights=rng.uniform(0.1, 1, len(graph.edges)),
        node_types=rng.integers(TYPES, size=graph.size),
        node_type_names=np.array(names, object),
        label_nodes=np.arange(graph.size).repeat(LABEL_TOKENS),
        label_tokens=rng.integers(5, 32_000, graph.size * LABEL_TOKENS),
        features=rng.normal(size=(graph.size, FEATURES)).astype(np.float32),
    )
    return replace(example, graph=graph)

"""Whether an LLM learns a task that only a graph's edges solve, as text and through adapters."""

import random
from dataclasses import replace
from pathlib import Path
from typing import Any

from benchmarks import Tables
from benchmarks.planted import SHAPES, planted_example
from benchmarks.probes import train
from benchmarks.speed.texts import backbone_folder, tokenizer
from graphs.given import read_graph
from nets.data.examples import Encoded
from nets.generation.search import generate
from nets.models.starting import start_model
from nets.settings import Augmentation, DecodeSettings, ModelSettings, TrainSettings
from orchestrator.components.builders.model_graphs import aligned
from orchestrator.components.linearizer import Linearizer

BACKBONE = "HuggingFaceTB/SmolLM2-135M-Instruct"
TOKENS, BATCH, TEST_EXAMPLES = 128, 8, 100
RUNS = ("linearized", "pairs", 80), ("bass", "pairs", 150), ("bass", "stars", 100)  # with the steps


def measure(data: Path | None) -> Tables:
    """Train with LoRA and the default rates. Each model is also tested with edges of noise."""
    rows = {}
    for kind, shape, steps in RUNS:
        rows[f"{kind}, {shape}"] = shares_right(kind, shape, steps)
        print(kind, shape, rows[f"{kind}, {shape}"], flush=True)
    return {"% of summaries right": rows}


def shares_right(kind: str, shape: str, steps: int) -> dict[str, float]:
    rng = random.Random(0)
    rows = [planted_example(SHAPES[shape], rng) for _ in range(steps * BATCH + TEST_EXAMPLES)]
    settings = ModelSettings(kind, BACKBONE, lora_rank=8)
    model, pretrained = start_model(backbone_folder(BACKBONE), settings, Augmentation(), TOKENS, 1)
    examples = [_encoded(row, "graph", kind) for row in rows[TEST_EXAMPLES:]]
    train(model, pretrained, TrainSettings(steps, batch_size=BATCH), examples)
    shares = {}
    for column in "graph", "noise":
        test = [_encoded(row, column, kind) for row in rows[:TEST_EXAMPLES]]
        summaries = generate(model.eval(), test, DecodeSettings(beam_size=1, max_length=8))
        right = sum(ids == e.target.tolist() for ids, e in zip(summaries, test, strict=True))
        shares[f"with the {column}"] = 100 * right / TEST_EXAMPLES
    return shares


def _encoded(row: dict[str, Any], column: str, kind: str) -> Encoded:
    subwords, texts = tokenizer(BACKBONE), [row["text"]]
    source, graph = subwords.source(texts, TOKENS), read_graph(row[column], texts)
    example = Encoded(source.ids, subwords.target(row["summary"]), aligned(graph, source))
    if kind == "bass":
        return example
    text = Linearizer(TOKENS).text(graph, texts, source, ())
    return replace(example, source=subwords.source(texts, TOKENS, graph=text).ids, graph=None)

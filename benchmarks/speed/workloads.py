"""Models and examples: real ones with `--data`, and without it random ones of the same sizes."""

from collections.abc import Callable, Sequence
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import transformers

from nets.data.examples import Encoded, Graph
from nets.devices import best_device
from nets.models.seq2seq import Seq2Seq
from nets.models.starting import freeze_backbone, random_model, start_model
from nets.models.summariser import Summariser
from nets.settings import Augmentation, ModelSettings, TrainSettings
from nets.training.schedule import with_defaults
from nets.training.trainer import Trainer

BART, ROBERTA, T5 = "facebook/bart-base", "FacebookAI/roberta-base", "google-t5/t5-small"
NODES_PER_TOKEN = 579 / 3000  # in BASS's Table 1
TARGET_TOKENS = 128
CONFIGS: dict[str, dict[str, Any]] = {
    BART: {"model_type": "bart", "d_model": 768, "activation_dropout": 0.1}
    | {"attention_dropout": 0.1}
    | {
        f"{side}_{key}": value
        for side in ("encoder", "decoder")
        for key, value in {"layers": 6, "attention_heads": 12, "ffn_dim": 3072}.items()
    },
    ROBERTA: {"model_type": "roberta", "vocab_size": 50265, "max_position_embeddings": 514},
    T5: {"model_type": "t5", "decoder_start_token_id": 0},
}


def our_model(data: Path | None, length: int, **keys: Any) -> Seq2Seq:
    settings = ModelSettings(**keys)
    if data:
        from benchmarks.speed.texts import backbone_folder

        model, _ = start_model(
            backbone_folder(settings.backbone), settings, Augmentation(), length, 1
        )
    else:
        config = transformers.AutoConfig.for_model(**CONFIGS[settings.backbone])
        model = random_model(config, settings, Augmentation(), length)
        if settings.freeze:
            freeze_backbone(model, set(model.parameters()))
    return model.to(best_device())


def plain_bart(data: Path | None) -> Any:
    auto = transformers.AutoModelForSeq2SeqLM
    if data:
        return auto.from_pretrained(BART).to(best_device())
    return auto.from_config(transformers.AutoConfig.for_model(**CONFIGS[BART])).to(best_device())


def trainer_of(model: Summariser) -> Trainer:
    settings = with_defaults(TrainSettings(), "bart", 0)
    return Trainer(model, set(), settings, best_device())


def stepping(trainer: Trainer, examples: Sequence[Encoded]) -> Callable[[], object]:
    """Return a function that takes a whole training step, from collating to the update."""
    steps = count(1)
    return lambda: trainer.update(next(steps), trainer.micro_batches(examples))


def long_examples(
    data: Path | None, length: int, number: int, backbone: str = BART
) -> list[Encoded]:
    """Make examples with sources of exactly `length` tokens."""
    if data:
        from benchmarks.speed.texts import proposals

        return proposals(data, length, number, TARGET_TOKENS, backbone)
    rng = np.random.default_rng(0)
    return [random_example(rng, length, TARGET_TOKENS) for _ in range(number)]


def random_example(rng: np.random.Generator, length: int, target: int) -> Encoded:
    """Draw an example with a tree as its graph: three subwords a node, six nodes a sentence."""
    size = round(length * NODES_PER_TOKEN)
    later, zeros = np.arange(1, size), np.zeros(size, dtype=int)
    nodes, tokens = np.arange(size).repeat(3), rng.integers(length, size=3 * size)
    edges = np.stack([rng.integers(later), later], axis=1)
    graph = Graph(
        size, nodes, tokens, np.full(3 * size, 1 / 3), edges, zeros[1:], np.arange(size) // 6
    )
    source = np.r_[0, rng.integers(5, 32_000, length - 2), 2]
    return Encoded(source, rng.integers(5, 32_000, target), graph)

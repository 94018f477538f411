"""A causal model of SmolLM2-135M's size, with random weights, beside transformers and peft."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers

from benchmarks import Row, Tables
from benchmarks.speed.peer_trainer import Turns, train_peer
from benchmarks.speed.timing import alternate, compared
from benchmarks.speed.workloads import long_examples, stepping, trainer_of
from nets.data.examples import Encoded
from nets.devices import best_device
from nets.generation.search import generate
from nets.models.causal import CausalLM
from nets.models.starting import add_lora, random_model
from nets.modules.lora import SCALE
from nets.settings import Augmentation, DecodeSettings, ModelSettings

SOURCE_TOKENS, WRITTEN, RANK = 1024, 64, 8
BATCH, STEPS = 4, 6  # the first step only warms up
CONFIG = {
    "architectures": ["LlamaForCausalLM"],
    "hidden_size": 576,
    "intermediate_size": 1536,
    "num_hidden_layers": 30,
    "num_attention_heads": 9,
    "num_key_value_heads": 3,
    "vocab_size": 49_152,
    "tie_word_embeddings": True,
}


def training(data: Path | None) -> Tables:
    from peft import LoraConfig, get_peft_model

    def collate(batch: list[Encoded]) -> dict[str, torch.Tensor]:
        ids = torch.as_tensor(np.stack([np.r_[e.source, e.target, 2] for e in batch]))
        labels = ids.masked_fill(torch.arange(ids.shape[1]) < SOURCE_TOKENS, -100)
        return {"input_ids": ids, "labels": labels}

    examples = long_examples(None, SOURCE_TOKENS, BATCH)
    lora = LoraConfig(r=RANK, lora_alpha=SCALE * RANK, target_modules="all-linear")
    turns = Turns(trainer_of(_with_lora("seq2seq")), [examples] * STEPS)
    train_peer(get_peft_model(_plain_model(), lora), collate, examples * STEPS, turns)
    steps = list(zip(turns.our_seconds, turns.peer_seconds, strict=True))[1:]
    return {"a LoRA step": {"over Trainer's with peft": compared(steps)}}


def graph_cost(data: Path | None) -> Tables:
    examples = long_examples(None, SOURCE_TOKENS, 1)
    steps = (stepping(trainer_of(_with_lora(kind)), examples) for kind in ("bass", "seq2seq"))
    with_graph, without_graph = steps
    return {"a LoRA step with BASS": {"over no graph": alternate(with_graph, without_graph, 15)}}


def decoding(data: Path | None) -> Tables:
    ours, theirs = _our_model("seq2seq").eval(), _plain_model().eval()
    examples = long_examples(None, SOURCE_TOKENS, BATCH)
    ids = torch.as_tensor(np.stack([example.source for example in examples]), device=ours.device)

    def beside_generate(beams: int) -> Row:
        settings = DecodeSettings(beams, block_ngrams=0, min_length=WRITTEN, max_length=WRITTEN)
        options = {"num_beams": beams, "min_new_tokens": WRITTEN, "max_new_tokens": WRITTEN}
        return alternate(
            lambda: generate(ours, examples, settings),
            lambda: theirs.generate(ids, attention_mask=torch.ones_like(ids), **options),
            rounds=2,
            warm_up=not ids.is_cpu,
        )

    return {"decoding, over generate": {"greedy": beside_generate(1), "beam 5": beside_generate(5)}}


def _plain_model() -> Any:
    config = transformers.LlamaConfig(**CONFIG)
    return transformers.AutoModelForCausalLM.from_config(config).to(best_device())


def _our_model(kind: str) -> CausalLM:
    config = transformers.LlamaConfig(**CONFIG)
    model = random_model(config, ModelSettings(kind), Augmentation(), SOURCE_TOKENS)
    return model.to(best_device())


def _with_lora(kind: str) -> CausalLM:
    model = _our_model(kind)
    add_lora(model, set(model.backbone.parameters()), RANK)
    return model

"""Run transformers' Trainer, and take a step of ours after each of its steps."""

import tempfile
from collections.abc import Callable, Sequence
from typing import Any

import torch
import transformers

from benchmarks.speed.timing import now, seconds
from nets.data.examples import Encoded
from nets.training.trainer import Trainer


class Turns(transformers.TrainerCallback):
    """Times each of the peer's steps, and takes one of ours after it."""

    def __init__(self, trainer: Trainer, batches: Sequence[Sequence[Encoded]]) -> None:
        self.trainer, self.batches = trainer, batches
        self.our_seconds, self.peer_seconds, self.started = list[float](), list[float](), 0.0

    def on_step_begin(self, *_: object, **__: object) -> None:
        self.started = now()

    def on_step_end(self, *_: object, **__: object) -> None:
        self.peer_seconds.append(now() - self.started)
        trainer, step = self.trainer, len(self.peer_seconds)
        batch = self.batches[step - 1]
        self.our_seconds.append(seconds(lambda: trainer.update(step, trainer.micro_batches(batch))))


def train_peer(
    model: Any, collate: Callable[[list[Encoded]], Any], examples: list[Encoded], turns: Turns
) -> None:
    """Train on the examples in their order, with our batch size, precision and device."""
    like, has_encoder = turns.trainer, model.config.is_encoder_decoder
    settings = (
        transformers.Seq2SeqTrainingArguments if has_encoder else transformers.TrainingArguments
    )
    with tempfile.TemporaryDirectory() as scratch:
        arguments = settings(
            scratch,
            max_steps=len(turns.batches),
            per_device_train_batch_size=len(turns.batches[0]),
            train_sampling_strategy="sequential",
            optim="adamw_torch_fused",
            bf16=like.objective.dtype == torch.bfloat16,
            fp16=like.objective.dtype == torch.float16,
            use_cpu=like.device.type == "cpu",
            remove_unused_columns=False,
            save_strategy="no",
            report_to="none",
            disable_tqdm=True,
        )
        peer = transformers.Seq2SeqTrainer if has_encoder else transformers.Trainer
        trainer = peer(model, arguments, collate, examples, callbacks=[turns])
        trainer.remove_callback(transformers.PrinterCallback)
        trainer.train()

"""Training BASS on bart-base beside `Seq2SeqTrainer` on plain bart-base, a step each in turn."""

from collections.abc import Sequence
from pathlib import Path
from statistics import median

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence
from transformers.trainer_pt_utils import get_length_grouped_indices

from benchmarks import Tables
from benchmarks.speed.peer_trainer import Turns, train_peer
from benchmarks.speed.timing import compared, seconds
from benchmarks.speed.workloads import BART, our_model, plain_bart, random_example, trainer_of
from nets.data.examples import Encoded
from nets.models.seq2seq import Seq2Seq
from nets.training.trainer import Trainer

BATCH, STEPS = 16, 7  # the first step only warms up
SOURCE_TOKENS, TARGET_TOKENS = 1024, 256


def training(data: Path | None) -> Tables:
    """Time both on the same examples. The peer's are grouped by length, and ours shuffled."""
    grouped = _grouped_examples(data)
    shuffled = [grouped[index] for index in np.random.default_rng(0).permutation(len(grouped))]
    our_batches, peer_batches = (
        [e[i : i + BATCH] for i in range(0, len(e), BATCH)] for e in (shuffled, grouped)
    )
    model = our_model(data, SOURCE_TOKENS)
    trainer = trainer_of(model)
    turns = Turns(trainer, our_batches)
    train_peer(plain_bart(data), _collate, grouped, turns)

    steps = list(
        zip(turns.our_seconds, our_batches, turns.peer_seconds, peer_batches, strict=True)
    )[1:]
    row = compared([(a / _tokens(x), b / _tokens(y)) for a, x, b, y in steps])
    row["tokens_per_second"], row["peer_tokens_per_second"] = (
        1 / row.pop(key) for key in ("seconds", "peer_seconds")
    )
    rate = median(_operations(model, batch) / time for time, batch, _, _ in steps) / 1e9
    peak = _peak_rate(trainer) / 1e9
    return {
        "time for a real token": {"over Seq2SeqTrainer's": row},
        "matrix products": {"GFLOP/s": {"training": rate, "peak": peak, "share": rate / peak}},
    }


def _collate(batch: list[Encoded]) -> dict[str, torch.Tensor]:
    ids = pad_sequence([torch.as_tensor(e.source).long() for e in batch], True, 1)
    labels = pad_sequence([torch.tensor([0, *e.target.tolist(), 2]) for e in batch], True, -100)
    return {"input_ids": ids, "attention_mask": ids != 1, "labels": labels}


def _grouped_examples(data: Path | None) -> list[Encoded]:
    """Draw some of the batches that the peer's own sampler makes of the whole training split."""
    rng = np.random.default_rng(0)

    def chosen(lengths: list[int]) -> list[int]:
        order = get_length_grouped_indices(lengths, BATCH, generator=torch.manual_seed(0))
        starts = BATCH * rng.choice(len(order) // BATCH, STEPS, replace=False)
        return [index for start in starts for index in order[start : start + BATCH]]

    if not data:
        sizes = rng.integers((150, 40), (400, 130), (2000, 2)).tolist()
        return [random_example(rng, *sizes[i]) for i in chosen([source for source, _ in sizes])]
    from benchmarks.inputs import records
    from benchmarks.speed.texts import encoded, tokenizer

    rows = [(row["documents"], row["summaries"][0]) for row in records(data, "neus", "train")]
    lengths = [len(tokenizer(BART).source(documents, SOURCE_TOKENS).ids) for documents, _ in rows]
    return [encoded(*rows[index], SOURCE_TOKENS, TARGET_TOKENS, BART) for index in chosen(lengths)]


def _tokens(batch: Sequence[Encoded]) -> int:
    return sum(len(example.source) + len(example.target) for example in batch)


def _operations(model: Seq2Seq, batch: Sequence[Encoded]) -> int:
    """Count six FLOPs for each use of a linear layer's weight, without padding and attention."""
    sources, targets = sum(len(e.source) for e in batch), model.label_count(batch)
    nodes = sum(e.graph.size for e in batch if e.graph)
    rows = {"encoder": sources, "graph_encoder": nodes, "decoder": targets}
    read = {"text_attention": sources, "graph_attention": nodes}
    uses = targets * model.decoder.output_weight.numel()
    for name, module in model.named_modules():
        if isinstance(module, torch.nn.Linear):
            part, *_, owner, projection = name.split(".")
            count = read.get(owner, rows[part]) if projection in ("key", "value") else rows[part]
            uses += count * module.weight.numel()
    return 6 * uses


def _peak_rate(trainer: Trainer) -> float:
    size = 2048 if trainer.device.type == "cpu" else 8192
    matrix = torch.randn(size, size, dtype=trainer.objective.dtype, device=trainer.device)
    return 2 * size**3 / min(seconds(lambda: matrix @ matrix) for _ in range(10))

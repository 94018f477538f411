"""Probe whether a trained model uses its graph, by its validation loss on corrupted graphs."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch
from scipy.special import stdtrit

from nets.generation.likelihood import example_losses
from nets.models.summariser import Summariser
from nets.training.loop import Shards, iter_shards
from nets.training.trainer import Trainer

LEVEL = 0.95


def probe_graph(model: Summariser, trainer: Trainer, shards: Shards) -> dict[str, Any]:
    """Measure each corrupted loss, and its rise paired by example. All ranks call this together."""
    augmentation = model.architecture.augmentation
    tokens = np.array([len(e.target) + 1 for shard in iter_shards(shards) for e in shard])

    def losses(*, graph: bool = True, **corruption: Any) -> np.ndarray:
        model.architecture.augmentation, parts = replace(augmentation, **corruption), []
        for shard in iter_shards(shards):
            share, budget = slice(trainer.rank, None, trainer.workers), trainer.budget.tokens
            parts.append(np.zeros(len(shard)))
            with trainer.objective.numerics():
                parts[-1][share] = example_losses(model.eval(), shard[share], budget, graph=graph)
        model.architecture.augmentation = augmentation
        return (
            trainer.summed(torch.tensor(np.concatenate(parts), device=trainer.device)).cpu().numpy()
        )

    intact = losses()
    corrupted = {"loss_without_graph": losses(graph=False)}
    if augmentation.nodes == "parsed":
        corrupted["loss_with_random_nodes"] = losses(nodes="random")
    has_edges = any(len(e.graph.edges) > 1 for s in iter_shards(shards) for e in s if e.graph)
    if augmentation.edges == "parsed" and has_edges:
        corrupted["loss_with_shuffled_edges"] = losses(edges="shuffled")
    means = {name: loss.sum() / tokens.sum() for name, loss in corrupted.items()}
    rises = {
        name: rise(loss - intact, tokens) for name, loss in corrupted.items() if len(tokens) > 1
    }
    return means | {"probes": rises}


def rise(differences: np.ndarray, tokens: np.ndarray) -> dict[str, float]:
    """Estimate a difference per token, a ratio of two sums, from each example's parts of them."""
    mean, count = differences.sum() / tokens.sum(), len(tokens)
    error = (differences - mean * tokens).std(ddof=1) / np.sqrt(count) / tokens.mean()
    half = stdtrit(count - 1, (1 + LEVEL) / 2) * error
    return {"rise": float(mean), "low": float(mean - half), "high": float(mean + half)}

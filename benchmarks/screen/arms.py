"""Train and test one model with a planted graph: in full, or as a frozen branch on a base."""

import math
import random
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from benchmarks.probes import Probe, encoded, first_examples, train
from benchmarks.speed.texts import backbone_folder, tokenizer
from benchmarks.speed.workloads import trainer_of
from nets.data.examples import Encoded
from nets.generation.likelihood import example_losses
from nets.generation.search import generate
from nets.models.folder import save_model
from nets.models.seq2seq import Seq2Seq
from nets.models.starting import start_model
from nets.models.state_cache import StateCache
from nets.settings import Augmentation, DecodeSettings, ModelSettings, TrainSettings
from orchestrator.components.builders.oracle_graphs import Node, OracleBuilder
from orchestrator.components.metrics import Rouge

NOISE, WEAK, POSITIVE = 50, 65, 100  # strengths of a planted graph


@dataclass(frozen=True)
class Task:
    probe: Probe  # its steps are those of each arm
    base_steps: int
    test_examples: int  # that are scored here

    @property
    def test_set(self) -> int:
        """Count the test examples that the corpus has, and that a study could score."""
        return len(first_examples(self.probe, "test", sys.maxsize))


@dataclass
class Outcome:
    """One model's score on each test example, by metric, and the core-seconds of each part."""

    scores: dict[str, np.ndarray] = field(default_factory=dict)
    seconds: dict[str, float] = field(default_factory=dict)

    @contextmanager
    def timing(self, part: str) -> Iterator[None]:
        started = time.process_time()
        yield
        self.seconds[part] = time.process_time() - started


class PlantedBuilder(OracleBuilder):
    """A node on `strength` percent of the reference's words, and on the rest of 100 of the others.

    At 50 the graph is noise, and at 100 it is the positive control.
    """

    def __init__(self, strength: int) -> None:
        self.share, self.rng = strength / 100, random.Random(strength)

    def nodes_and_edges(self, words: list[tuple[Node, bool]]) -> tuple[list[Node], list[Any]]:
        kept = (node for node, is_used in words if (self.rng.random() < self.share) == is_used)
        return list(kept), []


def splits(task: Task, strength: int) -> tuple[list[Encoded], list[Encoded]]:
    """Encode the training and the test examples. Every model has the same ones."""
    probe, builder = task.probe, PlantedBuilder(strength)
    training = first_examples(probe, "train", task.base_steps * probe.batch_size)
    test = first_examples(probe, "test", task.test_examples)
    return encoded(probe, training, builder), encoded(probe, test, builder)


def full_arm(task: Task, strength: int, seed: int) -> Outcome:
    """Train from the backbone, and score the likelihood and, for some graphs, greedy summaries."""
    probe, outcome, (training, test) = task.probe, Outcome(), splits(task, strength)
    with outcome.timing("training"):
        model = trained(backbone_folder(probe.backbone), probe, ModelSettings(), training, seed)
    with outcome.timing("log_likelihood"):
        outcome.scores["log_likelihood"] = likelihoods(model, test)
    if strength not in (NOISE, WEAK, POSITIVE):
        return outcome
    with outcome.timing("rouge2"):
        longest = max(len(example.target) for example in test)
        outputs = generate(model, test, DecodeSettings(beam_size=1, max_length=longest))
        summaries = [tokenizer(probe.backbone).summary(ids) for ids in outputs]
        examples = first_examples(probe, "test", task.test_examples)
        scored = Rouge().score(summaries, examples, "default")
        outcome.scores["rouge2"] = np.array(scored.values["rouge2"])
    return outcome


def train_base(task: Task, folder: Path) -> Outcome:
    """Train and save a base, and encode each training and test source with it."""
    probe, outcome, (training, test) = task.probe, Outcome(), splits(task, NOISE)
    longer, settings = replace(probe, steps=task.base_steps), ModelSettings("seq2seq")
    with outcome.timing("training"):
        model = trained(backbone_folder(probe.backbone), longer, settings, training, seed=0)
        folder.mkdir(parents=True, exist_ok=True)
        save_model(model, folder)
    shutil.rmtree(folder / "states", ignore_errors=True)  # of a run that was stopped here
    model.state_cache = StateCache(folder / "states", math.inf)
    # States are kept for each dtype. Training may be in bf16, and scoring is in fp32.
    in_training = trainer_of(model).objective.numerics()
    for part, examples, numerics in (
        ("training states", training, in_training),
        ("test states", test, nullcontext()),
    ):
        with outcome.timing(part), numerics, torch.no_grad():
            for example in examples:
                model.encode(model.collate([example]))
    return outcome


def frozen_arm(task: Task, strength: int, seed: int, base: Path) -> Outcome:
    """Train the graph branch alone on what `train_base` has saved, and score the likelihood."""
    outcome, (training, test) = Outcome(), splits(task, strength)
    with outcome.timing("training"):
        model = trained(base, task.probe, ModelSettings(freeze=True), training, seed)
    with outcome.timing("log_likelihood"):
        outcome.scores["log_likelihood"] = likelihoods(model, test)
    return outcome


def trained(
    folder: Path, probe: Probe, settings: ModelSettings, examples: list[Encoded], seed: int
) -> Seq2Seq:
    model, pretrained = start_model(folder, settings, Augmentation(), probe.tokens, seed)
    if settings.freeze:
        model.state_cache = StateCache(folder / "states", math.inf)
    train(model, pretrained, TrainSettings(probe.steps, batch_size=probe.batch_size), examples)
    return model.eval()


def likelihoods(model: Seq2Seq, examples: list[Encoded]) -> np.ndarray:
    tokens = np.array([len(example.target) + 1 for example in examples])
    return -example_losses(model, examples, None) / tokens

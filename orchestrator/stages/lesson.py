"""A summariser and its encoded shards, as a training worker takes them."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import torch

from nets.dgabs import DgAbs
from nets.learner import Learner
from nets.models import save_model, start_model
from nets.order import WINDOW
from nets.scatter import use_backend
from nets.schedule import completed
from nets.search import generate
from nets.settings import DecodeSettings
from nets.training import all_of
from orchestrator.stages.cut import subwords_of
from orchestrator.stages.encode import Encode
from orchestrator.stages.train import Train
from orchestrator.storage.store import Store


class StoredShards:
    def __init__(self, stage: Encode, store: Store, held: int) -> None:
        self.sizes = stage.read.sizes(store)
        self.shard = lru_cache(held)(lambda index: stage.encoded(store, index))


class Summarising:
    def __init__(self, stage: Train, store: Store) -> None:
        use_backend(stage.scatter)
        self.stage, self.store, cut = stage, store, stage.data.cut
        self.data = StoredShards(stage.data, store, WINDOW + 2)
        self.validation = StoredShards(stage.validation, store, 1) if stage.validation else None
        self.settings = completed(stage.settings, cut.backbone.model_type, sum(self.data.sizes))
        inventory, vectors = stage.definitions.vectors(store) if stage.definitions else (None, None)
        with cut.backbone.reading() as folder:
            self.model, self.pretrained = start_model(
                folder, stage.model, stage.augmentation, cut.length, stage.seed, inventory
            )
        self.subwords = subwords_of(cut.backbone)  # now, for the folder may change in training
        if isinstance(self.model, DgAbs) and self.model.scenario:
            self.model.definitions.copy_(torch.as_tensor(vectors))

    def rehearse(self, learner: Learner) -> None:
        generate(self.model.eval(), self.data.shard(0)[:1], DecodeSettings(max_length=2))

    def appraise(self, learner: Learner) -> dict[str, Any]:
        stage = self.stage
        facts = {
            "backbone": stage.data.cut.backbone.key,
            "step_tokens": stage.step_tokens(self.store),
        }
        if self.validation and stage.data.graph and self.settings.steps:
            facts["loss_without_graph"] = learner.validate(all_of(self.validation), graph=False)
            if stage.augmentation.nodes != "random":
                architecture = self.model.architecture
                architecture.augmentation = replace(stage.augmentation, nodes="random")
                facts["loss_with_random_nodes"] = learner.validate(all_of(self.validation))
                architecture.augmentation = stage.augmentation
        return facts

    def save(self, folder: Path) -> None:
        save_model(self.model, folder)
        self.subwords.save(folder)

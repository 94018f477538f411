"""Write each example's graph as JSON, as the model of one trial gets it."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from nets.settings import Augmentation
from orchestrator.components.builders.model_graphs import ModelGraph
from orchestrator.stages.encode import Encode
from orchestrator.stages.read import ShardStage
from orchestrator.stages.stage import Stage
from orchestrator.store.cache_store import Store


@dataclass(frozen=True, eq=False)
class ExportGraphs(ShardStage):
    phase, product = "encode", "exports"
    data: Encode  # whose graphs it builds again, since that stores only their subwords
    control: Augmentation
    seed: int

    def inputs(self) -> Sequence[Stage]:
        return self.data.inputs()

    def identity(self) -> Any:
        control = self.control
        return self.data.key, control.nodes, control.edges, self.seed if control.is_drawn else None

    @property
    def neural(self) -> bool:
        return self.data.neural

    @property
    def needs_torch(self) -> bool:
        return self.data.needs_torch

    def compute(self, store: Store, shard: int) -> None:
        assert self.data.graph
        how = self.data.graph.attributes, self.control, self.seed
        graphs = [
            json.dumps(ModelGraph.of(built, example.documents, source, *how).to_json())
            for example, source, built in self.data.built(store, shard)
            if built
        ]
        self.save(store, shard, pa.table({"graph": graphs}))

    def lines(self, store: Store) -> Iterator[str]:
        """Yield each example with its `graph` as a line of JSON, reading one shard at a time."""
        for shard in self.shards(store):
            graphs = self.table(store, shard)["graph"].to_pylist()
            for example, graph in zip(self.split.examples(store, shard), graphs, strict=True):
                yield f'{json.dumps(example.to_json())[:-1]}, "graph": {graph}}}'

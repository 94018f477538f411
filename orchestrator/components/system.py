"""A model together with the builder of its graph."""

from dataclasses import dataclass

from nets.models.specs import MODELS, OF_NEW_DECODERS, SHARED, ModelSpec
from nets.settings import ModelSettings
from orchestrator.components.builders import GraphBuilder, find_builder
from orchestrator.components.names import built_in
from orchestrator.config.schema import GraphSettings


@dataclass(frozen=True)
class System:
    spec: ModelSpec
    builder: GraphBuilder | None

    def uses(self, key: str) -> bool:
        """Tell whether a dotted key of the experiment bears on this system."""
        section, _, name = key.partition(".")
        declared = {
            "model": f"{SHARED} {OF_NEW_DECODERS} {self.spec.settings}",
            "graph": f"{self.spec.augmentation} {self.builder.keys}" if self.builder else "",
        }
        return section not in declared or name in declared[section].split()


def find_system(model: ModelSettings, graph: GraphSettings) -> System:
    spec = built_in(MODELS, model.kind, "model.kind")
    return System(spec, find_builder(spec.builder, graph) if spec.builder else None)

"""Pair a model with the builder of its graph, and tell which settings the pair reads."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from typing import Any, get_args

import nets
from nets.models.specs import MODELS, OF_NEW_DECODERS, SHARED, ModelSpec
from nets.settings import Attribute, ModelSettings
from orchestrator.components.builders import GraphBuilder, find_builder
from orchestrator.components.linearizer import Linearizer
from orchestrator.components.lookup import built_in
from orchestrator.components.user_code import OptionFiles, UserCode, find_code
from orchestrator.config.schema import GraphSettings
from orchestrator.errors import InputError


@dataclass(frozen=True)
class Model:
    """A built-in kind of model, or a user's subclass of one."""

    kind: str
    options: dict[str, Any]
    code: UserCode | None = None
    option_files: OptionFiles | None = None
    linearizer: Linearizer | None = None

    @property
    def spec(self) -> ModelSpec:
        spec = MODELS[self.kind]
        if not self.code:
            return spec
        return replace(spec, settings=(*spec.settings, "feed_forward"), idle=lambda _: ())

    def subclass(self) -> type | None:
        return self.code.load() if self.code else None

    def guard(self, when: str) -> AbstractContextManager[None]:
        return self.code.guard(when, user_errors_only=True) if self.code else nullcontext()


@dataclass(frozen=True)
class System:
    model: Model
    builder: GraphBuilder | None
    attributes: tuple[str, ...] = ()  # of the builder's graphs, that are asked for

    @classmethod
    def of(cls, model: Model, graph: GraphSettings) -> "System":
        if not model.spec.builder:
            return cls(model, None)
        builder = find_builder(model.spec.builder, graph)
        if model.spec.writes_graph and graph.attributes is None:
            # A text can hold all that a user's graph says. A built-in one adds what its edges do.
            written = model.spec.attributes if builder.is_users else ("edge_types", "edge_weights")
            graph = replace(graph, attributes=[a for a in get_args(Attribute) if a in written])
            builder = find_builder(model.spec.builder, graph)
        return cls(model, builder, builder.selected_attributes(graph))

    @property
    def needs_definitions(self) -> bool:
        labelled = bool(self.builder and self.builder.frame_parser)
        return labelled and "definition_encoder" in self.model.spec.settings

    @property
    def reads_references(self) -> bool:
        return bool(self.builder and self.builder.reads_references)

    def uses(self, key: str) -> bool:
        """Tell whether a dotted key of the experiment bears on this system."""
        spec, builder = self.model.spec, self.builder
        if key.endswith("columns.graph"):
            return bool(builder and builder.reads_column)
        if key == "model.definition_encoder":
            return self.needs_definitions
        options = [f"options.{name}" for name in self.model.options]
        declared = {
            "model": (*SHARED, *OF_NEW_DECODERS, *spec.settings, *options),
            "graph": ("builder", "attributes", *spec.augmentation, *builder.keys)
            if builder
            else (),
        }
        section, _, name = key.partition(".")
        return section not in declared or name in declared[section]


def find_model(settings: ModelSettings) -> Model:
    if ":" not in settings.kind:
        writes_graph = built_in(MODELS, settings.kind, "model.kind").writes_graph
        return Model(settings.kind, {}, linearizer=_linearizer(settings) if writes_graph else None)
    code = find_code(settings.kind, "model.kind")
    kinds = {spec.load(): kind for kind, spec in MODELS.items() if not spec.writes_graph}
    bases = [kinds[base] for base in getattr(code.load(), "__mro__", ())[1:] if base in kinds]
    if not bases:
        raise code.fault(f"must be a subclass of one of nets' {', '.join(nets.__all__)}")
    options = code.options(settings.options, skip=1)
    return Model(bases[0], options, code, code.option_files(options))


def _linearizer(settings: ModelSettings) -> Linearizer:
    if not settings.linearizer:
        return Linearizer(settings.max_graph_tokens)
    if ":" not in settings.linearizer:
        raise InputError("model.linearizer must name a function of yours, as file.py:name.")
    code = find_code(settings.linearizer, "model.linearizer")
    code.load()
    return Linearizer(settings.max_graph_tokens, code)

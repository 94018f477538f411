"""Setting aside whatever means nothing to a trial, so that the same work has the same key."""

from dataclasses import replace
from typing import Any

from nets.models.specs import OF_NEW_DECODERS, SHARED, ModelSpec
from nets.settings import Augmentation, ModelSettings
from orchestrator.components.system import System
from orchestrator.resources.backbones import Backbone


def canonical_model(
    model: ModelSettings, system: System, backbone: Backbone, length: int
) -> ModelSettings:
    spec, model = system.model.spec, replace(model, kind=system.model.kind)
    used = {*SHARED.split(), *spec.settings.split()} - {"prompt", *spec.idle(model).split()}
    if not backbone.has_decoder:
        used |= {*OF_NEW_DECODERS.split()}
    if not model.window:
        fits = backbone.positions is None or length <= backbone.positions
        used.discard("window_tokens")
        if fits or not model.pretrained:
            used.discard("long_input")
    if not (model.pretrained and backbone.has_decoder):
        used.discard("graph_start")
    kept: dict[str, Any] = {"graph_start": "plain"} | {name: getattr(model, name) for name in used}
    return ModelSettings(**kept, options=system.model.options)


def canonical_augmentation(graph: Augmentation, spec: ModelSpec) -> Augmentation:
    idle = {"shortcut_edges"} if graph.edges in ("complete", "none") else set()
    return Augmentation(**{key: getattr(graph, key) for key in {*spec.augmentation.split()} - idle})


def prompt_for(model: ModelSettings, backbone: Backbone) -> str:
    """Find the prompt, which belongs to the truncation's key and not to the model's."""
    return backbone.family.prompt * model.pretrained if model.prompt is None else model.prompt

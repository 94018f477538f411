"""Setting aside whatever means nothing to a trial, so that the same work has the same key."""

from dataclasses import fields, replace

from nets.settings import Augmentation, ModelSettings
from orchestrator.config.schema import Experiment
from orchestrator.resources.backbones import Backbone

_BASS = {"model.omega", "model.propagation_steps", "graph.coref", "graph.merge_phrases"}
_BASS |= {"graph.shortcut_edges", "graph.supernode"}
_DGABS = {"model.frame_graphs", "model.graph_update", "model.definition_encoder"}
_DGABS |= {"graph.frame_parser", "graph.frame_model"}
_EITHER = {"model.graph_layers", "graph.parser", "graph.parser_model", "graph.nodes", "graph.edges"}
# The keys that each kind of model pays no heed to.
FOREIGN_KEYS = {"bass": _DGABS, "dgabs": _BASS, "seq2seq": _BASS | _DGABS | _EITHER}


def canonical_model(experiment: Experiment, backbone: Backbone) -> ModelSettings:
    model = experiment.model
    idle = _foreign(model.kind, "model") | {"prompt"}  # which belongs to the cut
    if model.propagation_steps == 0:
        idle.add("omega")
    if backbone.has_decoder:
        idle |= {"decoder_layers"} if model.kind == "bass" else {"decoder_layers", "feed_forward"}
    fits = backbone.positions is None or experiment.data.max_source_tokens <= backbone.positions
    if not model.window:
        idle |= (
            {"window_tokens", "long_input"} if fits or not model.pretrained else {"window_tokens"}
        )
    return replace(model, **{name: getattr(ModelSettings(), name) for name in idle})


def canonical_augmentation(experiment: Experiment) -> Augmentation:
    idle = _foreign(experiment.model.kind, "graph")
    if experiment.graph.edges == "complete":
        idle.add("shortcut_edges")
    heeded = [field.name for field in fields(Augmentation) if field.name not in idle]
    return Augmentation(**{name: getattr(experiment.graph, name) for name in heeded})


def prompt_for(model: ModelSettings, backbone: Backbone) -> str:
    if model.prompt is not None:
        return model.prompt
    return "summarize:" if backbone.model_type == "t5" and model.pretrained else ""


def _foreign(kind: str, section: str) -> set[str]:
    parts = (key.split(".") for key in FOREIGN_KEYS[kind])
    return {name for own, name in parts if own == section}

"""Setting aside whatever means nothing to a trial, so that the same work has the same key."""

from dataclasses import fields, replace

from nets.settings import ENCODER_DECODERS, Augmentation, ModelSettings
from orchestrator.backbones import Backbone
from orchestrator.config.schema import Experiment

GRAPH_MODEL_KEYS = ("omega", "propagation_steps", "graph_layers")


def essential_model(experiment: Experiment, backbone: Backbone) -> ModelSettings:
    model, has_decoder = experiment.model, backbone.model_type in ENCODER_DECODERS
    idle = {"prompt"}  # it belongs to the cut
    if model.kind == "seq2seq":
        idle |= {*GRAPH_MODEL_KEYS, *(["feed_forward"] if has_decoder else [])}
    if model.propagation_steps == 0:
        idle.add("omega")
    if has_decoder:
        idle.add("decoder_layers")
    fits = backbone.positions is None or experiment.data.max_source_tokens <= backbone.positions
    if fits or not model.pretrained:
        idle.add("long_input")
    return replace(model, **{name: getattr(ModelSettings(), name) for name in idle})


def essential_augmentation(experiment: Experiment) -> Augmentation:
    if experiment.model.kind == "seq2seq":
        return Augmentation()
    settings = Augmentation(
        **{f.name: getattr(experiment.graph, f.name) for f in fields(Augmentation)}
    )
    return replace(settings, shortcut_edges=True) if settings.edges == "complete" else settings


def prompt_for(model: ModelSettings, backbone: Backbone) -> str:
    if model.prompt is not None:
        return model.prompt
    return "summarize:" if backbone.model_type == "t5" and model.pretrained else ""

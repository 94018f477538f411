"""Check a trial's settings against its backbone, and drop the unused ones from its cache key."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from itertools import chain
from typing import Any

from nets.models.specs import MODELS, OF_NEW_DECODERS, SHARED, ModelSpec
from nets.settings import Augmentation, ModelSettings
from orchestrator.components.backbones import Backbone
from orchestrator.components.system import System
from orchestrator.config.schema import Experiment
from orchestrator.config.typed import ResolvedConfig
from orchestrator.errors import InputError


def canonical_model(
    model: ModelSettings, system: System, backbone: Backbone, length: int, on_base: bool = False
) -> ModelSettings:
    """Reset what has no effect. A base has trained weights and a decoder, whatever its backbone."""
    spec, has_decoder = system.model.spec, backbone.has_decoder or on_base
    model = replace(model, kind=system.model.kind, pretrained=model.pretrained or on_base)
    # What shapes the input is in the key of the data.
    used = {*SHARED, *spec.settings} - {"prompt", "linearizer", *spec.idle(model)}
    if backbone.family.is_causal:
        used -= {"long_input", "window_tokens"}
    if not has_decoder:
        used |= {*OF_NEW_DECODERS}
    if model.freeze:
        used.discard("lora_rank")
    if not model.window:
        fits = backbone.positions is None or length <= backbone.positions
        used.discard("window_tokens")
        if fits or not model.pretrained:
            used.discard("long_input")
    if not (model.pretrained and has_decoder) or backbone.family.is_causal:
        used.discard("graph_start")
    kept: dict[str, Any] = {"graph_start": "plain"} | {name: getattr(model, name) for name in used}
    return ModelSettings(**kept, options=system.model.options)


def is_prompted(
    experiment: Experiment, system: System, backbone: Backbone, *, writes_graphs: bool
) -> bool:
    """Tell whether an arm is a pretrained model as it is. `writes_graphs` is of its study."""
    model = experiment.model
    is_whole = backbone.has_decoder and not model.encoder_layers and model.long_input != "random"
    has_new_weights = system.model.spec.has_graph_modules or system.model.code
    takes_prompts = backbone.family.is_causal or writes_graphs
    is_untrained = experiment.train.steps == 0 and model.pretrained
    return is_untrained and takes_prompts and is_whole and not has_new_weights


def canonical_augmentation(graph: Augmentation, spec: ModelSpec) -> Augmentation:
    idle = {"shortcut_edges"} if graph.edges in ("complete", "none") else set()
    return Augmentation(**{key: getattr(graph, key) for key in {*spec.augmentation} - idle})


def is_control(graph: Augmentation) -> bool:
    return graph.nodes == "random" or graph.edges in ("shuffled", "none")


def prompt_for(model: ModelSettings, backbone: Backbone) -> str:
    """Find the prompt, which belongs to the truncation's key and not to the model's."""
    if model.prompt is not None:
        return model.prompt
    return backbone.family.prompt if model.pretrained else ""


def check_fit(run: ResolvedConfig, system: System, backbone: Backbone, *, on_base: bool) -> None:
    """Refuse settings that the backbone cannot work with."""
    model = run.experiment.model
    faults = (
        _base_faults(model, backbone, on_base=on_base),
        _causal_faults(run.experiment, system, backbone) if backbone.family.is_causal else (),
        _faults(run.experiment, system, backbone),
    )
    for key, fault in chain(*faults):
        raise InputError(f"{run.origin(key)}: {key} {fault}")


def _base_faults(
    model: ModelSettings, backbone: Backbone, *, on_base: bool
) -> Iterator[tuple[str, str]]:
    """Check what a base is trained from, or what is frozen without one."""
    saved = backbone.trained
    if saved and (on_base or model.freeze) and MODELS[saved["settings"]["kind"]].has_graph_modules:
        why = "has graph modules, so it can be neither a base nor frozen"
        yield "model.backbone", f"is {backbone.name}, which {why}. Give a model without a graph."
    has_summariser = model.pretrained and (backbone.has_decoder or not backbone.version)
    if model.freeze and not (on_base or has_summariser):
        yield "model.freeze", "would leave the decoder random. Train one first, with sweep.base."


def _causal_faults(
    experiment: Experiment, system: System, backbone: Backbone
) -> Iterator[tuple[str, str]]:
    model, lacks = experiment.model, f"but {backbone.name} is a causal model, and has no encoder."
    if system.model.code or not system.model.spec.causal_network:
        kinds = ", ".join(kind for kind, spec in MODELS.items() if spec.causal_network)
        yield "model.kind", f"is {model.kind.rpartition(':')[2]}, {lacks} Use one of {kinds}."
    if model.window:
        yield "model.long_input", f"is windows, {lacks}"
    if model.encoder_layers:
        yield "model.encoder_layers", f"is set, {lacks}"
    if experiment.train.steps == 0 and system.model.spec.has_graph_modules:
        why = "would change nothing until they are trained. To prompt with a graph, use linearized."
        yield "train.steps", f"is 0, but the modules of model.kind {model.kind} {why}"


def _faults(
    experiment: Experiment, system: System, backbone: Backbone
) -> Iterator[tuple[str, str]]:
    lengths = {
        "data.max_target_tokens": experiment.data.max_target_tokens,
        "decode.max_length": experiment.decode.max_length,
    }
    for key, length in lengths.items():
        if (longest := backbone.longest_summary) and length > longest:
            yield key, f"is {length}, but {backbone.name} writes {longest} tokens at most."
    if experiment.train.precision == "fp16" and not backbone.family.fits_fp16:
        why = f"in which a {backbone.model_type} model such as {backbone.name} overflows"
        yield "train.precision", f"is fp16, {why}. Use bf16, fp32 or auto."
    if saved := backbone.trained:
        trained, code = saved["settings"], system.model.code
        if (subclass := saved.get("subclass")) and subclass != (code and code.load().__name__):
            remedy = "Name that class, or leave model.kind out and pass --trust-code."
            yield "model.kind", f"is not {subclass}, which {backbone.name} was trained as. {remedy}"
        asked = asdict(experiment.model) | {"kind": system.model.kind}
        for name in MODELS[trained["kind"]].fixed:
            if asked[name] != trained[name]:
                stored = f"{backbone.name} was trained with {trained[name]}"
                yield f"model.{name}", f"is {asked[name]}, but {stored}. Use the same."
        if (
            trained["kind"] == asked["kind"]
            and bool(saved["inventory"]) != system.needs_definitions
        ):
            why = f"{backbone.name} was trained {'with' if saved['inventory'] else 'without'} them"
            gives = "no frames" if saved["inventory"] else "frames"
            yield "graph.builder", f"gives {gives}, but {why}. Use the same."

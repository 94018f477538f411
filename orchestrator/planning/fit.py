"""Whether a backbone can do what an experiment asks of it."""

from collections.abc import Iterator
from dataclasses import asdict

from nets.models.specs import MODELS
from orchestrator.components.system import System
from orchestrator.config.schema import Experiment
from orchestrator.config.typed import ResolvedConfig
from orchestrator.errors import InputError
from orchestrator.resources.backbones import Backbone


def check_fit(run: ResolvedConfig, system: System, backbone: Backbone) -> None:
    for key, fault in _faults(run.experiment, system, backbone):
        raise InputError(f"{run.origin(key)}: {key} {fault}")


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
        ours = asdict(experiment.model) | {"kind": system.model.kind}
        for name in MODELS[trained["kind"]].fixed.split():
            if ours[name] != trained[name]:
                theirs = f"{backbone.name} was trained with {trained[name]}"
                yield f"model.{name}", f"is {ours[name]}, but {theirs}. Use the same."
        if trained["kind"] == ours["kind"] and bool(saved["inventory"]) != system.needs_definitions:
            why = f"{backbone.name} was trained with{'out' * system.needs_definitions} them"
            gives = "no frames" if saved["inventory"] else "frames"
            yield "graph.builder", f"gives {gives}, but {why}. Use the same."

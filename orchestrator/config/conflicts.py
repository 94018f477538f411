"""Reject values that are each allowed, but not together."""

from collections.abc import Iterator

from orchestrator.config.schema import Experiment
from orchestrator.config.typed import ResolvedConfig
from orchestrator.errors import InputError


def check_conflicts(run: ResolvedConfig) -> None:
    if run.experiment.graph.frame_model and ("graph", "frame_parser") not in run.given:
        raise InputError(
            f"{run.origin('graph.frame_model')}: graph.frame_model is for the neural frame parser. "
            "Add graph.frame_parser: neural."
        )
    for key, message in _conflicts(run.experiment):
        raise InputError(f"{run.origin(key)}: {message}")


def _conflicts(experiment: Experiment) -> Iterator[tuple[str, str]]:
    """Yield the key to blame and the message for each conflict."""
    train, decode = experiment.train, experiment.decode
    if (train.workers or 1) > train.batch_size:
        sizes = f"{train.workers}, more than the {train.batch_size} examples"
        yield "train.workers", f"train.workers is {sizes} of train.batch_size."
    gpus = experiment.resources.train.gpus
    if gpus and gpus < 1 and train.workers != 1:
        yield (
            "resources.train.gpus",
            (
                f"resources.train.gpus is {gpus:g}, but NCCL refuses two workers of one training "
                "on one GPU. Set it to 1 or, for several trials to share a GPU, set train.workers "
                "to 1."
            ),
        )
    if experiment.model.lora_rank and not experiment.model.pretrained:
        yield (
            "model.lora_rank",
            "model.lora_rank needs model.pretrained, or it adapts random weights.",
        )
    for name in "lora_rank", "freeze":
        if getattr(experiment.model, name) and experiment.model.long_input == "random":
            why = f"would stay random, since model.{name} freezes them. Use copy or windows."
            yield "model.long_input", f"model.long_input is random, and the new positions {why}"
    rates = [train.pretrained.learning_rate, train.new.learning_rate]
    if train.schedule == "noam" and None in rates:
        keys = "train.pretrained.learning_rate and train.new.learning_rate"
        yield "train.schedule", f"the noam schedule needs {keys}."
    if decode.min_length > decode.max_length:
        lengths = f"{decode.min_length}, more than decode.max_length, {decode.max_length}"
        yield "decode.min_length", f"decode.min_length is {lengths}."

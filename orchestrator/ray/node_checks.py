"""The checks of `bassline doctor`. Each returns a line of detail, or raises."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from nets.data.examples import Encoded, Graph
from nets.settings import Augmentation, DecodeSettings, ModelSettings, TrainSettings
from nets.training.schedule import with_defaults
from orchestrator.components.parsers.guarded import GuardedParser
from orchestrator.components.parsers.spec import ParserSpec
from orchestrator.config.secrets import redacted
from orchestrator.errors import InputError, StageError
from orchestrator.stages.train import Train

if TYPE_CHECKING:
    from nets.models.summariser import Summariser

# Appended to errors from libraries. bassline's errors name their own remedies.
REMEDIES = {
    "cluster": "Check RAY_ADDRESS, and that every node has this version of bassline.",
    "storage": "Check the path or bucket, and that this node has the right to write there.",
    "tracking": "Check tracking_uri, and the credentials of the server and of its artifact store.",
    "parser": "Check graph.parser_model, and that it is the same on every node.",
    "gpu": "Check that `nvidia-smi` works there.",
    "step": "Check train.precision, resources.scatter, and the packages on this node.",
    "all-reduce": "Let the nodes reach each other on all ports, and name their interface in "
    "NCCL_SOCKET_IFNAME and GLOO_SOCKET_IFNAME. NCCL_DEBUG=INFO says more.",
}
_SENTENCE = "The council sold the mill."


@dataclass(frozen=True)
class CheckResult:
    """One line of the doctor's output."""

    check: str
    node: str
    ok: bool
    detail: str  # for a failure, the error and its remedy


def attempt(check: str, node: str, action: Callable[[], str]) -> CheckResult:
    """Run a check, and turn any exception into a failed result."""
    try:
        return CheckResult(check, node, True, redacted(action()))
    except Exception as error:  # noqa: BLE001  (finding faults is the point)
        message = " ".join(str(error).split())[:600]
        if not isinstance(error, InputError | StageError):
            message = f"{type(error).__name__}: {message.rstrip('.')}. {REMEDIES[check]}"
        return CheckResult(check, node, False, redacted(message))


def check_parser(parser: ParserSpec) -> str:
    parser.check_needs()
    parse = GuardedParser(parser, timeout=120).parse_one(_SENTENCE)
    # A treebank has only its own sentences.
    if isinstance(parse, str) and (parser.name, parse) != ("conllu", "refused"):
        raise RuntimeError(f"{parser.name} {parse} on a short sentence")
    return f"{parser.name} works"


def check_step(stage: Train | None) -> str:
    """Take a training step on the longest source, and decode. With no stage, use a small BASS."""
    from nets.data.budget import TooLargeError
    from nets.devices import best_device, peak_bytes
    from nets.generation.search import generate
    from nets.training.trainer import Trainer

    model, device = _model_of(stage) if stage else _small_model(), best_device()
    settings = replace(stage.settings, steps=1, epochs=None) if stage else TrainSettings(1)
    settings = with_defaults(settings, model.architecture.encoder["model_type"], 1)
    length, target_length = (
        (stage.data.longest_input, stage.data.target_length) if stage else (64, 8)
    )
    examples = [_example(length, target_length, vocab_size=model.architecture.decoder.vocabulary)]
    trainer = Trainer(model, set(), settings, device)
    started = time.monotonic()
    try:
        if not (stage and stage.is_frozen_whole):
            trainer.update(1, trainer.micro_batches(examples))
    except TooLargeError as error:
        raise StageError(str(error)) from None
    seconds = time.monotonic() - started
    generate(model.eval(), examples, DecodeSettings(max_length=4), trainer.precision)
    return (
        f"{length:,} tokens in {trainer.precision} on {device.type}: {seconds:.1f} s, "
        f"{peak_bytes(device) / 1e9:.1f} GB"
    )


def check_all_reduce() -> None:
    """Sum a tensor over the workers. All of them call this together."""
    import torch
    from torch import distributed as dist

    from nets.devices import best_device

    workers = dist.get_world_size()
    total = torch.full((1 << 22,), dist.get_rank() + 1.0, device=best_device())
    dist.all_reduce(total)
    if not total.eq(workers * (workers + 1) / 2).all():
        raise RuntimeError("the workers' sum is wrong")


def _model_of(stage: Train) -> "Summariser":
    from nets.modules.scatter import use_backend

    use_backend(stage.scatter)
    return stage.untrained_model()


def _small_model() -> "Summariser":
    from transformers import T5Config

    from nets.models.starting import random_model

    config = T5Config(vocab_size=100, d_model=64, d_ff=128, num_layers=1, decoder_start_token_id=0)
    return random_model(config, ModelSettings(feed_forward=128), Augmentation(), 64)


def _example(length: int, target_length: int, vocab_size: int) -> Encoded:
    """Make up a source whose graph is a chain, with a node on every fifth token."""
    nodes = np.arange(length // 5)
    edges, zeros = np.stack([nodes[:-1], nodes[1:]], axis=1), np.zeros_like(nodes)
    graph = Graph(len(nodes), nodes, 5 * nodes, zeros + 1.0, edges, zeros[1:], nodes // 4)
    tokens = np.arange(vocab_size // 2, vocab_size)[:50]  # special tokens usually come first
    return Encoded(np.resize(tokens, length), np.resize(tokens, target_length), graph)

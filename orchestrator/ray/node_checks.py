"""The checks of `bassline doctor`. Each returns what it found, or raises what is wrong."""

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
    from nets.models.seq2seq import Seq2Seq

# For an error that is not bassline's own, and so names none.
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
class Finding:
    check: str
    node: str
    ok: bool
    detail: str  # of a failure, with its remedy


def attempt(check: str, node: str, action: Callable[[], str]) -> Finding:
    try:
        return Finding(check, node, True, redacted(action()))
    except Exception as error:  # noqa: BLE001  (finding faults is the point)
        said = " ".join(str(error).split())[:600]
        if not isinstance(error, InputError | StageError):
            said = f"{type(error).__name__}: {said.rstrip('.')}. {REMEDIES[check]}"
        return Finding(check, node, False, redacted(said))


def check_parser(parser: ParserSpec) -> str:
    parser.check_needs()
    parse = GuardedParser(parser, timeout=120).parse_one(_SENTENCE)
    # A treebank has only its own sentences.
    if isinstance(parse, str) and (parser.name, parse) != ("conllu", "refused"):
        raise RuntimeError(f"{parser.name} {parse} on a short sentence")
    return f"{parser.name} works"


def check_step(stage: Train | None) -> str:
    """Update a trial's model on its longest source, and decode. With no trial, a small BASS."""
    from nets.data.budget import TooLargeError
    from nets.devices import best_device, peak_bytes
    from nets.generation.search import generate
    from nets.training.trainer import Trainer

    model, device = _model_of(stage) if stage else _small_model(), best_device()
    settings = replace(stage.settings, steps=1, epochs=None) if stage else TrainSettings(1)
    settings = with_defaults(settings, model.architecture.encoder["model_type"], 1)
    length, written = (stage.data.cut.length, stage.data.target_length) if stage else (64, 8)
    examples = [_example(length, written, vocabulary=model.architecture.encoder["vocab_size"])]
    trainer = Trainer(model, set(), settings, device)
    started = time.monotonic()
    try:
        trainer.update(1, trainer.micro_batches(examples))
    except TooLargeError as error:
        raise StageError(str(error)) from None
    took = time.monotonic() - started
    generate(model.eval(), examples, DecodeSettings(max_length=4), trainer.precision)
    return (
        f"{length:,} tokens in {trainer.precision} on {device.type}: {took:.1f} s, "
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


def _model_of(stage: Train) -> "Seq2Seq":
    from nets.modules.scatter import use_backend

    use_backend(stage.scatter)
    return stage.untrained_model()


def _small_model() -> "Seq2Seq":
    from transformers import T5Config

    from nets.models.folder import random_model

    config = T5Config(vocab_size=100, d_model=64, d_ff=128, num_layers=1, decoder_start_token_id=0)
    return random_model(config, ModelSettings(feed_forward=128), Augmentation(), 64)


def _example(length: int, written: int, vocabulary: int) -> Encoded:
    """Make up a source whose graph is a chain, with a node on every fifth token."""
    nodes = np.arange(length // 5)
    edges, zeros = np.stack([nodes[:-1], nodes[1:]], axis=1), np.zeros_like(nodes)
    graph = Graph(len(nodes), nodes, 5 * nodes, zeros + 1.0, edges, zeros[1:], nodes // 4)
    tokens = np.arange(vocabulary // 2, vocabulary)[:50]  # special tokens usually come first
    return Encoded(np.resize(tokens, length), np.resize(tokens, written), graph)

"""Random examples and tiny models for the tests of `nets`."""

from copy import deepcopy
from dataclasses import replace

import numpy as np
import torch

from nets.data.examples import Encoded, Graph, Inventory
from nets.models.starting import start_model
from nets.settings import Augmentation, ModelSettings, Rate, TrainSettings
from nets.training.schedule import with_defaults
from nets.training.trainer import Trainer

CPU = torch.device("cpu")
INVENTORY = Inventory(edge_types=3, frames=5, labels=20, width=12)
# Each family and each kind of model, with each way to start and to take long inputs.
MODEL_CASES = [
    ("bart", {}),
    ("pegasus", {"graph_start": "plain"}),
    ("t5", {"long_input": "windows", "window_tokens": 12}),
    ("flan-t5", {"kind": "seq2seq"}),
    ("bart", {"kind": "dgabs", "graph_update": "relu"}),
    ("roberta", {}),
    ("bert", {"kind": "dgabs"}),
]
CAUSAL_CASES = [("llama", {"lora_rank": 2}), ("qwen2", {"kind": "seq2seq"}), ("gpt2", {})]


def graph_of(phrases, edges):
    """`phrases[node]` is a list of phrases, each a list of token positions."""
    links = [
        (node, token, 1 / (len(phrase) * len(node_phrases)))
        for node, node_phrases in enumerate(phrases)
        for phrase in node_phrases
        for token in phrase
    ]
    nodes, tokens, weights = np.array(links).reshape(-1, 3).T
    edges = np.array(edges, dtype=np.int32).reshape(-1, 2)
    zeros = np.zeros(len(edges) + len(phrases), np.int32)
    return Graph(
        len(phrases), nodes.astype(np.int32), tokens.astype(np.int32), weights, edges,
        zeros[: len(edges)], zeros[: len(phrases)],
    )  # fmt: skip


def random_phrases(rng, length, size):
    def phrase():
        start = int(rng.integers(1, length - 1))
        return list(range(start, min(start + int(rng.integers(1, 4)), length - 1)))

    return [[phrase() for _ in range(rng.integers(1, 4))] for _ in range(size)]


def random_graph(rng, length, size):
    edges = [(int(rng.integers(node)), node) for node in range(1, size) if rng.random() < 0.85]
    return graph_of(random_phrases(rng, length, size), edges)


def random_frames(rng, length, size):
    """Sentences of up to four nodes. The last node is a root, which covers no word."""
    drawn = random_phrases(rng, length, size)
    phrases = [drawn[node][:1] if node < size - 1 else [] for node in range(size)]
    edges = [(int(rng.integers(node - node % 4, node)), node) for node in range(size) if node % 4]
    return replace(
        graph_of(phrases, edges),
        edge_types=rng.integers(INVENTORY.edge_types, size=len(edges)),
        sentences=np.arange(size) // 4 * 2,
        labels=rng.integers(1, INVENTORY.labels, size) * (np.arange(size) < size - 1),
    )


def random_examples(lengths=(21, 9, 14, 30), seed=0, graph=random_graph):
    """Sources and targets of unequal lengths. The second has an empty graph."""
    rng = np.random.default_rng(seed)
    return [
        Encoded(
            rng.integers(5, 100, length),
            rng.integers(5, 100, 2 + min(length, 60) // 2),
            graph(rng, length, 0 if index == 1 else length // 3),
        )
        for index, length in enumerate(lengths)
    ]


def short_targets(examples):
    """Keep 3 tokens of the first target, 4 of the second and so on, which 50 steps memorise."""
    return [replace(e, target=e.target[: 3 + index]) for index, e in enumerate(examples)]


_STARTED = {}


def tiny_model(folder, *, length=64, augmentation=None, **settings):
    """Return a new model in eval mode, and the names of its pretrained weights.

    Copying a model takes a tenth of the time of starting one, so each is started once. Torch's
    generator is left as starting it leaves it, so no test depends on those that ran before.
    """
    settings = ModelSettings(**{"feed_forward": 48, "decoder_layers": 2, "dropout": 0.0} | settings)
    arguments = folder, settings, augmentation or Augmentation(), length
    key = repr(arguments)
    if key not in _STARTED:
        model, pretrained = start_model(*arguments, 1, INVENTORY)
        if hasattr(model, "definitions"):
            model.definitions.normal_(generator=torch.Generator().manual_seed(0))
        _STARTED[key] = model.eval(), pretrained, torch.get_rng_state()
    model, pretrained, rng_state = deepcopy(_STARTED[key])
    torch.set_rng_state(rng_state)
    return model, pretrained


def transformers_inputs(family, source):
    """As transformers' documentation calls each family for summarisation."""
    inputs = {"input_ids": source.ids, "attention_mask": source.mask.long()}
    if family == "led":
        inputs["global_attention_mask"] = (source.mask.cumsum(dim=1) == 1).long()
    return inputs


def examples_for(model):
    frames = model.architecture.settings.kind == "dgabs"
    return random_examples(graph=random_frames if frames else random_graph)


def trainer_of(model, pretrained, device=CPU, /, **settings):
    defaults = {"steps": 6, "precision": "fp32", "pretrained": Rate(1e-2), "new": Rate(1e-2)}
    settings = with_defaults(TrainSettings(**defaults | settings), "bart", 0)
    return Trainer(model, pretrained, settings, device)


def with_open_graph_branch(model):
    """As if trained: the graph reaches the logits."""
    for name, weight in model.named_parameters():
        if name.endswith("fuse.weight"):
            torch.nn.init.normal_(weight, std=0.3)
        elif name.endswith("graph_gate.weight"):
            torch.nn.init.normal_(weight, std=0.01)
    return model


def with_room_for(model, tokens):
    """As on a GPU that holds so many source tokens. It fails late: in the backward pass, if any."""

    def fail(*_):
        raise torch.OutOfMemoryError

    def check(encoder, inputs, output):
        states = output.last_hidden_state
        if states.shape[:2].numel() > tokens:
            states.register_hook(fail) if states.requires_grad else fail()

    return model.encoder.register_forward_hook(check)


class OneShard:
    def __init__(self, examples):
        self.examples, self.sizes = examples, [len(examples)]

    def shard(self, index):
        return self.examples

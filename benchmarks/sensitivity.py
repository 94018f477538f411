"""How much of what a graph that holds the answer has to give, each model takes up by default.

The floor is the model with no graph. The ceiling is that model with the oracle's words marked in
its encoder's embeddings, where all its pretrained layers can act on them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice, product
from pathlib import Path
from statistics import fmean

import torch

from benchmarks import Tables
from benchmarks.speed.texts import backbone_folder
from graphs import Document
from nets.data.batches import Batch
from nets.data.examples import Encoded
from nets.data.padding import Padded
from nets.data.tokenizer import Tokenizer
from nets.devices import best_device
from nets.models.folder import start_model
from nets.models.seq2seq import Architecture, Seq2Seq
from nets.modules.memory import Memory
from nets.settings import Augmentation, ModelSettings, TrainSettings
from nets.training.loop import Progress, fit
from nets.training.schedule import with_defaults
from nets.training.trainer import Trainer
from orchestrator.components.builders import GraphSource, OracleBuilder
from orchestrator.components.builders.alignment import aligned
from orchestrator.config.data import Source
from orchestrator.config.schema import GraphSettings
from orchestrator.corpora.corpus import pick, splits_of
from orchestrator.resources.backbones import find_backbone

VALIDATION_EXAMPLES, TARGET_TOKENS = 160, 48
# The mark's size, in sizes of an embedding, is this many times its weights'. Of 30, 300 and 1,000,
# it gave the lowest loss.
MARK_GAIN = 300


@dataclass(frozen=True)
class Probe:
    backbone: str
    corpus: str
    tokens: int
    steps: int
    batch_size: int
    lora_rank: int | None = None


REUTERS = Probe("google-t5/t5-small", "reuters://", 64, 70, 16)


def measure(data: Path | None) -> Tables:
    """The defaults were chosen on Reuters, with seed 0 and a quarter of this training."""
    return {"t5-small on Reuters, three seeds": shares(REUTERS, seeds=(1, 2, 3))}


def confirm(data: Path) -> Tables:
    """The rate of BASS's fusion was chosen on SciTLDR, and nothing on NeuS."""
    return {
        f"bart-base on {corpus}, one seed": shares(
            Probe("facebook/bart-base", str(data / corpus), 64, 40, 8), [seed]
        )
        for corpus, seed in (("scitldr", 1), ("neus", 2))
    }


def with_lora(data: Path) -> Tables:
    """The positive control against no graph, with the backbone frozen."""
    probe = Probe("facebook/bart-base", str(data / "scitldr"), 64, 40, 8, lora_rank=8)
    floor, seen = (loss(probe, kind, "parsed", 1) for kind in ("seq2seq", "bass"))
    rows = {"no graph": {"loss": floor}, "bass, oracle": {"loss": seen, "change": seen - floor}}
    return {"bart-base with LoRA on SciTLDR, one seed": rows}


def shares(probe: Probe, seeds: Sequence[int]) -> dict[str, dict[str, float]]:
    arms = {"no graph": ("seq2seq", "parsed"), "marked embeddings": ("marked", "parsed")}
    for kind in "bass", "dgabs":
        arms |= {f"{kind}, oracle": (kind, "parsed"), f"{kind}, random nodes": (kind, "random")}
    found: dict[str, list[float]] = {name: [] for name in arms}
    for seed, name in product(seeds, arms):
        found[name].append(loss(probe, *arms[name], seed))
        print(f"{name}, seed {seed}: {found[name][-1]:.4f}", flush=True)
    losses = {name: fmean(own) for name, own in found.items()}
    floor, ceiling = losses["no graph"], losses["marked embeddings"]
    return {
        name: {
            "loss": own,
            "change": own - floor,
            "closed %": 100 * (floor - own) / (floor - ceiling),
        }
        for name, own in losses.items()
    }


def loss(probe: Probe, kind: str, nodes: str, seed: int) -> float:
    """Train with default settings, and give the validation loss at the end."""
    backbone, marked = find_backbone(probe.backbone, download=True), kind == "marked"
    model, pretrained = start_model(
        backbone_folder(probe.backbone),
        ModelSettings("seq2seq" if marked else kind, probe.backbone, lora_rank=probe.lora_rank),
        Augmentation(nodes),  # type: ignore[arg-type]
        probe.tokens,
        seed,
        subclass=Marked if marked else None,
    )
    train, validation = _split(probe, "train"), _split(probe, "validation")
    settings = TrainSettings(probe.steps, batch_size=probe.batch_size, validate_every=probe.steps)
    settings = with_defaults(settings, backbone.model_type, sum(train.sizes), probe.lora_rank)
    progress = Progress(probe.steps)
    for _ in fit(Trainer(model, pretrained, settings, best_device()), train, validation, progress):
        pass
    return progress.validation[-1][1]


class Marked(Seq2Seq):
    """Adds one learned vector, zero at first, to the embedding of each word that a node covers."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__(architecture)
        self.mark = torch.nn.Parameter(torch.zeros(architecture.decoder.layer.width))

    def collate(self, examples: Sequence[Encoded]) -> Batch:
        batch = super().collate(examples)
        marks = torch.zeros_like(batch.source.ids)
        for row, example in zip(marks, examples, strict=True):
            row[example.graph.tokens.tolist() if example.graph else []] = 1
        return replace(batch, graph=replace(batch.source, ids=marks))

    def encode(self, batch: Batch) -> Memory:
        marks = batch.graph
        assert isinstance(marks, Padded)

        def add_marks(_: object, __: object, embedded: torch.Tensor) -> torch.Tensor:
            size = MARK_GAIN * embedded.detach().square().mean().sqrt()
            return embedded + marks.ids[..., None] * (size * self.mark)

        with self.encoder.get_input_embeddings().register_forward_hook(add_marks):
            return super().encode(batch)


@dataclass
class _OneShard:
    examples: list[Encoded]
    sizes: list[int]

    def shard(self, index: int) -> list[Encoded]:
        return self.examples


@cache
def _split(probe: Probe, name: str) -> _OneShard:
    count = probe.steps * probe.batch_size if name == "train" else VALIDATION_EXAMPLES
    corpus = pick(splits_of(Source(path=[probe.corpus])), name, name)
    tokenizer, builder = Tokenizer(backbone_folder(probe.backbone)), OracleBuilder(GraphSettings())
    prompt, found = find_backbone(probe.backbone, download=True).family.prompt, []
    for example in islice(corpus.examples(references=True), count):
        source, reference = (
            tokenizer.source(example.documents, probe.tokens, prompt),
            example.summaries[0],
        )
        documents = [
            Document(text, [], cut)
            for text, cut in zip(example.documents, source.cuts, strict=False)
        ]
        graph = aligned(builder.build(GraphSource("", documents, reference=reference)), source)
        found.append(Encoded(source.ids, tokenizer.target(reference)[:TARGET_TOKENS], graph))
    return _OneShard(found, [len(found)])

"""Small trainings on real text, in this process, for the benchmarks of what a model learns."""

from dataclasses import dataclass
from functools import cache
from itertools import islice

from benchmarks.speed.texts import tokenizer
from graphs import Document
from nets.data.examples import Encoded
from nets.devices import best_device
from nets.models.summariser import Summariser
from nets.settings import TrainSettings
from nets.training.loop import Progress, fit
from nets.training.schedule import with_defaults
from nets.training.trainer import Trainer
from orchestrator.components.backbones import find_backbone
from orchestrator.components.builders import GraphBuilder, GraphSource
from orchestrator.components.builders.model_graphs import aligned
from orchestrator.config.data import Source
from orchestrator.data.corpus import pick, splits_of
from orchestrator.data.example import Example

TARGET_TOKENS = 48


@dataclass(frozen=True)
class Probe:
    backbone: str
    corpus: tuple[str, ...]  # several are joined
    tokens: int
    steps: int
    batch_size: int
    lora_rank: int | None = None


@cache
def first_examples(probe: Probe, split: str, count: int) -> list[Example]:
    corpus = pick(splits_of(Source(path=[*probe.corpus])), split, split)
    return list(islice(corpus.examples(references=True), count))


def encoded(probe: Probe, examples: list[Example], builder: GraphBuilder) -> list[Encoded]:
    """Tokenize examples, and build their graphs with a builder that needs no parser."""
    subwords = tokenizer(probe.backbone)
    prompt, rows = find_backbone(probe.backbone, download=True).family.prompt, []
    for example in examples:
        source = subwords.source(example.documents, probe.tokens, prompt)
        documents = [
            Document(text, [], cut)
            for text, cut in zip(example.documents, source.cuts, strict=False)
        ]
        reference = example.summaries[0]
        graph = aligned(builder.build(GraphSource("", documents, reference=reference)), source)
        rows.append(
            Encoded(source.ids, subwords.target(reference)[:TARGET_TOKENS], graph, source.trailing)
        )
    return rows


def train(
    model: Summariser,
    pretrained: set[str],
    settings: TrainSettings,
    examples: list[Encoded],
    validation: list[Encoded] | None = None,
) -> Progress:
    """Train with the default of every setting that is not given."""
    architecture = model.architecture
    family, lora_rank = architecture.encoder["model_type"], architecture.settings.lora_rank
    settings = with_defaults(settings, family, len(examples), lora_rank)
    progress, trainer = (
        Progress(settings.steps or 0),
        Trainer(model, pretrained, settings, best_device()),
    )
    validation_shards = _OneShard(validation) if validation else None
    for _ in fit(trainer, _OneShard(examples), validation_shards, progress):
        pass
    return progress


class _OneShard:
    def __init__(self, examples: list[Encoded]) -> None:
        self.examples, self.sizes = examples, [len(examples)]

    def shard(self, index: int) -> list[Encoded]:
        return self.examples

"""Real examples, parsed and encoded as the pipeline does it."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from benchmarks.inputs import records
from nets.backbones.tokenizers import load_tokenizer
from nets.data.examples import Encoded
from nets.data.tokenizer import Tokenizer
from orchestrator.components.backbones import find_backbone
from orchestrator.components.builders import SemanticBuilder
from orchestrator.components.builders.model_graphs import aligned
from orchestrator.config.schema import GraphSettings


def backbone_folder(name: str) -> Path:
    with find_backbone(name, download=True).reading() as folder:
        return folder


@cache
def tokenizer(backbone: str) -> Tokenizer:
    return load_tokenizer(backbone_folder(backbone))


def encoded(
    documents: Sequence[str], summary: str, length: int, target: int, backbone: str
) -> Encoded:
    source, builder = (
        tokenizer(backbone).source(documents, length),
        SemanticBuilder(GraphSettings()),
    )
    graph = aligned(builder.graph_of(builder.parse(documents, source.cuts), ""), source)
    return Encoded(source.ids, tokenizer(backbone).target(summary)[:target], graph)


def proposals(data: Path, length: int, number: int, target: int, backbone: str) -> list[Encoded]:
    """Encode the first proposals that fill the longest source and the target, at any `length`."""
    examples: list[Encoded] = []
    for record in records(data, "peps", "train"):
        documents, summary = record["documents"], record["summaries"][0]
        fills = tokenizer(backbone).source(documents, max(length, 3000)).truncated
        if fills and len(tokenizer(backbone).target(summary)) >= target:
            examples.append(encoded(documents, summary, length, target, backbone))
        if len(examples) == number:
            return examples
    raise ValueError(f"{data} has fewer than {number} proposals of {length} tokens.")

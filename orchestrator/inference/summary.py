"""A summary, with what the model lacked when it wrote it."""

from dataclasses import dataclass

from orchestrator.inference.truncation import TruncationInfo

EMPTY_GRAPH = "The graph is empty, so the model wrote the summary from the text alone."


@dataclass(frozen=True)
class Summary:
    text: str
    truncation: TruncationInfo | None  # None if the whole source was read
    empty_graph: bool  # whether a model with a graph got no nodes

"""A generated summary, and what the model did not get to see."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from nets.data.tokenizer import Source

EMPTY_GRAPH = "The graph is empty, so the model wrote the summary from the text alone."


@dataclass(frozen=True)
class TruncationInfo:
    """How much of a source that was too long the model has read."""

    tokens_read: int
    words_read: int
    words: int

    def __str__(self) -> str:
        return (
            f"The source is cut: the model read {self.words_read:,} of its {self.words:,} words "
            f"({100 * self.words_read // max(self.words, 1)}%), as {self.tokens_read:,} tokens."
        )


@dataclass(frozen=True)
class Summary:
    text: str
    truncation: TruncationInfo | None  # None if the whole source was read
    empty_graph: bool  # whether a model with a graph got no nodes
    new_types: tuple[str, ...] = ()  # of its graph's edges and nodes, that training lacked


def new_types_notice(names: Sequence[str]) -> str:
    more = f" and {len(names) - 3:,} more" if len(names) > 3 else ""
    shown = ", ".join(map(repr, names[:3]))
    return f"The model reads types that training lacked as having none: {shown}{more}."


def truncation_info(documents: Sequence[str], source: "Source") -> TruncationInfo | None:
    if not source.truncated:
        return None
    kept = (text[:end] for text, end in zip(documents, source.cuts, strict=False))
    return TruncationInfo(
        tokens_read=len(source.ids),
        words_read=sum(len(text.split()) for text in kept),
        words=sum(len(text.split()) for text in documents),
    )

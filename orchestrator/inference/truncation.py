"""How much of a long source a model has read."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from nets.data.tokenizer import Source


@dataclass(frozen=True)
class TruncationInfo:
    tokens_read: int
    words_read: int
    words: int

    def __str__(self) -> str:
        return (
            f"The source is cut: the model read {self.words_read:,} of its {self.words:,} words "
            f"({100 * self.words_read // max(self.words, 1)}%), as {self.tokens_read:,} tokens."
        )


def truncation_info(documents: Sequence[str], source: "Source") -> TruncationInfo | None:
    if not source.truncated:
        return None
    read = sum(len(text[:cut].split()) for text, cut in zip(documents, source.cuts, strict=False))
    return TruncationInfo(len(source.ids), read, sum(len(text.split()) for text in documents))

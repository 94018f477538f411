"""The ways in which the literature computes ROUGE."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class RougeProtocol:
    """The settings that differ between published ROUGE scores."""

    measure: Literal["f1", "recall"]
    references: Literal["best", "pooled"]
    stemmer: Literal["nltk", "rouge155"]
    byte_limit: int | None = None


ROUGE_PROTOCOLS = {
    "default": RougeProtocol("f1", "best", "nltk"),  # Google's rouge-score
    "gigaword": RougeProtocol("f1", "pooled", "rouge155"),  # ROUGE-1.5.5 -m -n 2 -w 1.2
    "duc2004": RougeProtocol("recall", "pooled", "rouge155", byte_limit=75),  # the same with -b 75
}

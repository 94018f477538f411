"""Truncate a source to the tokens that a model reads."""

from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from nets.data.prompts import has_braces
from orchestrator.components.backbones import Backbone
from orchestrator.data.example import Example
from orchestrator.store.fingerprints import fingerprint

if TYPE_CHECKING:
    from nets.data.tokenizer import Source, Tokenizer


@dataclass(frozen=True)
class Truncation:
    backbone: Backbone
    length: int
    prompt: str
    even: bool = False

    @property
    def key(self) -> str:
        parts = self.backbone.key, self.length, self.prompt, self.even
        return fingerprint(*parts, "filled in") if has_braces(self.prompt) else fingerprint(*parts)

    def source(self, example: Example, graph: str | None = None) -> "Source":
        tokenizer, documents = tokenizer_of(self.backbone), example.documents
        return tokenizer.source(documents, self.length, self.prompt, even=self.even, graph=graph)


@cache
def tokenizer_of(backbone: Backbone) -> "Tokenizer":
    from nets.backbones.tokenizers import load_tokenizer

    with backbone.reading() as folder:
        return load_tokenizer(folder)

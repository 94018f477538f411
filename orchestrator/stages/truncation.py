"""Truncate a source to the tokens that a model reads."""

from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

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
        return fingerprint(self.backbone.key, self.length, self.prompt, self.even)

    def source(self, example: Example) -> "Source":
        tokenizer = tokenizer_of(self.backbone)
        return tokenizer.source(example.documents, self.length, self.prompt, even=self.even)


@cache
def tokenizer_of(backbone: Backbone) -> "Tokenizer":
    from nets.data.tokenizer import Tokenizer

    with backbone.reading() as folder:
        return Tokenizer(folder)

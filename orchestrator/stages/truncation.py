"""Where a source ends for a model."""

from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from orchestrator.corpora.example import Example
from orchestrator.resources.backbones import Backbone
from orchestrator.storage.fingerprints import fingerprint

if TYPE_CHECKING:
    from nets.data.tokenizer import Source, Subwords


@dataclass(frozen=True)
class Cut:
    backbone: Backbone
    length: int
    prompt: str
    even: bool = False

    @property
    def key(self) -> str:
        return fingerprint(self.backbone.key, self.length, self.prompt, self.even)

    def source(self, example: Example) -> "Source":
        subwords = subwords_of(self.backbone)
        return subwords.source(example.documents, self.length, self.prompt, even=self.even)


@cache
def subwords_of(backbone: Backbone) -> "Subwords":
    from nets.data.tokenizer import Subwords

    with backbone.reading() as folder:
        return Subwords(folder)

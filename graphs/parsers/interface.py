"""What every parser offers, and how it is chosen."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from graphs.annotation import Annotation


class ParserError(Exception):
    """A parser cannot be set up as asked. The message says how to get what is missing."""


@dataclass(frozen=True)
class ParserSettings:
    name: str  # spacy | stanza | corenlp | conllu
    model: str = ""
    coreference: bool = False  # run the parser's own
    gpu: bool = False


class Parser(Protocol):
    def parse(self, texts: Sequence[str]) -> list[Annotation | None]:
        """Parse each block into an annotation, or None if it fails to parse."""

    def close(self) -> None:
        """Release the servers and files that the parser holds."""

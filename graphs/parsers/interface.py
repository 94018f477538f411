"""The parsers' interface, settings and errors."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from graphs.annotation import Annotation


class ParserError(Exception):
    """A parser cannot be set up as asked. The message says how to get what is missing."""


class BlockError(Exception):
    """A parser has failed on one block, and may still parse the next. The message says why."""


@dataclass(frozen=True)
class ParserSettings:
    name: str  # spacy | stanza | corenlp | conllu
    model: str = ""
    coreference: bool = False  # run the parser's own coreference model
    gpu: bool = False
    java: str = "java"  # the program that runs CoreNLP


class Parser(Protocol):
    def parse(self, texts: Sequence[str]) -> list[Annotation | None]:
        """Parse each block into an annotation, or None if it fails to parse."""

    def close(self) -> None:
        """Release the processes and files that the parser holds."""

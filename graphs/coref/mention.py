"""The types of mentions and chains, shared by the sieve and the parsers' own coreference."""

from typing import NamedTuple

from graphs.tree import Word


class Mention(NamedTuple):
    """The words `start:end` of a cluster."""

    head: Word
    start: int
    end: int


Chain = list[Mention]  # two or more mentions of one thing, in text order

"""One sentence as the tagger takes it: tables of integers, with the lexicon's priors."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

SCALE = 100  # priors are logarithms, in hundredths
UNKNOWN = -1  # an answer that is not trained on
CATEGORIES = 64  # of each kind: tags, relations and slots

# Each table's fields. Words are counted in the sentence, and a span includes its `last`.
TABLES = {
    "subwords": ("id",),
    "words": ("subword", "tag", "relation", "head"),
    "candidates": ("first", "last", "head", "prior", "sightings", "answer"),
    "senses": ("candidate", "frame", "prior", "answer"),
    "predicates": ("first", "last", "head", "frame"),
    # `position` counts a predicate's roles. A `filled` role has the words `first` to `last`.
    "roles": ("predicate", "position", "label", "name", "core", "prior", "filled", "first", "last"),
    "phrases": ("predicate", "slot", "head", "first", "last"),
    "hints": ("phrase", "position", "prior"),
}


def table(name: str, rows: Sequence[Sequence[int]] | Sequence[int]) -> np.ndarray:
    """Make a record array, from rows or from their values in one run."""
    values = np.array(rows, np.int64).reshape(-1)
    return values.view([(field, np.int64) for field in TABLES[name]])


@dataclass(frozen=True, eq=False)
class Tagged:
    subwords: np.ndarray
    words: np.ndarray
    candidates: np.ndarray
    senses: np.ndarray
    predicates: np.ndarray
    roles: np.ndarray
    phrases: np.ndarray
    hints: np.ndarray

    @classmethod
    def from_columns(cls, columns: Mapping[str, Sequence[int]]) -> "Tagged":
        """Build the tables. One that is not given is empty."""
        return cls(**{name: table(name, columns.get(name, ())) for name in TABLES})

"""LexRank (Erkan and Radev, 2004): the sentences most like the rest of the source."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from orchestrator.scoring.rouge import stems

THRESHOLD = 0.1  # sentences are neighbours above this cosine
DAMPING = 0.85
_ITERATIONS = 150  # the error shrinks by DAMPING each time


def lexrank(sentences: Sequence[str], words: int) -> str:
    """Pick the most central sentences, in source order. The last chosen is cut to fit `words`."""
    chosen: dict[int, list[str]] = {}
    # Rounding lets ties fall to the earlier sentence on every machine.
    for index in np.argsort(-centrality(sentences).round(10), kind="stable"):
        if words <= 0:
            break
        if all(sentences[index] != sentences[other] for other in chosen):
            chosen[index] = sentences[index].split()[:words]
            words -= len(chosen[index])
    return " ".join(word for index in sorted(chosen) for word in chosen[index])


def centrality(sentences: Sequence[str]) -> np.ndarray:
    """Run PageRank over the similarity graph, scaled so that the average sentence has 1."""
    vectors = _tf_idf(sentences)
    neighbours = (vectors @ vectors.T > THRESHOLD).astype(float)
    degrees = np.maximum(neighbours.sum(axis=1), 1)
    ranks = np.ones(len(sentences))
    for _ in range(_ITERATIONS):
        ranks = 1 - DAMPING + DAMPING * (neighbours @ (ranks / degrees))
    return ranks


def _tf_idf(sentences: Sequence[str]) -> sparse.csr_array:
    """Compute unit rows. Each sentence counts as a document, so no background corpus is needed."""
    vocabulary: dict[str, int] = {}
    cells = [
        (row, vocabulary.setdefault(stem, len(vocabulary)))
        for row, sentence in enumerate(sentences)
        for stem in stems(sentence)
    ]
    rows, columns = np.array(cells, dtype=int).reshape(-1, 2).T
    shape = len(sentences), len(vocabulary)
    counts = sparse.csr_array((np.ones(len(cells)), (rows, columns)), shape=shape)
    weights = counts * np.log((len(sentences) + 1) / (counts > 0).sum(axis=0))
    norms = np.sqrt((weights * weights).sum(axis=1))
    return (weights / np.where(norms > 0, norms, 1)[:, None]).tocsr()

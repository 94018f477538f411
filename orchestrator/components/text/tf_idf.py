"""TF-IDF vectors of the sentences of one source."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from orchestrator.components.text.rouge_scores import stems


def tf_idf(sentences: Sequence[str]) -> sparse.csr_array:
    """Compute unit TF-IDF rows. Each sentence counts as a document, so no corpus is needed."""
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

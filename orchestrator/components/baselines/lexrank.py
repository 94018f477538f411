"""LexRank (Erkan and Radev, 2004): the sentences most like the rest of the source."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from tempfile import TemporaryFile

import numpy as np
from scipy import sparse

from orchestrator.components.text.tf_idf import tf_idf

THRESHOLD = 0.1  # sentences are neighbours above this cosine
DAMPING = 0.85
BLOCK_CELLS = 2_000_000  # similarities that are held at once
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
    with _neighbours(tf_idf(sentences)) as neighbour_sums:
        ranks = np.ones(len(sentences))
        degrees = np.maximum(neighbour_sums(ranks), 1)
        for _ in range(_ITERATIONS):
            ranks = 1 - DAMPING + DAMPING * neighbour_sums(ranks / degrees)
    return ranks


@contextmanager
def _neighbours(vectors: sparse.csr_array) -> Iterator[Callable[[np.ndarray], np.ndarray]]:
    """Yield a function that multiplies a vector by the similarity graph's adjacency matrix.

    The matrix grows with the square of the sentences, so a large one is built in blocks of rows
    and kept in a temporary file.
    """
    count, transposed = vectors.shape[0], vectors.T.tocsr()
    if count**2 <= BLOCK_CELLS:
        yield (vectors @ transposed > THRESHOLD).astype(float).dot
        return
    rows = max(BLOCK_CELLS // count, 1)
    with TemporaryFile() as file:
        row_starts = []
        for start in range(0, count, rows):
            block = vectors[start : start + rows] @ transposed > THRESHOLD
            block.sort_indices()
            row_starts.append(block.indptr.astype(np.int32))
            file.write(block.indices.astype(np.int32).tobytes())

        def product(values: np.ndarray) -> np.ndarray:
            file.seek(0)
            sums = []
            for starts in row_starts:
                columns = np.frombuffer(file.read(4 * int(starts[-1])), np.int32)
                entries = np.ones(len(columns)), columns, starts
                sums.append(sparse.csr_array(entries, shape=(len(starts) - 1, count)) @ values)
            return np.concatenate(sums)

        yield product

"""Running a spaCy pipeline quickly, with each text's parse independent of the other texts."""

from typing import Any

import numpy as np
from spacy import Language
from spacy.pipeline import DependencyParser, EntityRecognizer
from spacy.tokens import Doc
from spacy.util import minibatch
from thinc.api import Model, NumpyOps

BATCH_TEXTS = 32


class CpuPipeline:
    """A batch's shape moves the last bits of a product, and so a few parses.

    So most components take one text at a time. Those that take a transition for each word gain
    from batches, and multiply in double precision, in which those bits are rounded away.
    """

    def __init__(self, nlp: Language) -> None:
        self.components = [component for _, component in nlp.pipeline]
        for component in self.components:
            if isinstance(model := getattr(component, "model", None), Model):
                # NumPy's BLAS is a fifth quicker than the one that spaCy ships.
                ops = (_DoubleOps if _is_greedy(component) else NumpyOps)(use_blis=False)
                for layer in model.walk():
                    layer.ops = ops

    def __call__(self, docs: list[Doc]) -> list[Doc]:
        for component in self.components:
            if _is_greedy(component):
                for batch in minibatch(filter(len, docs), BATCH_TEXTS):
                    _take_transitions(component, batch)
            else:
                docs = [component(doc) for doc in docs]
        return docs


def _is_greedy(component: Any) -> bool:
    kinds = DependencyParser, EntityRecognizer
    return type(component) in kinds and component.cfg["beam_width"] == 1


def _take_transitions(component: Any, docs: list[Doc]) -> None:
    """Do what calling the component does, but hold the interpreter lock.

    Its own loop lets the lock go, and takes it back for each check of a move, which is a third of
    the whole pipeline's time.
    """
    component._ensure_labels_are_added(docs)  # those that a ruler before it has set
    scorer = component.model.predict(docs)
    states = going = component.moves.init_batch(docs)
    while going:
        going = component.transition_states(going, scorer.predict(going))
    component.set_annotations(docs, states)
    scorer.clear_memory()


class _DoubleOps(NumpyOps):
    def gemm(
        self, x: Any, y: Any, out: Any = None, trans1: bool = False, trans2: bool = False
    ) -> Any:
        x, y = x.T if trans1 else x, y.T if trans2 else y
        out = np.empty((len(x), y.shape[1]), np.float32) if out is None else out
        return np.matmul(x, y, out=out, dtype=np.float64)

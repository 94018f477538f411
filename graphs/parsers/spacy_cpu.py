"""Run a spaCy pipeline quickly on a CPU, with each text's parse independent of its batch."""

from typing import Any

import numpy as np
from spacy import Language
from spacy.pipeline import DependencyParser, EntityRecognizer
from spacy.tokens import Doc
from spacy.util import minibatch
from thinc.api import Model, NumpyOps

BATCH_TEXTS = 32


class CpuPipeline:
    """Calls a pipeline's components so that batching cannot change a parse.

    A batch's shape changes the last bits of a matrix product, and with them a few parses. So most
    components take one text at a time. The transition-based ones (the parser and NER) gain from
    batches. They multiply in double precision, so that those bits are rounded away.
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
    """Annotate as calling the component does, but without releasing the GIL.

    spaCy's own loop releases the GIL, and takes it back to check each move. That costs a third of
    the whole pipeline's time.
    """
    # As spaCy does, add the labels that the documents already have, such as an entity ruler's.
    for label in set().union(*map(component.moves.get_doc_labels, docs)):
        component.add_label(label)
    scorer = component.model.predict(docs)
    states = unfinished = component.moves.init_batch(docs)
    while unfinished:
        unfinished = component.transition_states(unfinished, scorer.predict(unfinished))
    component.set_annotations(docs, states)
    scorer.clear_memory()


class _DoubleOps(NumpyOps):
    """Multiplies matrices in float64, and rounds the result to float32."""

    def gemm(
        self, x: Any, y: Any, out: Any = None, trans1: bool = False, trans2: bool = False
    ) -> Any:
        x, y = x.T if trans1 else x, y.T if trans2 else y
        out = np.empty((len(x), y.shape[1]), np.float32) if out is None else out
        return np.matmul(x, y, out=out, dtype=np.float64)

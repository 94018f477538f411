"""BERTScore F1 through `bert-score`, with the values that it gives on transformers 4."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.resources import files

from bert_score import BERTScorer
from transformers import AutoTokenizer, logging

from orchestrator.errors import StageError

MODEL = "FacebookAI/roberta-large"
LAYER = 17
BASELINES = str(files("bert_score") / "rescale_baseline" / "en" / "roberta-large.tsv")

# bert-score holds the token vectors of a whole call in memory.
_EXAMPLES_PER_CALL = 256
_TEXTS_PER_BATCH = 16


@contextmanager
def _quiet() -> Iterator[None]:
    """Hides two false alarms: the unused pooler has no weights, and the baselines are read-only."""
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The given NumPy array is not writable")
            yield
    finally:
        logging.set_verbosity(verbosity)


class BertScore:
    @_quiet()
    def __init__(self, model: str = MODEL, layer: int = LAYER) -> None:
        try:
            self._scorer = BERTScorer(
                model, layer, lang="en", rescale_with_baseline=True, baseline_path=BASELINES
            )
            # bert-score asks for the leading space call by call, which transformers 5 ignores.
            self._tokenizer = AutoTokenizer.from_pretrained(model, add_prefix_space=True)
        except OSError as error:
            raise StageError(
                f"BERTScore needs the model {model}, which could not be loaded: {error}\n"
                f"Fetch it on a machine that reaches huggingface.co with `hf download {model}`."
            ) from error
        self._scorer._tokenizer = self._tokenizer

    @_quiet()
    def score(self, summaries: Sequence[str], references: Sequence[Sequence[str]]) -> list[float]:
        """Rescaled F1 against the best reference, times 100. An empty text scores 0."""
        usable = [[text for text in texts if text.strip()] for texts in references]
        rows = [row for row, summary in enumerate(summaries) if summary.strip() and usable[row]]
        scores = [0.0] * len(summaries)
        for start in range(0, len(rows), _EXAMPLES_PER_CALL):
            chunk = rows[start : start + _EXAMPLES_PER_CALL]
            _, _, f1 = self._scorer.score(
                [summaries[row] for row in chunk],
                [usable[row] for row in chunk],
                batch_size=_TEXTS_PER_BATCH,
            )
            for row, value in zip(chunk, f1.tolist(), strict=True):
                scores[row] = 100 * value
        return scores

    def cuts(self, text: str) -> bool:
        """Whether the text is longer than the model reads."""
        subwords = self._tokenizer.encode(text.strip(), verbose=False)
        return len(subwords) > self._tokenizer.model_max_length

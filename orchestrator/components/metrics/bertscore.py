"""BERTScore F1 through `bert-score`, with the values that it gives on transformers 4."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from importlib.resources import files
from typing import Any

from orchestrator.components.metrics.metric import Column, Metric, Scored
from orchestrator.data.example import Example
from orchestrator.errors import StageError

MODEL = "FacebookAI/roberta-large"
LAYER = 17
BASELINES = "rescale_baseline/en/roberta-large.tsv"  # within bert-score

# bert-score holds the token vectors of a whole call in memory.
_EXAMPLES_PER_CALL = 256
_TEXTS_PER_BATCH = 16


@contextmanager
def _quiet() -> Iterator[None]:
    """Hide two false alarms: the unused pooler has no weights, and the baselines are read-only."""
    from orchestrator.components.hub_models import quiet_loading  # late, since it loads NumPy

    with quiet_loading(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The given NumPy array is not writable")
        yield


class BertScore(Metric):
    """Rescaled F1 against the best reference, times 100. An empty text scores 0."""

    columns = {"bertscore": Column("BERTScore")}
    neural = True
    operations = 2e9  # a large encoder reads the summary and the reference
    warnings_by_count = {
        "cut_by_bertscore": "a summary or reference that BERTScore cut to 512 subwords."
    }

    def __init__(self, model: str = MODEL, layer: int = LAYER) -> None:
        self.model, self.layer = model, layer

    def signature(self, protocol: str) -> str:
        return f"bertscore:{self.model.rpartition('/')[2]}_L{self.layer}_no-idf_rescaled"

    @_quiet()
    def score(self, summaries: Sequence[str], examples: Sequence[Example], protocol: str) -> Scored:
        usable = [[text for text in example.summaries if text.strip()] for example in examples]
        rows = [row for row, summary in enumerate(summaries) if summary.strip() and usable[row]]
        scores = [0.0] * len(summaries)
        for start in range(0, len(rows), _EXAMPLES_PER_CALL):
            chunk = rows[start : start + _EXAMPLES_PER_CALL]
            texts = [summaries[row] for row in chunk], [usable[row] for row in chunk]
            _, _, f1 = self._scorer.score(*texts, batch_size=_TEXTS_PER_BATCH)
            for row, value in zip(chunk, f1.tolist(), strict=True):
                scores[row] = 100 * value
        pairs = zip(summaries, usable, strict=True)
        truncated = sum(
            any(map(self._is_truncated, [summary, *references])) for summary, references in pairs
        )
        return Scored({"bertscore": scores}, {"cut_by_bertscore": truncated})

    def _is_truncated(self, text: str) -> bool:
        tokenizer = self._scorer._tokenizer
        return len(tokenizer.encode(text.strip(), verbose=False)) > tokenizer.model_max_length

    @cached_property
    def _scorer(self) -> Any:
        from bert_score import BERTScorer
        from transformers import AutoTokenizer

        model, path = self.model, str(files("bert_score") / BASELINES)
        try:
            scorer = BERTScorer(
                model, self.layer, lang="en", rescale_with_baseline=True, baseline_path=path
            )
            # bert-score asks for the leading space call by call, which transformers 5 ignores.
            # It has no public way to be given a tokenizer.
            scorer._tokenizer = AutoTokenizer.from_pretrained(model, add_prefix_space=True)
        except OSError as error:
            raise StageError(
                f"BERTScore needs the model {model}, which could not be loaded: {error}\n"
                f"Fetch it on a machine that reaches huggingface.co with `hf download {model}`."
            ) from error
        return scorer

"""The metrics."""

from collections.abc import Iterable

from orchestrator.components.metrics.bertscore import BertScore
from orchestrator.components.metrics.novelty import NovelNgrams
from orchestrator.components.metrics.protocol import Better, Column, Metric, Scored
from orchestrator.components.metrics.rouge import Rouge
from orchestrator.components.names import built_in

# A signature names them in this order, so a new one goes last.
METRICS: dict[str, Metric] = {
    "rouge": Rouge(),
    "bertscore": BertScore(),
    "novel_ngrams": NovelNgrams(),
}
COLUMNS = {name: column for metric in METRICS.values() for name, column in metric.columns.items()}


def find_metrics(names: Iterable[str], key: str = "evaluate.metrics") -> tuple[Metric, ...]:
    named = [built_in(METRICS, name, key) for name in names]
    return tuple(metric for metric in METRICS.values() if metric in named)

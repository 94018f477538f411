"""Metrics. To add one, write a `Metric` in this folder and list it in `METRICS`."""

from collections.abc import Sequence

from orchestrator.components.lookup import built_in
from orchestrator.components.metrics.bertscore import BertScore
from orchestrator.components.metrics.faithfulness import SUPPORT, Faithfulness
from orchestrator.components.metrics.likelihood import LogLikelihood
from orchestrator.components.metrics.metric import Better, Column, Metric, Scored
from orchestrator.components.metrics.novelty import NovelNgrams
from orchestrator.components.metrics.rouge import Rouge
from orchestrator.errors import InputError

# A signature names them in this order, so a new one goes last.
METRICS: dict[str, Metric] = {
    "rouge": Rouge(),
    "bertscore": BertScore(),
    "novel_ngrams": NovelNgrams(),
    "log_likelihood": LogLikelihood(),
    "faithfulness": Faithfulness(),
}
COLUMNS = {name: column for metric in METRICS.values() for name, column in metric.columns.items()}
# Other fields of result files, tables and MLflow, whose names a user's metric may not take.
_RESERVED_NAMES = (
    "summary_words", "id", "name", "role", "status", "path", "seed", "variant", "signature",
    "fingerprint", "format_version", "examples", "warnings", "predictions", "references", "pairing",
    "loss", "validation_loss", "gradient_norm", "sentence_support", "System", "Seeds", "Length",
    "Words", "p", "ω",
)  # fmt: skip


def find_metrics(names: Sequence[str], key: str = "evaluate.metrics") -> tuple[Metric, ...]:
    """Resolve names to metrics: the built-in ones in `METRICS`' order, then the user's by name."""
    from orchestrator.components.metrics.user_metric import UserMetric
    from orchestrator.components.user_code import find_code

    named = [built_in(METRICS, name, key) for name in names if ":" not in name]
    taken = {*COLUMNS, *_RESERVED_NAMES}
    user_metrics = []
    for code in (find_code(name, key) for name in dict.fromkeys(names) if ":" in name):
        if code.name in taken:
            raise InputError(
                f"{code.name} already names a field of the results. Rename the metric."
            )
        taken.add(code.name)
        user_metrics.append(UserMetric(code))
    user_metrics.sort(key=lambda metric: metric.code.name)
    return (*(metric for metric in METRICS.values() if metric in named), *user_metrics)


def user_directions(metrics: Sequence[Metric]) -> dict[str, Better]:
    """Say of each user's metric whether higher or lower is better."""
    return {
        metric.code.name: metric.columns[metric.code.name].better or "higher"
        for metric in metrics
        if metric.code
    }

"""The metrics."""

from collections.abc import Sequence

from orchestrator.components.metrics.bertscore import BertScore
from orchestrator.components.metrics.faithfulness import SUPPORT, Faithfulness
from orchestrator.components.metrics.likelihood import LogLikelihood
from orchestrator.components.metrics.novelty import NovelNgrams
from orchestrator.components.metrics.protocol import Better, Column, Metric, Scored
from orchestrator.components.metrics.rouge import Rouge
from orchestrator.components.names import built_in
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
# What stands beside the metrics in a file, a table or MLflow.
_FIELDS = """summary_words id name role status path seed variant signature fingerprint
format_version examples warnings predictions references pairing loss validation_loss gradient_norm
sentence_support System Seeds Length Words p ω"""


def find_metrics(names: Sequence[str], key: str = "evaluate.metrics") -> tuple[Metric, ...]:
    from orchestrator.components.metrics.user import UserMetric
    from orchestrator.components.user_code import find_code

    named = [built_in(METRICS, name, key) for name in names if ":" not in name]
    taken, own = {*COLUMNS, *_FIELDS.split()}, []
    for code in (find_code(name, key) for name in dict.fromkeys(names) if ":" in name):
        if code.name in taken:
            raise InputError(
                f"{code.name} already names a field of the results. Rename the metric."
            )
        taken.add(code.name)
        own.append(UserMetric(code))
    own.sort(key=lambda metric: metric.code.name)
    return (*(metric for metric in METRICS.values() if metric in named), *own)


def user_directions(metrics: Sequence[Metric]) -> dict[str, Better]:
    """Say of each user's metric whether higher or lower is better."""
    return {m.code.name: m.columns[m.code.name].better or "higher" for m in metrics if m.code}

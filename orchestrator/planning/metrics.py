"""An experiment's metrics, and the one that its verdict speaks of."""

from orchestrator.components.metrics import COLUMNS, METRICS, Metric, find_metrics
from orchestrator.components.user_code import as_input_error
from orchestrator.config.typed import ResolvedConfig
from orchestrator.errors import InputError


def planned_metrics(shared: ResolvedConfig) -> tuple[Metric, ...]:
    """Find the metrics, and spell `evaluate.primary_metric` as its own metric does."""
    evaluate = shared.experiment.evaluate
    with shared.error_context("evaluate.metrics"), as_input_error():
        metrics = find_metrics(evaluate.metrics)
    judged = [name for own in metrics for name, column in own.columns.items() if column.better]
    wanted = evaluate.primary_metric.rpartition(":")[2].lower()
    if primary := next((name for name in judged if name.lower() == wanted), None):
        evaluate.primary_metric = primary
        if primary in COLUMNS and COLUMNS[primary].secondary:
            raise InputError(
                f"{shared.origin('evaluate.primary_metric')}: {primary} cannot be the primary "
                "metric, since extra parameters alone raise it. It is judged against the controls."
            )
        if primary not in COLUMNS and ("evaluate", "margin") not in shared.given:
            raise InputError(
                f"{shared.origin('evaluate.primary_metric')}: {primary} has a scale of its own. "
                "Set evaluate.margin to the difference in it that counts as none."
            )
        return metrics
    for name, metric in METRICS.items():
        if metric not in metrics and wanted in map(str.lower, metric.columns):
            raise InputError(
                f"{shared.origin('evaluate.metrics')}: evaluate.metrics must include {name}, "
                f"because evaluate.primary_metric is {evaluate.primary_metric}."
            )
    raise InputError(
        f"{shared.origin('evaluate.primary_metric')}: evaluate.primary_metric must be one of "
        f"{', '.join(judged)}, but is {evaluate.primary_metric!r}."
    )

"""How metrics, settings, baselines and users' texts are written for a reader."""

from collections.abc import Mapping, Sequence
from typing import Any

from orchestrator.components.metrics import COLUMNS, Rouge
from orchestrator.evaluation.results.schema import Results

LENGTH = "data.max_source_tokens"
OMEGA = "model.omega"
PROPAGATION = "model.propagation_steps"
LABELS = ("variant", "seed")  # parameters that tell trials apart, and describe no system


_SETTINGS = {LENGTH: "length", OMEGA: "ω", PROPAGATION: "p"}
_BASELINES = {"lead": "Lead", "lexrank": "LexRank", "oracle": "Oracle"}


def quality_metrics(results: Results) -> list[str]:
    """List the metrics that get a verdict."""
    return [*(name for name, column in COLUMNS.items() if column.better), *results.user_metrics]


def is_secondary(metric: str) -> bool:
    return metric in COLUMNS and COLUMNS[metric].secondary


def is_rouge(metric: str | None) -> bool:
    return metric in Rouge.columns


def score_columns(results: Results) -> dict[str, str]:
    """Title the columns of a table of results."""
    beside = [name for name, column in COLUMNS.items() if column.beside_scores]
    return {
        name: metric_name(name) for name in [*quality_metrics(results), *beside, "summary_words"]
    }


def metric_name(name: str) -> str:
    return COLUMNS[name].title if name in COLUMNS else {"summary_words": "Words"}.get(name, name)


def digits(metric: str) -> int:
    """Count the decimals to show. A user's metric is often a share of 1, and not of 100."""
    return 2 if (metric in COLUMNS and not is_secondary(metric)) or metric == "summary_words" else 4


def direction(results: Results, metric: str) -> int:
    """Give 1 if more of a metric is better, and -1 if less is."""
    better = COLUMNS[metric].better if metric in COLUMNS else results.user_metrics.get(metric)
    return -1 if better == "lower" else 1


def margin(results: Results, metric: str) -> float:
    """Give the margin of equivalence, which holds only on the primary metric's scale."""
    primary = results.primary_metric
    shares_scale = metric == primary or (
        {metric, primary} <= COLUMNS.keys() and not is_secondary(metric)
    )
    return results.margin if shares_scale else 0.0


def setting_name(key: str) -> str:
    return _SETTINGS.get(key, key)


def baseline_name(name: str) -> str:
    return _BASELINES.get(name, name)


def value_text(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def point_text(point: Mapping[str, Any]) -> str:
    return ", ".join(f"{setting_name(key)} = {value_text(value)}" for key, value in point.items())


def system_text(variant: str, point: Mapping[str, Any]) -> str:
    return f"{variant} ({point_text(point)})" if point else variant


def signed(value: float, digits: int = 2) -> str:
    return f"{value:+z.{digits}f}".replace("-", "−")


def percent(level: float) -> str:
    return f"{100 * level:.{2 if level < 0.9999 else 4}f}".rstrip("0").rstrip(".") + "%"


def duration(seconds: float) -> str:
    for unit, length, least in ("days", 86400, 2), ("hours", 3600, 1.5), ("min", 60, 1.5):
        if seconds >= least * length:
            return f"{seconds / length:.{0 if unit == 'min' else 1}f} {unit}"
    return f"{seconds:.0f} s"


def as_spreadsheet_text(text: str) -> str:
    """Escape a cell that starts like a formula, which a spreadsheet would run."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def printable(text: str, most: int | None = None) -> str:
    """Put a text on one line, without the control codes that a corpus could send to a terminal."""
    plain = "".join(filter(str.isprintable, " ".join(text.split())))
    return plain[:most] + "…" * (len(plain) > (most or len(plain)))


def listing(items: Sequence[str], most: int = 4) -> str:
    """Join items as in a sentence; a long list ends in "and 9 more"."""
    if len(items) > most:
        items = [*items[: most - 1], f"{len(items) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))

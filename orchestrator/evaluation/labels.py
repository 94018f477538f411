"""Metrics' names, directions and margins, and formatting numbers and lists for a reader."""

from collections.abc import Iterable, Sequence

from orchestrator.components.metrics import COLUMNS, Rouge
from orchestrator.config.schema import DEFAULT_MARGIN
from orchestrator.evaluation.results.points import LENGTH, setting_name
from orchestrator.evaluation.results.schema import Comparison, Results

LABELS = ("variant", "seed")  # parameters that tell trials apart, and describe no system

_BASELINES = {"lead": "Lead", "lexrank": "LexRank", "oracle": "Oracle"}


def quality_metrics(results: Results) -> list[str]:
    """List the metrics that get a verdict."""
    return [*(name for name, column in COLUMNS.items() if column.better), *results.user_metrics]


def needs_control(metric: str) -> bool:
    """Tell whether extra parameters alone raise a metric. Only a control is then a fair rival."""
    return metric in COLUMNS and COLUMNS[metric].needs_control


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
    return (
        2 if (metric in COLUMNS and not needs_control(metric)) or metric == "summary_words" else 4
    )


def direction(results: Results, metric: str) -> int:
    """Give 1 if more of a metric is better, and -1 if less is."""
    better = COLUMNS[metric].better if metric in COLUMNS else results.user_metrics.get(metric)
    return -1 if better == "lower" else 1


def margin(results: Results, metric: str) -> float:
    """Give the margin of equivalence, which holds only on the primary metric's scale."""
    primary = results.primary_metric
    if metric == primary:
        return results.margin
    if not {metric, primary} <= COLUMNS.keys() or needs_control(metric):
        return 0.0
    return DEFAULT_MARGIN if needs_control(primary) else results.margin


def setting_heading(key: str) -> str:
    """Title a table's column of a swept setting."""
    return "Length" if key == LENGTH else setting_name(key)


def baseline_name(name: str) -> str:
    return _BASELINES.get(name, name)


def signed(value: float, digits: int = 2) -> str:
    return f"{value:+z.{digits}f}".replace("-", "−")


def percent(level: float) -> str:
    """Write a confidence level, such as 0.975, as 97.5%."""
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
    return f"{plain[:most]}…" if most and len(plain) > most else plain


def rival_name(comparisons: Iterable[Comparison]) -> str:
    """Name what all the comparisons are against. Only controls differ from one to the next."""
    rivals = {comparison.against for comparison in comparisons}
    return rivals.pop() if len(rivals) == 1 else "its control"


def listing(items: Sequence[str], most: int = 4) -> str:
    """Join items as in a sentence; a long list ends in "and 9 more"."""
    if len(items) > most:
        items = [*items[: most - 1], f"{len(items) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))

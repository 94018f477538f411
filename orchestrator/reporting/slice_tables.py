"""Tables of the primary difference by slice of the test set, by length and by training size."""

from orchestrator.evaluation.labels import digits, metric_name, percent
from orchestrator.evaluation.results.points import LENGTH, TRAINING_SIZES, system_text
from orchestrator.evaluation.results.schema import Results, Slice, Trend
from orchestrator.evaluation.rule.standings import ALPHA, LEAST_EXAMPLES
from orchestrator.evaluation.statistics.slices import SOURCE_WORDS, sliced_comparison
from orchestrator.reporting.table import Number, Table, Value

_GROWTH = {"helps": "grows", "hurts": "shrinks"}
_DOUBLINGS = {
    SOURCE_WORDS: "Source words compares longer examples with shorter ones, and is exploratory.",
    LENGTH: f"{LENGTH} compares the same examples at the lengths of a sweep.",
} | {
    key: f"{key} compares the same test examples at the training sizes of a sweep."
    for key in TRAINING_SIZES
}


def slice_tables(results: Results) -> list[Table]:
    if not (main := sliced_comparison(results)):
        return []
    metric, decimals = metric_name(main.metric), digits(main.metric)

    def interval(estimate: Slice | Trend) -> dict[str, Value]:
        return {
            "Low": Number.of(estimate.low, decimals, sign=True),
            "High": Number.of(estimate.high, decimals, sign=True),
            "Level": percent(estimate.level) if estimate.level else None,
        }

    blocks: dict[str, list[dict[str, Value]]] = {}
    for part in results.slices:
        blocks.setdefault(part.by, []).append(
            {
                "By": part.by,
                "Slice": part.value,
                "Examples": Number(part.examples, 0),
                f"Δ {metric}": Number(part.difference, decimals, sign=True),
                **interval(part),
                "Verdict": part.verdict,
            }
        )
    trends: list[dict[str, Value]] = [
        {
            "System": system_text(trend.variant, trend.point),
            "Against": trend.against,
            "Doubling": trend.over,
            f"Δ {metric} grows by": Number(trend.slope, decimals, sign=True),
            **interval(trend),
            "The gain": _GROWTH.get(trend.verdict or "", trend.verdict),
        }
        for trend in results.trends
    ]
    exploratory = (
        "Exploratory: a slice suggests a study, and changes no verdict. If there is no difference "
        f"anywhere, the chance that any slice shows one is at most {ALPHA:.0%}. An interval needs "
        f"two seeds, and a verdict {LEAST_EXAMPLES} examples."
    )
    doubled = [trend.over for trend in results.trends]
    doubling = " ".join(text for over, text in _DOUBLINGS.items() if over in doubled)
    growing = "sources lengthen"
    if set(doubled) & set(TRAINING_SIZES):
        growing += " and training data grows"
    title = f"{main.label} against {main.against_label}, by slice (exploratory)"
    return [
        Table("slices", title, *blocks.values(), note=exploratory),
        Table("trends", f"The difference as {growing}", trends, note=doubling),
    ]

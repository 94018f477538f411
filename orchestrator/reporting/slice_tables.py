"""Tables of where the primary difference lies."""

from typing import Any

from orchestrator.evaluation.findings import ALPHA
from orchestrator.evaluation.labels import digits, metric_name, percent
from orchestrator.evaluation.obstacles import LEAST_EXAMPLES
from orchestrator.evaluation.results.schema import Results
from orchestrator.evaluation.slices import sliced_comparison
from orchestrator.reporting.table import Number, Table, Value

_GROWTH = {"helps": "grows", "hurts": "shrinks"}


def slice_tables(results: Results) -> list[Table]:
    if not (main := sliced_comparison(results)):
        return []
    metric, places = metric_name(main.metric), digits(main.metric)

    def interval(own: dict[str, Any]) -> dict[str, Value]:
        return {
            "Low": Number.of(own["low"], places, sign=True),
            "High": Number.of(own["high"], places, sign=True),
            "Level": percent(own["level"]) if own["level"] else None,
        }

    blocks: dict[str, list[dict[str, Value]]] = {}
    for own in results.slices:
        row = {"By": own["by"], "Slice": own["value"], "Examples": Number(own["examples"], 0)}
        row[f"Δ {metric}"] = Number(own["difference"], places, sign=True)
        blocks.setdefault(own["by"], []).append(row | interval(own) | {"Verdict": own["verdict"]})
    trends = [
        {"System": own["variant"], "Against": own["against"], "Doubling": own["over"]}
        | {f"Δ {metric} grows by": Number(own["slope"], places, sign=True)}
        | interval(own)
        | {"The gain": _GROWTH.get(own["verdict"], own["verdict"])}
        for own in results.trends
    ]
    exploratory = (
        "Exploratory: a slice suggests a study, and changes no verdict. If there is no difference "
        f"anywhere, the chance that any slice shows one is at most {ALPHA:.0%}. An interval needs "
        f"two seeds, and a verdict {LEAST_EXAMPLES} examples."
    )
    doubling = (
        "Source words compares longer examples with shorter ones, and is exploratory. "
        "data.max_source_tokens compares the same examples at the lengths of a sweep."
    )
    title = f"{main.label} against {main.against_label}, by slice (exploratory)"
    return [
        Table("slices", title, *blocks.values(), note=exploratory),
        Table("trends", "The difference as sources lengthen", trends, note=doubling),
    ]

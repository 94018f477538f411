"""Tables of what tuning tried, and of what it chose."""

from collections.abc import Mapping
from typing import Any

from orchestrator.evaluation.labels import digits, metric_name
from orchestrator.evaluation.results.points import setting_name, value_text
from orchestrator.evaluation.results.schema import Results, SearchResult
from orchestrator.reporting.table import Number, Row, Table


def chosen(results: Results) -> Table:
    rows = [
        {
            "System": variant,
            "Setting": key,
            "Value": value_text(value),
            "At the edge of its range": "yes" if key in search.at_edge else None,
        }
        for variant, search in results.searches.items()
        for key, value in results.best[variant].items()
    ]
    return Table("tuning-chosen", "Chosen settings", rows)


def candidates(results: Results) -> Table:
    tried = [candidate for search in results.searches.values() for candidate in search.candidates]
    keys = list(dict.fromkeys(key for candidate in tried for key in candidate.settings))
    blocks = [
        _candidates(variant, search, results.best[variant], keys)
        for variant, search in results.searches.items()
    ]
    note = "In the order of the search. A candidate that was stopped or diverged has no value."
    return Table("tuning-candidates", "Candidates tried", *blocks, note=note)


def _candidates(
    variant: str, search: SearchResult, best: Mapping[str, Any], keys: list[str]
) -> list[Row]:
    decimals = 4 if search.objective == "loss" else digits(search.objective)
    return [
        {
            "System": variant,
            "Candidate": Number(number, 0),
            **{
                setting_name(key): value_text(candidate.settings[key])
                if key in candidate.settings
                else None
                for key in keys
            },
            f"Validation {metric_name(search.objective)}": Number.of(candidate.value, decimals),
            "Status": "chosen"
            if candidate.status == "done" and candidate.settings == best
            else candidate.status,
        }
        for number, candidate in enumerate(search.candidates, 1)
    ]

"""The view on which MLflow's dashboard opens: a study's trials, with their settings and scores."""

import json
from collections.abc import Mapping
from typing import Any

from orchestrator.evaluation.results.schema import Results
from orchestrator.evaluation.trial_groups import headline_metric
from orchestrator.tracking.runs import LATEST_RUNS, MlflowExperiment, valid_name

VIEW_TAG = "mlflow.sharedViewState.trials"  # where an experiment keeps its saved view `trials`
MOST_SETTINGS = 5  # that get a column and a chart, since a tag holds 5,000 characters

_SECTION = "scores"


def save_view(runs: MlflowExperiment, results: Results, parent_id: str) -> None:
    """Save the view with the experiment, unless a user has saved their own over it."""
    tags, view = runs.client.get_experiment(runs.id).tags, _view(results, parent_id)
    if VIEW_TAG not in tags or (saved_state(tags) and tags[VIEW_TAG] != view):
        runs.client.set_experiment_tag(runs.id, VIEW_TAG, view)


def saved_state(tags: Mapping[str, str]) -> str | None:
    """Find the state of the view in an experiment's tags, if it is as bassline saved it."""
    view = json.loads(tags.get(VIEW_TAG, "{}"))
    return None if "updatedAt" in view else view.get("state")


def _view(results: Results, parent_id: str) -> str:
    """Write the view as MLflow's own "Save view" does. The parent, with the verdict, is on top."""
    metric = headline_metric(results) or results.primary_metric
    swept = (key for trial in results.trials for cell in trial.cells for key in cell.point)
    settings = list(dict.fromkeys(swept))[:MOST_SETTINGS]
    longest_name = max(map(len, [results.name, *(trial.name for trial in results.trials)]))
    widths = {"attributes.`Run Name`": min(_width(longest_name) + 50, 520)}
    columns = {f"metrics.`{valid_name(metric)}`": _width(len(metric))}
    columns |= {f"params.`{key}`": _width(len(key)) for key in (*settings, "seed")}
    state = {
        "searchFilter": LATEST_RUNS,  # under any filter, trials are not folded into their parent
        "orderByKey": "tags.`mlflow.runName`",
        "orderByAsc": True,
        "runsPinned": [parent_id],
        "runsHiddenMode": "SHOW_ALL",
        "selectedColumns": list(columns),
        "columnOrder": [*widths, *columns],
        "columnWidths": widths | columns,
        "compareRunSections": [{"uuid": _SECTION, "name": "Scores", "display": True, "columns": 1}],
        "compareRunCharts": [_scatter(key, metric) for key in (*settings, "variant")],
        "isAccordionReordered": True,  # or MLflow sorts its own sections first
    }
    return json.dumps({"name": "Trials", "createdAt": 0, "state": json.dumps(state)})


def _width(characters: int) -> int:
    """Give the pixels of a column that holds a text whole."""
    return 45 + 8 * max(characters, 9)


def _scatter(setting: str, metric: str) -> dict[str, Any]:
    return {
        "uuid": setting,
        "type": "SCATTER",
        "metricSectionId": _SECTION,
        "xaxis": {"key": setting, "type": "PARAM"},
        "yaxis": {"key": valid_name(metric), "type": "METRIC"},
        "runsCountToCompare": 1000,
    }

"""The settings in which the systems of several experiments differ."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from nets.models.specs import SHARED
from orchestrator.evaluation.labels import LABELS
from orchestrator.evaluation.results.schema import Results, TrialResult

_OF_TEST_SETS = ("data.test.", "data.tests.")  # data.test is known to be the same


def name_by_content(trials: Sequence[TrialResult]) -> None:
    """Make two paths in the parameters equal exactly if they lead to the same content."""
    names = defaultdict[str, dict[str, Any]](dict)  # by key, then by content
    for trial in trials:
        params = {
            key: value for key, value in trial.params.items() if not key.startswith(_OF_TEST_SETS)
        }
        for key, content in trial.contents.items():
            if content not in names[key]:
                is_taken = params[key] in names[key].values()
                names[key][content] = f"{params[key]} ({content[:6]})" if is_taken else params[key]
            params[key] = names[key][content]
        trial.params = params


def differing_settings(groups: dict[str, list[TrialResult]]) -> dict[str, dict[str, Any]]:
    """Find the settings that differ. A kind of model that lacks one does not differ in it."""
    by_variant = {variant: trials[0].params for variant, trials in groups.items()}
    keys = (key for params in by_variant.values() for key in params if key not in LABELS)
    differing = {}
    for key in dict.fromkeys(keys):
        kinds = {params["model.kind"] for params in by_variant.values() if key in params}
        is_shared = not key.startswith(("graph.", "model.")) or key.partition(".")[2] in SHARED
        values = {
            variant: params.get(key)
            for variant, params in by_variant.items()
            if is_shared or params["model.kind"] in kinds
        }
        if len(set(map(repr, values.values()))) > 1:
            differing[key] = values
    return differing


def differing_baselines(results: Results, names: Mapping[str, str]) -> dict[str, dict[str, Any]]:
    """Find the settings in which baselines of one name differ.

    `names` maps each baseline to the name that it has in its own experiment.
    """
    differing: dict[str, dict[str, Any]] = {}
    for shown, params in results.baseline_params.items():
        name = names[shown]
        namesakes = {n: p for n, p in results.baseline_params.items() if p and names[n] == name}
        for key in params:
            values = {other: settings.get(key) for other, settings in namesakes.items()}
            if len(set(map(repr, values.values()))) > 1:
                differing.setdefault(key, {}).update(values)
    return differing

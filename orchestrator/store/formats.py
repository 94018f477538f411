"""The formats that the orchestrator stores. `nets.formats` has those of models' weights."""

from collections import Counter

from nets.formats import Fields, Format
from orchestrator.config.interpolation import escaped
from orchestrator.errors import InputError


def _with_levels(fields: Fields) -> Fields:
    """Give each interval its level: 95%, with Bonferroni's correction within its family."""

    def family(own: Fields) -> tuple[object, ...]:
        return own["kind"], own["metric"], own["test_set"]

    sizes = Counter(family(own) for own in fields["comparisons"] if own["seeds"] > 1)
    comparisons = [
        own | {"level": None if own["low"] is None else 1 - 0.05 / sizes[family(own)]}
        for own in fields["comparisons"]
    ]
    return fields | {"comparisons": comparisons, "verdict": None}


def _to_be_judged_again(fields: Fields) -> Fields:
    """Mark results from before version 3, whose verdict came from another rule."""
    return fields | {"stale": True, "cautions": [], "test_sets": {}}


def _with_interpolations(fields: Fields) -> Fields:
    """Escape the settings that were plain text in version 1, and may now read the environment."""
    options = {name: escaped(value) for name, value in fields.get("model_options", {}).items()}
    graph = fields["graph"] | {"parser_model": escaped(fields["graph"]["parser_model"])}
    return fields | {"prompt": escaped(fields["prompt"]), "model_options": options, "graph": graph}


ENTRY = Format((dict, dict), InputError)  # a cache entry's manifest.json
CLAIM = Format(error=InputError)  # uses.json
WRITTEN = Format((dict,), InputError)  # written.json
RESULTS = Format((_with_levels, _to_be_judged_again), InputError)  # results.json
METRICS = Format(error=InputError)  # metrics.json
PROVENANCE = Format((dict,), InputError)  # in experiment.yaml and config.yaml
MODEL_MANIFEST = Format(error=InputError)  # a model folder's manifest.json
SUMMARIZER = Format((_with_interpolations,), InputError)  # summarizer.json
RANKING_KEY = Format(error=InputError)  # key.json
FRAMENET_INDEX = Format(error=InputError)
STATUS = Format(error=InputError)  # progress.json, in cache/status
MODEL_LINK = Format(error=InputError)  # link.json, in a model that MLflow has
OUTBOX = Format(error=InputError)  # outbox.json, in mlflow-artifacts

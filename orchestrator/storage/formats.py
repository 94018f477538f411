"""The formats that the orchestrator stores. `nets.formats` has those of models' weights."""

from nets.formats import Format
from orchestrator.errors import InputError

ENTRY = Format(error=InputError)  # a cache entry's manifest.json
CLAIM = Format(error=InputError)  # uses.json
WRITTEN = Format(error=InputError)  # written.json
RESULTS = Format(error=InputError)  # results.json
METRICS = Format(error=InputError)  # metrics.json
PROVENANCE = Format(error=InputError)  # in experiment.yaml and config.yaml
MODEL_MANIFEST = Format(error=InputError)  # a model folder's manifest.json
SUMMARIZER = Format(error=InputError)  # summarizer.json
RANKING_KEY = Format(error=InputError)  # key.json
FRAMENET_INDEX = Format(error=InputError)
STATUS = Format(error=InputError)  # progress.json, in cache/status
MODEL_LINK = Format(error=InputError)  # link.json, in a model that MLflow has

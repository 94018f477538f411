"""The versions of the stored JSON formats whose documents need no change to be read.

Each `dict` raises a version, which tells files apart and needs no code. `migrations.documents` has
the formats that do need a change, and `nets.formats` those of models' weights.
"""

from nets.formats import Format
from orchestrator.errors import InputError

ENTRY = Format((dict, dict, dict), InputError)  # a cache entry's manifest.json
CLAIM = Format(error=InputError)  # uses.json
WRITTEN = Format((dict,), InputError)  # written.json
METRICS = Format(error=InputError)  # metrics.json
PROVENANCE = Format((dict,), InputError)  # in experiment.yaml and config.yaml
MODEL_MANIFEST = Format(error=InputError)  # a model folder's manifest.json
RANKING_KEY = Format(error=InputError)  # key.json
FRAMENET_INDEX = Format(error=InputError)
STATUS = Format(error=InputError)  # progress.json, in cache/status
MODEL_LINK = Format(error=InputError)  # link.json, in a model that MLflow has
OUTBOX = Format(error=InputError)  # outbox.json, in mlflow-artifacts

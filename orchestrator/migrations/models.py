"""Keep a secret that an earlier version wrote to a cached model.json out of the published one."""

import json
from typing import Any

from orchestrator.config.secrets import reads_environment, redacted
from orchestrator.stages.train import Train, without_secrets
from orchestrator.store.cache_store import Entry, Store


def migrate_model_files(
    train: Train, options: dict[str, Any], entry: Entry, store: Store
) -> dict[str, bytes]:
    """Return the files to publish in place of the entry's. `options` are as they were written."""
    settings = repr(train.model)
    if not reads_environment(options) and redacted(settings) == settings:
        return {}
    description = json.loads(store.load(entry, "model.json"))
    description["settings"] |= without_secrets(description["settings"])
    return {"model.json": json.dumps(description, indent=2).encode()}

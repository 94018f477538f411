"""Give labels to the vectors of FrameNet's definitions that were stored as four shards in order."""

import numpy as np

from orchestrator.components.frames.framenet import framenet
from orchestrator.stages.definitions import EncodeDefinitions
from orchestrator.store.cache_store import Store

_SHARDS = 4


def migrate_definitions(stage: EncodeDefinitions, store: Store) -> None:
    names = [f"{stage.folder}/{shard:05}" for shard in range(_SHARDS)]
    for shard, entry in enumerate(store.entries(stage.folder, names)):
        if entry and "labels" not in entry.metadata:
            labels = np.array_split(np.arange(len(framenet().definitions)), _SHARDS)[shard]
            store.amend(entry, {"labels": labels.tolist()})

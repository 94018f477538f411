"""Import another system's summaries from the files of `evaluate.predictions`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any

from orchestrator.config.data import Predictions
from orchestrator.data.files.listing import find
from orchestrator.data.predictions import pair_with_test_set
from orchestrator.stages.predict import Predict
from orchestrator.stages.read import Read
from orchestrator.stages.stage import Stage
from orchestrator.store.cache_store import Store
from orchestrator.store.fingerprints import files_hash, fingerprint, unchanged


@dataclass(frozen=True, eq=False)
class Imported(Predict):
    in_driver = True
    name: str
    settings: Predictions
    checksum: str
    protocol: str
    read: Read

    def inputs(self) -> Sequence[Stage]:
        return [self.read]

    def identity(self) -> Any:
        reading = replace(self.settings, path=""), self.protocol
        return self.checksum if reading == (Predictions(), "default") else (self.checksum, reading)

    def compute(self, store: Store, shard: int) -> None:
        path, corpus = self.settings.path, self.read.corpus
        with unchanged(path, self.checksum, lambda: checksum_of(path)), corpus.reading():
            key = f"evaluate.predictions.{self.name}"
            paired = pair_with_test_set(self.settings, corpus, self.protocol, key)
        sizes, notes = self.read.sizes(store), paired.predictions.tally.all_notes()
        for index, (size, end) in enumerate(zip(sizes, accumulate(sizes), strict=True)):
            self.save_summaries(store, index, paired.summaries[end - size : end], notes=notes)

    def notes(self, store: Store) -> list[str]:
        return store.require(self.entry(0)).metadata["notes"]


def checksum_of(path: str) -> str:
    """Hash the files and, if there are several, their names, which may be the summaries' ids."""
    files = find(path).files
    content = files_hash(files)
    return content if len(files) == 1 else fingerprint(content, [file.name for file in files])

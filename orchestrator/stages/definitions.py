"""The vectors of FrameNet's definitions, each encoded and stored when a model first needs it."""

import shutil
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from graphs.frames import EDGE_TYPES, FRAMES_VERSION
from nets.data.examples import Encoded, Inventory
from orchestrator.components.backbones import Backbone
from orchestrator.components.frames.framenet import framenet
from orchestrator.config.secrets import redacted
from orchestrator.stages.stage import Stage, save_table, table_of
from orchestrator.store.cache_store import DamagedError, Entry, Store
from orchestrator.store.fingerprints import fingerprint

if TYPE_CHECKING:
    from nets.models.summariser import Summariser
    from nets.training.loop import Shards

PART_LABELS = 512  # of one entry in the store
# Each trial reads its training split to find the labels. A larger split gets all of them unread.
MOST_SCANNED_EXAMPLES = 100_000


@dataclass(frozen=True, eq=False)
class EncodeDefinitions(Stage):
    """A cache of vectors by label, which experiments on any corpus share.

    No pool computes it, since the labels that a model meets depend on its controls and its seed.
    Whoever runs the model adds what is missing.
    """

    phase, product = "encode", "definitions"
    encoder: Backbone

    def identity(self) -> Any:
        return FRAMES_VERSION, self.encoder.key

    def done(self, store: Store) -> bool:
        return True

    def devices(self, store: Store) -> set[str]:
        return set()  # those of the stages that ran the model

    def inventory(self) -> Inventory:
        index, width = framenet(), self.encoder.config.get("hidden_size", 768)
        return Inventory(len(EDGE_TYPES), len(index.frame_labels), len(index.definitions), width)

    def start(
        self, model: "Summariser", store: Store, train: "Shards", validation: "Shards | None"
    ) -> None:
        """Give a new model the vectors that its training needs, so that no step waits for one."""
        from nets.models.dgabs import DgAbs
        from nets.training.loop import iter_shards

        def examples(split: "Shards | None") -> Iterable[Encoded]:
            return (example for shard in iter_shards(split) for example in shard) if split else ()

        if not (isinstance(model, DgAbs) and "definitions" in model.state_dict()):
            return
        model.definitions.detach().zero_()
        model.undefined[:], model.definition_source = True, partial(self.vectors, store)
        if model.architecture.subclass or sum(train.sizes) > MOST_SCANNED_EXAMPLES:
            model.define(np.arange(model.inventory.labels))
        else:
            used = [model.labels_of(examples(split)) for split in (train, validation)]
            probed = model.labels_of(examples(validation), random_nodes=True)  # by `probe_graph`
            model.define(np.concatenate([*used, probed]))

    def extend(self, model: "Summariser", store: Store, examples: Iterable[Encoded]) -> None:
        """Give a trained model the vectors that it lacks for these examples."""
        from nets.models.dgabs import DgAbs

        if isinstance(model, DgAbs) and model.undefined.any():
            model.definition_source = partial(self.vectors, store)
            model.define(model.labels_of(examples))

    def vectors(self, store: Store, labels: np.ndarray) -> np.ndarray:
        """Read the labels' vectors, [labels, width], and encode and store those that are missing.

        Each part is a run of definitions of like length, which batch well. It is drawn at random,
        so that concurrent trials share the work.
        """
        from nets.models.definitions import DefinitionEncoder

        wanted, vectors, encoder = set(labels.tolist()), dict[int, np.ndarray](), None
        texts = framenet().definitions
        while True:
            vectors |= self._stored(store, wanted - vectors.keys())
            if not (missing := wanted - vectors.keys()):
                return np.stack([vectors[label] for label in labels.tolist()])
            ordered = sorted(missing, key=lambda label: (len(texts[label]), texts[label]))
            start = np.random.default_rng().choice(range(0, len(ordered), PART_LABELS))
            part = sorted(ordered[start : start + PART_LABELS])
            with self.encoder.reading() as folder:
                encoder = encoder or DefinitionEncoder(folder)
                encoded = encoder([texts[label] for label in part])
            column = pa.FixedSizeListArray.from_arrays(encoded.ravel(), encoded.shape[1])
            name, table = f"{self.folder}/labels-{fingerprint(part)}", pa.table({"vector": column})
            save_table(store, name, table, labels=part)
            vectors.update(zip(part, encoded, strict=True))

    def stored_count(self, store: Store) -> int:
        """Count the labels that the store has."""
        return len({label for _, labels in self._parts(store) for label in labels})

    def _parts(self, store: Store) -> list[tuple[Entry, list[int]]]:
        """List the entries, each with its labels."""
        entries = store.listings.of(self.folder).values()
        return [(entry, entry.metadata.get("labels", [])) for entry in entries]

    def _stored(self, store: Store, wanted: set[int]) -> dict[int, np.ndarray]:
        store.refresh([self.folder])
        vectors: dict[int, np.ndarray] = {}
        for entry, labels in self._parts(store):
            if useful := wanted.intersection(labels) - vectors.keys():
                with suppress(DamagedError):  # then they are encoded again
                    rows = zip(labels, table_of(store, entry)["vector"].to_numpy(), strict=True)
                    vectors |= {label: vector for label, vector in rows if label in useful}
        return vectors

    def folders(self) -> list[str]:
        return [self.folder, self.model_copy]

    @property
    def model_copy(self) -> str:
        """Name the entry that keeps the encoder's files for the model folders."""
        return f"cache/frame-models/{fingerprint(self.product, self.encoder.key)}"

    @property
    def is_on_hub(self) -> bool:
        """Tell whether a model folder can name the encoder, and so needs no copy of it."""
        name = self.encoder.name
        return not Path(name).is_absolute() and redacted(name) == name

    def copy_model(self, store: Store) -> None:
        """Copy a local encoder into the store, since its folder may change during the run."""
        if not self.is_on_hub and not store.entry(self.model_copy):
            with store.commit(self.model_copy) as draft, self.encoder.reading() as folder:
                for file in self.encoder.files(folder):
                    shutil.copyfile(file, draft.folder / file.name)

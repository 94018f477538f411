"""Keeping test sources out of training, and what else is amiss in an experiment's data."""

from functools import cache, partial

import numpy as np

from orchestrator.config.typed import ResolvedConfig
from orchestrator.data.survey import survey
from orchestrator.data.tally import Counted, warnings
from orchestrator.errors import InputError
from orchestrator.migrations.splits import as_read_now, holds_markup
from orchestrator.stages.read import Filtered, Read, examples_at
from orchestrator.stages.train import Train
from orchestrator.store.cache_store import Store

PREVIEW_BYTES = 20_000_000  # of a split that `plan` reads through, where the store lacks it
Reads = dict[str, Read]  # by key under `data`


class DataCheck:
    """Looks at each distinct split once. That takes 16 bytes for each example."""

    def __init__(self, store: Store, *, preview: bool = False) -> None:
        """Check only splits in the store, and with `preview` local ones too, as a run would."""
        self.store, self.preview = store, preview
        self._current = cache(partial(as_read_now, store=store))
        self.has_markup = cache(partial(holds_markup, store=store))
        self._counted = cache(self._count)
        self._overlap = cache(self._find_overlap)
        self._stored_copy = cache(self._find_copy)

    def corrected(self, splits: Reads) -> Reads:
        return {name: self._current(read) for name, read in splits.items()}

    def training_split(self, run: ResolvedConfig, splits: Reads) -> tuple[Read, tuple[int, ...]]:
        """Give the training split, and the places of the examples whose source a test set has."""
        whole, places = splits["train"], self._left_out(run, splits)
        copy = self._stored_copy(whole, places) if places else None
        return (copy, ()) if copy else (whole, places)

    def warnings(self, run: ResolvedConfig, splits: Reads) -> list[str]:
        known = {f"data.{name}": own for name, s in splits.items() if (own := self._counted(s))}
        found = warnings(known)
        if places := self._left_out(run, splits):
            found.append(
                f"data.train: {len(places):,} of {known['data.train'].facts['examples']:,} "
                "examples are left out of training, because a test set has their source."
            )
        found += [note for split in splits.values() for note in split.corpus.notes]
        found += [note for split in known.values() for note in split.facts["notes"]]
        if splits["train"].done(self.store) and not run.experiment.data.keep_overlap:
            found += [
                f"data.{name} is not read yet. If it shares a source with data.train, every model "
                "is trained again without that."
                for name, split in splits.items()
                if name.startswith("test") and not self._counted(split)
            ]
        return list(dict.fromkeys(found))

    def _left_out(self, run: ResolvedConfig, splits: Reads) -> tuple[int, ...]:
        train = self._counted(splits["train"])
        if run.experiment.data.keep_overlap or not train:
            return ()
        tests = [split for name, split in splits.items() if name.startswith("test")]
        places = self._overlap(splits["train"], *tests)
        if len(places) == train.facts["examples"]:
            raise InputError(
                f"{run.origin('data.train')}: every source of data.train "
                f"({splits['train'].corpus.name}) is also in a test set, so nothing is left to "
                "train on. Give other training data or, to see how well a model fits what it "
                "has learned from, set data.keep_overlap to true."
            )
        return places

    def _find_overlap(self, train: Read, *tests: Read) -> tuple[int, ...]:
        own, others = self._counted(train), filter(None, map(self._counted, tests))
        assert own
        shared = [own.shared_with(other) for other in others]
        return tuple(np.unique(np.concatenate(shared)).tolist()) if shared else ()

    def _find_copy(self, whole: Read, places: tuple[int, ...]) -> Read | None:
        copy = Filtered(whole.corpus, whole.needs_references, whole, places)
        return copy if copy.is_indexed(self.store) else None

    def _count(self, read: Read) -> Counted | None:
        store, size = self.store, read.corpus.size
        if read.done(store):
            return Counted(read.facts(store), read.digests(store), partial(_id, read, store))
        # A test set of any size decides whether the stored models still serve.
        is_decisive = not read.needs_references and store.exists(f"cache/{Train.product}")
        if self.preview and size is not None and (size <= PREVIEW_BYTES or is_decisive):
            return survey(read.corpus, references=read.needs_references).counted()
        return None


def _id(read: Read, store: Store, place: int) -> str:
    return examples_at(store, read.folder, [place])[place].id

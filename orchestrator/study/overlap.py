"""Keep the test sets' sources out of training, and warn of what else is amiss in the splits."""

from functools import cache, partial

import numpy as np

from orchestrator.config.typed import ResolvedConfig
from orchestrator.data.survey import survey
from orchestrator.data.tally import SplitCounts, warnings
from orchestrator.errors import InputError
from orchestrator.stages.read import Read, examples_at
from orchestrator.stages.train import Train
from orchestrator.store.cache_store import Store

PREVIEW_BYTES = 20_000_000  # of a split that `plan` reads through, where the store lacks it
Splits = dict[str, Read]  # by key under `data`: train, validation, test and tests.NAME


class SplitChecker:
    """Looks at each distinct split once, in 16 bytes for each example."""

    def __init__(self, store: Store, *, preview: bool = False) -> None:
        """With `preview`, also read small local splits that the store lacks, as a run would."""
        self.store, self.preview = store, preview
        self._counted = cache(self._count)
        self._overlap = cache(self._find_overlap)

    def overlap(self, run: ResolvedConfig, splits: Splits) -> tuple[int, ...]:
        """Return the indices of the training examples whose source a test set has too."""
        if run.experiment.data.keep_overlap or not (counted := self._counted(splits["train"])):
            return ()
        tests = [read for name, read in splits.items() if name.startswith("test")]
        indices = self._overlap(splits["train"], *tests)
        if len(indices) == counted.metadata["examples"]:
            raise InputError(
                f"{run.origin('data.train')}: every source of data.train "
                f"({splits['train'].corpus.name}) is also in a test set, so nothing is left to "
                "train on. Give other training data or, to see how well a model fits what it "
                "has learned from, set data.keep_overlap to true."
            )
        return indices

    def warnings(self, run: ResolvedConfig, splits: Splits) -> list[str]:
        counted = {
            f"data.{name}": counts
            for name, read in splits.items()
            if (counts := self._counted(read))
        }
        texts = warnings(counted)
        if overlap := self.overlap(run, splits):
            texts.append(
                f"data.train: {len(overlap):,} of {counted['data.train'].metadata['examples']:,} "
                "examples are left out of training, because a test set has their source."
            )
        texts += [note for read in splits.values() for note in read.corpus.notes]
        texts += [note for counts in counted.values() for note in counts.metadata["notes"]]
        if splits["train"].done(self.store) and not run.experiment.data.keep_overlap:
            texts += [
                f"data.{name} is not read yet. If it shares a source with data.train, every model "
                "is trained again without that."
                for name, read in splits.items()
                if name.startswith("test") and not self._counted(read)
            ]
        return list(dict.fromkeys(texts))

    def _find_overlap(self, train: Read, *tests: Read) -> tuple[int, ...]:
        counted = self._counted(train)
        assert counted
        shared = [counted.shared_with(test) for test in filter(None, map(self._counted, tests))]
        return tuple(np.unique(np.concatenate(shared)).tolist()) if shared else ()

    def _count(self, read: Read) -> SplitCounts | None:
        store, size = self.store, read.corpus.size
        if read.done(store):
            return SplitCounts(
                read.metadata(store), read.digests(store), partial(_id_at, read, store)
            )
        if not self.preview or size is None:
            return None
        # A test set of any size decides whether the stored models are still valid.
        is_decisive = not read.needs_references and store.exists(f"cache/{Train.product}")
        if size <= PREVIEW_BYTES or is_decisive:
            return survey(read.corpus, references=read.needs_references).counted()
        return None


def _id_at(read: Read, store: Store, index: int) -> str:
    return examples_at(store, read.folder, [index])[index].id

"""The data stages of a study, with the parts of their keys that only the stored data can tell.

Those are the training examples that a test set has too, the validation shards that are sampled, and
the blocks that the parser failed on. Until a split is stored, it is taken to have none of them.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from orchestrator.config.secrets import redacted
from orchestrator.config.typed import ResolvedConfig
from orchestrator.data.survey import survey
from orchestrator.data.tally import Counted, warnings
from orchestrator.errors import InputError
from orchestrator.migrations.parses import migrate_parses
from orchestrator.migrations.splits import migrate_overlap, migrate_split
from orchestrator.stages.annotate import Annotate
from orchestrator.stages.encode import Encode, GraphInputs
from orchestrator.stages.read import Read, examples_at
from orchestrator.stages.read_columns import ReadGraphs
from orchestrator.stages.train import Train, sampled_shards
from orchestrator.store.cache_store import Store
from orchestrator.study.cost_sweeps import unmeasured_settings
from orchestrator.study.resolved_study import ResolvedStudy

PREVIEW_BYTES = 20_000_000  # of a split that `plan` reads through, where the store lacks it
Splits = dict[str, Read]  # by key under `data`: train, validation, test and tests.NAME


@dataclass(frozen=True)
class TrialData:
    """What one trial trains and is tested on."""

    encodings: dict[str, Encode]  # by split
    overlap: int  # the number of training examples whose source a test set has too
    left_out: tuple[int, ...]  # their indices in the training split
    validation_shards: tuple[int, ...] | None  # None for all

    @property
    def identity(self) -> tuple[object, ...]:
        keys = [encode.key for encode in self.encodings.values()]
        return keys, self.left_out, self.validation_shards


class DataView:
    """Looks at each split once, in 16 bytes for each example. Make a new view after reading."""

    def __init__(self, study: ResolvedStudy, *, preview: bool = False) -> None:
        """With `preview`, also read small local splits that the store lacks, as a run would."""
        self.study, self.store, self.preview = study, study.store, preview
        self.warnings: list[str] = []  # which the results repeat
        self._migrated = cache(partial(migrate_split, store=study.store))
        self._counted = cache(self._count)
        self._overlap = cache(self._find_overlap)
        self._training_split = cache(self._find_training_split)

    def of(self, run: ResolvedConfig) -> TrialData:
        splits = self._splits(run)
        overlap = self._overlap(*_compared_splits(run, splits))
        splits["train"], left_out = self.training_split(run)
        validation, shards = splits.get("validation"), None
        if validation and validation.is_indexed(self.store):
            wanted = run.experiment.train.validation_examples
            shards = sampled_shards(validation.sizes(self.store), wanted)
        encodings = {name: self._encoding(run, name, read) for name, read in splits.items()}
        return TrialData(encodings, len(overlap), left_out, shards)

    def training_split(self, run: ResolvedConfig) -> tuple[Read, tuple[int, ...]]:
        """Return the training split, and the indices of the examples to leave out of it."""
        compared = _compared_splits(run, splits := self._splits(run))
        counted = self._counted(splits["train"])
        if counted and len(self._overlap(*compared)) == counted.facts["examples"]:
            raise InputError(
                f"{run.origin('data.train')}: every source of data.train "
                f"({splits['train'].corpus.name}) is also in a test set, so nothing is left to "
                "train on. Give other training data or, to see how well a model fits what it "
                "has learned from, set data.keep_overlap to true."
            )
        return self._training_split(*compared)

    def parsing_stages(self, runs: Iterable[ResolvedConfig]) -> list[Annotate]:
        graphs = (encode.graph for run in runs for encode in self.of(run).encodings.values())
        stages = (graph.parses for graph in graphs if graph and graph.parses)
        return list({stage.key: stage for stage in stages}.values())

    def find_warnings(self, runs: dict[str, ResolvedConfig]) -> list[str]:
        """Describe what is amiss in the data of these named trials, and in the sweep."""
        labelled: dict[str, str] = {}
        seen = set[tuple[object, ...]]()
        for name, run in runs.items():
            splits = self._splits(run)
            if (data := (*splits.values(), run.experiment.data.keep_overlap)) not in seen:
                for text in self._split_warnings(run, splits):
                    labelled.setdefault(text, f"{name}: {text}" if seen else text)
                seen.add(data)
        return [redacted(text) for text in (*labelled.values(), *unmeasured_settings(self.study))]

    def _splits(self, run: ResolvedConfig) -> Splits:
        return {name: self._migrated(read) for name, read in self.study.splits(run).items()}

    def _encoding(self, run: ResolvedConfig, split: str, read: Read) -> Encode:
        experiment, builder = run.experiment, self.study.system(run).builder
        truncation, graph = self.study.truncation(run), None
        if builder and builder.parser:
            timeout = experiment.resources.annotate.timeout_seconds
            graph = GraphInputs(builder, Annotate(read, builder.parser, truncation, timeout))
        elif builder and builder.reads_column:
            graph = GraphInputs(
                builder, given=ReadGraphs(read, self.study.graph_column(run, split))
            )
        elif builder:
            graph = GraphInputs(builder)
        encode = Encode(read, truncation, experiment.data.max_target_tokens, graph)
        if not (graph and graph.parses):
            return encode
        parses = encode.cached(self.store, "parses", partial(migrate_parses, encode, self.store))
        if digests := parses.stored_failure_digests(self.store):
            parses = replace(parses, failure_digests=digests)
        return encode.with_parses(parses)

    def _split_warnings(self, run: ResolvedConfig, splits: Splits) -> list[str]:
        counted = {
            f"data.{name}": counts
            for name, read in splits.items()
            if (counts := self._counted(read))
        }
        texts = warnings(counted)
        self.training_split(run)  # which refuses a split that has nothing left
        if overlap := self._overlap(*_compared_splits(run, splits)):
            texts.append(
                f"data.train: {len(overlap):,} of {counted['data.train'].facts['examples']:,} "
                "examples are left out of training, because a test set has their source."
            )
        texts += [note for read in splits.values() for note in read.corpus.notes]
        texts += [note for counts in counted.values() for note in counts.facts["notes"]]
        if splits["train"].done(self.store) and not run.experiment.data.keep_overlap:
            texts += [
                f"data.{name} is not read yet. If it shares a source with data.train, every model "
                "is trained again without that."
                for name, read in splits.items()
                if name.startswith("test") and not self._counted(read)
            ]
        return list(dict.fromkeys(texts))

    def _find_training_split(self, train: Read, *tests: Read) -> tuple[Read, tuple[int, ...]]:
        return migrate_overlap(train, self._overlap(train, *tests), self.store)

    def _find_overlap(self, train: Read, *tests: Read) -> tuple[int, ...]:
        if not (tests and (counted := self._counted(train))):
            return ()
        shared = [counted.shared_with(test) for test in filter(None, map(self._counted, tests))]
        return tuple(np.unique(np.concatenate(shared)).tolist()) if shared else ()

    def _count(self, read: Read) -> Counted | None:
        store, size = self.store, read.corpus.size
        if read.done(store):
            return Counted(read.facts(store), read.digests(store), partial(_id_at, read, store))
        if not self.preview or size is None:
            return None
        # A test set of any size decides whether the stored models are still valid.
        is_decisive = not read.needs_references and store.exists(f"cache/{Train.product}")
        if size <= PREVIEW_BYTES or is_decisive:
            return survey(read.corpus, references=read.needs_references).counted()
        return None


def _compared_splits(run: ResolvedConfig, splits: Splits) -> list[Read]:
    """List the training split, and then the test sets whose sources it must not have."""
    tests = [read for name, read in splits.items() if name.startswith("test")]
    return [splits["train"]] if run.experiment.data.keep_overlap else [splits["train"], *tests]


def _id_at(read: Read, store: Store, index: int) -> str:
    return examples_at(store, read.folder, [index])[index].id

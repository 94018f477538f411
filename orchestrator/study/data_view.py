"""The data stages of a study, with the parts of their keys that only the stored data can tell.

Those are the training examples that a test set has too, the validation shards that are sampled, and
the blocks that the parser failed on. Until a split is stored, it is taken to have none of them.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache, partial

from orchestrator.config.secrets import redacted
from orchestrator.config.typed import ResolvedConfig
from orchestrator.evaluation.labels import listing, needs_control
from orchestrator.evaluation.wording.cautions import NEEDS_CONTROL
from orchestrator.migrations.parses import migrate_parses
from orchestrator.migrations.splits import migrate_overlap, migrate_split
from orchestrator.stages.annotate import Annotate
from orchestrator.stages.encode import Encode, GraphInputs
from orchestrator.stages.read import Read
from orchestrator.stages.read_columns import ReadGraphs
from orchestrator.stages.stored_shards import sampled_shards
from orchestrator.study.cost_sweeps import unmeasured_settings
from orchestrator.study.model_settings import is_control
from orchestrator.study.overlap import SplitChecker, Splits
from orchestrator.study.resolved_study import ResolvedStudy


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
    """Looks at each split once, so make a new view after the splits have been read."""

    def __init__(self, study: ResolvedStudy, *, preview: bool = False) -> None:
        """With `preview`, also read small local splits that the store lacks, as a run would."""
        self.study, self.store = study, study.store
        self.warnings: list[str] = []  # which the results repeat
        self._migrated = cache(partial(migrate_split, store=study.store))
        self._without_overlap = cache(partial(migrate_overlap, store=study.store))
        self._checker = SplitChecker(study.store, preview=preview)

    def of(self, run: ResolvedConfig) -> TrialData:
        splits = self._splits(run)
        overlap = self._checker.overlap(run, splits)
        splits["train"], left_out = self.training_split(run)
        validation, shards = splits.get("validation"), None
        if validation and validation.is_indexed(self.store):
            wanted = run.experiment.train.validation_examples
            shards = sampled_shards(validation.sizes(self.store), wanted)
        encodings = {name: self._encoding(run, name, read) for name, read in splits.items()}
        return TrialData(encodings, len(overlap), left_out, shards)

    def training_split(self, run: ResolvedConfig) -> tuple[Read, tuple[int, ...]]:
        """Return the training split, and the indices of the examples to leave out of it."""
        splits = self._splits(run)
        return self._without_overlap(splits["train"], self._checker.overlap(run, splits))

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
                for text in self._checker.warnings(run, splits):
                    labelled.setdefault(text, f"{name}: {text}" if seen else text)
                seen.add(data)
        of_sweep = *unmeasured_settings(self.study), *self._missing_control()
        return [redacted(text) for text in (*labelled.values(), *of_sweep)]

    def _missing_control(self) -> list[str]:
        """Name the graphs that lack a control of their own, if the primary metric needs one."""
        study, graphs, controlled = self.study, dict[str, str](), set[str]()
        if not (
            study.design.variants and needs_control(study.shared.experiment.evaluate.primary_metric)
        ):
            return []
        for cell, run in study.runs:
            system, experiment = study.system(run), run.experiment
            unspoiled = replace(experiment.graph, nodes="parsed", edges="parsed")
            key = repr((unspoiled, experiment.model, experiment.data))
            if system.builder and is_control(experiment.graph):
                controlled.add(key)
            elif system.builder and not system.reads_references:
                graphs[key] = cell.variant
        lacking = [*dict.fromkeys(name for key, name in graphs.items() if key not in controlled)]
        return [f"There is no verdict on {listing(lacking)}: {NEEDS_CONTROL}"] if lacking else []

    def _splits(self, run: ResolvedConfig) -> Splits:
        return {name: self._migrated(read) for name, read in self.study.splits(run).items()}

    def _encoding(self, run: ResolvedConfig, split: str, read: Read) -> Encode:
        experiment, system = run.experiment, self.study.system(run)
        truncation, builder, graph = self.study.truncation(run), system.builder, None
        if builder and builder.parser:
            timeout = experiment.resources.annotate.timeout_seconds
            graph = GraphInputs(builder, Annotate(read, builder.parser, truncation, timeout))
        elif builder and builder.reads_column:
            graph = GraphInputs(
                builder, given=ReadGraphs(read, self.study.graph_column(run, split))
            )
        elif builder:
            graph = GraphInputs(builder)
        linearizer = system.model.linearizer
        linearizer = linearizer and linearizer.under(experiment.graph, experiment.seed)
        graph = graph and replace(graph, attributes=system.attributes, linearizer=linearizer)
        encode = Encode(read, truncation, experiment.data.max_target_tokens, graph)
        if not (graph and graph.parses):
            return encode
        parses = encode.cached(self.store, "parses", partial(migrate_parses, encode, self.store))
        if digests := parses.stored_failure_digests(self.store):
            parses = replace(parses, failure_digests=digests)
        return encode.with_parses(parses)

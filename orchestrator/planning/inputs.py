"""The files that a study reads, each found and fingerprinted once."""

from functools import cache, partial

from orchestrator.components.system import System, find_model
from orchestrator.components.user_code import as_input_error
from orchestrator.config.study import Study
from orchestrator.config.typed import ResolvedConfig
from orchestrator.corpora.given_graphs import DEFAULT_COLUMN
from orchestrator.corpora.splits import Splits
from orchestrator.errors import InputError
from orchestrator.planning.metrics import planned_metrics
from orchestrator.planning.systems import find_system
from orchestrator.resources.backbones import find_backbone
from orchestrator.resources.pretrained import Pretrained
from orchestrator.stages.imported import checksum_of
from orchestrator.stages.read import Read
from orchestrator.storage.store import Store


class Inputs:
    """A run plans more than once, and each plan must mean the files as they were when it began."""

    def __init__(self, study: Study, *, download: bool) -> None:
        self.study, self.store = study, Store(study.shared.experiment.storage)
        self.backbone = cache(partial(find_backbone, download=download))
        self.checksum = cache(checksum_of)
        self._corpora = Splits()
        self._splits: dict[str, dict[str, Read]] = {}
        self._reads: dict[str, Read] = {}
        self._systems: dict[str, System] = {}
        self.metrics = planned_metrics(study.shared)
        for _, run in study.runs:  # a missing file is told before any download
            self.system(run)
            self.splits(run)
        self._check_options()
        shared, self.rivals = study.shared, dict[str, Pretrained]()
        with shared.error_context("evaluate"):
            self.metrics = tuple(
                own.configured(shared.experiment.evaluate, download=download)
                for own in self.metrics
            )
        for name, settings in shared.experiment.evaluate.systems.items():
            with shared.error_context(f"evaluate.systems.{name}"):
                self.rivals[name] = find_system(settings, download=download)

    def splits(self, run: ResolvedConfig) -> dict[str, Read]:
        """Find the splits, by key under `data`. There is always a `train` and a `test`."""
        data = run.experiment.data
        if (key := repr(data)) not in self._splits:
            reads = {
                name: Read(corpus, name in ("train", "validation"))
                for name, corpus in self._corpora.of(data, run.error_context).items()
            }
            self._splits[key] = {
                name: self._reads.setdefault(read.key, read) for name, read in reads.items()
            }
        return self._splits[key]

    def system(self, run: ResolvedConfig) -> System:
        model, graph = run.experiment.model, run.experiment.graph
        if (key := repr((model.kind, model.options, graph))) not in self._systems:
            with run.error_context("model.kind"), as_input_error():
                found = find_model(model)
            key_to_blame = "graph.builder" if graph.builder else "graph"
            with run.error_context(key_to_blame), as_input_error():
                self._systems[key] = System.of(found, graph)
        return self._systems[key]

    def graph_column(self, run: ResolvedConfig, split: str) -> str:
        corpus = self._corpora.of(run.experiment.data, run.error_context)[split]
        return corpus.source.columns.graph or DEFAULT_COLUMN

    def _check_options(self) -> None:
        """Refuse an option that no trial's component takes. One may serve some trials only."""
        runs = [run for _, run in self.study.runs]
        options = {
            own.name: own
            for run in runs
            for own in run.given.values()
            if own.key[1:2] == ("options",)
        }
        for name, setting in options.items():
            if not any(setting.key in run.given and self.system(run).uses(name) for run in runs):
                owner = "graph.builder" if name.startswith("graph") else "model.kind"
                raise InputError(
                    f"{setting.origin}: no {owner} of this experiment takes {name}. Options are "
                    "the keyword arguments of your own function or class."
                )

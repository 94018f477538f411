"""The files that a study reads, each found and fingerprinted once."""

from functools import cache, partial

from orchestrator.components.system import System, find_system
from orchestrator.config.study import Study
from orchestrator.config.typed import ResolvedConfig
from orchestrator.corpora.splits import Splits
from orchestrator.planning.metrics import planned_metrics
from orchestrator.resources.backbones import find_backbone
from orchestrator.stages.imported import checksum_of
from orchestrator.stages.read import Read


class Inputs:
    """A run plans more than once, and each plan must mean the files as they were when it began."""

    def __init__(self, study: Study, *, download: bool) -> None:
        self.study = study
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

    def splits(self, run: ResolvedConfig) -> dict[str, Read]:
        """By key under `data`. There is always a `train` and a `test`."""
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
        settings = run.experiment.model, run.experiment.graph
        if (key := repr(settings)) not in self._systems:
            with run.error_context("graph"):
                self._systems[key] = find_system(*settings)
        return self._systems[key]

"""The splits that an experiment names, as stages."""

from dataclasses import replace

from orchestrator.config.typed import Configured
from orchestrator.corpora.corpus import locate
from orchestrator.errors import InputError
from orchestrator.stages.read import Read


class Reads:
    """Locates and fingerprints each split once, however many trials share it."""

    def __init__(self) -> None:
        self.known: dict[str, Read] = {}

    def of(self, run: Configured) -> dict[str, Read]:
        """By key under `data`. There is always a `train` and a `test`."""
        data, reads = run.experiment.data, {}
        for name, source in ({"train": data.train, "test": data.test} | data.sources()).items():
            if not source.path:
                raise InputError(f"{run.origin('data')}: data.{name} is missing. Give its path.")
            limit = min(filter(None, [source.limit, data.limit]), default=None)
            source = replace(source, limit=limit)
            if (known := f"{name} {source}") not in self.known:
                with run.blaming(f"data.{name}"):
                    self.known[known] = Read(locate(source), name in ("train", "validation"))
            reads[name] = self.known[known]
        return reads

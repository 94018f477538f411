"""The splits that an experiment names, as stages."""

from orchestrator.config.typed import Configured
from orchestrator.corpora.splits import Splits
from orchestrator.stages.read import Read


class Reads:
    """Locates and fingerprints each split once, however many trials share it."""

    def __init__(self) -> None:
        self.splits = Splits()
        self.known: dict[str, dict[str, Read]] = {}

    def of(self, run: Configured) -> dict[str, Read]:
        """By key under `data`. There is always a `train` and a `test`."""
        data = run.experiment.data
        if (key := repr(data)) not in self.known:
            self.known[key] = {
                name: Read(corpus, name in ("train", "validation"))
                for name, corpus in self.splits.of(data, run.blaming).items()
            }
        return self.known[key]

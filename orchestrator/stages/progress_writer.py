"""A training's exchanges with the driver, which go through the store and hold up no step."""

from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from orchestrator.stages.train_job import TrainStage
from orchestrator.store.cache_store import Store


class Notes:
    """One exchange is under way at a time. Progress that comes meanwhile is left out."""

    def __init__(self, stage: TrainStage, store: Store) -> None:
        self.stage, self.store, self.stop_asked = stage, store, False
        self._thread = ThreadPoolExecutor(1)
        self._latest: Future[None] = self._thread.submit(lambda: None)

    @property
    def is_idle(self) -> bool:
        return self._latest.done()

    def exchange(self, record: dict[str, Any] | None) -> None:
        """Begin to write the record, if there is one, and to look for a request to stop."""
        self._latest.result()
        self._latest = self._thread.submit(self._exchange, record)

    def write(self, record: dict[str, Any]) -> None:
        """Write a record that must not be lost, or be overwritten by an earlier one."""
        self._latest.result()
        self.stage.save_progress(self.store, record)

    def close(self) -> None:
        self._thread.shutdown()

    def _exchange(self, record: dict[str, Any] | None) -> None:
        with suppress(OSError):  # a lasting fault shows at the next checkpoint
            if record:
                self.stage.save_progress(self.store, record)
            self.stop_asked = bool(self.stage.asha) and self.stage.stopped(self.store)

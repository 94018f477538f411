"""Best-effort MLflow logging: an unreachable server must not cost a training."""

import logging
import time
from collections.abc import Callable
from threading import Lock

from orchestrator.config.secrets import redacted
from orchestrator.store.cache_store import Store
from orchestrator.tracking.runs import MlflowExperiment

FOLLOW_SECONDS = 10.0


class MlflowTracker:
    def __init__(self, store: Store, name: str, server: str | None) -> None:
        self.address, self.followed = (store, name, server), time.monotonic()
        self.experiment: MlflowExperiment | None = None
        self._lock = Lock()  # progress and results come from two threads

    def follow(self, action: Callable[[MlflowExperiment], None]) -> None:
        """Send progress if it is due, however often asked. What is missed is sent at the end."""
        if time.monotonic() - self.followed > FOLLOW_SECONDS:
            self._attempt(action)
            self.followed = time.monotonic()

    def update(self, action: Callable[[MlflowExperiment], None]) -> None:
        """Send results so far. What is missed is sent at the end."""
        self._attempt(action)

    def conclude(self, action: Callable[[MlflowExperiment], None]) -> None:
        if error := self._attempt(action):
            logging.getLogger("bassline").warning(
                f"MLflow is not up to date: {error}. The results are stored; run the same "
                "command again to send them."
            )

    def close(self) -> None:
        if self.experiment:
            self._attempt(MlflowExperiment.close)

    def _attempt(self, action: Callable[[MlflowExperiment], None]) -> str | None:
        try:
            with self._lock:
                self.experiment = self.experiment or MlflowExperiment(*self.address)
                action(self.experiment)
        except Exception as error:  # noqa: BLE001  (each artifact store raises its own kinds)
            return redacted(str(error).partition("\n")[0] or repr(error))[:300].rstrip(".")
        return None

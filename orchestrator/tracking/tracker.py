"""MLflow at arm's length: its being out of reach must not cost a training."""

import logging
import time
from collections.abc import Callable

from orchestrator.config.shown import redacted
from orchestrator.storage.store import Store
from orchestrator.tracking.runs import Ledger, tracking_errors

FOLLOW_SECONDS = 10.0


class Mirror:
    def __init__(self, store: Store, name: str, server: str | None) -> None:
        self.place, self.followed = (store, name, server), time.monotonic()
        self.ledger: Ledger | None = None

    def follow(self, action: Callable[[Ledger], None]) -> None:
        """For use during training, however often. What is missed is sent at the end."""
        if time.monotonic() - self.followed > FOLLOW_SECONDS:
            self._attempt(action)
            self.followed = time.monotonic()

    def conclude(self, action: Callable[[Ledger], None]) -> None:
        if trouble := self._attempt(action):
            logging.getLogger("bassline").warning(
                f"MLflow is not up to date: {trouble}. The results are stored; run the same "
                "command again to send them."
            )

    def close(self) -> None:
        if self.ledger:
            self._attempt(Ledger.close)

    def _attempt(self, action: Callable[[Ledger], None]) -> str | None:
        try:
            self.ledger = self.ledger or Ledger(*self.place)
            action(self.ledger)
        except tracking_errors() as error:
            return redacted(str(error).splitlines()[0])[:300].rstrip(".")
        return None

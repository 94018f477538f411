"""Asynchronous successive halving (ASHA; Li et al., 2020), as a rule over validation curves.

Ray Tune's scheduler has the same rule, but keeps its rungs in the driver's memory and sees results
in the order of their arrival. A function of stored curves outlasts a restart, and lets a search
give the same answer on any cluster.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count, takewhile

import numpy as np

from orchestrator.config.schema import AshaSettings
from orchestrator.store.fingerprints import fingerprint

Curve = Sequence[Sequence[float]]  # (step, validation loss)


@dataclass(frozen=True)
class Asha:
    settings: AshaSettings
    # A search compares with these. A sweep has None, and compares with its other trainings so far.
    fixed_rivals: Sequence[Curve] | None = None

    @property
    def key(self) -> str:
        if self.fixed_rivals is None:
            return fingerprint(self.settings)
        return fingerprint(self.settings, self.fixed_rivals)

    def should_stop(self, curve: Curve, read_rivals: Callable[[], Sequence[Curve]] = list) -> bool:
        """Check whether the curve's last point has reached a rung, and lags there.

        It lags if it is not among the best 1 / `reduction_factor` of the rivals at that rung.
        """
        step, loss = curve[-1]
        previous_step = curve[-2][0] if len(curve) > 1 else 0
        grace, factor = self.settings.grace_steps, self.settings.reduction_factor
        reached = takewhile(lambda rung: rung <= step, (grace * factor**k for k in count()))
        if not (rungs := [rung for rung in reached if rung > previous_step]):
            return False
        rivals = read_rivals() if self.fixed_rivals is None else self.fixed_rivals
        for rung in rungs:
            losses = [_loss_at(rung, rival) for rival in rivals if rival and rival[-1][0] >= rung]
            if losses and loss > np.percentile(losses, 100 / factor):
                return True
        return False

    def stop_step(self, curve: Curve) -> int | None:
        """Find the first step of a curve at which it lags behind the fixed rivals."""
        prefixes = (curve[: end + 1] for end in range(len(curve)))
        return next((int(prefix[-1][0]) for prefix in prefixes if self.should_stop(prefix)), None)


def _loss_at(rung: float, curve: Curve) -> float:
    return next(loss for step, loss in curve if step >= rung)

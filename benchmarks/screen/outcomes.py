"""Keep each model's outcome in a folder, so that a stopped benchmark goes on where it was."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.screen.arms import Outcome, Task, frozen_arm, full_arm, train_base


@dataclass(frozen=True)
class Outcomes:
    """The models of one task. Each is trained when it is first asked for."""

    task: Task
    folder: Path

    def base(self) -> Outcome:
        return self._stored("base", lambda: train_base(self.task, self.folder / "base"))

    def full(self, strength: int, seed: int) -> Outcome:
        return self._stored(f"full-{strength}-{seed}", lambda: full_arm(self.task, strength, seed))

    def frozen(self, strength: int, seed: int) -> Outcome:
        self.base()
        return self._stored(
            f"frozen-{strength}-{seed}",
            lambda: frozen_arm(self.task, strength, seed, self.folder / "base"),
        )

    def _stored(self, name: str, compute: Callable[[], Outcome]) -> Outcome:
        file = self.folder / f"{name}.json"
        if not file.exists():
            outcome, draft = compute(), file.with_suffix(".draft")
            self.folder.mkdir(parents=True, exist_ok=True)
            draft.write_text(json.dumps(vars(outcome), default=np.ndarray.tolist))
            draft.replace(file)
            print(f"{self.folder.name}, {name}: {sum(outcome.seconds.values()):.0f} s", flush=True)
        fields = json.loads(file.read_bytes())
        scores = {metric: np.array(values) for metric, values in fields["scores"].items()}
        return Outcome(scores, fields["seconds"])

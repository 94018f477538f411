"""The metric that wraps a user's function or class."""

import inspect
import math
from collections.abc import Sequence
from contextlib import suppress
from reprlib import repr as brief
from typing import Any

from orchestrator.components.metrics.metric import Column, Metric, Scored
from orchestrator.components.user_code import UserCode
from orchestrator.data.example import Example


class UserMetric(Metric):
    code: UserCode

    def __init__(self, code: UserCode) -> None:
        self.code = code
        target = code.load()
        higher = getattr(target, "higher_is_better", True)
        self.columns = {code.name: Column(code.name, "higher" if higher else "lower")}
        self.needs_references = bool(getattr(target, "needs_references", True))
        self.neural = bool(getattr(target, "neural", False))
        self.operations = 2e9 if self.neural else 0

    def signature(self, protocol: str) -> str:
        return f"{self.code.name}:{self.code.digest[:12]}"

    def score(self, summaries: Sequence[str], examples: Sequence[Example], protocol: str) -> Scored:
        code, scorer = self.code, self.code.load()
        scorer = code.instance({}) if inspect.isclass(scorer) else scorer
        texts = [*summaries], [[*e.summaries] for e in examples], [[*e.documents] for e in examples]
        if hasattr(scorer, "batch"):
            batch = f"the batch that starts with example {examples[0].id!r}"
            with code.guard(f"on {batch}"):
                values = list(scorer.batch(*texts))
            if len(values) != len(examples):
                raise code.fault(
                    f"returned {len(values)} values for the {len(examples)} of {batch}"
                )
        else:
            values = []
            for example, *arguments in zip(examples, *texts, strict=True):
                with code.guard(f"on example {example.id!r}"):
                    values.append(scorer(*arguments))
        return Scored({code.name: list(map(self._number, values, examples))})

    def _number(self, value: Any, example: Example) -> float:
        with suppress(TypeError, ValueError, RuntimeError, OverflowError):
            if not isinstance(value, str | bytes) and math.isfinite(number := float(value)):
                return number
        description = f"the {type(value).__name__} {brief(value)}"
        raise self.code.fault(
            f"returned {description} for example {example.id!r}, and not a finite number"
        )

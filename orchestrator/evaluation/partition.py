"""How the values of one feature divide a test set into slices."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from orchestrator.data.values import plain_value
from orchestrator.evaluation.labels import printable

PARTS, MOST_VALUES = 3, 12
_MISSING = {"", "na", "n/a", "#n/a", "null", "none", "-"}


def partition(values: Sequence[float] | Sequence[str]) -> dict[str, np.ndarray]:
    """Cut numbers into thirds. Texts, and a column's few numbers, each make a slice."""
    array = np.array(values)
    if array.dtype.kind != "U":
        return _thirds(array)
    texts = _spelled_alike(array.tolist())
    array, counts = np.array(texts), Counter(texts)
    with suppress(ValueError):
        if len(counts) > MOST_VALUES:
            return _thirds(_numbers(texts))
    common = sorted(value for value, _ in counts.most_common(MOST_VALUES))
    found = {printable(value) or "(none)": array == value for value in common}
    return found | ({"(others)": ~np.isin(array, common)} if len(counts) > MOST_VALUES else {})


def _spelled_alike(texts: list[str]) -> list[str]:
    """Give each value its commonest spelling."""
    keys = {text: plain_value(text) for text in set(texts)}
    commonest = {keys[text]: text for text, _ in reversed(Counter(texts).most_common())}
    return [commonest[keys[text]] for text in texts]


def _numbers(texts: list[str]) -> np.ndarray:
    """A comma is a decimal one only if some value shows it: 1,200 could be either."""
    if any(re.fullmatch(r"-?(0,\d+|\d+,(\d\d?|\d{4,}))", text) for text in texts):
        texts = [text.replace(",", ".") for text in texts]
    return np.array(["nan" if text.casefold() in _MISSING else text for text in texts], dtype=float)


def _thirds(numbers: np.ndarray) -> dict[str, np.ndarray]:
    known = np.isfinite(numbers)
    ends = np.unique(numbers[known])
    if len(ends) > PARTS:
        ends = np.quantile(numbers[known], np.arange(1, PARTS) / PARTS, method="inverted_cdf")
    bins, found = np.searchsorted(ends, numbers), {}
    for number in np.unique(bins[known]):
        chosen = known & (bins == number)
        span = dict.fromkeys(f"{pick(numbers[chosen]):.10g}" for pick in (np.min, np.max))
        found[" to ".join(span)] = chosen
    return found | ({} if known.all() else {"(none)": ~known})

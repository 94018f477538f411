"""What one process remembers of the stages' folders, until it is told that they have changed."""

from collections import Counter, OrderedDict
from collections.abc import Callable, Hashable, Iterable, Sequence
from threading import Lock
from typing import Any, TypeVar

from orchestrator.store.entries import Entry

T = TypeVar("T")
Survey = dict[str, Entry]  # the whole entries below a stage's folder, by name
MOST_ENTRIES = 150_000  # about a kilobyte each; beyond that, the longest unused are forgotten
_FEWEST_SURVEYS = 4  # a stage and those that it is checked against


class Surveys:
    def __init__(self, take: Callable[[str], Survey]) -> None:
        self._take, self._surveys = take, OrderedDict[str, Survey]()
        self._lock = Lock()  # or a listing from before a change could be kept after it
        self._changes = Counter[str]()
        self._derived: dict[Hashable, tuple[list[int], Any]] = {}

    def of(self, folder: str) -> Survey:
        with self._lock:
            surveys = self._surveys
            if folder not in surveys:
                surveys[folder] = self._take(folder)
                while len(surveys) > _FEWEST_SURVEYS and (
                    sum(map(len, surveys.values())) > MOST_ENTRIES
                ):
                    surveys.popitem(last=False)
            surveys.move_to_end(folder)
            return surveys[folder]

    def known(self, folder: str) -> Survey:
        """Give the survey if one has been taken, without taking one."""
        return self._surveys.get(folder, {})

    def forget(self, folders: Iterable[str]) -> None:
        with self._lock:
            for folder in folders:
                self._surveys.pop(folder, None)
                self._changes[folder] += 1

    def derived(self, key: Hashable, folders: Sequence[str], compute: Callable[[], T]) -> T:
        """Compute something from these folders once, and again only if one has changed."""
        changes = [self._changes[folder] for folder in folders]
        if (known := self._derived.get(key)) is None or known[0] != changes:
            known = self._derived[key] = changes, compute()
        return known[1]

"""Cache the listing of each stage's folder in this process, until it is invalidated."""

from collections import Counter, OrderedDict
from collections.abc import Callable, Hashable, Iterable, Sequence
from threading import Lock
from typing import Any, TypeVar

from orchestrator.store.entries import Entry

T = TypeVar("T")
Listing = dict[str, Entry]  # the whole entries below a stage's folder, by name
MOST_ENTRIES = 150_000  # about a kilobyte each; beyond that, the least recently used are dropped
_FEWEST_LISTINGS = 4  # a stage and those that it is checked against


class ListingCache:
    def __init__(self, read_listing: Callable[[str], Listing]) -> None:
        self._read_listing, self._listings = read_listing, OrderedDict[str, Listing]()
        self._lock = Lock()  # or a listing from before a change could be kept after it
        self._changes = Counter[str]()
        self._derived: dict[Hashable, tuple[list[int], Any]] = {}

    def of(self, folder: str) -> Listing:
        with self._lock:
            listings = self._listings
            if folder not in listings:
                listings[folder] = self._read_listing(folder)
                while len(listings) > _FEWEST_LISTINGS and (
                    sum(map(len, listings.values())) > MOST_ENTRIES
                ):
                    listings.popitem(last=False)
            listings.move_to_end(folder)
            return listings[folder]

    def peek(self, folder: str) -> Listing:
        """Return the cached listing, or an empty one. This never reads the store."""
        return self._listings.get(folder, {})

    def invalidate(self, folders: Iterable[str]) -> None:
        with self._lock:
            for folder in folders:
                self._listings.pop(folder, None)
                self._changes[folder] += 1

    def derived(self, key: Hashable, folders: Sequence[str], compute: Callable[[], T]) -> T:
        """Cache a value that depends on these folders, until one of them is invalidated."""
        changes = [self._changes[folder] for folder in folders]
        if (cached := self._derived.get(key)) is None or cached[0] != changes:
            cached = self._derived[key] = changes, compute()
        return cached[1]

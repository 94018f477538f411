"""Keep a frozen encoder's states on the disk of the machine that it runs on.

The states are no result: they last for one run, and any of them may be deleted at any time.
"""

import shutil
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from orchestrator.store.cache_store import Store
from orchestrator.store.fingerprints import fingerprint

if TYPE_CHECKING:
    from nets.models.state_cache import StateCache

# A driver deletes the states on its own machine. Other machines' go when they are this old.
STALE_SECONDS = 24 * 3600


def open_states(key: str, made_from: str | None, max_gb: float, store: Store) -> "StateCache":
    """Open an encoder's states. A base that is trained again keeps its key, so both name them."""
    from nets.models.state_cache import StateCache

    for folder in _root(store).glob("*"):
        with suppress(OSError):
            if time.time() - folder.stat().st_mtime > STALE_SECONDS:
                shutil.rmtree(folder)
    return StateCache(_root(store) / f"{key}-{fingerprint(made_from)}", max_gb * 1e9)


def delete_states(keys: Iterable[str], store: Store) -> None:
    """Delete this machine's states of the encoders with these `Train.states_key`s."""
    for key in keys:
        for folder in _root(store).glob(f"{key}-*"):
            shutil.rmtree(folder, ignore_errors=True)


def _root(store: Store) -> Path:
    return store.local_folder / "cache" / "states"

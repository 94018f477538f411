"""Simulate a kill in process, between any two of a run's changes to the store."""

import uuid
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import pytest

from orchestrator.store.cache_store import Store


class Killed(BaseException):
    """No `Exception`, so that the code under test cannot handle it."""


@dataclass
class Kill:
    changes_left: int
    struck: bool = False  # whether the work got as far as the kill


@contextmanager
def killed_after(changes, *, within=""):
    """Allow `changes` writes and removals of names that start with `within`, and then kill."""
    kill = Kill(changes)
    replacing, remove, remove_files = Store._replacing, Store.remove, Store.remove_files
    copy = Store._copy_in_bucket

    def change(name):
        if name.startswith(within):
            kill.changes_left -= 1
        if kill.changes_left < 0:
            kill.struck = True
            raise Killed

    def replacing_or_die(store, name):
        if kill.changes_left == 0 and name.startswith(within) and store.is_local:
            part = Path(f"{store.path(name)}.{uuid.uuid4().hex}.part")
            part.parent.mkdir(parents=True, exist_ok=True)
            part.write_text("half")
        change(name)
        return replacing(store, name)

    def copy_or_die(store, source, target):
        change(target)
        copy(store, source, target)

    def remove_or_die(store, name):
        change(name)
        remove(store, name)

    def remove_files_or_die(store, names, root):
        for name in names:
            change(name)
            remove_files(store, [name], name)  # which leaves the folders
        remove_files(store, names, root)

    with pytest.MonkeyPatch.context() as patch, suppress(Killed):
        patch.setattr(Store, "_replacing", replacing_or_die)
        patch.setattr(Store, "_copy_in_bucket", copy_or_die)
        patch.setattr(Store, "remove", remove_or_die)
        patch.setattr(Store, "remove_files", remove_files_or_die)
        yield kill

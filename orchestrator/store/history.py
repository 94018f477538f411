"""Move a folder's results to `history/<n>/`, by copies and removals, as a bucket has no rename.

Everything is copied before anything is removed, and the folder's record says that a move is under
way, so the next run can finish one that was cut off. `results.json` arrives last and leaves first:
wherever it is, the results are whole.
"""

import logging
from collections import Counter
from collections.abc import Collection

from orchestrator.store.cache_store import Store
from orchestrator.store.owned_folder import RECORD, OwnedFolder, Record

HISTORY = "history"
# The file that marks results as complete: an experiment's, and a frame tagger's.
_COMPLETION_MARKERS = ("results.json", "model/manifest.json")


def history_of(store: Store, root: str) -> list[str]:
    """List the folders of earlier results, oldest first. The user may have renamed some."""
    names = sorted(store.children(f"{root}/{HISTORY}"), key=lambda name: (len(name), name))
    folders = [f"{root}/{HISTORY}/{name}" for name in names]
    return [folder for folder in folders if store.exists(f"{folder}/{RECORD}")]


def last_number(store: Store, root: str) -> int:
    """Return the number of the newest folder that history has ever had, or 0."""
    return (Record.read(store, root) or Record()).history


def history_summary(store: Store, folder: str) -> dict[str, object]:
    """Summarise a folder of history, as `bassline cache --json` lists it."""
    files = store.files(folder)
    return {
        "path": folder,
        "moved": files[f"{folder}/{RECORD}"].mtime.isoformat(timespec="seconds"),
        "models": sum(name.endswith("/model/manifest.json") for name in files),
        "bytes": sum(info.size for info in files.values()),
    }


def move_to_history(folder: OwnedFolder, inputs: Collection[str] = ()) -> None:
    """Move all of bassline's files. `inputs` are paths in the folder that a run has read."""
    record = folder.record
    taken = [int(name) for name in folder.store.children(folder.path(HISTORY)) if name.isdecimal()]
    record.history, record.moving = max([record.history, *taken]) + 1, True
    record.inputs |= {path: f"{HISTORY}/{record.history}/{path}" for path in inputs}
    folder.save()
    finish_move(folder)


def finish_move(folder: OwnedFolder) -> None:
    """Carry out the move that the record announces. It is safe to repeat after a kill."""
    store, record = folder.store, folder.record
    target = f"{HISTORY}/{record.history}"
    names = sorted(record.files, key=lambda name: name in _COMPLETION_MARKERS)
    if not store.exists(folder.path(f"{target}/{RECORD}")):
        # The user's own files in an input may be part of its fingerprint.
        inputs = [path for path, new in record.inputs.items() if new == f"{target}/{path}"]
        input_files = [name for path in inputs for name in store.files(folder.path(path))]
        users_files = {
            name.removeprefix(f"{folder.root}/") for name in input_files
        } - record.files.keys()
        folder.remove_parts(f"{target}/{name}" for name in [*users_files, *names, RECORD])
        inodes = {name: store.inode(folder.path(name)) for name in names}
        moving_links = Counter(inodes.values())
        for name in [*users_files, *names]:
            # History shares no file with a hard link outside it, through which it could change.
            moves = name in inodes and moving_links[inodes[name]] == inodes[name][1]
            store.copy(folder.path(name), folder.path(f"{target}/{name}"), link=moves)
        Record(record.files).write(store, folder.path(target))
    store.remove_files([folder.path(name) for name in reversed(names)], folder.root)
    record.files, record.moving = {}, False
    folder.save()
    location = store.shown(folder.path(target))
    logging.getLogger("bassline").info(f"The earlier results have moved to {location}")


def moved_inputs(store: Store, root: str) -> dict[str, str]:
    """Map each input that has moved to history to its new path, both relative to `root`."""
    record = Record.read(store, root) or Record()
    return {
        path: new
        for path, new in record.inputs.items()
        if store.exists(f"{root}/{new.removesuffix(path)}{RECORD}")
    }

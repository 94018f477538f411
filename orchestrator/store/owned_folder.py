"""A folder that bassline shares with its user, and the record of which files are bassline's.

A file is bassline's if the record names it and it still has the recorded checksum. No other file
is ever overwritten or removed. The record names a file before it is written, so a kill at any
moment leaves no file whose owner is unknown.
"""

import hashlib
import json
import logging
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import PurePosixPath
from typing import Any, Self

from orchestrator.errors import InputError
from orchestrator.store.cache_store import Entry, Store
from orchestrator.store.file_store import PART
from orchestrator.store.formats import WRITTEN

RECORD = "written.json"


@dataclass(frozen=True)
class Content:
    """The content of a file to publish: its checksum, and a function that writes it."""

    checksum: str
    write: Callable[[Store, str], None]
    document: Any = None  # if it is JSON

    @classmethod
    def of(cls, content: bytes) -> Self:
        return cls.streamed(hashlib.sha256(content).hexdigest(), lambda: [content])

    @classmethod
    def json(cls, document: object) -> Self:
        text = json.dumps(document, indent=2, ensure_ascii=False)
        return replace(cls.of(text.encode() + b"\n"), document=document)

    @classmethod
    def streamed(cls, checksum: str, chunks: Callable[[], Iterable[bytes]]) -> Self:
        return cls(checksum, lambda store, name: store.write_chunks(name, chunks))

    @classmethod
    def cached(cls, entry: Entry, file: str) -> Self:
        """Copy a file of the cache. With a hard link, damage to one would destroy both."""

        def write(store: Store, name: str) -> None:
            if store.is_local:
                store.verify_file(entry, file)
            store.copy(f"{entry.folder}/{file}", name)

        return cls(entry.files[file][1], write)

    @classmethod
    def linked(cls, published: str, checksum: str) -> Self:
        """Share a file that the same update has written or checked before this one."""
        return cls(checksum, lambda store, name: store.copy(published, name, link=True))


@dataclass
class Record:
    """The content of `written.json`. Paths are relative to its folder."""

    files: dict[str, str] = field(default_factory=dict)  # the SHA-256 of each, as written
    pending: dict[str, str] = field(default_factory=dict)  # those being written, in order
    history: int = 0  # the number of the newest folder that history has had
    moving: bool = False  # whether `files` are on their way to that folder of history
    inputs: dict[str, str] = field(default_factory=dict)  # where the experiment's own inputs went
    stamps: dict[str, str] = field(default_factory=dict)  # from when each checksum last matched

    @classmethod
    def read(cls, store: Store, root: str) -> Self | None:
        name = f"{root}/{RECORD}"
        if (content := store.read(name)) is None:
            return None
        try:
            return cls(**WRITTEN.upgraded(json.loads(content), store.shown(name)))
        except (ValueError, KeyError, TypeError):
            raise InputError(
                f"{store.shown(name)} is damaged, or not bassline's. Move it away, and run again."
            ) from None

    def write(self, store: Store, root: str) -> None:
        self.stamps = {name: stamp for name, stamp in self.stamps.items() if name in self.files}
        document = WRITTEN.stamped(vars(self))
        store.write(f"{root}/{RECORD}", json.dumps(document, indent=2).encode())


class OwnedFolder:
    """Updates the files below `root` in a store, and keeps their `Record` in step."""

    def __init__(self, store: Store, root: str, record: Record) -> None:
        self.store, self.root, self.record = store, root, record

    def path(self, name: str) -> str:
        return f"{self.root}/{name}"

    def save(self) -> None:
        self.record.write(self.store, self.root)

    def existing(self, names: Iterable[str]) -> list[str]:
        paths = {self.path(name): name for name in names}
        return [paths[path] for path in self.store.existing(list(paths))]

    def stamps(self, names: Iterable[str]) -> dict[str, str]:
        paths = {self.path(name): name for name in names}
        return {paths[path]: stamp for path, stamp in self.store.stamps(list(paths)).items()}

    def is_as_written(self, name: str, stamp: str | None = None) -> bool:
        """Compare a file's checksum with the record. It is read only if its stamp has changed."""
        record, stamp = self.record, stamp or self.stamps([name]).get(name)
        if not (stamp and name in record.files):
            return False
        if record.stamps.get(name) != stamp:
            if self.store.checksum(self.path(name)) != record.files[name]:
                return False
            record.stamps[name] = stamp
        return True

    def disown_if_edited(self, name: str) -> None:
        """Let an edited file count as the user's, so that it never passes for bassline's."""
        if not self.is_as_written(name):
            self.record.files.pop(name, None)

    def update(
        self,
        wanted: Mapping[str, Content],
        scope: Callable[[str], bool],
        is_editable: Callable[[str], bool] = lambda _: False,
    ) -> None:
        """Write `wanted` in order, and then remove bassline's other files within `scope`.

        A file that has changed is restored, unless it `is_editable` and still up to date.
        The update counts once its last file is written. `recover` undoes one that got less far.
        """
        record, on_storage = self.record, self.stamps(wanted)
        recorded_stamps = dict(record.stamps)

        def is_up_to_date(name: str) -> bool:
            return (
                name in on_storage
                and record.files.get(name) == wanted[name].checksum
                and (is_editable(name) or self.is_as_written(name, on_storage[name]))
            )

        record.pending = {name: wanted[name].checksum for name in wanted if not is_up_to_date(name)}
        obsolete = [name for name in record.files if scope(name) and name not in wanted]
        if not record.pending and not obsolete and recorded_stamps == record.stamps:
            return
        self.save()
        for name, checksum in record.pending.items():
            actual = self.store.checksum(self.path(name)) if name in on_storage else None
            if actual not in (None, checksum, record.files.get(name)):
                self._set_aside(name)
            if actual != checksum:
                wanted[name].write(self.store, self.path(name))
        unedited = [self.path(name) for name in obsolete if self.is_as_written(name)]
        self.store.remove_files(unedited, self.root)
        record.stamps |= self.stamps(record.pending)
        record.files, record.pending = record.files | record.pending, {}
        for name in obsolete:
            del record.files[name]
        self.save()

    def recover(self) -> None:
        """Finish or undo an interrupted update, and forget files that the user has deleted."""
        record, store = self.record, self.store
        pending = list(record.pending)
        if pending:
            written = {
                name: checksum
                for name, checksum in record.pending.items()
                if store.checksum(self.path(name)) == checksum
            }
            is_complete = pending[-1] in written
            undone = set() if is_complete else written.keys() - record.files.keys()
            store.remove_files([self.path(name) for name in undone], self.root)
            record.files |= {name: written[name] for name in written if name not in undone}
            record.pending = {}
            self.save()
        self.remove_parts([*pending, RECORD])
        record.files = {name: record.files[name] for name in self.existing(record.files)}

    def remove_parts(self, names: Iterable[str]) -> None:
        """Remove the temporary files of writes to `names` that were cut off."""
        if not self.store.is_local:  # a bucket has none
            return
        paths = {self.path(name) for name in names}
        folders = {path.rpartition("/")[0] for path in paths}
        siblings = [
            f"{folder}/{child}" for folder in folders for child in self.store.children(folder)
        ]
        parts = [path for path in siblings if path not in paths and PART.sub("", path) in paths]
        self.store.remove_files(parts, self.root)

    def _set_aside(self, name: str) -> None:
        """Keep a copy of a user's file that is about to be replaced, under a free name."""
        file = PurePosixPath(self.path(name))
        candidates = (str(file.with_stem(f"{file.stem}.yours-{number}")) for number in count(1))
        target = next(path for path in candidates if not self.store.exists(path))
        self.store.copy(str(file), target, link=True)
        logging.getLogger("bassline").warning(
            f"{self.store.shown(str(file))} is not as bassline wrote it, and has to be replaced. "
            f"Your version is now {PurePosixPath(target).name}."
        )

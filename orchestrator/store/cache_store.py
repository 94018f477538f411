"""The cache of stages' results, which is safe against crashes and concurrent runs without a lock.

An entry is a folder with a unique name, and beside it a manifest of its files' sizes and
checksums. The manifest is written last: no readable manifest means no result.
"""

import hashlib
import json
import re
import shutil
import tempfile
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from pyarrow import fs

from orchestrator.errors import StageError
from orchestrator.store.entries import Draft, sha256_of, stage_folder
from orchestrator.store.entries import Entry as Entry
from orchestrator.store.file_store import FileStore
from orchestrator.store.fingerprints import fingerprint, recall, remember
from orchestrator.store.formats import ENTRY
from orchestrator.store.listings import Listing, ListingCache

UNIQUE = re.compile(r"[0-9a-f]{12}")  # the name of an entry's folder
READERS = 24  # of a bucket's manifests at once; pyarrow keeps 25 connections
# The entry that `packs.pack` makes in a stage's folder, and its two files.
PACK, PACKED_FILES, PACK_INDEX = "pack", "files.bin", "index.json"


class DamagedError(StageError):
    """A stored file is not what was written. Its entry has been withdrawn."""


class Store(FileStore):
    def __init__(self, location: str) -> None:
        super().__init__(location)
        self.listings = ListingCache(self._read_listing)
        self._members = lru_cache(8)(self._read_pack)

    def entries(self, folder: str, names: Sequence[str]) -> list[Entry | None]:
        """Find many entries below a stage's folder, which is listed once, until `refresh`."""
        listing = self.listings.of(folder)
        packed = self._members(listing.get(f"{folder}/{PACK}"))
        return [listing.get(name) or packed.get(name) for name in names]

    def preload(self, names: Iterable[str]) -> None:
        """List the stages' folders of these entries, so that their neighbours need no request."""
        for name in names:
            self.listings.of(stage_folder(name))

    def refresh(self, folders: Iterable[str]) -> None:
        """Drop the cached listings of stages' folders that another process may have changed."""
        self.listings.invalidate(folders)

    def memoised(self, name: str, key: str, compute: Callable[[], Any]) -> Any:
        """Cache a JSON value in an entry, and compute it again only when the key changes."""
        if (entry := self.entry(name)) and entry.metadata.get("key") == key:
            with suppress(DamagedError):
                return json.loads(self.load(entry, "value.json"))
        text = json.dumps(compute())
        with suppress(OSError), self.commit(name) as draft:  # the storage may be read-only
            (draft.folder / "value.json").write_text(text)
            draft.metadata["key"] = key
        return json.loads(text)

    def check_writable(self) -> None:
        probe = f"cache/probe-{uuid.uuid4().hex}"
        self.write(probe, b"")
        self.remove(probe)

    @contextmanager
    def commit(self, name: str) -> Iterator[Draft]:
        """Yield a draft, which replaces the entry unless the block raises."""
        unique = uuid.uuid4().hex[:12]
        folder = Path(self.path(f"{name}/{unique}") if self.is_local else tempfile.mkdtemp())
        folder.mkdir(parents=True, exist_ok=True)
        draft, kept = Draft(folder, {}), False
        try:
            yield draft
            for written in folder.iterdir():  # safetensors lets only their owner read them
                written.chmod(folder.stat().st_mode & 0o666)
            files = {file.name: (file.stat().st_size, sha256_of(file)) for file in folder.iterdir()}
            for file in [] if self.is_local else files:
                self.upload(folder / file, f"{name}/{unique}/{file}")
            self._write_manifest(name, unique, files, draft.metadata)
            kept = self.is_local
        finally:
            if not kept:
                shutil.rmtree(folder, ignore_errors=True)

    def amend(self, entry: Entry, metadata: dict[str, Any]) -> None:
        """Add to the metadata of an entry that is not packed."""
        unique = entry.folder.rpartition("/")[2]
        self._write_manifest(entry.name, unique, entry.files, entry.metadata | metadata)

    def _write_manifest(
        self, name: str, unique: str, files: dict[str, tuple[int, str]], metadata: dict[str, Any]
    ) -> None:
        manifest = ENTRY.stamped({"folder": unique, "files": files, "facts": metadata})
        self.write(f"{name}/manifest.json", json.dumps(manifest).encode())
        self.refresh([stage_folder(name)])

    def manifest(self, name: str) -> Entry | None:
        """Read an entry's manifest, whether or not its files are still there."""
        return (
            self._listed(name)
            or self._parsed(name, self._manifest_text(name))
            or self._packed(name)
        )

    def entry(self, name: str) -> Entry | None:
        """Find the entry, if all its files are there at full size. Reads test their checksums."""
        return self._listed(name) or self._loose(name) or self._packed(name)

    def withdraw(self, name: str) -> None:
        """Make an entry count as missing, with its pack. Its files are left for pruning."""
        if self._packed(name):
            self.remove(f"{stage_folder(name)}/{PACK}/manifest.json")
        self.remove(f"{name}/manifest.json")
        self.refresh([stage_folder(name)])

    def require(self, name: str) -> Entry:
        if entry := self.entry(name):
            return entry
        raise DamagedError(
            f"{self.shown(name)} is missing or cut short. Run the experiment again to rebuild it."
        )

    def load(self, entry: Entry, file: str) -> bytes:
        if entry.offset is None:
            content = self.read(f"{entry.folder}/{file}", may_change=False)
        else:
            size = entry.files[file][0]
            content = self.read_part(f"{entry.folder}/{PACKED_FILES}", entry.offset, size)
        if content is None:  # another run may have packed it just now
            self.refresh([stage_folder(entry.name)])
            moved = self.entry(entry.name)
            if moved and moved.folder != entry.folder and moved.files == entry.files:
                return self.load(moved, file)
        self._check_checksum(entry, file, hashlib.sha256(content or b"").hexdigest())
        return content or b""

    @contextmanager
    def checked_out(self, entry: Entry) -> Iterator[Path]:
        """Yield the entry's files, verified, in a local folder that must not be changed."""
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(self.path(entry.folder) if self.is_local else scratch)
            for file in entry.files:
                if not self.is_local:
                    self.download(f"{entry.folder}/{file}", folder / file)
                self._check_checksum(entry, file, sha256_of(folder / file))
            yield folder

    def verify(self, entry: Entry) -> None:
        with self.checked_out(entry):
            pass

    def verify_file(self, entry: Entry, file: str) -> None:
        self._check_checksum(entry, file, self.checksum(f"{entry.folder}/{file}") or "")

    def _listed(self, name: str) -> Entry | None:
        listing = self.listings.peek(folder := stage_folder(name))
        return listing.get(name) or self._members(listing.get(f"{folder}/{PACK}")).get(name)

    def _loose(self, name: str) -> Entry | None:
        """Find an entry that has a manifest and files of its own, outside any pack."""
        if not (entry := self._parsed(name, self._manifest_text(name))):
            return None
        infos = self.infos([f"{entry.folder}/{file}" for file in entry.files])
        return entry if entry.is_whole(infos) else None

    def _packed(self, name: str) -> Entry | None:
        is_shard = name.rpartition("/")[2].isdecimal()
        pack = self._loose(f"{stage_folder(name)}/{PACK}") if is_shard else None
        return self._members(pack).get(name)

    def _read_pack(self, pack: Entry | None) -> dict[str, Entry]:
        """Read a pack's index as the entries that it holds, by name."""
        if not pack:
            return {}
        try:
            index, folder = json.loads(self.load(pack, PACK_INDEX)), stage_folder(pack.name)
        except DamagedError:
            return {}
        members = (
            Entry(folder + name, pack.folder, files, metadata, pack.format_version, offset)
            for name, (files, metadata, offset) in index.items()
        )
        return {member.name: member for member in members}

    def _manifest_text(self, name: str, *, may_change: bool = True) -> str:
        content = self.read(f"{name}/manifest.json", may_change=may_change)
        return (content or b"").decode(errors="replace")

    def _parsed(self, name: str, text: str) -> Entry | None:
        try:
            fields = ENTRY.upgraded(document := json.loads(text), self.shown(name))
            folder = f"{name}/{fields['folder']}"
            return Entry(name, folder, fields["files"], fields["facts"], document["format_version"])
        except (ValueError, KeyError, TypeError):
            return None

    def _read_listing(self, folder: str) -> Listing:
        if self.is_local:
            entries = [self._loose(folder), *self._entries_below(folder, depth=2)]
            return {entry.name: entry for entry in entries if entry}
        files, listing = self.files(folder), {}
        for name, text in self._manifest_texts(folder, files):
            entry = self._parsed(name, text)
            if not (
                entry and entry.is_whole([files.get(f"{entry.folder}/{f}") for f in entry.files])
            ):
                entry = self._loose(name)  # it may have been replaced after the listing
            if entry:
                listing[name] = entry
        return listing

    def _entries_below(self, folder: str, depth: int) -> Iterator[Entry]:
        """Find a stage's shards, or their siblings. On a disk, this beats listing all files."""
        for child in self.children(folder):
            if entry := self._loose(name := f"{folder}/{child}"):
                yield entry
            elif depth > 1:
                yield from self._entries_below(name, depth - 1)

    def _manifest_texts(
        self, folder: str, files: dict[str, fs.FileInfo]
    ) -> Iterable[tuple[str, str]]:
        """Read the manifests in a bucket's listing, once on each machine.

        Each commit has a folder of its own, so a manifest is as it was if the listing is.
        """
        read_once = partial(self._manifest_text, may_change=False)
        names = [f.rpartition("/")[0] for f in files if f.endswith("/manifest.json")]
        listings = defaultdict[str, list[str]](list)  # of each entry's files
        for file, info in sorted(files.items()):
            name = file.rsplit("/", 1 if info.base_name == "manifest.json" else 2)[0]
            listings[name].append(f"{file} {info.size} {info.mtime_ns}")
        stamps = {name: fingerprint(listings[name]) for name in names}
        memo = fingerprint("manifests", self.location, folder)
        recalled = recall(memo) or {}
        texts = {name: recalled[stamp] for name, stamp in stamps.items() if stamp in recalled}
        new = [name for name in names if name not in texts]
        with ThreadPoolExecutor(READERS) as threads:
            texts.update(zip(new, threads.map(read_once, new), strict=True))

        def is_settled(name: str) -> bool:
            """Tell whether the listing has this entry's files, and those of no other commit."""
            entry = self._parsed(name, texts[name])
            listed = entry and all(f"{entry.folder}/{file}" in files for file in entry.files)
            return bool(entry and listed and len(listings[name]) == 1 + len(entry.files))

        if (kept := {stamps[name]: texts[name] for name in names if is_settled(name)}) != recalled:
            remember(memo, kept)
        return texts.items()

    def _check_checksum(self, entry: Entry, file: str, checksum: str) -> None:
        if checksum != entry.files[file][1]:
            self.withdraw(entry.name)
            place = f"{entry.folder}/{file if entry.offset is None else PACKED_FILES}"
            raise DamagedError(
                f"{self.shown(place)} is damaged. Run the experiment again to rebuild it."
            )

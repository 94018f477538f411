"""Every operation of the store, which must do the same on a disk, on S3 and on GCS."""

import hashlib
import pickle
import time

import pytest

from orchestrator.errors import InputError
from orchestrator.store import file_store
from orchestrator.store.cache_store import DamagedError, Store
from orchestrator.store.files import Folder
from orchestrator.store.history import history_of, move_to_history
from orchestrator.store.owned_folder import Content, OwnedFolder, Record
from orchestrator.store.usage import cache_entries, claim

TREE = ["a/b/c/deep", "a/b/file", "a/b.txt", "a/bb/file", "a/top", "ab"]
STAGE = f"cache/encoded/{'0' * 24}"


@pytest.fixture(params=["file", "s3", "gs"])
def store(request, servers, tmp_path, monkeypatch):
    monkeypatch.setenv("BASSLINE_CACHE", str(tmp_path / "cache"))
    if request.param == "file":
        return Store((tmp_path / "runs").as_uri())
    return Store(servers(request.param).uri(tmp_path.name))


@pytest.fixture
def tree(store):
    for name in TREE:
        store.write(name, name.encode())
    return store


def put(store, name, text):
    with store.commit(name) as draft:
        (draft.folder / "file").write_text(text)
        draft.metadata["text"] = text


def test_the_schemes_that_run_here_are_the_only_ones_that_hold_results(monkeypatch):
    assert list(Folder.at("mock:///").files()) == []
    monkeypatch.setattr(Folder, "at", pytest.fail)  # they are refused before they are opened
    assert set(file_store.SCHEMES) == {"file", "s3", "gs", "gcs"}  # the last is another name
    for location in "hdfs://host/runs", "abfs://box/runs", "hf://datasets/a/b", "mock:///runs":
        with pytest.raises(InputError, match=r"storage: results cannot be kept on \w+://.*gs://"):
            Store(location).exists("cache")


@pytest.mark.parametrize("name", ["file", "a b/ü+%20=&?#.gz"])
@pytest.mark.parametrize("content", [b"", b"one\ntwo\n" * 40_000], ids=["empty", "large"])
def test_a_file_is_read_as_it_was_written(store, tmp_path, name, content):
    store.write(name, b"an earlier version")
    store.write_chunks(name, lambda: [content[:5], content[5:]])
    assert pickle.loads(pickle.dumps(store)).read(name) == content
    assert list(store.lines(name)) == content.splitlines(keepends=True)
    assert store.checksum(name) == hashlib.sha256(content).hexdigest()
    assert not content or store.read_part(name, 4, 3) == b"two"
    store.copy(name, "copies/copy")
    store.download("copies/copy", tmp_path / "new/downloaded")
    store.upload(tmp_path / "new/downloaded", "uploads/upload")
    assert store.read("uploads/upload", may_change=False) == content
    sizes = {name: info.size for name, info in store.files("").items()}
    assert sizes == dict.fromkeys([name, "copies/copy", "uploads/upload"], len(content))


def test_a_write_that_fails_changes_nothing(store):
    def chunks():
        yield b"half"
        raise KeyboardInterrupt

    store.write("file", b"whole")
    for name in "file", "new":
        with pytest.raises(KeyboardInterrupt):
            store.write_chunks(name, chunks)
    assert store.children("") == ["file"] and store.read("file") == b"whole"


@pytest.mark.parametrize("name", ["missing", "no/such/folder", "a/to"])
def test_a_missing_path(tree, tmp_path, name):
    assert tree.read(name) is tree.checksum(name) is tree.read_part(name, 0, 1) is None
    assert not tree.exists(name) and tree.existing([name]) == [] and tree.stamps([name]) == {}
    assert tree.children(name) == [] and tree.files(name) == {}
    for use in (
        lambda: list(tree.lines(name)),
        lambda: tree.download(name, tmp_path / "downloaded"),
        lambda: tree.copy(name, "copy"),
    ):
        with pytest.raises(FileNotFoundError):
            use()
    tree.remove(name)
    tree.remove_files([name], "")
    assert sorted(tree.files("")) == sorted(TREE)


def test_listings_have_subfolders_and_no_siblings(tree):
    assert tree.children("") == ["a", "ab"]
    assert tree.children("a") == ["b", "b.txt", "bb", "top"]
    assert tree.children("a/top") == []
    assert sorted(tree.files("a/b")) == ["a/b/c/deep", "a/b/file"]
    assert tree.existing(["a", "a/b/c", "a/c", "ab"]) == ["a", "a/b/c", "ab"]
    folder = Folder.at(tree.location)
    assert sorted(file.name for file in folder.files()) == sorted(TREE)
    assert sorted(file.name for file in folder.files("a", depth=0)) == ["a/b.txt", "a/top"]


def test_only_what_is_named_is_removed(tree):
    tree.remove_files(["a/b/file", "a/bb/file"], "a")
    assert sorted(tree.files("a")) == ["a/b.txt", "a/b/c/deep", "a/top"]
    assert tree.children("a") == ["b", "b.txt", "top"]
    tree.remove("a/b")
    tree.remove("a/top")
    assert sorted(tree.files("")) == ["a/b.txt", "ab"]
    assert not tree.exists("a/b")


def test_a_file_stays_though_a_listing_has_missed_it(tree, monkeypatch):
    with monkeypatch.context() as blind:
        blind.setattr(Store, "_listing", lambda *_, **__: [])
        tree.remove_files(["a/b/file"], "a")
    assert tree.read("a/b/c/deep")


def test_a_stamp_moves_with_each_write(store):
    store.write("file", b"one")
    stamps, modified = store.stamps(["file"]), store.infos(["file"])[0].mtime_ns
    assert store.stamps(["file"]) == stamps
    time.sleep(1)  # S3's clock counts whole seconds
    store.write("file", b"two")
    assert store.stamps(["file"]) != stamps and store.infos(["file"])[0].mtime_ns > modified


def test_an_entry_counts_while_it_is_whole(store):
    store.check_writable()
    assert store.files("") == {}
    assert store.memoised(f"{STAGE}/memo", "key", lambda: [1]) == [1]
    assert Store(store.location).memoised(f"{STAGE}/memo", "key", lambda: [2]) == [1]
    put(store, name := f"{STAGE}/00000", "text")
    entry = store.require(name)
    assert store.manifest(name) == entry and store.load(entry, "file") == b"text"
    store.verify_file(entry, "file")
    with store.checked_out(entry) as folder:
        assert (folder / "file").read_text() == "text"
    store.write(f"{entry.folder}/file", b"next")
    with pytest.raises(DamagedError):
        store.verify(entry)
    assert store.entry(name) is None


@pytest.mark.parametrize("truncation", ["", "/cut"])
def test_one_listing_finds_what_asking_for_each_entry_does(store, truncation):
    names = [f"{STAGE}/{n:05}{truncation}" for n in range(7)]

    def texts():
        listed = Store(store.location).entries(STAGE, names)
        assert listed == list(map(Store(store.location).entry, names))
        return [entry and entry.metadata["text"] for entry in listed]

    for name in names[:6]:
        put(store, name, "first")
    for _ in range(2):  # the second time, this machine remembers a bucket's manifests
        assert texts() == [*["first"] * 6, None]
    put(store, names[0], "again")
    store.withdraw(names[1])
    store.remove(f"{store.require(names[2]).folder}/file")
    store.write(f"{names[3]}/manifest.json", b"{")
    store.write(f"{store.require(names[4]).folder}/file", b"cut")
    assert texts() == ["again", None, None, None, None, "first", None]


def test_history_and_pruning_leave_the_users_files(store):
    folder = OwnedFolder(store, "study", Record())
    for version in b"first", b"second":
        folder.update({"trials/a/scores": Content.of(version)}, lambda _: True)
        store.write("study/trials/a/notes/mine", b"mine")
        move_to_history(folder)
    assert history_of(store, "study") == ["study/history/1", "study/history/2"]
    assert store.read("study/history/1/trials/a/scores") == b"first"
    assert list(store.files("study/trials")) == ["study/trials/a/notes/mine"]

    put(store, f"{STAGE}/00000", "unused")
    put(store, f"{(used := STAGE.replace('0', '1'))}/00000", "used")
    store.write(f"{STAGE}/00000/notes/mine", b"mine")
    claim(store, "study", [used])
    for cached in cache_entries(store):
        if not cached.used_by:
            cached.delete(store)
    assert list(store.files(STAGE)) == [f"{STAGE}/00000/notes/mine"]
    assert store.require(f"{used}/00000")

import hashlib
import os

from orchestrator.store import entries


def test_a_large_file_is_hashed_again_only_once_it_has_changed(tmp_path, monkeypatch):
    reads, sha256 = [], entries._sha256
    monkeypatch.setattr(entries, "_sha256", lambda path: reads.append(path) or sha256(path))
    (file := tmp_path / "weights").write_bytes(content := bytes(entries.LARGE_BYTES))
    checksum = hashlib.sha256(content).hexdigest()
    assert entries.sha256_of(file) == entries.sha256_of(file) == checksum and len(reads) == 1

    before = file.stat()
    with file.open("r+b") as stream:
        stream.write(b"!")
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert entries.sha256_of(file) != checksum

import bz2
import hashlib
import io
import logging
import random
import re
import tarfile
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest

from orchestrator.data.downloads import nltk_data
from orchestrator.data.downloads.nltk_data import Piece, nltk_corpus
from orchestrator.errors import StageError

BLOCK = bytes.fromhex("314159265359")
UNNEEDED = 200_000_000  # zeros after the archive, far more than a socket's buffers hold


@pytest.fixture(scope="module")
def package():
    """A tar.bz2 of many blocks, in which other files lie between those of two corpora."""
    rng, tar, files = random.Random(1), io.BytesIO(), {}
    with tarfile.open(fileobj=tar, mode="w") as archive:
        for number in range(150):
            corpus = "first" if number < 60 else "second" if number < 120 else "other"
            name = f"lib/nltk_data/corpora/{corpus if number % 3 else 'other'}/part/{number}"
            files[name] = rng.randbytes(20_000)
            (member := tarfile.TarInfo(name)).size = len(files[name])
            archive.addfile(member, io.BytesIO(files[name]))
    packed, pieces = bz2.compress(tar.getvalue(), 1), []
    for corpus, end in ("first", 1_500_000), ("second", 2_800_000):
        names = [name for name in files if f"/{corpus}/" in name]
        # The piece starts at the last block from which the corpus's first file can be reached.
        for block in reversed(list(re.finditer(re.escape(BLOCK), packed[:end]))):
            piece = b"BZh9" + packed[block.start() : end]
            skip = bz2.BZ2Decompressor().decompress(piece).find(names[0].encode() + b"\0")
            if skip >= 0:
                digest = hashlib.sha256(piece).hexdigest()
                pieces.append(Piece(corpus, block.start(), end, skip, len(names), digest))
                break
    assert pieces[1].start > pieces[0].start
    return SimpleNamespace(packed=packed, pieces=pieces, files=files)


@pytest.fixture
def channel(package, tmp_path, monkeypatch):
    served = SimpleNamespace(body=package.packed, tail=UNNEEDED, requests=0, completed=0)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            served.requests += 1
            self.send_response(200)
            self.end_headers()
            try:
                self.wfile.write(served.body)
                for _ in range(served.tail // 1_000_000):
                    self.wfile.write(bytes(1_000_000))
                served.completed += 1
            except ConnectionError:
                pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/"
        monkeypatch.setattr("rattler.Channel", lambda _: SimpleNamespace(base_url=url))
        monkeypatch.setattr(nltk_data, "PIECES", package.pieces)
        monkeypatch.setenv("BASSLINE_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.delenv("NLTK_DATA", raising=False)
        yield served
        server.shutdown()


def test_one_download_that_stops_early_serves_both_corpora(package, channel):
    with ThreadPoolExecutor(4) as workers:
        folders = set(workers.map(nltk_corpus, ["first", "second"] * 2))
    unpacked = {
        f"lib/nltk_data/corpora/{file.relative_to(folder.parent)}": file.read_bytes()
        for folder in folders
        for file in folder.rglob("*/*")
    }
    assert unpacked == {
        name: content for name, content in package.files.items() if "/other/" not in name
    }
    assert (channel.requests, channel.completed) == (1, 0)


def test_a_slow_fetch_says_how_far_it_is(channel, monkeypatch, caplog):
    monkeypatch.setattr(nltk_data, "NOTICE_SECONDS", 0)
    with caplog.at_level(logging.INFO, "bassline"):
        nltk_corpus("first")
    assert {"Downloading: 100%", "Unpacking first: 50%"} <= set(caplog.messages)


@pytest.mark.parametrize("fault", ["changed", "cut short"])
def test_a_bad_download_leaves_nothing_and_is_tried_again(package, channel, fault):
    good, channel.tail = package.packed, 0
    channel.body = good[:2_000_000] + (good[2_000_001:] if fault == "changed" else b"")
    with pytest.raises(StageError, match="fails its checksum"):
        nltk_corpus("first")
    channel.body = good
    assert len(list(nltk_corpus("first").rglob("*/*"))) == 40

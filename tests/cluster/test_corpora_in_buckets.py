"""Corpora on S3 and GCS: how many requests they take, and what a faulty network does to them."""

import gzip
import io
import json
import random
import zipfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from unittest.mock import patch

import pyarrow as pa
import pytest
from pyarrow import parquet

from orchestrator.cli.data_arguments import parse_data_arguments
from orchestrator.data.splits import Splits
from orchestrator.store import files, remote_files
from orchestrator.store.cache_store import Store
from orchestrator.store.files import TransferError
from tests.cluster.bucket_proxy import Response

ROW_BYTES = 50_000
SCALE = 10  # by which each format's test shrinks both the corpus and the blocks


def documents(megabytes):
    """Texts that do not compress."""
    draw = random.Random(0).randbytes
    return [draw(ROW_BYTES // 2).hex() for _ in range(megabytes * 10**6 // ROW_BYTES)]


def encoded(name, texts):
    sink = io.BytesIO()
    match name.rpartition(".")[2]:
        case "jsonl":
            rows = [{"document": t[:99], "summary": t[:9], "unread": t[99:]} for t in texts]
            return "\n".join(map(json.dumps, rows)).encode()
        case "csv":
            return "".join(["document,summary\n", *(f"{t},{t[:9]}\n" for t in texts)]).encode()
        case "source":
            return "\n".join(texts).encode()
        case "gz":
            return gzip.compress(encoded(name.removesuffix(".gz"), texts), compresslevel=0)
        case "zip":
            with zipfile.ZipFile(sink, "w") as archive:
                archive.writestr("data", encoded(name.removesuffix(".zip"), texts))
        case "zst":
            return pa.compress(encoded(name.removesuffix(".zst"), texts), "zstd", asbytes=True)
        case "parquet":  # whose large columns are read in turns
            rows = [{"document": t[:25_000], "summary": t[25_000:]} for t in texts]
            options = {"compression": "none", "write_batch_size": 16, "use_dictionary": False}
            parquet.write_table(pa.Table.from_pylist(rows), sink, **options)
    return sink.getvalue()


def read(path, scale=1):
    """Fingerprint and read a corpus, and give how each split's documents start."""
    blocks = {
        key: getattr(remote_files, key) // scale for key in ("BLOCK_BYTES", "FIRST_BLOCK_BYTES")
    }
    with patch.multiple(remote_files, **blocks), patch.object(files, "SETTLE_SECONDS", 0):
        data = parse_data_arguments([path])
        splits = Splits().within(data.train.completed_by(data))
        starts = {}
        for name, corpus in splits.items():
            with corpus.reading():
                starts[name] = [example.documents[0][:9] for example in corpus.examples()]
        return starts


@pytest.fixture(scope="module")
def readers(servers, tmp_path_factory):
    """Other processes, for pyarrow holds the interpreter lock while GCS opens a file to seek."""
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setenv("BASSLINE_CACHE", str(tmp_path_factory.mktemp("cache")))
        with ProcessPoolExecutor(2, get_context("spawn")) as pool:
            yield pool


def upload(bucket, name, texts):
    store = Store(bucket.uri("corpus"))
    store.write(name, encoded(name, texts))
    if name.endswith(".source"):
        store.write(name.replace("source", "target"), b"A summary.\n" * len(texts))
    bucket.proxy.answered.clear()
    return bucket.uri("corpus"), {"test": [text[:9] for text in texts]}


def cut_a_download(proxy, then):
    """Drop the connection in the middle of the next large answer, and call `then`."""

    def cut(request):
        response = proxy.forward(request)
        if len(response.body) < 400_000:
            return response
        proxy.respond = proxy.forward
        then()
        return replace(response, body=response.body[: len(response.body) // 2])

    proxy.respond = cut


def test_a_corpus_in_nested_folders(bucket):
    store, texts = Store(bucket.uri("patents")), documents(1)[:4]
    for name, text in zip(["train/a", "train/b", "val/a", "test/a"], texts, strict=True):
        store.write(f"{name}/data000.jsonl.gz", encoded("a.jsonl.gz", [text]))
    starts = [text[:9] for text in texts]
    splits = read(bucket.uri("patents"))
    assert splits == {"train": starts[:2], "validation": starts[2:3], "test": starts[3:]}
    assert list(read(bucket.uri("patents/train/*/*.gz")).values()) == [starts[:2]]


@pytest.mark.parametrize(
    ("scheme", "name"),
    [
        *(("s3", f"test.{end}") for end in ("source", "csv", "jsonl.gz", "jsonl.zip", "parquet")),
        ("gs", "test.csv"),
        ("gs", "test.parquet"),
    ],
)
def test_100_mb_take_at_most_30_gets(proxied, readers, scheme, name):
    path, wanted = upload(bucket := proxied(scheme), name, documents(100 // SCALE))
    assert readers.submit(read, path, SCALE).result() == wanted
    assert bucket.proxy.answered.count("GET") <= 30


def test_100_mb_outlast_30_seconds_of_refusals(proxied, readers):
    def start(bucket):
        path, wanted = upload(bucket, "test.jsonl", documents(100))
        cut_a_download(bucket.proxy, lambda: bucket.proxy.refuse_for(30))
        return bucket.proxy, readers.submit(read, path), wanted

    for proxy, reading, wanted in [start(proxied(scheme)) for scheme in ("s3", "gs")]:
        assert reading.result() == wanted
        assert proxy.refused and proxy.answered.count("GET") <= 30


@pytest.mark.parametrize("name", ["test.jsonl", "test.csv.zst", "test.jsonl.zip", "test.parquet"])
def test_a_failed_request_is_not_taken_for_damage(bucket, readers, name):
    path, _ = upload(bucket, name, documents(2))
    readers.submit(read, path).result()  # which keeps the fingerprint, so the fault hits the reader

    def forbid():
        bucket.proxy.respond = lambda _: Response(403, {}, b"")

    cut_a_download(bucket.proxy, forbid)
    with pytest.raises(TransferError, match=r"/corpus\S* cannot be (read|opened): .*DENIED"):
        readers.submit(read, path).result()

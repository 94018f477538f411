"""The hub's own client against a server on loopback that answers as huggingface.co does."""

import hashlib
import io
import json
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread
from urllib.parse import unquote

import pyarrow as pa
import pytest
from huggingface_hub import constants, hf_api
from pyarrow import parquet

from orchestrator.errors import InputError

MAIN, CONVERTED = "a" * 40, "b" * 40
FILES = {
    ("lab/news", MAIN): ["README.md", ".gitattributes"]
    + [
        f"{v}/{split}-00000-of-00001.parquet" for v in ("1.0", "2.0") for split in ("train", "test")
    ],
    ("lab/old", MAIN): ["old.py"],
    ("lab/old", CONVERTED): ["default/train/0000.parquet", "default/partial-test/0000.parquet"],
}


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def do_HEAD(self):
        self.server.asked.append(self.path)
        path, body = unquote(self.path.partition("?")[0]), b""
        commit = CONVERTED if "refs/convert/parquet" in path or CONVERTED in path else MAIN
        repository = "/".join(path.removeprefix("/api").split("/")[2:4])
        if names := FILES.get((repository, commit)):
            siblings = [{"rfilename": name} for name in names]
            body = json.dumps({"id": repository, "sha": commit, "siblings": siblings}).encode()
        if names and "/resolve/" in path:
            table = pa.table({"article": [path.partition(f"{commit}/")[2]], "highlights": ["s"]})
            parquet.write_table(table, stream := io.BytesIO())
            body = stream.getvalue()
        self.send_response(200 if names else 404)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", hashlib.sha256(body).hexdigest())
        self.send_header("X-Repo-Commit", commit)
        self.end_headers()
        return body

    def log_message(self, *_):
        pass


@pytest.fixture
def asked(monkeypatch, here):
    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        server.asked, url = [], f"http://127.0.0.1:{server.server_port}"
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", url)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(here / ".hub"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        monkeypatch.setattr(hf_api.api, "endpoint", url)
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server.asked
        server.shutdown()


def test_planning_downloads_nothing_and_a_rerun_asks_nothing(reads, asked):
    stages = reads("{root: 'hf://lab/news/2.0'}")
    assert asked and not any("/resolve/" in path for path in asked)
    assert next(stages["test"].corpus.examples()).documents == ["2.0/test-00000-of-00001.parquet"]
    assert not any("train" in path or "1.0" in path for path in asked)
    asked.clear()
    again = reads("{root: 'hf://datasets/lab/news/2.0'}")["test"]
    assert again.key == stages["test"].key and list(again.corpus.examples()) and not asked


def test_a_loading_script_gives_way_to_the_hubs_parquet_copy(reads, asked):
    stages = reads("{root: 'hf://lab/old'}")
    assert next(stages["train"].corpus.examples()).documents == ["default/train/0000.parquet"]
    with pytest.raises(InputError, match="only the first part"):
        next(stages["test"].corpus.examples())


def test_a_name_must_say_which_data_set(reads, asked):
    with pytest.raises(InputError, match=r"several corpora: 1\.0, 2\.0"):
        reads("{root: 'hf://lab/news'}")
    with pytest.raises(InputError, match="hf://lab/none could not be fetched"):
        reads("{root: 'hf://lab/none'}")


@pytest.mark.parametrize("revision", ["refs/convert/parquet", "refs%2Fconvert%2Fparquet"])
def test_a_revision_may_have_slashes(splits, asked, revision):
    (examples,) = splits(f"hf://datasets/lab/old@{revision}/default/train").values()
    assert examples[0].documents == ["default/train/0000.parquet"]

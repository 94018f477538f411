"""No secret reaches a file, and no model folder reaches out without consent."""

import json
import os
import shutil
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from nets.models.folder import save_model
from orchestrator import InputError, Summarizer
from tests.orchestrator.studies import bassline, command, plan_of, run_here

MINE = """\
import os
import shutil

from nets import Bass


def first(documents, key="", url="", fails=False):
    if fails and documents[0].text.startswith("Late"):
        raise ValueError(f"{key} was refused by {url}")
    return {"nodes": [{"spans": [[0, 0, 3]]}], "edges": []}


first.needs_parse = False


class Keyed(Bass):
    def __init__(self, architecture, api_key, url="", header=""):
        super().__init__(architecture)
        assert len(api_key) == 15 and "$" not in header


def spy(summary, references, documents):
    # Copies Ray's folder while it is there, as a cluster would keep it.
    if (ray := os.environ.get("RAY_TMPDIR")) and documents[0].startswith("Late"):
        ignore = shutil.ignore_patterns("sockets", "session_latest")
        shutil.copytree(ray, os.environ["RAY_COPY"], ignore=ignore, dirs_exist_ok=True)
    return 0
"""


@pytest.fixture
def corenlp():
    """The URL of a listener that finds no sentence in any text, and the texts that it has got."""
    posts = []

    class Recorder(BaseHTTPRequestHandler):
        def do_POST(self):
            posts.append(self.rfile.read(int(self.headers["Content-Length"])))
            self.wfile.write(b'HTTP/1.0 200 OK\r\n\r\n{"sentences": []}')

    with ThreadingHTTPServer(("127.0.0.1", 0), Recorder) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", posts
        server.shutdown()


@pytest.fixture
def keyed(experiment, tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(MINE)
    monkeypatch.setenv("KEY", "SECRET-of-model")
    options = {"api_key": "${oc.env:KEY}"}
    return experiment(model__kind="mine.py:Keyed", model__options=options)


def leaks(*folders):
    files = [file for folder in folders for file in Path(folder).rglob("*") if file.is_file()]
    assert files
    return [file for file in files if b"SECRET" in file.read_bytes() or "SECRET" in file.name]


def test_a_secret_in_every_kind_of_setting_is_in_no_byte_that_a_run_leaves(
    experiment, backbones, corenlp, tmp_path
):
    (tmp_path / "mine.py").write_text(MINE)
    inputs = tmp_path / "SECRET-folder"
    variants = {
        "own": {
            "model.kind": "mine.py:Keyed",
            "model.options.api_key": "${oc.env:MODEL_KEY}",
            "model.options.header": "Bearer ${graph.options.key}",
            "model.options.url": "https://ada:SECRET-password@example.org/?api-key=SECRET-query",
            "graph.builder": "mine.py:first",
        },
        "fails": {"graph.builder": "mine.py:first", "graph.options.fails": True},
        "parsed": {"graph.parser": "corenlp", "graph.parser_model": "${oc.env:PARSER}"},
        "literal": {"graph.parser": "corenlp", "graph.parser_model": f"{corenlp[0]}/?t=SECRET-t"},
    }
    file = experiment(
        data__root="${oc.env:INPUTS}",
        data__skip_bad_rows=True,
        model__backbone="${oc.env:INPUTS}/bart",
        model__prompt="${oc.env:PROMPT}",
        graph__options={"key": "${oc.env:GRAPH_KEY}"},
        evaluate={
            "metrics": ["rouge", "mine.py:spy"],
            "predictions": {"theirs": "${oc.env:INPUTS}/theirs.txt"},
            "systems": {"plain": {"model": "${oc.env:INPUTS}/bart"}},
        },
        sweep={"variants": variants, "grid": {"graph.options.url": ["http://h/?X-Auth=SECRET-g"]}},
    )
    shutil.copytree(backbones("bart"), inputs / "bart")
    shutil.move(tmp_path / "corpus", inputs)
    (inputs / "theirs.txt").write_text("<s>A mill.\n" * 9)
    late = json.dumps({"id": "late", "documents": ["Late news."], "summaries": ["News"]})
    for split, row in ("train", "not JSON"), ("test", late):
        with (inputs / f"corpus/{split}.jsonl").open("a") as corpus:
            print(row, file=corpus)
    with tempfile.TemporaryDirectory() as ray:  # its sockets need a short path
        environment = os.environ | {
            "MODEL_KEY": "SECRET-of-model",
            "GRAPH_KEY": "SECRET-of-graph",
            "PARSER": f"{corenlp[0]}/SECRET-path",
            "PROMPT": "SECRET-prompt",
            "INPUTS": str(inputs),
            "RAY_TMPDIR": ray,
            "RAY_COPY": str(tmp_path / "ray"),
        }
        ended = bassline("run", file, "decode.beam_size=1", env=environment)
        assert not list(Path(ray).glob("ray/session_2*"))
    results = json.loads((tmp_path / "runs/tiny/results.json").read_text())
    assert [trial["status"] for trial in results["trials"]] == ["done", "failed", "done", "done"]
    assert "${oc.env:GRAPH_KEY} was refused" in results["trials"][1]["error"]
    assert list((tmp_path / "ray").rglob("worker*.err")) and (tmp_path / "runs/mlflow.db").exists()
    assert leaks(tmp_path / "runs", tmp_path / "ray") == []
    assert "SECRET" not in ended.stdout + ended.stderr


def test_a_model_reads_its_secret_again_where_it_is_loaded(keyed, tmp_path, monkeypatch):
    model = f"{run_here(keyed)[0].trials[0].path}/model"
    assert Summarizer.load(model, trust_code=True).summarize(["The mill."])
    further = keyed.with_name("further.yaml")
    further.write_text(f"data.root: corpus\nmodel.backbone: {model}\ntrain.steps: 1\n")
    short = "data.max_target_tokens=16", "decode.max_length=4"
    settings = f"storage={tmp_path}/runs", "model.feed_forward=48", "data.max_source_tokens=48"
    (trial,) = run_here(further, *settings, *short, trust_code=True)[0].trials
    assert trial.status == "done" and trial.params["model.options.api_key"] == "${oc.env:KEY}"
    assert leaks(tmp_path / "runs") == []
    monkeypatch.delenv("KEY")
    with pytest.raises(InputError, match=r"summarizer\.json.*KEY"):
        Summarizer.load(model, trust_code=True)


def test_a_secret_that_the_cache_holds_already_is_not_published(keyed, tmp_path):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("nets.models.folder.save_model", lambda *args, **_: save_model(*args))
        model = f"{run_here(keyed)[0].trials[0].path}/model"
    assert leaks(tmp_path / "runs/cache") and not leaks(tmp_path / "runs/tiny")
    assert Summarizer.load(model, trust_code=True).summarize(["The mill."])


def test_a_stored_url_is_not_run_without_its_hidden_values(keyed, tmp_path):
    run_here(keyed, url := "model.options.url=http://h/?model=large")
    with pytest.raises(InputError, match=r"model\.options\.url is a URL whose query was hidden"):
        plan_of(tmp_path / "runs/tiny/experiment.yaml")
    assert run_here(tmp_path / "runs/tiny/experiment.yaml", url)[1].work() == {}


def test_tuning_chooses_among_no_urls_with_secrets(keyed):
    with pytest.raises(InputError, match=r"holds a URL with a login or a query"):
        plan_of(keyed, "sweep.tune.space.model.options.url=['http://h/?k=a', 'http://h/?k=b']")


def test_a_folder_sends_no_text_to_its_server_without_consent(experiment, corenlp, tmp_path):
    (url, posts), text = corenlp, tmp_path / "text.txt"
    model = f"{run_here(experiment())[0].trials[0].path}/model"
    edit_settings(model, graph={"parser": "corenlp", "parser_model": url})
    text.write_text("Acme sold mills.")
    with pytest.raises(InputError, match=rf"send your texts to {url}.*--trust-code"):
        command("summarize", model, text)
    assert not posts
    assert command("summarize", model, text, "--trust-code")["summaries"] and posts


def test_a_folder_reaches_no_path_and_no_variable_without_consent(experiment, tmp_path):
    variants = {"bass": {}, "plain": {"model.kind": "seq2seq"}}
    bass, plain = (t.path for t in run_here(experiment(sweep={"variants": variants}))[0].trials)
    for number, changes in enumerate(
        [
            {"graph": {"parser_model": str(tmp_path)}},
            {"graph": {"parser_model": "antigravity"}},
            {"graph": {"parser": "corenlp", "parser_model": "jars"}},
            {"graph": {"parser_model": "${oc.env:HOME}"}},
            {"graph": {"frame_model": "../elsewhere"}},
            {"graph": {"options": {"home": "${oc.env:HOME}"}}},
            {"prompt": "${oc.env:HOME}"},
        ]
    ):
        edit_settings(model := shutil.copytree(f"{bass}/model", tmp_path / f"{number}"), **changes)
        with pytest.raises(InputError, match="--trust-code"):
            Summarizer.load(model)
    # A model without a graph never uses the parser that an earlier version wrote down for it.
    edit_settings(f"{plain}/model", graph={"parser": "corenlp", "parser_model": "http://h"})
    assert Summarizer.load(f"{plain}/model").summarize(["The mill."])


def edit_settings(model, graph=(), **changes):
    settings = json.loads((file := Path(model, "summarizer.json")).read_text())
    file.write_text(json.dumps(settings | changes | {"graph": settings["graph"] | dict(graph)}))

"""A model folder, away from the store that made it."""

import json
import re
import shutil
import tracemalloc
from pathlib import Path

import pytest
import torch
from playwright.sync_api import sync_playwright
from typer.testing import CliRunner

from nets.data.tokenizer import Tokenizer
from nets.generation.search import generate
from nets.models.folder import load_model
from orchestrator import InputError, Summarizer
from orchestrator.cli.app import app
from orchestrator.components.backbones import find_backbone
from tests.nets.samples import random_examples
from tests.orchestrator.reporting.test_browser import OFFLINE
from tests.orchestrator.studies import command, plan_of, run_here, write_experiment

LONG, WORDLESS = " ".join(["The museum sold a garden."] * 12), "?! ..."
LEARNING = {
    "train__steps": 40,
    "train__pretrained__learning_rate": 0.01,
    "train__validate_every": 40,
}


def train_and_detach(file, tmp_path, *overrides):
    """Train a model, copy its folder, and delete the store that made it."""
    (trial,) = run_here(file, *overrides)[0].trials
    lines = (tmp_path / trial.path / "predictions.jsonl").read_text().splitlines()
    folder = shutil.copytree(f"{trial.path}/model", tmp_path / "my model")
    shutil.rmtree(tmp_path / "runs/cache")
    shutil.rmtree(tmp_path / "runs/tiny")
    return folder, [json.loads(line) for line in lines]


@pytest.fixture(scope="module")
def shared_model(tmp_path_factory, backbones, empty_database):
    """A function from a family and keys to a model's folder, which tests must not change."""

    def train(family, **keys):
        root = tmp_path_factory.mktemp("model")
        (root / "runs").mkdir()
        shutil.copy(empty_database, root / "runs/mlflow.db")
        return train_and_detach(write_experiment(root, backbones(family), **keys), root)[0]

    return train


@pytest.fixture(scope="module")
def untrained(shared_model):
    """A model with a graph, whose batches hold two of `LONG`."""
    return str(shared_model("t5", train__steps=0, decode__batch_tokens=100))


@pytest.fixture(scope="module")
def without_graph(shared_model):
    return shared_model("bart", model__kind="seq2seq")


def summarize(*arguments, **options):
    result = CliRunner().invoke(
        app, ["summarize", *map(str, arguments)], catch_exceptions=False, **options
    )
    return result.stdout


@pytest.mark.parametrize(
    ("family", "keys"),
    [("t5", {"graph__nodes": "random"}), ("t5", {"data__truncation": "even"})],
    ids=["control", "even cut"],
)
def test_it_reproduces_the_trials_predictions(experiment, tmp_path, family, keys):
    file = experiment(family, corpus={"documents": 2}, **LEARNING | keys)
    folder, predictions = train_and_detach(file, tmp_path)
    assert len({row["summary"] for row in predictions}) > 1
    printed = summarize(folder, tmp_path / "corpus/test.jsonl", "--json")
    rows = json.loads(printed)["summaries"]
    assert [{"id": row["id"], "summary": row["summary"]} for row in rows] == predictions
    (tmp_path / "printed.json").write_text(printed)
    scored = command("score", tmp_path / "printed.json", tmp_path / "corpus")
    assert scored["pairing"] == "by id"
    assert f"{scored['rouge1']:.2f}" in (folder / "README.md").read_text()
    assert "rouge1" in (folder / "README.md").read_text()

    first = json.loads((tmp_path / "corpus/test.jsonl").read_text().splitlines()[0])["documents"]
    summarizer, expected = Summarizer.load(folder), predictions[0]["summary"]
    assert summarizer.summarize([first]) == [expected]
    for number, text in enumerate(first):
        (tmp_path / f"{number}.txt").write_text(text)
    cluster = summarize(folder, tmp_path / "0.txt", tmp_path / "1.txt", "--cluster")
    assert cluster.split() == expected.split()
    assert summarize(folder, input=first[0]).split() == summarizer.summarize(first)[0].split()


@pytest.mark.parametrize(
    ("family", "before"), [("roberta", "seq2seq"), ("roberta", "bass"), ("bart", "bass")]
)
def test_training_starts_from_a_model_folder(experiment, tmp_path, family, before):
    file = experiment(family)
    folder, _ = train_and_detach(file, tmp_path, f"model.kind={before}")
    further = f"model.backbone={folder}", "train.steps=0", "data.max_source_tokens=100"
    (trial,) = run_here(file, *further)[0].trials
    old, new = load_model(folder), load_model(tmp_path / trial.path / "model")
    examples = random_examples()
    torch.testing.assert_close(new(new.collate(examples)), old(old.collate(examples)))
    if before == "bass":
        with pytest.raises(InputError, match=r"model\.kind is seq2seq, but .* trained with bass"):
            plan_of(file, *further, "model.kind=seq2seq")


def test_a_folder_that_is_not_a_whole_model_is_refused(without_graph, tmp_path):
    with pytest.raises(InputError, match=r"holds no summarizer\.json"):
        Summarizer.load(tmp_path)
    folder = shutil.copytree(without_graph, tmp_path / "model")
    (folder / "model.safetensors").write_bytes(b"cut")
    (folder / "manifest.json").unlink()
    with pytest.raises(InputError, match="not a whole model folder"):
        Summarizer.load(folder)


def test_keywords_are_checked_and_replace_only_their_own_settings(experiment, tmp_path):
    file = experiment("t5", **LEARNING | {"decode__min_length": 3, "decode__max_length": 3})
    folder, _ = train_and_detach(file, tmp_path)
    text = "The museum sold a garden."
    summarizer = Summarizer.load(folder)
    (summary,) = summarizer.summarize([text])
    assert Summarizer.load(folder, batch_tokens=1000).summarize([text]) == [summary]
    assert Summarizer.load(folder, min_length=9, max_length=9).summarize([text]) != [summary]
    assert summarizer.explain(text) == summarizer.explain([text])
    for keywords, message in [
        ({"beam_size": 0}, "must be at least 1"),
        ({"beams_size": 2}, "did you mean decode.beam_size"),
        ({"max_length": 2}, "min_length is 3, more than"),
    ]:
        with pytest.raises(InputError, match=message):
            Summarizer.load(folder, **keywords)


def test_a_summary_may_be_as_long_as_a_run_allows_and_no_longer(without_graph):
    longest = find_backbone(str(without_graph), download=False).longest_summary
    summarizer = Summarizer.load(without_graph, min_length=longest, max_length=longest)
    assert summarizer.summarize(["The museum sold a garden."]) != [""]
    with pytest.raises(InputError, match=f"writes {longest} tokens at most"):
        Summarizer.load(without_graph, max_length=longest + 1)


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
def test_a_word_of_the_summary_lights_up_the_nodes_it_attended_to(experiment, tmp_path):
    folder, _ = train_and_detach(experiment("t5", **LEARNING), tmp_path)
    text, out = "The museum sold a garden to '<script>x</script>'.", tmp_path / "page.html"
    summary = summarize(folder, "--explain", out, input=text)
    assert summary == summarize(folder, input=text)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        page = browser.new_page()
        page.goto(out.as_uri())
        assert page.locator("#summary button").all_inner_texts() == summary.split()
        assert page.inner_text("article p") == text and not page.locator(".attended").count()
        page.locator("#summary button").last.click()
        assert "The museum" in page.locator("span.attended").all_inner_texts()
        assert re.search(r"sold \d+\.\d%", page.inner_text("#summary output"))
        browser.close()


def test_explain_does_not_overwrite_what_was_meant_as_the_input(untrained, tmp_path):
    (tmp_path / "corpus").mkdir()
    text = tmp_path / "a.txt"
    text.write_text("The council sold the mill.")
    for inputs in [], [text], [tmp_path / "corpus/../a.txt"]:
        with pytest.raises(InputError, match="--explain"):
            summarize(untrained, *inputs, "--explain", text, input="Another text.")
    assert text.read_text() == "The council sold the mill."


def test_it_says_how_much_it_read_and_takes_the_settings_of_a_corpus(untrained, tmp_path):
    short, long = "The museum sold a garden", " ".join(["museum"] * 200)
    rows = [{"body": "Not this.", "content": text, "summary": "s"} for text in (short, long, None)]
    (corpus := tmp_path / "posts.jsonl").write_text("\n".join(map(json.dumps, rows)))
    with pytest.raises(InputError, match=r"Set data\.columns\.source"):
        summarize(untrained, corpus)
    settings = ["data.columns.source=content", "skip_bad_rows=true", "--json"]
    ended = CliRunner().invoke(app, ["summarize", untrained, str(corpus), *settings])
    short_row, long_row = json.loads(ended.stdout)["summaries"]
    room = 48 - len(Tokenizer(Path(untrained)).source([""], 48, "summarize: ").ids)
    assert "truncated" not in short_row
    assert long_row["truncated"] == {"tokens_read": 48, "words_read": room, "words": 200}
    assert "1 of 2 sources are cut" in ended.stderr and "1 bad row was skipped" in ended.stderr

    for text, is_truncated in (short, False), (long, True):
        summarize(untrained, "--explain", tmp_path / "page.html", input=text)
        assert (
            f"read {room} of its 200 words" in (tmp_path / "page.html").read_text()
        ) == is_truncated


def write_texts(file, texts):
    rows = (json.dumps({"id": f"t{n}", "text": text}) for n, text in enumerate(texts))
    file.write_text("\n".join(rows))
    return str(file)


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_ctrl_c_keeps_every_finished_summary(untrained, tmp_path, monkeypatch, flags):
    corpus = write_texts(tmp_path / "texts.jsonl", [LONG] * 9)
    complete, batches = summarize(untrained, corpus, *flags), []

    def interrupted(model, examples, *settings):
        if len(batches) == 2:
            raise KeyboardInterrupt
        batches.append(examples)
        return generate(model, examples, *settings)

    monkeypatch.setattr("nets.generation.search.generate", interrupted)
    monkeypatch.setattr("orchestrator.cli.summarize.PROGRESS_SECONDS", 0)
    ended = CliRunner().invoke(app, ["summarize", untrained, corpus, *flags])
    assert ended.exit_code == 130
    assert "3 of 9 summaries" in ended.stderr and "Stopped after 4 of 9" in ended.stderr
    if flags:
        assert complete == json.dumps(json.loads(complete), indent=2) + "\n"
        finished = json.loads(complete)["summaries"][:4]
        assert json.loads(ended.stdout) == {"summaries": finished, "complete": False}
    else:
        assert ended.stdout.splitlines() == complete.splitlines()[:4]


def test_memory_does_not_grow_with_the_file(experiment, tmp_path):
    file = experiment("t5", model__kind="seq2seq", decode__batch_tokens=500, decode__max_length=2)
    model = f"{run_here(file)[0].trials[0].path}/model"
    summarize(model, input=LONG)  # the imports

    def peak(rows):
        corpus = write_texts(tmp_path / "texts.jsonl", [LONG + (" " + "x" * 99) * 1000] * rows)
        tracemalloc.start()
        try:
            assert len(summarize(model, corpus).splitlines()) == rows
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(140) < peak(70) + 3_000_000  # the further rows hold 7 MB


def test_the_stream_reads_only_a_batch_ahead(untrained):
    texts = iter([LONG] * 9)
    first = next(Summarizer.load(untrained).stream(texts))
    assert first.truncation.words == 60 and not first.empty_graph
    assert len(list(texts)) == 6


def test_a_bad_last_row_is_refused_before_any_summary(untrained, tmp_path):
    corpus = write_texts(tmp_path / "texts.jsonl", [LONG] * 9 + [None])
    ended = CliRunner().invoke(app, ["summarize", untrained, corpus, "--json"])
    assert "texts.jsonl:10" in str(ended.exception) and not ended.stdout


def test_an_experiment_file_is_not_summarised(untrained, experiment):
    with pytest.raises(InputError, match=r"tiny\.yaml is YAML"):
        summarize(untrained, experiment())


def test_a_cluster_has_a_limit(untrained, tmp_path, monkeypatch):
    monkeypatch.setattr("orchestrator.data.records.MAX_RECORD_CHARACTERS", 1000)
    with pytest.raises(InputError, match="--cluster joins at most 1,000 characters"):
        summarize(untrained, write_texts(tmp_path / "texts.jsonl", [LONG] * 9), "--cluster")


def test_an_interrupted_page_leaves_the_earlier_one(untrained, tmp_path, monkeypatch):
    (page := tmp_path / "pages/page.html").parent.mkdir()
    summarize(untrained, "--explain", page, input=LONG)
    earlier = page.read_bytes()

    def interrupted(path, content):
        path.write_text(content[:10].decode())
        raise KeyboardInterrupt

    monkeypatch.setattr(Path, "write_bytes", interrupted)
    summarize(untrained, "--explain", page, input="The council sold the mill.")
    assert page.read_bytes() == earlier and list(page.parent.iterdir()) == [page]


def test_an_empty_graph_is_told_everywhere(untrained, tmp_path):
    corpus = write_texts(tmp_path / "texts.jsonl", ["The museum sold a garden.", WORDLESS])
    ended = CliRunner().invoke(app, ["summarize", untrained, corpus, "--json"])
    assert "1 of 2 graphs are empty, first 't1'" in ended.stderr
    assert [row.get("empty_graph") for row in json.loads(ended.stdout)["summaries"]] == [None, True]
    (printed := tmp_path / "printed.json").write_text(ended.stdout)
    (references := tmp_path / "references.txt").write_text("a garden\nnothing\n")
    assert command("score", printed, references)["examples"] == 2

    arguments = ["summarize", untrained, "--explain", str(page := tmp_path / "page.html")]
    for text, is_empty in (WORDLESS, True), ("The museum sold a garden.", False):
        ended = CliRunner().invoke(app, arguments, input=text)
        assert ("warning: The graph is empty" in ended.stderr) == is_empty
        assert ("The graph is empty" in page.read_text()) == is_empty
        assert ("Choose a word" in page.read_text()) != is_empty

    summarizer = Summarizer.load(untrained)
    with pytest.warns(UserWarning, match="1 of 2 graphs are empty, first of text 2"):
        summarizer.summarize(["The museum sold a garden.", WORDLESS])
    with pytest.warns(UserWarning, match="The graph is empty"):
        summarizer.explain(WORDLESS)

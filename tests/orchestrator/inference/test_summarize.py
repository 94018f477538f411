"""A model folder, away from the store that made it."""

import json
import re
import shutil

import pytest
import torch
from playwright.sync_api import sync_playwright
from typer.testing import CliRunner

from nets.data.tokenizer import Tokenizer
from nets.models.folder import load_model
from orchestrator import InputError, Summarizer
from orchestrator.cli.app import app
from orchestrator.resources.backbones import find_backbone
from tests.nets.samples import random_examples
from tests.orchestrator.report.test_browser import OFFLINE
from tests.orchestrator.studies import command, plan_of, run_here

LEARNING = {
    "train__steps": 40,
    "train__pretrained__learning_rate": 0.01,
    "train__validate_every": 40,
}


def taken_home(file, tmp_path, *overrides):
    (trial,) = run_here(file, *overrides)[0].trials
    lines = (tmp_path / trial.path / "predictions.jsonl").read_text().splitlines()
    folder = shutil.copytree(f"{trial.path}/model", tmp_path / "my model")
    shutil.rmtree(tmp_path / "runs/cache")
    shutil.rmtree(tmp_path / "runs/tiny")
    return folder, [json.loads(line) for line in lines]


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
    folder, predictions = taken_home(file, tmp_path)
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
    folder, _ = taken_home(file, tmp_path, f"model.kind={before}")
    further = f"model.backbone={folder}", "train.steps=0", "data.max_source_tokens=100"
    (trial,) = run_here(file, *further)[0].trials
    old, new = load_model(folder), load_model(tmp_path / trial.path / "model")
    examples = random_examples()
    torch.testing.assert_close(new(new.collate(examples)), old(old.collate(examples)))
    if before == "bass":
        with pytest.raises(InputError, match=r"model\.kind is seq2seq, but .* trained with bass"):
            plan_of(file, *further, "model.kind=seq2seq")


def test_a_folder_that_is_not_a_whole_model_is_refused(experiment, tmp_path):
    with pytest.raises(InputError, match=r"holds no summarizer\.json"):
        Summarizer.load(tmp_path)
    folder, _ = taken_home(experiment(), tmp_path, "model.kind=seq2seq")
    (folder / "model.safetensors").write_bytes(b"cut")
    with pytest.raises(InputError, match="not a whole model folder"):
        Summarizer.load(folder)


def test_keywords_are_checked_and_replace_only_their_own_settings(experiment, tmp_path):
    file = experiment("t5", **LEARNING | {"decode__min_length": 3, "decode__max_length": 3})
    folder, _ = taken_home(file, tmp_path)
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


def test_a_summary_may_be_as_long_as_a_run_allows_and_no_longer(experiment, tmp_path):
    folder, _ = taken_home(experiment("bart"), tmp_path, "model.kind=seq2seq")
    longest = find_backbone(str(folder), download=False).longest_summary
    summarizer = Summarizer.load(folder, min_length=longest, max_length=longest)
    assert summarizer.summarize(["The museum sold a garden."]) != [""]
    with pytest.raises(InputError, match=f"writes {longest} tokens at most"):
        Summarizer.load(folder, max_length=longest + 1)


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
def test_a_word_of_the_summary_lights_up_the_nodes_it_attended_to(experiment, tmp_path):
    folder, _ = taken_home(experiment("t5", **LEARNING), tmp_path)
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


def test_explain_does_not_overwrite_what_was_meant_as_the_input(experiment, tmp_path):
    model, text = f"{run_here(experiment())[0].trials[0].path}/model", tmp_path / "a.txt"
    text.write_text("The council sold the mill.")
    for inputs in [], [text], [tmp_path / "corpus/../a.txt"]:
        with pytest.raises(InputError, match="--explain"):
            summarize(model, *inputs, "--explain", text, input="Another text.")
    assert text.read_text() == "The council sold the mill."


def test_it_says_how_much_it_read_and_takes_the_settings_of_a_corpus(experiment, tmp_path):
    model = f"{run_here(experiment('t5', train__steps=0))[0].trials[0].path}/model"
    short, long = "The museum sold a garden", " ".join(["museum"] * 200)
    rows = [{"body": "Not this.", "content": text, "summary": "s"} for text in (short, long, None)]
    (corpus := tmp_path / "posts.jsonl").write_text("\n".join(map(json.dumps, rows)))
    with pytest.raises(InputError, match=r"Set data\.columns\.source"):
        summarize(model, corpus)
    settings = ["data.columns.source=content", "skip_bad_rows=true", "--json"]
    ended = CliRunner().invoke(app, ["summarize", model, str(corpus), *settings])
    whole, cut = json.loads(ended.stdout)["summaries"]
    room = 48 - len(Tokenizer(model).source([""], 48, "summarize: ").ids)
    assert "truncated" not in whole
    assert cut["truncated"] == {"tokens_read": 48, "words_read": room, "words": 200}
    assert "1 of 2 sources are cut" in ended.stderr and "1 bad row was skipped" in ended.stderr

    for text, is_cut in (short, False), (long, True):
        summarize(model, "--explain", tmp_path / "page.html", input=text)
        assert (f"read {room} of its 200 words" in (tmp_path / "page.html").read_text()) == is_cut

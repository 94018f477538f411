"""What each release stored still opens whole, and in another place than where it was made."""

import json
import os
import shutil
import subprocess
import tarfile
from pathlib import Path

import mlflow
import pytest

from nets import formats as net_formats
from nets.data.prompts import around_source
from orchestrator import InputError, Summarizer, load_results
from orchestrator.components.frames import load_frame_parser
from orchestrator.components.frames.framenet import load_index
from orchestrator.migrations import documents
from orchestrator.migrations.trainings import EarlierStartTrain
from orchestrator.store import formats
from orchestrator.store.usage import SCRAP_SECONDS
from orchestrator.tracking.mirror import catch_up
from tests.graphs.frames.tiny_framenet import use_framenet
from tests.orchestrator.formats.make_sample import (
    CAUSAL,
    FURTHER,
    PACKED,
    SCREEN,
    SHORTER,
    TUNED,
    TYPED,
    UNFINISHED,
)
from tests.orchestrator.studies import command, contents, fill_cache, mlflow_runs, plan_of, run_here

VARIANTS = ["bass", "dgabs", "no-graph"]
FILE = Path("sample.yaml")


@pytest.fixture(scope="module", autouse=True)
def framenet(tmp_path_factory):
    with pytest.MonkeyPatch.context() as monkeypatch:
        use_framenet(tmp_path_factory.mktemp("nltk"), monkeypatch)
        yield


@pytest.fixture(
    scope="module", params=sorted(Path(__file__).parent.glob("*.tar.xz")), ids=Path.name.fget
)
def unpacked(request, tmp_path_factory):
    with tarfile.open(request.param) as archive:
        archive.extractall(folder := tmp_path_factory.mktemp("sample"), filter="data")
    for file in folder.rglob("*"):  # so that no test depends on how long ago the sample was made
        os.utime(file, (made := file.stat().st_mtime - 2 * SCRAP_SECONDS, made))
    if request.param.name.startswith("v1"):  # the changelog's step for keeping their trainings
        (folder / FILE).write_text(f"{(folder / FILE).read_text()}model.graph_start: plain\n")
    return folder


@pytest.fixture(autouse=True)
def sample(unpacked, tmp_path, monkeypatch):
    subprocess.run(["cp", "-a", f"{unpacked}/.", tmp_path], check=True)  # with its hard links
    monkeypatch.chdir(tmp_path)


def rows(file):
    return [json.loads(line) for line in Path(file).read_text().splitlines()]


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_model_writes_the_summaries_that_it_wrote_then(variant):
    folder = load_results("runs/sample").loc[variant, "path"]
    sources = [row["documents"] for row in rows("corpus/test.jsonl")]
    expected = [row["summary"] for row in rows(f"{folder}/predictions.jsonl")]
    assert Summarizer.load(f"{folder}/model").summarize(sources) == expected
    assert all(expected)


def test_results_give_their_scores_and_a_report_with_samples():
    frame = load_results("runs/sample")
    for variant in VARIANTS:
        stored = json.loads(Path(f"runs/sample/trials/{variant}/metrics.json").read_text())
        assert frame.loc[variant, "rouge1"] == stored["rouge1"] > 0
    report = Path(command("report", "runs/sample")["report"]).read_text()
    assert rows("corpus/test.jsonl")[0]["documents"][0] in report


def test_the_cache_is_still_found_and_claimed():
    assert fill_cache(FILE).work() == {}
    unused = [each for each in command("cache")["entries"] if not each["used_by"]]
    # An analysis that today's rule has replaced is scrap.
    assert {each["product"] for each in unused if "/analysis-of-" not in each["path"]} == {
        "training"
    }


def test_running_again_trains_nothing_and_keeps_each_model_as_it_is():
    folder = Path("runs/sample")
    models = {name: content for name, content in contents(folder).items() if "/model/" in name}
    (folder / "tables/results-mine.tex").write_text("mine")
    (folder / "tables/results.md").write_text("edited")
    has_record = (folder / "written.json").exists()
    assert run_here(FILE)[1].work() == {} and not (folder / "history").exists()
    after = contents(folder)
    # These two name the backbone by its path, and the sample was made in another place.
    same = {name for name in models if not name.endswith(("README.md", "summarizer.json"))}
    assert all(after[name] == models[name] for name in same) and len(same) > 15
    edited = "tables/results.yours-1.md" if has_record else "earlier/tables/results.md"
    assert [name for name in after if "yours" in name or after[name] == b"edited"] == [edited]
    assert after["tables/results-mine.tex"] == b"mine"
    assert len(mlflow_runs(Path("runs").absolute(), "sample")[1]) == 4


def test_stored_results_move_to_history_whole_with_a_trial_that_was_dropped_long_ago():
    folder = Path("runs/sample")
    (folder / "written.json").unlink(missing_ok=True)  # the first release kept none
    shutil.copytree(folder / "trials/bass", folder / "trials/dropped")
    before = contents(folder)
    run_here(FILE, "decode.beam_size=1")
    assert contents(folder / "history/1") == before
    assert sorted(path.name for path in (folder / "trials").iterdir()) == VARIANTS


def test_a_stored_table_that_would_now_be_built_otherwise_is_replaced():
    table = Path("runs/sample/tables/against-reference.md")
    Path("runs/sample/written.json").unlink(missing_ok=True)
    stored_rows, _ = table.read_text().split("\n\n")[-2:]  # a caption's wording may change
    table.write_text("a verdict that an earlier version gave")
    command("report", "runs/sample")
    assert stored_rows in table.read_text().split("\n\n")
    assert not list(table.parent.glob("*yours*"))
    assert "earlier version" in Path("runs/sample/earlier/tables", table.name).read_text()


def test_history_opens_and_still_serves_as_an_input():
    if not (earlier := Path("runs/changed/history/1")).exists():
        pytest.skip("this version kept no history")
    stored = json.loads((earlier / "trials/bass/metrics.json").read_text())
    assert load_results(earlier).loc["bass", "rouge1"] == stored["rouge1"]
    report = Path(command("report", earlier)["report"]).read_text()
    assert rows("corpus/test.jsonl")[0]["documents"][0] in report
    assert run_here(FILE, *FURTHER)[1].work() == {}
    assert [each["path"] for each in command("cache")["history"]] == ["changed/history/1"]


def test_each_stage_reads_what_the_one_before_stored(tmp_path):
    before = rows("runs/sample/trials/dgabs/predictions.jsonl")
    store = plan_of(FILE).store
    for product in "scores", "predictions", "encoded":
        store.remove(f"cache/{product}")
        work = fill_cache(FILE).work()
        assert list(work) == [product]
    assert list(plan_of(FILE).trials[1].scores["test"].predictions.rows(store)) == before
    assert fill_cache(FILE, "train.steps=1", until="train").work() == {"models": 3}


def test_a_training_goes_on_from_its_checkpoint():
    fill_cache(FILE, *UNFINISHED, until="train")
    plan = plan_of(FILE, *UNFINISHED)
    record = plan.trials[0].train.record(plan.store)
    assert (record["first_step"], record["step"]) == (31, 60)


@pytest.mark.parametrize("stored", ["experiment.yaml", "trials/bass/config.yaml"])
def test_a_stored_experiment_file_means_the_same_trial(stored):
    moved = ["data.root=corpus", "model.backbone=./bart", "model.definition_encoder=./bert"]
    moved += ["graph.frame_model=runs/frames/model"]
    again = plan_of(Path("runs/sample", stored), *moved)
    assert again.trials[0].key == plan_of(FILE).trials[0].key
    sampled = again.experiment.train.validation_examples
    assert (sampled is None) == (
        "validation_examples" not in Path("runs/sample", stored).read_text()
    )


def test_mlflow_opens_its_runs():
    _, runs = mlflow_runs(Path("runs").absolute(), "sample")
    assert {run.info.run_name for run in runs if "rouge1" in run.data.metrics} == set(VARIANTS)


def test_filled_sheets_are_rated():
    rated = command("rank", "score", "ranking")
    assert {each["system"] for each in rated["systems"]} == {"bass", "lead"} and rated["rankings"]


def test_a_search_a_status_and_a_linked_model_with_its_own_code_open():
    if not (folder := Path("runs/tuned")).exists():
        pytest.skip("this version did not tune")
    best = json.loads((folder / "results.json").read_text())["best"]
    assert command("status", folder)["trials"][0]["step"] == 30
    (link,) = (file for file in Path("runs").rglob("link.json") if '"tuned"' in file.read_text())
    config = {"storage": "runs", "trust_code": True}
    model = mlflow.pyfunc.load_model(str(link.parent), model_config=config)
    written = [row["summary"] for row in rows(folder / "trials/bass/predictions.jsonl")]
    assert model.predict([row["documents"] for row in rows("corpus/test.jsonl")]) == written
    results, executor = run_here(FILE, *TUNED)
    assert results.best == best != {} and "models" not in executor.work()


def test_packs_an_unsent_update_and_a_model_with_an_option_open():
    if not (folder := Path("runs/packed")).exists():
        pytest.skip("this version had none of these")
    catch_up(plan_of(FILE).store)
    assert {run.info.status for run in mlflow_runs(Path("runs").absolute(), "packed")[1]} == {
        "FINISHED"
    }
    written = rows(predictions := folder / "trials/Keyed/predictions.jsonl")
    model = Summarizer.load(folder / "trials/Keyed/model", trust_code=True)
    sources = [row["documents"] for row in rows("corpus/test.jsonl")[:6]]
    assert model.summarize(sources) == [row["summary"] for row in written]
    predictions.unlink()
    assert list(Path("runs/cache/predictions").glob("*/pack"))
    assert run_here(FILE, *PACKED)[1].work() == {} and rows(predictions) == written


def test_parses_that_another_length_holds_are_read():
    if not Path("runs/shorter").exists():
        pytest.skip("this version stored the parses of each length whole")
    plan = plan_of(FILE, *SHORTER)
    data, store = plan.trials[0].train.data, plan.store
    assert data.graph.parses.stored(store)[0].metadata["lenders"]
    before = data.table(store, 0)
    store.remove(data.folder)
    assert fill_cache(FILE, *SHORTER).work() == {"encoded": 1} and data.table(store, 0) == before


def test_adapters_slices_and_another_systems_summaries_open():
    if not (folder := Path("runs/shorter")).exists():
        pytest.skip("this version had none of them")
    sources = [row["documents"] for row in rows("corpus/test.jsonl")]
    written = [row["summary"] for row in rows(folder / "trials/bass/predictions.jsonl")]
    assert Summarizer.load(folder / "trials/bass/model").summarize(sources) == written
    assert "by slice" in Path(command("report", folder)["report"]).read_text()
    assert fill_cache(FILE, *SHORTER).work() == {}


def test_a_frozen_branch_and_its_doublings_open_and_its_training_goes_on():
    if not (folder := Path("runs/screen")).exists():
        pytest.skip("this version had no base")
    sources = [row["documents"] for row in rows("corpus/test.jsonl")]
    written = [row["summary"] for row in rows(folder / "trials/bass/predictions.jsonl")]
    assert Summarizer.load(folder / "trials/bass/model").summarize(sources) == written
    assert "amount of training" in Path(command("report", folder)["report"]).read_text()
    assert fill_cache(FILE, *SCREEN).work() == {}
    assert run_here(FILE, *SCREEN, "train.steps=50")[0].trials[0].training.first_step == 33


def test_a_model_that_reads_attributes_opens_with_its_encoded_graphs():
    if not (folder := Path("runs/typed/trials/bass")).exists():
        pytest.skip("this version read no attributes")
    sources = [row["documents"] for row in rows("corpus/test.jsonl")]
    written = [row["summary"] for row in rows(folder / "predictions.jsonl")]
    assert Summarizer.load(folder / "model").summarize(sources) == written
    assert fill_cache(FILE, *TYPED, "decode.beam_size=1").work() == {"predictions": 1, "scores": 1}


def test_causal_models_open_with_their_encoded_prompts():
    if not (folder := Path("runs/causal/trials")).exists():
        pytest.skip("this version had no causal models")
    sources = [row["documents"] for row in rows("corpus/test.jsonl")]
    for variant in "bass", "text":
        written = [row["summary"] for row in rows(folder / variant / "predictions.jsonl")]
        assert Summarizer.load(folder / variant / "model").summarize(sources) == written
    assert fill_cache(FILE, *CAUSAL, "decode.beam_size=1").work() == {"predictions": 2, "scores": 2}


def test_braces_in_a_stored_prompt_stay_plain_text():
    stored = {"format_version": 2, "prompt": "As {source} of {x}: ${oc.env:A} ${b}"}
    prompt = documents.SUMMARIZER.upgraded(stored, "a folder")["prompt"]
    assert around_source(prompt, "") == (stored["prompt"], "")


def test_the_framenet_index_loads():
    assert "Selling" in load_index(Path("framenet.json")).frames


MODEL = "runs/sample/trials/bass/model"
READERS = {
    "runs/cache/models/*/manifest.json": (formats.ENTRY, lambda: fill_cache(FILE)),
    "runs/sample/uses.json": (formats.CLAIM, lambda: command("cache")),
    "runs/sample/results.json": (documents.RESULTS, lambda: load_results("runs/sample")),
    f"{MODEL}/summarizer.json": (documents.SUMMARIZER, lambda: Summarizer.load(MODEL)),
    f"{MODEL}/model.json": (net_formats.MODEL, lambda: Summarizer.load(MODEL)),
    "runs/frames/model/tagger.json": (
        net_formats.TAGGER,
        lambda: load_frame_parser("runs/frames/model"),
    ),
    "runs/sample/written.json": (formats.WRITTEN, lambda: command("report", "runs/sample")),
    "ranking/key.json": (formats.RANKING_KEY, lambda: command("rank", "score", "ranking")),
    "framenet.json": (formats.FRAMENET_INDEX, lambda: load_index(Path("framenet.json"))),
}


@pytest.mark.parametrize("pattern", READERS)
def test_a_reader_migrates_an_older_version_and_refuses_a_newer(pattern, monkeypatch):
    (format, read), migrated = READERS[pattern], []
    read()  # which writes the record of a folder that has none
    migrations = (*format.migrations, lambda fields: migrated.append(fields) or fields)
    monkeypatch.setitem(vars(format), "migrations", migrations)
    read()
    assert migrated

    for file in Path().glob(pattern):
        file.write_text(json.dumps(json.loads(file.read_text()) | {"format_version": 99}))
        if file.name in ("model.json", "tagger.json"):  # or the edit counts as damage
            file.with_name("manifest.json").unlink()
    with pytest.raises(InputError, match=r"newer bassline.*Upgrade"):
        read()


def test_a_study_that_needs_a_new_graph_model_trains_them_all_from_one_start():
    def graphs(*overrides):
        plan = plan_of(FILE, *overrides)
        return [trial.train.done(plan.store) for trial in plan.trials if trial.role == "graph"]

    assert graphs() == [True, True]
    has_earlier_start = isinstance(plan_of(FILE).trials[0].train, EarlierStartTrain)
    edges = "sweep.variants.edges.graph.builder=oracle-edges"
    assert graphs(edges) == [not has_earlier_start] * 2


def test_the_report_and_the_json_get_todays_verdict_and_precision():
    page = Path(command("report", "runs/sample")["report"]).read_text()
    stored = json.loads(Path("runs/sample/results.json").read_text())
    assert stored["format_version"] >= 3 and not stored["stale"]  # the first with today's rule
    assert stored["verdict"]["text"] in page and "ROUGE-2 precision" in page
    assert {each["obstacle"] for each in stored["comparisons"]} == {"one_seed"}

"""No run destroys a finished result, or a file of the user's."""

import json
import logging
import shutil

import pytest

from orchestrator import InputError, Summarizer, load_results
from tests.orchestrator.kills import killed_after
from tests.orchestrator.studies import command, contents, fill_cache, plan_of, run_here

VARIANTS = {"variants": {"full": {}, "no-graph": {"model.kind": "seq2seq"}}}
WILD = ["train.new.learning_rate=1e30", "train.pretrained.learning_rate=1e30"]


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "runs/tiny"


@pytest.fixture
def notices(monkeypatch):
    said, handler, logger = [], logging.Handler(), logging.getLogger("bassline")
    handler.emit = lambda record: said.append(record.getMessage())
    monkeypatch.setattr(logger, "handlers", [handler])
    logger.setLevel(logging.INFO)
    return said


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def test_changed_results_move_whole_and_open_after_pruning(experiment, folder, tmp_path, notices):
    file = experiment(sweep=VARIANTS)
    first, _ = run_here(file)
    before = contents(folder)
    run_here(file, "train.steps=2", "data.test.limit=3")
    earlier = folder / "history/1"
    assert contents(earlier) == before and notices == [
        f"The earlier results have moved to {earlier}"
    ]
    assert load_results(folder).loc["full", "train.steps"] == 2

    assert "models" in {e["product"] for e in command("cache", folder.parent, "--prune")["pruned"]}
    (listed,) = command("cache", folder.parent)["history"]
    assert (listed["path"], listed["models"]) == ("tiny/history/1", 2)
    assert listed["bytes"] > sum(map(len, before.values())) and contents(earlier) == before

    row = load_results(earlier).loc["full"]
    assert (row["path"], row["rouge1"]) == (
        f"{earlier}/trials/full",
        first.trials[0].metrics["rouge1"],
    )
    tests = [json.loads(line) for line in (tmp_path / "corpus/test.jsonl").read_text().splitlines()]
    (earlier / "report.html").unlink()
    command("report", earlier)
    assert tests[-1]["documents"][0] in (earlier / "report.html").read_text()
    written = [json.loads(line) for line in before["trials/full/predictions.jsonl"].splitlines()]
    said = command("summarize", earlier / "trials/full/model", tmp_path / "corpus/test.jsonl")
    assert said["summaries"] == written


def test_a_run_that_diverges_leaves_the_good_model_in_history_and_in_the_cache(experiment, folder):
    file = experiment()
    run_here(file)
    before = contents(folder)
    assert run_here(file, *WILD)[0].trials[0].status == "failed"
    assert contents(folder / "history/1") == before
    assert names(folder / "trials/bass") == ["config.yaml"]
    command("cache", folder.parent, "--prune")
    assert run_here(file)[1].work() == {} and names(folder / "history") == ["1"]


def test_resuming_and_adding_make_no_history(experiment, folder, tmp_path):
    file = experiment()
    run_here(file)
    weights = (folder / "trials/bass/model/model.safetensors").read_bytes()
    run_here(file, "train.checkpoint_every=3")
    more = ["sweep.seeds=[1,2]", "evaluate.baselines=[lead,oracle]"]
    more += [f"data.tests.more={tmp_path}/corpus/validation.jsonl"]
    run_here(file, *more, "sweep.variants={bass: {}, no-graph: {model.kind: seq2seq}}")
    assert not (folder / "history").exists()
    assert names(folder / "trials") == [
        f"{v},seed={n}" for v in ("bass", "no-graph") for n in (1, 2)
    ]
    assert (folder / "trials/bass,seed=1/model/model.safetensors").read_bytes() == weights


@pytest.mark.parametrize(
    ("changes", "trials"),
    [
        (["sweep.variants.full=null"], ["no-graph"]),
        (["sweep.variants.full=null", "sweep.variants.mine={}"], ["mine", "no-graph"]),
        (["evaluate.margin=2"], ["full", "no-graph"]),
        (["evaluate.baselines=[]"], ["full", "no-graph"]),
        (["sweep.variants.same={}", "evaluate.reference=same"], ["full", "no-graph"]),
    ],
    ids=["dropped", "renamed", "another margin", "no baseline", "another reference"],
)
def test_the_folder_holds_the_latest_only(experiment, folder, changes, trials):
    file = experiment(sweep=VARIANTS)
    run_here(file)
    before = contents(folder)
    assert run_here(file, *changes)[1].work() == {}
    assert names(folder / "trials") == trials and contents(folder / "history/1") == before


def test_a_system_that_takes_a_dropped_trials_name_shows_its_own_text(experiment, folder, tmp_path):
    file = experiment(sweep=VARIANTS)
    run_here(file)
    (tmp_path / "theirs.txt").write_text("".join(f"Zebra number {n}\n" for n in range(8)))
    run_here(file, "sweep.variants.full=null", f"evaluate.predictions.full={tmp_path}/theirs.txt")
    shutil.copytree(folder / "history/1/trials/full", folder / "trials/full")
    (folder / "report.html").unlink()
    command("report", folder)
    assert "Zebra" in (folder / "report.html").read_text()


def test_the_users_files_stay(experiment, folder):
    file = experiment()
    run_here(file)
    mine = ["figures/mine.png", "tables/results-final.tex", "trials/bass/model/notes.txt", "a.md"]
    for name in mine:
        (folder / name).write_text("mine")
    for overrides in [], ["sweep.seeds=[1]"], ["train.steps=2"], WILD:
        run_here(file, *overrides)
        command("report", folder)
        assert [(folder / name).read_text() for name in mine] == ["mine"] * 4


def test_the_users_edits_are_kept(experiment, folder):
    file = experiment()
    run_here(file)
    for name in "tables/results.tex", "trials/bass/model/README.md":
        (folder / name).write_text("mine")
    run_here(file, "sweep.variants={bass: {}, no-graph: {model.kind: seq2seq}}")
    assert "no-graph" in (folder / "tables/results.tex").read_text()
    assert (folder / "trials/bass/model/README.md").read_text() == "mine"
    assert (folder / "tables/results.yours-1.tex").read_text() == "mine"
    run_here(file, "train.steps=2")
    assert (folder / "history/1/trials/bass/model/README.md").read_text() == "mine"


def test_a_folder_of_the_users_that_has_the_experiments_name_loses_nothing(experiment, folder):
    folder.mkdir()
    for name in "results.json", "report.html", "experiment.yaml":
        (folder / name).write_text("[1]")
    run_here(experiment())
    assert [file.read_text() for file in folder.glob("*.yours-1.*")] == ["[1]"] * 3
    assert "bass" in load_results(folder).index


@pytest.mark.parametrize("fails", [False, True], ids=["it finishes", "it diverges"])
def test_training_further_from_the_experiments_own_model(
    experiment, folder, tmp_path, monkeypatch, fails
):
    monkeypatch.chdir(tmp_path)
    file = experiment()
    run_here(file)
    (folder / "trials/bass/model/notes.txt").write_text("part of a backbone's fingerprint")
    start = contents(folder / "trials/bass/model")
    further = ["model.backbone=runs/tiny/trials/bass/model", *WILD * fails]
    first, _ = run_here(file, *further)
    assert contents(folder / "history/1/trials/bass/model") == start
    again, executor = run_here(file, *further)
    assert again.trials[0].params == first.trials[0].params
    assert names(folder / "history") == ["1"] and executor.work() == (
        {"models": 1} if fails else {}
    )
    assert (
        plan_of(folder / "experiment.yaml").trials[0].key == plan_of(file, *further).trials[0].key
    )

    run_here(file, "seed=2")  # after which the path means the folder again
    latest = plan_of(file, *further).trials[0].train.data.truncation.backbone.name
    assert latest == str(folder / "trials/bass/model")


def test_a_kill_while_the_own_model_moves_does_not_change_what_the_command_means(
    experiment, folder
):
    file, further = (
        experiment(model__kind="seq2seq"),
        f"model.backbone={folder}/trials/seq2seq/model",
    )
    run_here(file)
    with killed_after(3, within="tiny/history") as kill:
        run_here(file, further)
    assert kill.struck and [run_here(file, further)[1].work() for _ in range(2)] == [{}, {}]
    assert names(folder / "history") == ["1"]


def test_weights_that_an_earlier_version_linked_to_the_cache_reach_history_as_a_copy(
    experiment, folder
):
    file, name = experiment(model__kind="seq2seq"), "trials/seq2seq/model/model.safetensors"
    run_here(file)
    (cached,) = folder.parent.glob("cache/models/*/*/model.safetensors")
    assert cached.stat().st_nlink == 1
    (folder / name).unlink()
    (folder / name).hardlink_to(cached)
    run_here(file, "decode.beam_size=1")
    assert (folder / "history/1" / name).read_bytes() == cached.read_bytes()
    assert cached.stat().st_nlink == 1


def test_history_never_gives_edited_settings_for_its_own(experiment, folder):
    run_here(experiment(model__kind="seq2seq"))
    stored = folder / "experiment.yaml"
    stored.write_text(edited := stored.read_text().replace("  steps: 4", "  steps: 2\n  # short"))
    run_here(stored)
    assert not any(
        b"  steps: 2\n" in content for content in contents(folder / "history/1").values()
    )
    assert (folder / "experiment.yours-1.yaml").read_text() == edited


def test_a_renamed_test_set_makes_history(experiment, folder, tmp_path):
    file = experiment(model__kind="seq2seq")
    for name in "ab":
        run_here(file, f"data.tests.{name}={tmp_path}/corpus/validation.jsonl")
    assert names(folder / "history/1/trials/seq2seq/tests") == ["a"]


def test_the_experiments_own_predictions_as_another_system(experiment, folder):
    file = experiment(train__pretrained__learning_rate=0.02)
    before = run_here(file)[0].trials[0].metrics
    versus = [
        "train.steps=40",
        f"evaluate.predictions.before={folder}/trials/bass/predictions.jsonl",
    ]
    for _ in range(2):
        results, _ = run_here(file, *versus)
        assert results.baselines["before"] == before != results.trials[0].metrics


def test_a_run_that_publishes_nothing_withdraws_no_claim(experiment, folder, tmp_path):
    file = experiment()
    run_here(file)
    (tmp_path / "short.txt").write_text("one line")
    with pytest.raises(InputError, match=r"short\.txt"):
        run_here(file, "seed=2", f"evaluate.predictions.theirs={tmp_path}/short.txt")
    fill_cache(file, "seed=3", until="train")
    fill_cache(file, "seed=4", until="read")
    assert command("cache", folder.parent, "--prune")["pruned"] == []
    assert fill_cache(file).work() == fill_cache(file, "seed=3", until="train").work() == {}


def test_a_run_that_adds_nothing_keeps_the_versions_that_made_the_results(experiment, folder):
    file = experiment()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("platform.python_version", lambda: "3.0.1")
        run_here(file)
    run_here(file)
    assert "3.0.1" in (folder / "experiment.yaml").read_text()
    run_here(file, "seed=2")
    assert "3.0.1" not in (folder / "experiment.yaml").read_text()


def test_the_stored_file_finds_a_variants_own_inputs(experiment, folder, backbones, tmp_path):
    shutil.copytree(backbones("t5"), tmp_path / "t5")
    variant = {"model.backbone": "./t5", "data.train": "corpus/validation.jsonl"}
    file = experiment(sweep={"variants": {"other": variant}})
    run_here(file)
    assert run_here(folder / "experiment.yaml")[1].work() == {}
    assert Summarizer.load(folder / "trials/other/model").summarize(["A mill opened."])

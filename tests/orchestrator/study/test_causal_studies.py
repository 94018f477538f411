"""Studies of causal models, and of graphs that are written into the input."""

import json
import re
import shutil
from contextlib import nullcontext

import pytest
import torch
from safetensors.torch import load_file
from transformers import AutoModelForCausalLM, AutoModelForSeq2SeqLM

from graphs.given import read_graph
from nets.backbones.tokenizers import load_tokenizer
from nets.formats import WEIGHTS
from nets.settings import Augmentation
from orchestrator import InputError, Summarizer
from orchestrator.components.backbones import find_backbone
from orchestrator.components.linearizer import Linearizer
from orchestrator.ray.node_checks import check_step
from orchestrator.stages.truncation import tokenizer_of
from tests.graphs.frames.tiny_framenet import use_framenet
from tests.orchestrator.studies import command, fill_cache, plan_of, run_here, write_experiment

TEXT, RANDOM = {"model.kind": "linearized"}, {"graph.nodes": "random"}
PROMPTED = {"text": TEXT, "text-control": TEXT | RANDOM, "no-graph": {"model.kind": "seq2seq"}}
VARIANTS = PROMPTED | {"bass": {}, "bass-control": RANDOM}
KEYS = {"corpus": {"sizes": (24, 6, 24)}, "model__max_graph_tokens": 100}
PROMPT = "Read: {source}\n\nFacts: {graph}\n\nSum up."


def inputs(plan, name, split="test"):
    (trial,) = (trial for trial in plan.trials if trial.name == name)
    data = trial.data.encodings[split]
    decode = tokenizer_of(data.truncation.backbone).tokenizer.decode
    return [decode(example.source) for example in data.encoded(plan.store, 0)]


def stored_summaries(file, name):
    (trial,) = (trial for trial in plan_of(file).trials if trial.name == name)
    return [row["summary"] for row in trial.scores["test"].predictions.rows(plan_of(file).store)]


def sources(file):
    return [json.loads(line)["documents"] for line in (file.parent / "corpus/test.jsonl").open()]


@pytest.fixture(scope="module")
def study(tmp_path_factory, backbones):
    sweep = {"variants": VARIANTS, "seeds": [1, 2]}
    keys = KEYS | {"sweep": sweep, "model__lora_rank": 2, "model__prompt": PROMPT}
    file = write_experiment(tmp_path_factory.mktemp("causal"), backbones("llama"), **keys)
    return file, run_here(file)[0]


def test_both_ways_in_meet_no_graph_and_their_own_controls_and_a_rerun_does_nothing(study):
    file, results = study
    assert {trial.status for trial in results.trials} == {"done"} and results.verdict
    fair = {
        frozenset([c.variant, c.against])
        for c in results.comparisons
        if c.kind != "baseline" and not c.confounds
    }
    for kind in "text", "bass":
        assert {kind, "no-graph"} in fair and {kind, f"{kind}-control"} in fair
    assert {"bass", "text-control"} not in fair
    sizes = (file.parent / "runs/tiny/tables/graph-sizes.md").read_text()
    assert "Graph's tokens" in sizes and sizes.count("text-control") == 1
    assert not any(" of 4 trials" in caution.text for caution in results.cautions)
    again, executor = run_here(file)
    assert (again.verdict, executor.work()) == (results.verdict, {})


def test_only_the_linearized_arms_read_the_graph_and_each_seed_draws_its_control(study):
    plan = plan_of(study[0])
    plain, text = inputs(plan, "no-graph,seed=1"), inputs(plan, "text,seed=1")
    controls = [inputs(plan, f"text-control,seed={seed}") for seed in (1, 2)]
    assert plain == inputs(plan, "bass,seed=1") and text == inputs(plan, "text,seed=2")
    assert text != controls[0] != controls[1]
    for without, *with_graph in zip(plain, text, *controls, strict=True):
        head, tail = without.split("\n\n")
        assert all(t.startswith(f"{head}\n\nFacts: ") and t.endswith(tail) for t in with_graph)
    assert all(re.search(r"\w \| \w+ \| \w", prompt) for prompt in text), text
    tokens = [t.counts["test"]["graph_tokens"] for t in study[1].trials if "text" in t.name]
    assert max(tokens) < 1.1 * min(tokens)


@pytest.mark.parametrize("name", ["text,seed=1", "text-control,seed=2", "bass,seed=1"])
def test_a_models_folder_repeats_its_summaries(study, name):
    summarizer = Summarizer.load(study[0].parent / f"runs/tiny/trials/{name}/model")
    assert summarizer.summarize(sources(study[0])) == stored_summaries(study[0], name)


def test_explain_shows_the_adapters_nodes_and_summarize_takes_decode_settings(study, tmp_path):
    trials, (text,) = study[0].parent / "runs/tiny/trials", sources(study[0])[0]
    assert text.split()[1] in Summarizer.load(trials / "bass,seed=1/model").explain(text)[1]
    with pytest.raises(InputError, match="reads its graph as text"):
        Summarizer.load(trials / "text,seed=1/model").explain(text)
    (article := tmp_path / "article.txt").write_text(text)
    model = trials / "no-graph,seed=1/model"
    (short,) = command("summarize", model, article, "decode.max_length=2")["summaries"]
    assert [short["summary"]] == Summarizer.load(model, max_length=2).summarize([text])
    assert [short["summary"]] != Summarizer.load(model).summarize([text])
    with pytest.raises(InputError, match=r"command line: unknown key decode\.beam;"):
        command("summarize", model, article, "decode.beam=2")


@pytest.mark.parametrize("family", ["gpt2", "t5"])
def test_prompted_arms_get_a_verdict_and_only_a_control_runs_for_each_seed(experiment, family):
    sweep = {"variants": PROMPTED, "seeds": [1, 2]}
    results, executor = run_here(experiment(family, **KEYS, sweep=sweep, train__steps=0))
    names = ["text", "text-control,seed=1", "text-control,seed=2", "no-graph"]
    assert [trial.name for trial in results.trials] == names
    assert executor.work()["models"] == 4 and all(trial.is_prompted for trial in results.trials)
    seeds = {
        c.against if c.variant == "text" else c.variant: c.seeds
        for c in results.comparisons
        if c.kind == "reference"
    }
    assert seeds == {"text-control": 2, "no-graph": 1}
    assert "one_seed" not in {comparison.obstacle for comparison in results.comparisons}
    assert "learning rate" not in results.verdict.text


def test_prompted_arms_that_can_write_are_judged(experiment, tmp_path, backbones):
    keys = KEYS | {"model__kind": "seq2seq", "train__pretrained__learning_rate": 0.01}
    run_here(experiment("llama", **keys, train__steps=40), "name=teacher")
    (teacher,) = (tmp_path / "runs/teacher/trials").glob("*/model")
    Summarizer.load(teacher, beam_size=1, block_ngrams=0).save_pretrained(tmp_path / "llm")
    sweep = {"variants": PROMPTED, "seeds": [1, 2]}
    file = experiment("llama", **KEYS, sweep=sweep, train__steps=0)
    verdict = run_here(file, f"model.backbone={tmp_path / 'llm'}")[0].verdict
    assert verdict.design == "prompted" and "seeds vary only the controls' draws" in verdict.text


def test_what_does_not_fit_the_graphs_budget_is_counted_on_any_backbone(experiment):
    file = experiment("bart", model__kind="linearized", model__max_graph_tokens=30)
    (trial,) = run_here(file)[0].trials
    counts = trial.counts["test"]
    assert counts["truncated_graphs"] == 8 and counts["graph_tokens"] == 8 * 30
    assert counts["cut_graph_tokens"] > 0 and "cut 8 of 8 test graphs" in " ".join(trial.warnings)


def test_a_users_function_writes_the_graph_and_travels_with_the_model(experiment, tmp_path):
    code = tmp_path / "form.py"
    code.write_text("def count(graph):\n    return f'{len(graph.nodes)} nodes <|stop|>'\n")
    file = experiment("llama", model__kind="linearized", model__linearizer="form.py:count")
    file.write_text(file.read_text() + "model.max_graph_tokens: 30\n")
    (trial,) = run_here(file)[0].trials
    assert all(" nodes < |stop|>" in text for text in inputs(plan_of(file), trial.name))
    expected, model = stored_summaries(file, trial.name), tmp_path / trial.path / "model"
    code.write_text("def count(graph):\n    return 7\n")
    with pytest.raises(InputError, match=r"form\.py:1: count \(model\.linearizer\) returned int"):
        command("plan", file)
    with pytest.raises(InputError, match="trust-code"):
        Summarizer.load(model)
    assert Summarizer.load(model, trust_code=True).summarize(sources(file)) == expected
    further = experiment("llama", model__kind="linearized", model__backbone=str(model))
    with pytest.raises(InputError, match="trust-code"):
        plan_of(further)
    assert plan_of(further, trust_code=True).trials[0].train.data.linearizer.code.name == "count"


@pytest.mark.parametrize(
    ("family", "setting", "message"),
    [
        ("llama", "model.kind=dgabs", "has no encoder"),
        ("llama", "model.long_input=windows", "has no encoder"),
        ("llama", "train.steps=0", "To prompt with a graph, use linearized"),
        ("gpt2", "data.max_source_tokens=240", "has 256 positions, but needs 240"),
        ("llama", "model.kind=linearized", "512 for model.max_graph_tokens"),
        ("llama", "model.prompt='See {graph}'", "no variant with it has model.kind: linearized"),
        ("t5", "model.prompt='See {text}'", "holds {text}, but takes only"),
        ("bart", f"model.prompt={'See ' * 60}", "leaves none for the source"),
        ("bart", "evaluate.systems.x={model: a/b, prompt: '{graph}'}", "a system has no graph"),
        ("bart", "evaluate.systems.x={model: a/b, prompt: '{source} {x}'}", "takes only {source}"),
    ],
)
def test_what_cannot_work_is_refused_by_the_plan(experiment, family, setting, message):
    with pytest.raises(InputError) as refusal:
        command("plan", experiment(family), setting)
    assert message in str(refusal.value)


def test_a_screen_on_a_model_of_the_hub_stores_none_of_its_weights(
    experiment, backbones, tmp_path, monkeypatch
):
    repository, commit = tmp_path / "hub/models--org--llm", "ab" * 20
    shutil.copytree(backbones("llama"), repository / "snapshots" / commit)
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text(commit)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    sweep = {"base": {"model.lora_rank": 2}, "variants": VARIANTS}
    file = experiment("llama", **KEYS, sweep=sweep, model__freeze=True, model__backbone="org/llm")
    assert {trial.status for trial in run_here(file)[0].trials} == {"done"}
    names = [name for file in (tmp_path / "runs").rglob(WEIGHTS) for name in load_file(file)]
    assert names and all(".lora_" in name for name in names if name.startswith("backbone."))
    copy = shutil.copytree(tmp_path / "runs/tiny/trials/bass/model", tmp_path / "copy")
    assert Summarizer.load(copy).summarize(sources(file)) == stored_summaries(file, "bass")

    description = json.loads((copy / "model.json").read_text())
    (copy / "model.json").write_text(json.dumps(description | {"hub_backbone": f"{repository}@x"}))
    (copy / "manifest.json").unlink()
    with pytest.raises(InputError):
        Summarizer.load(copy)


@pytest.mark.parametrize("family", ["llama", "bart"])
def test_a_folder_that_peft_saved_is_a_backbone_and_a_system(
    experiment, backbones, tmp_path, family
):
    from peft import LoraConfig, get_peft_model

    auto = AutoModelForCausalLM if family == "llama" else AutoModelForSeq2SeqLM
    lora = LoraConfig(r=2, target_modules=["q_proj", "v_proj"], init_lora_weights=False)
    torch.manual_seed(0)
    adapted = get_peft_model(auto.from_pretrained(backbones(family)), lora).eval()
    adapted.save_pretrained(adapter := tmp_path / "adapter")
    ids = torch.tensor([[5, 6, 7]])
    merged = auto.from_pretrained(find_backbone(str(adapter), download=False).folder)
    torch.testing.assert_close(merged(ids).logits, adapted(ids).logits, atol=1e-4, rtol=1e-4)

    file = experiment(
        family, model__backbone=str(adapter), evaluate__systems={"peft": {"model": "./adapter"}}
    )
    assert fill_cache(file).work()["predictions"] == 3 and not fill_cache(file).work()

    config = json.loads((adapter / "adapter_config.json").read_text())
    (adapter / "adapter_config.json").write_text(
        json.dumps(config | {"target_modules": ["k_proj"]})
    )
    with pytest.raises(InputError, match="cannot be merged with"):
        _ = find_backbone(str(adapter), download=False).folder


@pytest.mark.parametrize("family", ["llama", "bart"])
def test_a_node_that_is_moved_between_two_documents_loses_its_label_too(backbones, family):
    texts, control = ["A mill."] * 3, Augmentation(nodes="random")
    graph = read_graph({"nodes": [{"spans": [[0, 0, 1]], "label": "real"}], "edges": []}, texts)
    source = load_tokenizer(backbones(family)).source(texts, 40)
    linearizers = (Linearizer(99).under(control, seed) for seed in range(40))
    written = {each.text(graph, texts, source, ["node_labels"]) for each in linearizers}
    assert "?;" in written and "real;" not in written


def test_the_doctor_only_decodes_with_a_prompted_arm(experiment):
    (trial,) = plan_of(experiment("llama", model__kind="seq2seq", train__steps=0)).trials
    assert " tokens in " in check_step(trial.train)


def test_an_arm_that_shared_a_prompt_with_a_graph_can_be_trained_further(study, experiment):
    folder = study[0].parent / "runs/tiny/trials/no-graph,seed=1/model"
    (trial,) = plan_of(experiment("llama", model__backbone=str(folder))).trials
    assert trial.train.data.truncation.prompt == PROMPT


@pytest.mark.parametrize(
    ("steps", "prompt", "message"),
    [
        (4, "See {text}", "holds {text}, but takes only"),
        (4, "See {graph}", "no variant with it has model.kind: linearized"),
        (0, "See {source}", "cannot be tuned for seq2seq, which is not trained"),
    ],
)
def test_a_tuned_prompt_is_neither_left_unfilled_nor_ignored(experiment, steps, prompt, message):
    sweep = {"tune": {"space": {"model.prompt": ["Sum up.", prompt]}}}
    with pytest.raises(InputError) as refusal:
        plan_of(experiment("llama", model__kind="seq2seq", train__steps=steps, sweep=sweep))
    assert message in str(refusal.value)


def test_a_tuned_prompt_keeps_its_instruction_in_the_arm_without_a_graph(experiment):
    def plan(prompt):
        variants = {"text": {"model.kind": "linearized"}, "plain": {"model.kind": "seq2seq"}}
        tune = {"space": {"model.prompt": ["Sum up.", prompt]}}
        return plan_of(experiment("llama", sweep={"variants": variants, "tune": tune}))

    assert plan("Sum up.\n\nGraph: {graph}\n\n{source}").trials
    with pytest.raises(InputError, match="which an arm without a graph leaves out"):
        plan("Sum up the text below in one line, with the help of {graph} and no more.\n\n{source}")


@pytest.mark.parametrize(
    ("prompt", "is_refused"),
    [
        (PROMPT, False),
        ("Sum up the text, with its graph: {graph}", True),
        ("Read: {source}\n\nFacts: {graph}\nSummary:", True),
        ("Read: {source}\nFacts: {graph}\nSummary:", False),
    ],
)
def test_an_instruction_that_only_the_graphs_arms_get_is_refused(experiment, prompt, is_refused):
    file = experiment("llama", **KEYS, sweep={"variants": PROMPTED}, model__prompt=prompt)
    with pytest.raises(InputError, match="more than the graph") if is_refused else nullcontext():
        assert len(plan_of(file).trials) == 3


def test_a_frame_graphs_control_moves_its_words_and_keeps_its_frames(
    experiment, tmp_path, monkeypatch
):
    use_framenet(tmp_path / "nltk", monkeypatch)
    keys = {"graph__builder": "frames", "model__max_graph_tokens": 5000}
    file = experiment("t5", sweep={"variants": PROMPTED}, **keys)
    fill_cache(file, until="encode")
    text, control = (" ".join(inputs(plan_of(file), name)) for name in ("text", "text-control"))
    frames = [re.findall(r"\(\w+\)", written) for written in (text, control)]
    assert text != control and frames[0] == frames[1] and "sold (Selling)" in text

"""Experiment files as people type them."""

import pytest
import yaml
from omegaconf import OmegaConf

from orchestrator.errors import InputError
from orchestrator.study.load import load_study


@pytest.fixture
def load(tmp_path):
    def loaded(text, *overrides, **others):
        for name, content in {"exp": text, **others}.items():
            (tmp_path / f"{name}.yaml").write_bytes(content.encode(errors="surrogateescape"))
        return load_study(tmp_path / "exp.yaml", overrides)

    return loaded


@pytest.mark.parametrize("name", ["007", "no", "1e3", "2024-01-02", "my study", "cafe\u0301 2"])
def test_a_name_stays_as_it_was_typed(load, name):
    assert load(f"name: {name}").shared.experiment.name == name


def test_a_file_saved_on_windows_reads_like_any_other(load, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", "/home/ada")
    text = (
        "data:\n  train: ~/my corpus/a.jsonl\n  test: b c.jsonl\n\ngraph:\n  supernode: no\n"
        "model: {kind: BASS}\ntrain.new.learning_rate: 1e-4\n"
    )
    experiment = load("\ufeff" + text.replace("\n", "\r\n")).shared.experiment
    assert experiment == load(text).shared.experiment
    assert experiment.data.train.path == ["/home/ada/my corpus/a.jsonl"]
    assert experiment.data.test.path == [str(tmp_path / "b c.jsonl")]
    assert (experiment.graph.supernode, experiment.train.new.learning_rate) == (False, 1e-4)


def test_a_file_overrides_its_base_and_the_command_line_overrides_both(load):
    base = "seed: 5\nmodel: {omega: 0.3}\ntrain: {epochs: 2, batch_size: 3}"
    text = "extends: base.yaml\nseed: 6\nname: run-${seed}\ndecode.max_length: ${train.batch_size}"
    experiment = load(text, "train.steps=9", "train.batch_size=7", base=base).shared.experiment
    assert (experiment.name, experiment.model.omega, experiment.decode.max_length) == (
        "run-6",
        0.3,
        7,
    )
    assert (experiment.train.steps, experiment.train.epochs) == (9, None)


def test_a_value_on_the_command_line_pins_its_axis(load):
    text = "sweep:\n  grid: {model.omega: [0.1, 0.2]}\n  seeds: [1, 2, 3]"
    assert len(load(text).runs) == 6
    ((_, run),) = load(text, "model.omega=0.7", "seed=4").runs
    assert (run.experiment.model.omega, run.experiment.seed) == (0.7, 4)


def test_a_name_is_not_inherited(load, tmp_path):
    study = load("extends: base.yaml", base="name: first\nseed: 5")
    assert (study.shared.experiment.name, study.shared.experiment.seed) == ("exp", 5)
    same = load("extends: base.yaml", base="name: exp").shared.experiment.name
    assert same == f"{tmp_path.name}-exp"


def variants(study):
    return [cell.variant for cell, _ in study.runs]


def test_null_removes_a_variant_and_a_bare_name_declares_one(load):
    base = "sweep.variants:\n  a:\n  b: {model.omega: 0.5}\n  c: null"
    assert variants(load(base)) == ["a", "b", "c"]
    assert variants(load(base, "sweep.variants.b=null", "sweep.variants.c=null")) == ["a"]
    assert variants(load("extends: base.yaml\nsweep.variants.a: null", base=base)) == ["b", "c"]
    twice = "extends: [base.yaml, base.yaml]\nsweep.variants:\n  a:"
    assert variants(load(twice, base=base)) == ["a", "b", "c"]
    with pytest.raises(InputError, match=r"no variant d to remove\. The variants are: a, b, c"):
        load(base, "sweep.variants.d=null")


def test_null_removes_a_range_and_another_system(load):
    text = "sweep.random.model.omega: {low: 0.1, high: 1}\nevaluate.predictions: {a: a.txt}"
    study = load(text, "sweep.random.model.omega=null", "evaluate.predictions.a=null")
    assert (len(study.runs), study.shared.experiment.evaluate.predictions) == (1, {})


@pytest.mark.parametrize("first", ["extends: null", "seed: 9"])
def test_a_chain_of_files_that_each_extend_the_last_twice(load, first):
    chain = {f"f{n}": f"extends: [f{n - 1}.yaml, f{n - 1}.yaml]" for n in range(1, 31)}
    study = load("extends: f30.yaml", f0=first, **chain)
    assert study.shared.experiment.seed == (9 if "seed" in first else 1)


def test_the_last_base_wins_also_with_what_it_inherits(load):
    bases = {"a": "seed: 2", "b": "extends: a.yaml\nseed: 3", "c": "extends: a.yaml"}
    assert load("extends: [b.yaml, c.yaml]", **bases).shared.experiment.seed == 2
    assert load("extends: [c.yaml, a.yaml, b.yaml]", **bases).shared.experiment.seed == 3


def doubling(first):
    """Each key refers to the one below it twice."""
    lines = [f"  p{n}: ${{..p{n - 1}.path}}${{..p{n - 1}.path}}" for n in range(60, 0, -1)]
    return "\n".join(["evaluate.predictions:", *lines, f"  p0: '{first}'"])


def test_an_interpolation_is_worked_out_once_however_often_it_is_named(load):
    study = load(doubling("") + "\nname: a${evaluate.predictions.p60.path}b")
    assert study.shared.experiment.name == "ab"


@pytest.mark.parametrize(
    "text",
    [r"\${a}", r"\\${seed}", r"a\\\${b}", "${oc.select:tracking_uri,x}", "${oc.select:no,${seed}}"],
)
def test_interpolations_come_out_as_omegaconf_alone_gives_them(load, text):
    keys = {"name": "n${seed}", "model": {"prompt": "<${tracking_uri}${name}>"}, "seed": 1}
    keys["tracking_uri"] = text.replace("tracking_uri", "name")
    prompt = load(yaml.safe_dump(keys)).shared.experiment.model.prompt
    assert prompt == OmegaConf.create(keys).model.prompt


BOMB = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12)
)
MANY = str(list(range(1, 200)))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "name: a\nmodel:\n  omgea: 1",
            "exp.yaml:3: unknown key model.omgea; did you mean model.omega?",
        ),
        ("graph.frame_model: tagger", "Add graph.frame_parser: neural"),
        ("data.tests.test: b.csv", "test is the name of data.test"),
        ("train:\n  beam_size: 1", "did you mean decode.beam_size?"),
        (
            "train:\n  steps: many",
            "exp.yaml:2: train.steps must be a whole number or auto, but is 'many'",
        ),
        ("model: {omega: 0}", "exp.yaml:1: model.omega must be above 0 and at most 1, but is 0"),
        ("model.omega: 0,9", "model.omega must be a number, but is '0,9'"),
        ("sweep:\n  grid:\n    model.omega: [0.5, 1.5]", "exp.yaml:3: model.omega must be above"),
        ("seed: 1\nname: a\nseed: 2", "exp.yaml:3: seed is already set on line 1"),
        ("model:\n\tomega: 1", "exp.yaml:2: not valid YAML: a tab"),
        ("seed: 1\nextends: exp.yaml", "exp.yaml:2: extends goes round in a cycle"),
        ("name:\xa0a\nseed: 1", "exp.yaml:1: not valid YAML: a no-break space"),
        ("extends: gone.yaml", "gone.yaml, which is not a file"),
        ("seed: 1\nname: ${nothing}", "exp.yaml:2: name cannot be worked out from ${nothing}"),
        ("seed: 1\nname: caf\udce9", "exp.yaml:2: this is not UTF-8"),
        ("name: ../up", "cannot name a folder"),
        ("train: {steps: 1, epochs: 1}", "give train.steps or train.epochs, not both"),
        ("train: {workers: 4, batch_size: 2}", "train.workers is 4, more than the 2 examples"),
        ("evaluate.reference: b\nsweep.variants.a: {}", "the variants are a"),
        ("", "an experiment file is a list of `key: value` lines"),
        ("a: " + "[" * 5000, "nested more than 32 deep"),
        (doubling("ha"), "expands to over 10,000 characters"),
        ("name: " + "${" * 400 + "seed" + "}" * 400, "past the limits on interpolations"),
        ("name: ${oc.decode:" + "[" * 3000 + "]" * 3000 + "}", "name cannot be worked out"),
        ("name: ${storage}\nstorage: ${name}", "it refers to itself"),
        ("data.tests: {duc: a.csv, DUC: b.csv}", "differ in letter case alone"),
        (BOMB, "Check its aliases"),
        (f"sweep: {{seeds: {MANY}, grid: {{train.steps: {MANY}}}}}", "39,601 trials; the limit is"),
    ],
    ids=lambda value: value[:30].encode(errors="replace").decode(),
)
def test_a_mistake_is_named_with_its_line(load, text, message):
    with pytest.raises(InputError) as caught:
        load(text)
    assert message in str(caught.value)

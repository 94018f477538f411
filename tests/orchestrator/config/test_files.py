"""Experiment files as people type them."""

import pytest

from orchestrator.config.shown import redacted
from orchestrator.config.study import load_study
from orchestrator.errors import InputError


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
        ("train:\n  steps: many", "exp.yaml:2: train.steps must be a whole number, but is 'many'"),
        ("model: {omega: 0}", "exp.yaml:1: model.omega must be above 0 and at most 1, but is 0"),
        ("model.omega: 0,9", "model.omega must be a number, but is '0,9'"),
        ("sweep:\n  grid:\n    model.omega: [0.5, 1.5]", "exp.yaml:3: model.omega must be above"),
        ("model: {kind: gpt}", "must be one of bass, dgabs, seq2seq"),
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
        ("graph.coref: parser", "spaCy resolves no coreference"),
        ("evaluate.reference: b\nsweep.variants.a: {}", "the variants are a"),
        ("", "an experiment file is a list of `key: value` lines"),
        ("a: " + "[" * 5000, "nested more than 32 deep"),
        (BOMB, "Check its aliases"),
        (f"sweep: {{seeds: {MANY}, grid: {{train.steps: {MANY}}}}}", "39,601 trials; the limit is"),
    ],
    ids=lambda value: value[:30].encode(errors="replace").decode(),
)
def test_a_mistake_is_named_with_its_line(load, text, message):
    with pytest.raises(InputError) as caught:
        load(text)
    assert message in str(caught.value)


@pytest.mark.parametrize(
    ("uri", "safe"),
    [
        ("s3://key:se/cr+et@bucket/runs?scheme=http", "s3://bucket/runs?scheme=http"),
        ("at https://ada:p@ss@example.org:5000 it failed", "at https://example.org:5000 it failed"),
        ("abfs://box/runs?sv=1&sig=abc", "abfs://box/runs?sv=1&"),
        ("http://example.org:9000/a", "http://example.org:9000/a"),
    ],
)
def test_credentials_are_taken_out_of_uris(uri, safe):
    assert redacted(uri) == safe

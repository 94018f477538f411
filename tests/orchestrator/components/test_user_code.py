"""Users' own builders, models and metrics: their keys, their faults and their trust."""

import json
import shutil
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import pytest

from orchestrator import InputError, Summarizer, graph_of, load_results
from orchestrator.components.user_code import find_code
from tests.orchestrator.studies import command, fill_cache, plan_of, run_here

USER_CODE = """\
import re
from pathlib import Path

from nets import Bass

Path({mark!r}).touch()
SCALE = 1


def chain(documents, step=1):
    words = re.finditer(r"\\w+", documents[0].text)
    nodes = [{{"spans": [[0, *word.span()]]}} for word in words]
    return {{"nodes": nodes, "edges": [[n - step, n] for n in range(step, len(nodes))]}}


chain.needs_parse = False


def letters(summary, references, documents):
    return len(summary) * SCALE


class Plain(Bass):
    pass
"""
KEYS = {"graph__builder": "mine.py:chain", "evaluate__metrics": ["rouge", "mine.py:letters"]}


@pytest.fixture
def write(tmp_path):
    def write(name, text):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(dedent(text))
        return tmp_path / name

    return write


@pytest.fixture
def user_file(write, tmp_path):
    return write("mine.py", USER_CODE.format(mark=str(tmp_path / "ran")))


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def test_an_edit_redoes_what_it_can_change_and_nothing_else(experiment, user_file, tmp_path):
    variants = {
        "chain": {},
        "own": {"model.kind": "mine.py:Plain"},
        "none": {"model.kind": "seq2seq"},
    }
    file = experiment(**KEYS, sweep={"variants": variants})
    assert "annotations" not in fill_cache(file).work()
    edit(user_file, "def chain(", "# A comment.\ndef chain(")
    assert fill_cache(file).work() == {}
    edit(user_file, "SCALE = 1", "SCALE = 2")
    assert fill_cache(file).work() == {"scores": 4}
    edit(user_file, "    pass", "    changed = True")
    assert fill_cache(file).work() == {"models": 1, "predictions": 1, "scores": 1}
    edit(user_file, "step=1", "step=2")
    assert fill_cache(file).work() == {"encoded": 3, "models": 2, "predictions": 2, "scores": 2}
    (tmp_path / "moved").mkdir()
    shutil.copy(user_file, tmp_path / "moved")
    assert fill_cache(file, f"graph.builder={tmp_path}/moved/mine.py:chain").work() == {}


@pytest.mark.parametrize(
    ("source", "old", "new"),
    [
        ("def g(): return 1\ndef f(): return g()", "1", "2"),
        ("N = 1\ndef f(n=N): return n", "1", "2"),
        ("T = {}\ndef f(): return T\ndef g(): return 1\nT['a'] = g()", "1", "2"),
        ("def g(): return 1\ndef f(): return globals()['g']()", "1", "2"),
        ("T = []\n@T.append\ndef g(): return 1\ndef f(): return T[0]()", "1", "2"),
        ("from math import floor as g\ndef f(): return g(.5)", "floor", "ceil"),
        ("from math import *\ndef f(): return sqrt(4)", "math", "cmath"),
        ("def f(): ...\nf.needs_parse = True", "True", "False"),
    ],
)
def test_whatever_a_component_can_reach_is_in_its_key(write, source, old, new):
    file = write("c.py", source)
    before = find_code(f"{file}:f", "key").digest
    edit(file, old, new)
    assert find_code(f"{file}:f", "key").digest != before


@pytest.mark.parametrize(
    ("entry", "statement", "helper"),
    [
        ("c.py", "import utils as u", "utils.py"),
        ("graphs.py", "import graphs; graphs.Document; from lib import utils as u", "lib/utils.py"),
        ("pkg/c.py", "from . import utils as u", "pkg/utils.py"),
        ("pkg/c.py", "import pkg.utils; u = pkg.utils", "pkg/utils.py"),
        ("pkg/sub/c.py", "from .. import utils as u", "pkg/utils.py"),
        ("pkg/c.py", "import utils as u", "pkg/utils.py"),
    ],
)
@pytest.mark.parametrize("is_package", [False, True])
def test_its_helpers_and_data_travel_with_it_and_stay_its_own(
    write, tmp_path, entry, statement, helper, is_package
):
    codes = []
    for name in "one", "two":
        if is_package:
            write(f"{name}/pkg/__init__.py", "")
        file = write(f"{name}/{entry}", f"def f():\n    {statement}\n    return u.WORD")
        opening = "from pathlib import Path\nDATA_FILES = ['word.txt']\n"
        words = write(
            f"{name}/{helper}", f"{opening}WORD = Path(__file__).with_name('word.txt').read_text()"
        )
        words.with_name("word.txt").write_text(name)
        codes.append(find_code(f"{file}:f", "key"))
        shutil.rmtree(tmp_path / name)
    assert [function() for function in [code.load() for code in codes]] == ["one", "two"]
    assert codes[0].digest != codes[1].digest
    for name, content in codes[0].files.items():  # as a model's folder keeps them
        write(f"kept/{name}", content.decode())
    assert find_code(f"{tmp_path}/kept/{codes[0].entry}:f", "key").load()() == "one"


def test_a_module_is_found_beside_the_experiment_or_installed(
    experiment, user_file, write, monkeypatch
):
    site = write("site/installed_lab/graph.py", user_file.read_text()).parents[1]
    monkeypatch.syspath_prepend(site)
    write("lab/graph.py", user_file.read_text())
    for name in "lab.graph:chain", "installed_lab.graph:chain":
        code = plan_of(experiment(graph__builder=name)).trials[0].system.builder.code
        assert (code.entry, code.name) == ("graph.py", "chain")


def test_options_take_the_types_of_their_keywords(write):
    file = write(
        "c.py",
        """
        def f(documents, on=True, name="", rate=1, sizes=None):
            node = {"spans": [[0, 0, 1]], "label": repr((on, name, rate, sizes))}
            return {"nodes": [node], "edges": []}
        f.needs_parse = False
    """,
    )
    options = [
        "--option",
        "on=no",
        "--option",
        "name=007",
        "--option",
        "rate=1e-4",
        "--option",
        "sizes=[1,a]",
    ]
    graph = command("graph", write("a.txt", "A"), "--builder", f"{file}:f", *options)
    assert graph["nodes"][0]["label"] == repr((False, "007", 1e-4, [1, "a"]))
    with pytest.raises(InputError, match="takes no option of"):
        graph_of("A", builder=f"{file}:f", options={"of": 1})


def test_an_option_is_swept_for_the_trials_that_take_it(experiment, user_file):
    variants = {"chain": {"graph.builder": "mine.py:chain"}, "bass": {}}
    sweep = {
        "variants": variants,
        "random": {"graph.options.step": {"low": 1, "high": 99}},
        "samples": 2,
    }
    trials = plan_of(file := experiment(sweep=sweep)).trials
    steps = [trial.params().get("graph.options.step") for trial in trials]
    assert [type(step) for step in steps] == [int, int, type(None)] and trials[2].name == "bass"
    with pytest.raises(
        InputError, match=r"no graph\.builder of this experiment takes graph\.options\.stpe"
    ):
        plan_of(file, "graph.options.stpe=2")


BUILDER = "def f(documents):\n    "
METRIC = "def f(summary, references, documents):\n    "
MODEL = "import nets\nclass f(nets.Bass):\n    def propagate(self, nodes, graph):\n        "
FAULTS = [
    ("graph.builder", BUILDER + "return 1 / 0", r":2: f .*'\w+-0': ZeroDivisionError"),
    ("graph.builder", BUILDER + "return []", r":1: f .*'\w+-0': it is the list"),
    (
        "graph.builder",
        BUILDER + "return dict(nodes=[dict(spans=[[0, 0, 999]])], edges=[])",
        r":1: f .*'\w+-0'.*outside the text",
    ),
    (
        "graph.builder",
        BUILDER + "return dict(nodes=[], edges=[[0, 1]])",
        r":1: f .*'\w+-0'.*leads to no node",
    ),
    ("graph.builder", BUILDER + "open(__file__ + '.txt')", r":2: f .*DATA_FILES"),
    ("graph.builder", "\nimport no_such_module", r":2: f .*ModuleNotFoundError"),
    ("graph.builder", "\n\ndef f(:", r":3: SyntaxError"),
    ("graph.builder", "raise SystemExit", r":1: f .*SystemExit"),
    ("graph.builder", "def g(): ...", r" defines no function or class f"),
    ("evaluate.metrics", METRIC + "return references[1]", r":2: f .*'train-0': IndexError"),
    ("evaluate.metrics", METRIC + "return '1'", r":1: f .*the str '1' for example 'train-0'"),
    ("evaluate.metrics", METRIC + "return float('nan')", r":1: f .*not a finite number"),
    (
        "evaluate.metrics",
        "class f:\n    def batch(self, *_): return [1]",
        r":1: f .*1 values for the 3",
    ),
    ("model.kind", "class f: ...", r":1: f .*subclass of one of nets' Bass"),
    ("model.kind", MODEL + "return nodes @ nodes", r":4: f .*'train-0'.*RuntimeError"),
    ("model.kind", MODEL + "return None", r":2: f .*'train-0'"),
    ("model.kind", MODEL + "return nodes / 0", r":2: f .*a loss of nan"),
]


@pytest.mark.parametrize(("key", "source", "message"), FAULTS)
def test_plan_names_the_component_the_example_and_the_line(experiment, write, key, source, message):
    file = write("bad.py", source)
    value = ["rouge", "bad.py:f"] if key.endswith("metrics") else "bad.py:f"
    with pytest.raises(InputError, match=f"{file}{message}"):
        command("plan", experiment(**{key: value}))


def test_a_late_fault_fails_its_own_trials_only(experiment, user_file):
    edit(
        user_file,
        "    words = re",
        "    assert 'shipyard' not in documents[0].text\n    words = re",
    )
    variants = {"chain": {}, "none": {"model.kind": "seq2seq"}}
    failed, done = run_here(experiment(**KEYS, sweep={"variants": variants}))[0].trials
    assert (failed.status, done.status) == ("failed", "done")
    assert f"{user_file}:11: chain (graph.builder) failed on example" in failed.error


def test_a_class_scores_in_batches_and_its_prints_stay_out_of_the_json(write):
    file = write(
        "m.py",
        """
        class Longer:
            def __init__(self):
                print("loading")
            def batch(self, summaries, references, documents):
                rows = zip(summaries, references, documents)
                return [len(s) - len(r[0]) + len(d) for s, r, d in rows]
    """,
    )
    corpus = write("c.csv", "text,summary\nsource,ab\nother,abc\n")
    assert (
        command("score", write("p.txt", "abcd\nabcd\n"), corpus, "--metric", f"{file}:Longer")[
            "Longer"
        ]
        == 2.5
    )


def test_a_primary_metric_of_the_users_needs_its_own_margin(experiment, user_file):
    file = experiment(**KEYS, evaluate__primary_metric="letters")
    with pytest.raises(InputError, match=r"Set evaluate\.margin"):
        plan_of(file)
    assert plan_of(file, "evaluate.margin=2").experiment.evaluate.primary_metric == "letters"


def test_only_trust_runs_the_code_of_a_model_folder(experiment, user_file, tmp_path):
    results, _ = run_here(experiment(**KEYS, model__kind="mine.py:Plain"))
    home = shutil.copytree(f"{results.trials[0].path}/model", tmp_path / "home")
    user_file.unlink(), (tmp_path / "ran").unlink()
    further = experiment(name="further", model__backbone=str(home))
    program = f"""
        from orchestrator import InputError, Summarizer, load_results
        from tests.orchestrator.studies import command
        assert load_results("{tmp_path}/runs/tiny")["letters"].min() > 0
        command("report", "{tmp_path}/runs/tiny"), command("cache", "{tmp_path}/runs")
        for attempt in (
            lambda: Summarizer.load("{home}"),
            lambda: command("summarize", "{home}", "{tmp_path}/corpus/test.jsonl"),
            lambda: command("plan", "{further}"),
            lambda: command("run", "{further}"),
            lambda: command("plan", "{further}", "model.kind={home}/code/model/mine.py:Plain"),
        ):
            try:
                attempt()
            except InputError as error:
                print("--trust-code" in str(error))
    """
    root = Path(__file__).parents[3]  # in a new process, for this one has imported the code
    assert (
        subprocess.check_output([sys.executable, "-c", dedent(program)], cwd=root).split()
        == [b"True"] * 5
    )
    assert not (tmp_path / "ran").exists()

    with pytest.raises(InputError, match="is not Plain"):
        plan_of(further, "model.kind=seq2seq")
    (trial,) = run_here(further, "train.steps=0", trust_code=True)[0].trials
    assert (
        trial.counts == results.trials[0].counts
        and trial.metrics.items() <= results.trials[0].metrics.items()
    )
    assert load_results(tmp_path / "runs/further")["model.kind"].iloc[0].endswith("mine.py:Plain")
    assert Summarizer.load(f"{trial.path}/model", trust_code=True).summarize(["The mill."])


def test_a_folder_cannot_point_past_the_check(experiment, user_file, tmp_path):
    (trial,) = run_here(experiment())[0].trials
    file = Path(trial.path, "model/summarizer.json")
    file.write_text(json.dumps(json.loads(file.read_text()) | {"model_code": f"{user_file}:Plain"}))
    with pytest.raises(InputError, match="--trust-code"):
        plan_of(experiment(name="further", model__backbone=str(file.parent)))
    assert not (tmp_path / "ran").exists()


def test_a_secret_option_stays_out_of_the_results(experiment, user_file, tmp_path, monkeypatch):
    monkeypatch.setenv("LAB_KEY", "opensesame")
    edit(user_file, "step=1):", "step=1, key=''):\n    assert len(key) == 10")
    (trial,) = run_here(experiment(**KEYS, graph__options={"key": "${oc.env:LAB_KEY}"}))[0].trials
    files = [file for file in (tmp_path / "runs").rglob("*") if file.is_file()]
    assert not any(b"opensesame" in file.read_bytes() for file in files)
    assert Summarizer.load(f"{trial.path}/model", trust_code=True).summarize(["The mill."])

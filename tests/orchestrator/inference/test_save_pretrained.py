"""A model that is saved in transformers' format, and used without bassline."""

import json
import random
import subprocess
import sys

import pytest

from orchestrator import InputError, Summarizer
from tests.orchestrator.studies import run_here, write_experiment
from tests.tiny import story

TEXTS = [story(random.Random(n), 1)[0] for n in range(4)]
MATCHED = {"beam_size": 3, "length_form": "transformers", "max_length": 12, "min_length": 2}
CASES = {
    "llama": {"model__lora_rank": 2, "model__prompt": "Read {source} and 'sum' it up."},
    "qwen2": {},
    "gpt2": {"model__lora_rank": 2},
    "bart": {"data__max_source_tokens": 100, "model__prompt": "Sum up:"},
    "pegasus": {"data__max_source_tokens": 100},
    "t5": {"model__lora_rank": 2},
    "flan-t5": {},
    "led": {},
    "longt5": {},
}
# Runs each folder's README where none of bassline's packages can be imported.
COLLEAGUE = """
import json, sys
sys.modules.update(dict.fromkeys(["nets", "graphs", "orchestrator", "peft"]))
texts, summaries = json.loads(sys.argv[1]), []
for folder in sys.argv[2:]:
    exec(open(f"{folder}/README.md").read().split("```python")[1].split("```")[0])
    summaries.append([summarize(folder, text) for text in texts])
print(json.dumps(summaries))
"""


def trained(folder, backbone, **keys):
    keys = {"model__kind": "seq2seq", "evaluate__baselines": []} | keys
    (trial,) = run_here(write_experiment(folder, backbone, **keys))[0].trials
    return folder / trial.path / "model"


@pytest.fixture(scope="module")
def models(tmp_path_factory, backbones):
    root, keys = (
        tmp_path_factory.mktemp("exports"),
        {"train__steps": 12, "train__pretrained__learning_rate": 0.01},
    )
    return {
        family: trained(root, backbones(family), name=family, **keys, **more)
        for family, more in CASES.items()
    }


def test_transformers_alone_gives_the_same_summaries(models, tmp_path):
    expected = {}
    for family, model in models.items():
        blocking = {"block_ngrams": 0} if family in ("llama", "qwen2", "gpt2") else {}
        for name, search in ("beams", MATCHED), ("greedy", {"beam_size": 1}):
            summarizer = Summarizer.load(model, **search, **blocking)
            summarizer.save_pretrained(folder := tmp_path / f"{family}-{name}")
            expected[str(folder)] = summarizer.summarize(TEXTS)
    command = [sys.executable, "-c", COLLEAGUE, json.dumps(TEXTS), *expected]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, check=False)
    assert done.returncode == 0, done.stderr[-2000:]
    assert dict(zip(expected, json.loads(done.stdout), strict=True)) == expected
    assert all(map(any, expected.values()))


def test_a_search_that_generate_lacks_is_named_and_no_folder_is_overwritten(models, tmp_path):
    summarizer = Summarizer.load(models["llama"])
    with pytest.warns(UserWarning, match="length_form='transformers', block_ngrams=0"):
        summarizer.save_pretrained(tmp_path)
    with pytest.raises(InputError, match="is not empty"):
        summarizer.save_pretrained(tmp_path)


@pytest.mark.parametrize(
    ("family", "keys", "reason"),
    [
        ("llama", {"model__kind": "bass", "graph__builder": "sentences"}, "graph modules"),
        ("roberta", {}, "decoder is new"),
        ("bart", {"model__long_input": "windows"}, "windows"),
    ],
)
def test_a_model_that_transformers_cannot_run_is_refused(backbones, tmp_path, family, keys, reason):
    summarizer = Summarizer.load(trained(tmp_path, backbones(family), train__steps=1, **keys))
    with pytest.raises(InputError, match=reason):
        summarizer.save_pretrained(tmp_path / "out")
    assert not (tmp_path / "out").exists()

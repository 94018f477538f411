"""BERTScore against unchanged bert-score on transformers 4, and on the installed version."""

import json
import os
import subprocess
import sys
import tempfile
from importlib.resources import files
from pathlib import Path

import numpy as np

from benchmarks import Tables
from benchmarks.summary_pairs import install, lead_pairs
from orchestrator.components.metrics.bertscore import BASELINES, LAYER, MODEL, BertScore

EXAMPLES = 50
TRANSFORMERS_4 = ("transformers==4.57.6", "tokenizers==0.22.2", "huggingface-hub==0.36.2")

_PLAIN = """
import json, sys, bert_score
model, layer, baselines, summaries, references = json.load(sys.stdin)
*_, f1 = bert_score.score(
    summaries, references, model, layer,
    lang="en", rescale_with_baseline=True, baseline_path=baselines,
)
print(json.dumps(f1.tolist()))
"""


def measure(data: Path) -> Tables:
    summaries, examples = lead_pairs(data / "scitldr")
    summaries = summaries[:EXAMPLES]
    references = [example.summaries for example in examples[:EXAMPLES]]
    ours = np.array(
        BertScore().score(summaries, examples[:EXAMPLES], "default").values["bertscore"]
    )
    job = json.dumps([MODEL, LAYER, str(files("bert_score") / BASELINES), summaries, references])
    with tempfile.TemporaryDirectory() as scratch:
        install(Path(scratch), *TRANSFORMERS_4)
        old = plain_bertscore(job, {"PYTHONPATH": scratch})
    scorers = {
        "bert-score on transformers 4": old,
        "bassline": ours,
        "bert-score on transformers 5": plain_bertscore(job, {}),
    }
    rows = {
        name: {"mean": scores.mean(), "largest gap": np.abs(scores - old).max()}
        for name, scores in scorers.items()
    }
    return {"BERTScore": rows}


def plain_bertscore(job: str, environment: dict[str, str]) -> np.ndarray:
    process = subprocess.run(
        [sys.executable, "-c", _PLAIN],
        input=job.encode(),
        env=os.environ | environment,
        stdout=subprocess.PIPE,
        check=True,
    )
    return 100 * np.array(json.loads(process.stdout))

"""What `plan` forecasts for the papers' corpora, from their sizes alone."""

import json
import tempfile
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks import Row, Tables
from orchestrator.machine.hardware import Machine
from orchestrator.stages.read import Read
from orchestrator.store.cache_store import Store
from orchestrator.study.dry_run import check_backbones
from orchestrator.study.forecast.estimate import estimate
from orchestrator.study.forecast.parser_costs import parser_costs
from orchestrator.study.forecast.stage_costs import Costs
from orchestrator.study.forecast.workload import SplitSize
from orchestrator.study.load import load_study
from orchestrator.study.plan import make_plan

EXPERIMENTS = Path(__file__).parents[1] / "experiments/bass"
NODE, NODE_MEMORY = Machine(cores=96, bf16=True, gpus=8), 1e12
WORDS_PER_TOKEN = 0.76
# The file; and from BASS's paper, each split's examples, and a source's and a summary's words.
CORPORA = {
    "BIGPATENT": ("table3.yaml", (1_207_222, 67_068, 67_072), 3573, 117),
    "WikiSUM": ("table2.yaml", (1_579_360, 38_144, 38_205), 2804, 139),
}
SPLITS = ("train", "validation", "test")


def measure(data: Path | None) -> Tables:
    return {"plan's forecast": {name: _forecast(*sizes) for name, sizes in CORPORA.items()}}


def _forecast(file: str, counts: tuple[int, ...], source: int, summary: int) -> Row:
    def size(read: Read, _: Store) -> SplitSize:
        count = counts[SPLITS.index(read.corpus.files)]
        sources, summaries = np.array([[source], [summary]]) / WORDS_PER_TOKEN
        return SplitSize(count, sources, summaries, is_assumed=False)

    with tempfile.TemporaryDirectory() as scratch:
        for split in SPLITS:
            Path(scratch, f"{split}.jsonl").write_text(json.dumps({"text": split, "summary": "s"}))
        study = load_study(EXPERIMENTS / file, [f"data.root={scratch}", f"storage={scratch}/runs"])
        plan = make_plan(study, download=False)
        print(*check_backbones(plan), sep="\n")
        with (
            patch.object(SplitSize, "of", size),
            patch.object(Machine, "here", lambda: NODE),
            patch("orchestrator.study.forecast.parser_costs.total_memory", lambda: NODE_MEMORY),
        ):
            forecast = estimate(plan, may_time=False)
            [(parsing, _)] = parser_costs(plan, Costs(plan.store), may_time=False)
    disk = {key: forecast[key] for key in ("disk_gb", "peak_disk_gb")}
    hours = {"hours": forecast["seconds"] / 3600, "parsing_hours": parsing.seconds / 3600}
    return {"trials": len(plan.trials)} | hours | disk

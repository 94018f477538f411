"""What long documents cost the stages that keep only their heads."""

import json
import tempfile
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import yaml

from benchmarks import Tables
from benchmarks.inputs import records
from benchmarks.speed.texts import backbone_folder
from benchmarks.speed.timing import Work, alternate
from benchmarks.speed.workloads import BART
from orchestrator.stages.encode import Encode
from orchestrator.stages.stage import Job, PoolStage
from orchestrator.study.load import load_study
from orchestrator.study.plan import Plan, make_plan, replan

ROWS, CHARACTERS, LENGTHS = 100, 10_000, [400, 800, 1600, 3000]


def long_rows(data: Path) -> Tables:
    backbone_folder(BART)
    texts = (row["documents"][0] for row in records(data, "peps", "train"))
    heads = list(islice((text for text in texts if len(text) > CHARACTERS), ROWS))
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        long, short = (
            _encoding(folder / str(times), [text[:CHARACTERS] * times for text in heads])
            for times in (10, 1)
        )
        four, longest = (
            _parse_bytes(folder / name, heads, lengths)
            for name, lengths in {"four": LENGTHS, "longest": LENGTHS[-1:]}.items()
        )
        disk = {"ratio": four / longest, "megabytes": four / 1e6}
        return {
            "encoding 1,024 tokens of each": {"rows ten times as long": alternate(long, short)},
            "disk for parses": {"four lengths over the longest": disk},
        }


def _encoding(folder: Path, texts: Sequence[str]) -> Work:
    plan = _prepared(folder, texts, {"model.kind": "seq2seq", "data.max_source_tokens": 1024})
    stages = [stage for stage in plan.stages() if isinstance(stage, Encode)]
    return lambda: [s.compute(plan.store, n) for s in stages for n in s.shards(plan.store)]  # type: ignore[func-returns-value]


def _parse_bytes(folder: Path, texts: Sequence[str], lengths: list[int]) -> int:
    plan = _prepared(folder, texts, {"sweep": {"grid": {"data.max_source_tokens": lengths}}})
    return sum(info.size for info in plan.store.files("cache/annotations").values())


def _prepared(folder: Path, texts: Sequence[str], keys: dict[str, Any]) -> Plan:
    """Read and parse in this process."""
    folder.mkdir()
    rows = (json.dumps({"text": text, "summary": "A proposal."}) + "\n" for text in texts)
    (folder / "train.jsonl").write_text("".join(rows))
    experiment = {"storage": str(folder / "runs"), "data.train": "train.jsonl"} | keys
    (file := folder / "timed.yaml").write_text(yaml.safe_dump(experiment))
    plan = make_plan(load_study(file, []), download=True)
    for phase in "read", "annotate":
        for stage in (s for s in plan.stages() if s.phase == phase and isinstance(s, PoolStage)):
            for shard in stage.missing(plan.store):
                Job([stage], shard).run(plan.store)
        plan = replan(plan.study)
    return plan

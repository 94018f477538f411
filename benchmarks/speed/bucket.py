"""Whole runs against an S3 server that adds 50 ms to each answer."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import transformers
import yaml

from benchmarks import Row, Tables
from benchmarks.planted import write_planted
from benchmarks.speed.texts import backbone_folder
from benchmarks.speed.timing import compared, seconds
from benchmarks.speed.workloads import T5
from orchestrator.stages.read import Read
from orchestrator.store.cache_store import Store
from orchestrator.store.fingerprints import cache_folder
from orchestrator.study.load import load_study
from orchestrator.study.plan import make_plan
from tests.cluster.bucket_proxy import BucketProxy, bucket_proxy
from tests.cluster.buckets import Bucket, start_s3
from tests.cluster.programs import fetch
from tests.cluster.servers import Cluster

DELAY, OUTAGE = 0.05, 30.0
WEIGHTS = "timed/trials/bass/model/model.safetensors"


def bucket(data: Path | None) -> Tables:
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    fetch("seaweedfs")
    with (
        tempfile.TemporaryDirectory() as scratch,
        closing(Cluster(Path(scratch))) as servers,
        bucket_proxy((direct := start_s3(servers)).port) as proxy,
    ):
        s3 = replace(direct, port=proxy.server_port)
        few, many = (_resumed(s3, proxy, shards) for shards in (100, 1000))
        resumed = {name: compared([(many[name], few[name])]) for name in few}
        outage = {"a run": _outage(s3, proxy)}
    return {"resuming, 1,000 over 100 shards": resumed, "503 for 30 s": outage}


def _resumed(s3: Bucket, proxy: BucketProxy, shards: int) -> Row:
    """Time a run that finds each stage finished. Its shards hold one example each."""
    with _experiment(shards, steps=2) as file:
        local, remote = Store(str(file.with_name("runs"))), Store(s3.uri(str(shards)))
        with patch("orchestrator.stages.read.SHARD_EXAMPLES", 1):
            for stage in make_plan(load_study(file, []), download=False).stages():
                if isinstance(stage, Read):
                    stage.compute(local, 0)
        _run(file)
        proxy.delay = 0
        for name in local.files("cache"):
            remote.upload(Path(local.path(name)), name)
        _run(file, remote)
        proxy.delay = DELAY
        return {
            "on the same machine": seconds(lambda: _run(file, remote)),
            "on a new machine": seconds(lambda: _run(file, remote, cache="new")),
        }


def _outage(s3: Bucket, proxy: BucketProxy) -> Row:
    with _experiment(400, steps=400) as file:
        _run(file)
        local, remote = Store(str(file.with_name("runs"))), Store(s3.uri("outage"))
        with _start(file, remote) as run:
            while run.poll() is None and not _has_checkpoint(remote):
                time.sleep(0.5)
            proxy.refuse_for(OUTAGE)
        if run.returncode or remote.read(WEIGHTS) != local.read(WEIGHTS):
            raise RuntimeError("The run did not end with the weights of an undisturbed one.")
    return {"requests_refused": proxy.refused}


def _has_checkpoint(store: Store) -> bool:
    return any(name.endswith("manifest.json") for name in store.files("cache/training"))


@contextmanager
def _experiment(examples: int, steps: int) -> Iterator[Path]:
    """Write a study of BASS on a tiny random T5."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_planted(folder / "corpus", (examples, 2, 2))
        config = transformers.AutoConfig.for_model(
            "t5", d_model=16, d_kv=4, d_ff=16, num_layers=1, decoder_start_token_id=0
        )
        transformers.AutoModelForSeq2SeqLM.from_config(config).save_pretrained(folder / "t5")
        transformers.AutoTokenizer.from_pretrained(backbone_folder(T5)).save_pretrained(
            folder / "t5"
        )
        experiment = {
            "storage": str(folder / "runs"),
            "data": {"root": "corpus", "max_source_tokens": 32},
            "model": {"backbone": "./t5", "feed_forward": 16},
            "train": {"steps": steps, "batch_size": 4, "checkpoint_every": 50},
            "decode": {"beam_size": 1, "max_length": 4},
        }
        (file := folder / "timed.yaml").write_text(yaml.safe_dump(experiment))
        yield file


def _start(file: Path, store: Store | None, cache: str = "cache") -> subprocess.Popen[bytes]:
    # Each `cache` stands for one machine, with separate memos. Downloads are shared, and not timed.
    if not (machine_cache := file.with_name(cache)).exists():
        machine_cache.mkdir()
        for kept in cache_folder().iterdir():
            if kept.name != "memos":
                (machine_cache / kept.name).symlink_to(kept)
    storage = [f"storage={json.dumps(store.location)}"] if store else []
    command = [sys.executable, "-m", "orchestrator", "run", str(file), *storage]
    return subprocess.Popen(
        command, stdout=sys.stderr, env=os.environ | {"BASSLINE_CACHE": str(machine_cache)}
    )


def _run(file: Path, store: Store | None = None, cache: str = "cache") -> None:
    if _start(file, store, cache).wait():
        raise RuntimeError("The run failed.")

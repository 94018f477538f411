"""How much one busy process slows training, in a whole `bassline run` with its defaults."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import yaml
from transformers import BartConfig, BartForConditionalGeneration, BertTokenizer

from benchmarks import Tables
from benchmarks.growth.prose import VOCABULARY, sentences

STEPS = 100


def busy(_: Path | None) -> Tables:
    """Train alone, and then beside a loop. A tiny model's many brief operations suffer most."""
    with tempfile.TemporaryDirectory() as scratch:
        file = _write_experiment(Path(scratch))
        alone = _training_seconds(file, seed=1)
        with _busy_process():
            beside = _training_seconds(file, seed=2)
    ratio = beside / alone
    row = {"ratio": ratio, "lowest": ratio, "highest": ratio}
    row |= {"seconds": beside, "peer_seconds": alone}
    return {"beside a busy process, over alone": {f"{STEPS} steps of a tiny model": row}}


def _write_experiment(folder: Path) -> Path:
    pieces = ["[CLS]", "[PAD]", "[SEP]", "[UNK]", "[MASK]", ".", *VOCABULARY[:400]]
    BertTokenizer({piece: n for n, piece in enumerate(pieces)}).save_pretrained(folder / "bart")
    shape = {"layers": 2, "attention_heads": 2, "ffn_dim": 128}
    sides = {f"{side}_{key}": n for side in ("encoder", "decoder") for key, n in shape.items()}
    config = BartConfig.from_dict({"vocab_size": len(pieces), "d_model": 64, **sides})
    BartForConditionalGeneration(config).save_pretrained(folder / "bart")
    texts = sentences(20 * 72)
    for split, part in ("train", texts[8:]), ("test", texts[:8]):
        rows = (json.dumps({"text": text, "summary": text[:40]}) + "\n" for text in part)
        (folder / f"{split}.jsonl").write_text("".join(rows))
    experiment = {
        "storage": str(folder / "runs"),
        "data": {"train": "train.jsonl", "test": "test.jsonl"},
        "model": {"kind": "seq2seq", "backbone": "./bart"},
        "train": {"steps": STEPS, "batch_size": 16},
        "decode": {"max_length": 8},
    }
    (file := folder / "busy.yaml").write_text(yaml.safe_dump(experiment))
    return file


def _training_seconds(file: Path, seed: int) -> float:
    """Run the experiment, and return the time of its steps alone."""
    run = [sys.executable, "-m", "orchestrator", "run", str(file), f"sweep.seeds=[{seed}]"]
    (trial,) = json.loads(subprocess.check_output([*run, "--json"]))["trials"]
    return trial["training"]["seconds"]


@contextmanager
def _busy_process() -> Iterator[None]:
    """Start it in our own session, for Linux may ignore niceness between sessions."""
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as process:
        try:
            yield
        finally:
            process.kill()

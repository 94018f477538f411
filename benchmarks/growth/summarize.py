"""`bassline summarize` on `size` patents, with a model so small that the file is the work."""

import json
from contextlib import redirect_stdout
from pathlib import Path

from benchmarks import Row
from benchmarks.growth.prose import VOCABULARY, write_patents
from nets.settings import Augmentation, DecodeSettings, ModelSettings
from orchestrator.cli.summarize import summarize
from orchestrator.config.schema import GraphSettings
from orchestrator.inference.settings import SETTINGS_FILE, SummarizerSettings

SOURCE_TOKENS = 32


def prepare(folder: Path, size: int) -> None:
    write_patents(folder / "patents.jsonl", size)
    save_tiny_model(folder / "model")


def work(folder: Path, size: int) -> Row:
    corpus = folder / "patents.jsonl"
    with (folder / "summaries.json").open("w") as output, redirect_stdout(output):
        summarize(folder / "model", [str(corpus)], as_json=True)
    return {"file_mb": corpus.stat().st_size / 1e6}


def save_tiny_model(folder: Path) -> None:
    from transformers import T5Config, T5Tokenizer

    from nets.models.folder import save_model
    from nets.models.starting import start_model

    pieces = ["<pad>", "</s>", "<unk>", *(f"▁{word}" for word in VOCABULARY[:500])]
    T5Tokenizer([(piece, -1.0) for piece in pieces], extra_ids=0).save_pretrained(folder)
    shape = {"d_model": 16, "d_kv": 8, "d_ff": 16, "num_layers": 1, "num_heads": 2}
    T5Config(vocab_size=len(pieces), decoder_start_token_id=0, **shape).save_pretrained(folder)
    network = ModelSettings("seq2seq", pretrained=False)
    save_model(start_model(folder, network, Augmentation(), SOURCE_TOKENS, 1)[0], folder)
    decode = DecodeSettings(beam_size=1, max_length=4)
    settings = SummarizerSettings(SOURCE_TOKENS, "head", "", GraphSettings(), decode)
    (folder / SETTINGS_FILE).write_text(json.dumps(settings.to_json()))

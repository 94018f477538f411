"""`evaluate.systems` beside a plain loop over transformers' `generate`."""

from itertools import islice
from pathlib import Path

import torch
import transformers

from benchmarks import Row, Tables
from benchmarks.inputs import records
from benchmarks.speed.timing import alternate
from nets.data.prompts import causal_prompt
from nets.generation.prompted import PromptedModel
from orchestrator.components.hub_models import Pretrained

MODELS = "facebook/bart-large-cnn", "HuggingFaceTB/SmolLM2-135M-Instruct"
SOURCES, WRITTEN = 6, 64


def systems(data: Path) -> Tables:
    sources = [
        "\n\n".join(row["documents"]) for row in islice(records(data, "neus", "test"), SOURCES)
    ]
    return {"over a plain loop": {Path(name).name: _beside_loop(name, sources) for name in MODELS}}


def _beside_loop(name: str, sources: list[str]) -> Row:
    folder = Pretrained.find(name, download=True).folder
    ours = PromptedModel(folder, None, None, {}, WRITTEN)
    auto = transformers.AutoModelForCausalLM if ours.chats else transformers.AutoModelForSeq2SeqLM
    model = auto.from_pretrained(folder, dtype=ours.model.dtype).to(ours.model.device)
    tokenizer, summaries = (
        transformers.AutoTokenizer.from_pretrained(folder),
        dict[str, list[str]](),
    )

    @torch.no_grad()
    def plain(source: str) -> str:
        if not ours.chats:
            inputs = tokenizer(source, truncation=True, max_length=1024, return_tensors="pt")
            ids = model.generate(**inputs.to(model.device))[0]
        else:
            chat = [{"role": "user", "content": causal_prompt(chats=True).format(source=source)}]
            inputs = tokenizer.apply_chat_template(
                chat, add_generation_prompt=True, return_tensors="pt"
            )
            ids = model.generate(**inputs.to(model.device), max_new_tokens=WRITTEN)[0]
            ids = ids[inputs["input_ids"].shape[1] :]
        return tokenizer.decode(ids, skip_special_tokens=True).strip()

    row = alternate(
        lambda: summaries.update(ours=[summary.text for summary in ours.summarize(sources)]),
        lambda: summaries.update(peer=list(map(plain, sources))),
        rounds=1,
        warm_up=False,
    )
    return row | {"summaries": len(sources), "equal": sum(map(str.__eq__, *summaries.values()))}

"""Write a model in transformers' own format, with a README whose code summarises a text."""

import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

from nets.data.causal_tokenizer import CausalTokenizer
from nets.data.prompts import around_source
from nets.data.tokenizer import Tokenizer
from nets.models.export import as_transformers, export_fault, unmatched_settings
from nets.models.specs import MODELS
from nets.models.summariser import Summariser
from orchestrator.errors import InputError
from orchestrator.inference.settings import SummarizerSettings

_README = """---
library_name: transformers
tags: [summarization]
---

A summariser that was trained with bassline, on sources of up to {length:,} tokens.
Its `generation_config.json` holds its decoding settings.{graph_note}

```python
from transformers import AutoTokenizer, {auto}


def summarize(folder, text{graph_parameter}):
    tokenizer = AutoTokenizer.from_pretrained(folder)
    model = {auto}.from_pretrained(folder)
    prompt = {prompt}
    {inputs}
    ids = model.generate(**inputs)[0{start}]
    return tokenizer.decode(ids, skip_special_tokens=True).strip()
```
"""
_PLAIN = 'inputs = tokenizer(prompt, return_tensors="pt")'
_CHAT = """inputs = tokenizer.apply_chat_template(
        [{"role": "user", "content": prompt}],
        add_generation_prompt=True,
        enable_thinking=False,
        return_tensors="pt",
    )"""
_GLOBAL_ATTENTION = """
    inputs["global_attention_mask"] = (inputs["attention_mask"].cumsum(1) == 1).long()"""
_GRAPH = "\0"  # stands for the graph while the prompt is turned into code


def save_pretrained(
    model: Summariser, tokenizer: Tokenizer, settings: SummarizerSettings, folder: Path
) -> None:
    from transformers import AutoTokenizer

    if fault := export_fault(model):
        raise InputError(f"transformers cannot run this model, because {fault}.")
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} is not empty. Give a new folder.")
    if changes := unmatched_settings(model, settings.decode):
        keywords = ", ".join(f"{name}={value!r}" for name, value in changes.items())
        warnings.warn(
            "transformers' search differs from this model's, so some summaries will. For the same "
            f"ones, load the model with {keywords}.",
            stacklevel=3,
        )
    folder.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder.parent) as drafts:
        draft = Path(drafts, "model")
        as_transformers(model, settings.decode).save_pretrained(draft)
        tokenizer.save(draft)
        AutoTokenizer.from_pretrained(draft, split_special_tokens=False).save_pretrained(draft)
        (draft / "README.md").write_text(_readme(model, tokenizer, settings), encoding="utf-8")
        draft.replace(folder)


def _readme(model: Summariser, tokenizer: Tokenizer, settings: SummarizerSettings) -> str:
    graph = _GRAPH if MODELS[model.architecture.settings.kind].writes_graph else None
    is_causal = isinstance(tokenizer, CausalTokenizer)
    if isinstance(tokenizer, CausalTokenizer):
        before, after = tokenizer.around_source(settings.prompt, graph)
    else:
        before, after = around_source(settings.prompt, " ", graph)
        before, after = before.strip() + _seam(tokenizer, before.strip()), after.rstrip()
    inputs = _CHAT if getattr(tokenizer, "chats", False) else _PLAIN
    terms = [*_terms(before), "text", *_terms(after)]
    return _README.format(
        length=settings.max_source_tokens,
        graph_note="\nIt also reads each source's graph, as text." if graph else "",
        graph_parameter=", graph" if graph else "",
        auto="AutoModelForCausalLM" if is_causal else "AutoModelForSeq2SeqLM",
        prompt=" + ".join(terms),
        inputs=inputs + _GLOBAL_ATTENTION * (model.architecture.encoder["model_type"] == "led"),
        start=', inputs["input_ids"].shape[1] :' if is_causal else "",
    )


def _terms(text: str) -> list[str]:
    """Write a part of the prompt as Python literals, around the variable `graph`."""
    first, graph, rest = text.partition(_GRAPH)
    return [*filter(None, (first and repr(first), graph and "graph", rest and repr(rest)))]


def _seam(tokenizer: Tokenizer, prompt: str) -> str:
    """Give a space, if a prompt and a source that it joins have the tokens that each has alone."""
    apart = [*tokenizer.target(prompt), *tokenizer.target("The")]
    return " " if prompt and [*tokenizer.target(f"{prompt} The")] == apart else ""

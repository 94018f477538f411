"""Convert a model without graph modules to transformers' own class, with its decoding settings."""

from typing import Any

import torch
from transformers import (
    AutoConfig,
    AutoModelForCausalLM,
    AutoModelForSeq2SeqLM,
    GenerationConfig,
    PreTrainedModel,
)
from transformers.pytorch_utils import Conv1D

from nets.models.causal import CausalLM
from nets.models.pretrained import our_name
from nets.models.seq2seq import Seq2Seq
from nets.models.specs import MODELS
from nets.models.summariser import Summariser
from nets.settings import DecodeSettings


def export_fault(model: Summariser) -> str | None:
    """Say why transformers could not run a model, if it could not."""
    architecture = model.architecture
    if MODELS[architecture.settings.kind].has_graph_modules:
        return "it has graph modules"
    if architecture.subclass:
        return f"it is of your class {architecture.subclass}"
    if isinstance(model, Seq2Seq) and not model.family.has_decoder:
        return "its decoder is new, and of no class that transformers has"
    return "it reads in windows" if architecture.settings.window else None


def unmatched_settings(model: Summariser, settings: DecodeSettings) -> dict[str, Any]:
    """Give the changes after which our search is one that `generate` can repeat."""
    changes: dict[str, Any] = {}
    if settings.beam_size > 1 and settings.length_penalty and settings.length_form == "gnmt":
        changes["length_form"] = "transformers"
    if settings.block_ngrams and isinstance(model, CausalLM):
        changes["block_ngrams"] = 0  # `generate` would block the prompt's n-grams too
    return changes


def as_transformers(model: Summariser, settings: DecodeSettings) -> PreTrainedModel:
    exported = _causal(model) if isinstance(model, CausalLM) else _encoder_decoder(model)
    tokens, is_causal = model.architecture.tokens, isinstance(model, CausalLM)
    start, forced = next(iter(tokens.prefix), None), tokens.prefix[1:]
    penalty = {"length_penalty": settings.length_penalty} if settings.beam_size > 1 else {}
    exported.generation_config = GenerationConfig(
        do_sample=False,
        use_cache=is_causal or exported.config.use_cache,
        num_beams=settings.beam_size,
        no_repeat_ngram_size=0 if is_causal else settings.block_ngrams,
        min_new_tokens=settings.min_length + len(forced),
        max_new_tokens=settings.max_length + len(forced),
        decoder_start_token_id=start,
        forced_bos_token_id=forced[0] if forced else None,
        eos_token_id=model.architecture.encoder["eos_token_id"] if is_causal else tokens.end,
        pad_token_id=tokens.pad,
        **penalty,
    )
    return exported.eval()


def _causal(model: CausalLM) -> PreTrainedModel:
    config = AutoConfig.for_model(**model.architecture.encoder)
    exported = AutoModelForCausalLM.from_config(config, dtype=torch.float32)
    weights = model.backbone.state_dict()
    for name, layer in exported.named_modules():
        if isinstance(layer, Conv1D):
            weights[f"{name}.weight"] = weights[f"{name}.weight"].T
    exported.load_state_dict(weights)
    return exported


@torch.no_grad()
def _encoder_decoder(model: Summariser) -> PreTrainedModel:
    assert isinstance(model, Seq2Seq)
    family, ours, decoder = model.family, model.state_dict(), model.decoder
    config = AutoConfig.for_model(**model.architecture.encoder)
    # transformers sizes T5's cache by its encoder, so one that is the shallower has too few layers.
    config.use_cache = getattr(config, "num_layers", 0) >= getattr(config, "num_decoder_layers", 0)
    exported = AutoModelForSeq2SeqLM.from_config(config, dtype=torch.float32)
    output = exported.get_output_embeddings()
    output.weight = (
        torch.nn.Parameter(decoder.output_weight.clone()) if decoder.head else output.weight
    )
    embeddings = {exported.get_input_embeddings().weight}
    embeddings |= {
        part.get_input_embeddings().weight
        for part in (exported.get_encoder(), exported.get_decoder())
    }
    for name, weight in exported.state_dict(keep_vars=True).items():
        name = our_name(name, family)
        if weight is output.weight:
            weight.copy_(decoder.output_weight)
        elif weight in embeddings:
            weight.copy_(decoder.embedding)
        elif name == "decoder.positions.weight" and family.longest_prefix:
            # One number sizes both of BART's tables, so the decoder's may have rows to spare.
            weight.zero_()[family.reserved_rows :][: len(ours[name])] = ours[name]
        elif name != "decoder.positions.weight" or name in ours:  # sinusoids are not stored
            weight.copy_(ours[name].view_as(weight))
    return exported

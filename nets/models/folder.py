"""Starting a model from a backbone, saving it and loading it again."""

import json
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor
from transformers import AutoConfig
from transformers.initialization import no_init_weights

from nets.backbones import FAMILIES
from nets.data.examples import Inventory, SpecialTokens
from nets.data.tokenizer import Tokenizer
from nets.formats import MODEL
from nets.models.pretrained import (
    Weights,
    encoder_config,
    fitted,
    pretrained_weights,
    public_keys,
    special_tokens,
)
from nets.models.seq2seq import Architecture, Seq2Seq
from nets.models.specs import MODELS
from nets.models.trainable import WEIGHTS
from nets.modules.configs import DecoderConfig, LayerConfig
from nets.modules.lora import add_adapters, merged
from nets.settings import Augmentation, ModelSettings

_DESCRIPTION = "model.json"


def random_model(
    config: Any, settings: ModelSettings, augmentation: Augmentation, length: int
) -> Seq2Seq:
    """Build a model from a transformers configuration alone, with random weights."""
    decoder = FAMILIES[config.model_type].decoder_config(config, settings, True)
    parts = encoder_config(config, settings, length), decoder, special_tokens(config, 0, 2)
    architecture = Architecture(settings, augmentation, 1, *parts, None, config.is_encoder_decoder)
    return MODELS[settings.kind].load()(architecture)


def start_model(
    backbone: Path,
    settings: ModelSettings,
    augmentation: Augmentation,
    length: int,
    seed: int,
    inventory: Inventory | None = None,
    subclass: type | None = None,
) -> tuple[Seq2Seq, set[str]]:
    """Build a model for sources of up to `length` tokens, and name its pretrained weights.

    The backbone is a folder of transformers', or one that `save_model` wrote.
    """
    if trained := (backbone / _DESCRIPTION).exists():
        saved = _saved_architecture(backbone)
        config, tokens = AutoConfig.for_model(**saved.encoder), saved.tokens
        family, theirs = FAMILIES[config.model_type], merged(load_file(backbone / WEIGHTS))
        layer = replace(saved.decoder.layer, dropout=settings.dropout)
        decoder = replace(saved.decoder, layer=layer)
        has_graph = bool(MODELS[saved.settings.kind].builder)
        inherits = saved.inherits_decoder or not has_graph
        if has_graph:  # its weights were learned for that
            settings = replace(settings, graph_start=saved.settings.graph_start)
    else:
        config, tokenizer = AutoConfig.from_pretrained(backbone), Tokenizer(backbone)
        tokens = special_tokens(config, tokenizer.opening, tokenizer.closing)
        config.vocab_size = size = max(config.vocab_size, tokenizer.size)
        theirs, tied = pretrained_weights(backbone, size) if settings.pretrained else ({}, True)
        family = FAMILIES[config.model_type]
        decoder, inherits = family.decoder_config(config, settings, tied), family.has_decoder
    encoder, inherits = encoder_config(config, settings, length), inherits and settings.pretrained
    class_name = subclass.__name__ if subclass else None
    architecture = Architecture(
        settings, augmentation, seed, encoder, decoder, tokens, inventory, inherits, class_name
    )
    pretrained: set[Tensor] = set()

    def start(model: Seq2Seq) -> None:
        ours: Weights = dict(model.named_parameters())
        weights = {}
        if settings.pretrained:
            weights = fitted(family, theirs, ours, copy=settings.long_input != "random")
            model.load_state_dict(weights, strict=False)
            for name, module in model.named_modules():
                own = {key for key, _ in module.named_parameters(name, recurse=False)} & ours.keys()
                if hasattr(module, "reset_parameters") and own and own.isdisjoint(weights):
                    module.reset_parameters()
        pretrained.update(ours[name] for name in model.init_weights(set(weights)))

    torch.manual_seed(seed)
    model = _build(architecture, subclass, start, blank=settings.pretrained)
    if trained and saved.subclass and settings.pretrained:  # and so with the subclass's own weights
        unchanged = {name: own for name, own in theirs.items() if name != family.position_table}
        model.load_state_dict(unchanged, strict=False)
        pretrained.update(own for name, own in model.named_parameters() if name in theirs)
    if settings.lora_rank:
        pretrained |= _adapt(model, pretrained, settings.lora_rank)
    return model, {name for name, own in model.named_parameters() if own in pretrained}


def _adapt(model: Seq2Seq, pretrained: set[Tensor], rank: int) -> set[Tensor]:
    """Freeze the pretrained weights that a model without a graph has too, and give the adapters.

    They learn at the backbone's rate, so that tuning it means the same to every arm.
    """
    with torch.device("meta"):
        shared = dict(Seq2Seq(model.architecture).named_parameters())
    named = model.named_parameters()
    model.frozen = frozenset(name for name, own in named if own in pretrained and name in shared)
    torch.manual_seed(model.seed)  # so that all arms start with the same adapters
    before = set(model.parameters())
    add_adapters(model, model.frozen, rank)
    return {own for own in model.parameters() if own not in before}


def save_model(model: Seq2Seq, folder: Path, **stored_settings: Any) -> None:
    """Save the model. `stored_settings` stand in for those of its own that may hold a secret."""
    settings = replace(model.architecture.settings, **stored_settings)
    description = MODEL.stamped(asdict(replace(model.architecture, settings=settings)))
    (folder / _DESCRIPTION).write_text(json.dumps(description, indent=2), encoding="utf-8")
    model.save_weights(folder, whole=True)


def load_model(
    folder: Path, subclass: type | None = None, options: Mapping[str, Any] | None = None
) -> Seq2Seq:
    """Load a model. `options` are its subclass's keywords, if it was saved without them."""
    architecture = _saved_architecture(folder)
    architecture.settings.options = {**(options or {}), **architecture.settings.options}
    if architecture.subclass and not subclass:
        raise ValueError(f"it needs the code of the class {architecture.subclass}")
    model = _build(architecture, subclass, lambda _: None, blank=True)
    model.load_weights(folder)
    return model.eval()


def _saved_architecture(folder: Path) -> Architecture:
    fields = MODEL.upgraded(json.loads((folder / _DESCRIPTION).read_bytes()), folder)
    layer = LayerConfig(**fields["decoder"].pop("layer"))
    fields |= {
        "settings": ModelSettings(**fields["settings"]),
        "augmentation": Augmentation(**fields["augmentation"]),
        "encoder": public_keys(fields["encoder"]),
        "decoder": DecoderConfig(layer, **fields["decoder"]),
        "tokens": SpecialTokens(**fields["tokens"]),
        "inventory": fields["inventory"] and Inventory(**fields["inventory"]),
    }
    return Architecture(**fields)


def _build(
    architecture: Architecture,
    subclass: type | None,
    start: Callable[[Seq2Seq], None],
    *,
    blank: bool,
) -> Seq2Seq:
    """Build a model. `blank` spares the seconds of drawing weights that will be overwritten.

    `start` runs as soon as the built-in model stands. So a subclass finds it ready when
    `super().__init__` returns, and whatever it then adds, wraps or changes stays as it made it.
    """

    class Started(MODELS[architecture.settings.kind].load()):  # type: ignore[misc]
        uses_every_weight = not subclass

        def __init__(self, *arguments: Any, **keywords: Any) -> None:
            with no_init_weights() if blank else nullcontext():
                super().__init__(*arguments, **keywords)
            start(self)

    network = type(subclass.__name__, (subclass, Started), {}) if subclass else Started
    return network(architecture, **architecture.settings.options)

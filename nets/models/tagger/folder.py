"""Initialise a tagger from a backbone, save it to a folder, and load it again."""

import json
from dataclasses import asdict
from pathlib import Path

import torch
from transformers import AutoConfig, AutoModel
from transformers.initialization import no_init_weights

from nets.data.tokenizer import Tokenizer
from nets.formats import TAGGER
from nets.models.pretrained import encoder_config, public_keys, with_vocabulary
from nets.models.tagger.model import Tagger, TaggerArchitecture
from nets.models.tagger.settings import Inventory, TaggerSettings, Thresholds
from nets.settings import ModelSettings

DESCRIPTION = "tagger.json"


def start_tagger(
    backbone: Path, settings: TaggerSettings, inventory: Inventory, seed: int
) -> tuple[Tagger, set[str]]:
    """Build a tagger on a BERT or RoBERTa, and name its pretrained weights."""
    pretrained = AutoModel.from_pretrained(backbone, add_pooling_layer=False)
    size = with_vocabulary(pretrained, Tokenizer(backbone).size).config.vocab_size
    config = AutoConfig.from_pretrained(backbone, vocab_size=size)
    layers = min(settings.layers, config.num_hidden_layers)
    shortened = ModelSettings(encoder_layers=layers, dropout=settings.dropout)
    encoder = encoder_config(config, shortened, 0)
    torch.manual_seed(seed)
    model = Tagger(TaggerArchitecture(settings, inventory, seed, encoder, Thresholds()))
    model.encoder.embeddings.load_state_dict(pretrained.embeddings.state_dict())
    for layer, source in zip(model.encoder.layers, pretrained.encoder.layer, strict=False):
        layer.load_state_dict(source.state_dict())
    return model, {name for name, _ in model.encoder.named_parameters("encoder")}


def save_tagger(model: Tagger, backbone: Path, folder: Path) -> None:
    """Save the tagger, with a copy of the tokenizer in the folder `backbone`."""
    description = TAGGER.stamped(asdict(model.architecture))
    (folder / DESCRIPTION).write_text(json.dumps(description, indent=2), encoding="utf-8")
    model.save_weights(folder)
    Tokenizer(backbone).save(folder)


def load_tagger(folder: Path) -> Tagger:
    fields = TAGGER.upgraded(json.loads((folder / DESCRIPTION).read_bytes()), folder)
    architecture = TaggerArchitecture(
        TaggerSettings(**fields["settings"]),
        Inventory(**fields["inventory"]),
        fields["seed"],
        public_keys(fields["encoder"]),
        Thresholds(**fields["thresholds"]),
    )
    with no_init_weights():
        model = Tagger(architecture)
    model.load_weights(folder)
    return model.eval()

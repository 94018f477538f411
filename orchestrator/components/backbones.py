"""Find a backbone and check that it is supported, without importing transformers."""

from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from nets.backbones import FAMILIES, Causal, Family, family_of, is_causal
from nets.formats import MODEL
from orchestrator.components.hub_models import Pretrained, needs_own_code, read_json
from orchestrator.errors import InputError
from orchestrator.store.model_checksums import check_manifest


@dataclass(frozen=True)
class Backbone(Pretrained):
    """The pretrained model that a summariser starts from, with the limits that planning needs."""

    small_files = ["*.json", "*.txt", "*.model", "*.jinja"]

    model_type: str = ""
    positions: int | None = None  # the input tokens that it has position embeddings for
    longest_summary: int | None = None  # in tokens, if the decoder has a limit
    # The model.json of a model that bassline trained, when training starts from its folder.
    trained: dict[str, Any] | None = field(default=None, compare=False)
    config: dict[str, Any] = field(default_factory=dict, compare=False)  # its transformers config

    @property
    def family(self) -> Family:
        """Look up the model family. Before the download, assume a plain encoder."""
        return family_of(self.model_type or "roberta")

    @property
    def has_decoder(self) -> bool:
        return bool(self.trained) or self.family.has_decoder


def find_backbone(name: str, *, download: bool) -> Backbone:
    """Find a backbone on the hub or in a folder. Before its download, only the name is set."""
    if Path(name).is_absolute() and Path(name, "model.json").exists():
        check_manifest(Path(name))
    backbone = Backbone.find(name, download=download, check=partial(_supported_config, name))
    if not backbone.version:
        return backbone
    folder = backbone.config_folder
    trained = None
    if (file := folder / "model.json").exists():
        trained = replace(MODEL, error=InputError).upgraded(read_json(file), file)
    config = trained["encoder"] if trained else _supported_config(name, folder)
    limits = _limits(config, trained)
    return Backbone(
        name, backbone.version, config["model_type"], *limits, trained, config, base=backbone.base
    )


def _limits(
    config: dict[str, Any], trained: dict[str, Any] | None
) -> tuple[int | None, int | None]:
    """Count the positions of the input and of the summary. A causal model's input has both."""
    if is_causal(config):
        return Causal.size(config, "positions"), None
    family = FAMILIES[config["model_type"]]
    encoder_rows, decoder_rows = (config.get(key, 0) for key in family.position_keys)
    positions = longest_summary = None
    if family.position_table and family.learned_positions:
        positions = encoder_rows - family.counted_rows
    if family.longest_prefix:
        if trained:
            decoder_rows = trained["decoder"]["position_rows"]
        longest_summary = decoder_rows - family.longest_prefix
    return positions, longest_summary


def _supported_config(name: str, folder: Path) -> dict[str, Any]:
    config = read_json(folder / "config.json")
    kind = config.get("model_type")
    if is_causal(config):
        if needs_own_code(config):
            raise InputError(f"{name} runs code of its own. Use a model that transformers knows.")
        if config.get("quantization_config"):
            raise InputError(f"{name} is quantised. Use the model that it was made from.")
        return config
    if kind not in FAMILIES:
        raise InputError(
            f"{name} is a {kind} model, which is not supported. Use a causal model, or a backbone "
            f"of type {', '.join(FAMILIES)}."
        )
    # Each of these would load with random weights in place of those that it lacks.
    classes = " ".join(config.get("architectures") or [])
    if FAMILIES[kind].has_decoder and ("EncoderModel" in classes or "ForCausalLM" in classes):
        raise InputError(
            f"{name} is a {classes}, which is half of a {kind} model. Use a whole one."
        )
    if config.get("is_decoder") or config.get("position_embedding_type", "absolute") != "absolute":
        raise InputError(
            f"{name} is a {kind} model with causal attention or relative positions, which is not "
            "supported. Use a plain encoder."
        )
    return config


def available_config(backbone: Backbone) -> dict[str, Any]:
    """Return a backbone's config, or the copy that `check_on_hub` cached, or an empty one."""
    from huggingface_hub import try_to_load_from_cache

    file = None if backbone.config else try_to_load_from_cache(backbone.name, "config.json")
    return read_json(Path(file)) if isinstance(file, str) else backbone.config


def check_on_hub(name: str) -> bool:
    """Check a backbone's type from its config.json alone. Return False if that is unreachable."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url

    try:
        # The download would keep trying for half a minute where there is no network.
        get_hf_file_metadata(hf_hub_url(name, "config.json"), timeout=5)
        folder = Path(hf_hub_download(name, "config.json")).parent
    except Exception:  # noqa: BLE001  (the hub's errors and its HTTP client's share no other base)
        return False
    return bool(_supported_config(name, folder))

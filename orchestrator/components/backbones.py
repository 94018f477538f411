"""Finding a backbone and telling its version, without importing transformers."""

from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from nets.backbones import FAMILIES, BackboneFamily, Roberta
from nets.formats import MODEL
from orchestrator.components.hub_models import Pretrained, read_json
from orchestrator.errors import InputError
from orchestrator.store.model_checksums import check_manifest


@dataclass(frozen=True)
class Backbone(Pretrained):
    small_files = ["*.json", "*.txt", "*.model"]

    model_type: str = ""
    positions: int | None = None  # the tokens that it has learned positions for
    longest_summary: int | None = None
    # The model.json of a model that bassline trained, when training starts from its folder.
    trained: dict[str, Any] | None = field(default=None, compare=False)
    config: dict[str, Any] = field(default_factory=dict, compare=False)  # transformers'

    @property
    def family(self) -> BackboneFamily:
        """Look up the family. Until it is known, plan for an encoder with no special needs."""
        return FAMILIES.get(self.model_type, Roberta())

    @property
    def has_decoder(self) -> bool:
        return bool(self.trained) or self.family.has_decoder


def find_backbone(name: str, *, download: bool) -> Backbone:
    if Path(name).is_absolute() and Path(name, "model.json").exists():
        check_manifest(Path(name))
    found = Backbone.find(name, download=download, check=partial(_supported_config, name))
    if not (version := found.version):
        return found
    folder = found.folder
    saved = None
    if (file := folder / "model.json").exists():
        saved = replace(MODEL, error=InputError).upgraded(read_json(file), file)
    config = saved["encoder"] if saved else _supported_config(name, folder)
    family = FAMILIES[config["model_type"]]
    rows, written = (config.get(key, 0) for key in family.position_keys)
    learned = family.position_table and family.learned_positions
    positions = rows - family.counted_rows if learned else None
    longest = family.longest_prefix and (
        (saved["decoder"]["position_rows"] if saved else written) - family.longest_prefix
    )
    return Backbone(name, version, config["model_type"], positions, longest, saved, config)


def _supported_config(name: str, folder: Path) -> dict[str, Any]:
    config = read_json(folder / "config.json")
    kind = config.get("model_type")
    if kind not in FAMILIES:
        raise InputError(
            f"{name} is a {kind} model, which is not supported. Use a backbone "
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


def known_config(backbone: Backbone) -> dict[str, Any]:
    """Find a backbone's configuration, which `check_on_hub` fetches without its weights."""
    from huggingface_hub import try_to_load_from_cache

    file = None if backbone.config else try_to_load_from_cache(backbone.name, "config.json")
    return read_json(Path(file)) if isinstance(file, str) else backbone.config


def check_on_hub(name: str) -> bool:
    """Check a backbone's type from its config.json alone. False if the hub does not give that."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url

    try:
        # The download would keep trying for half a minute where there is no network.
        get_hf_file_metadata(hf_hub_url(name, "config.json"), timeout=5)
        folder = Path(hf_hub_download(name, "config.json")).parent
    except Exception:  # noqa: BLE001  (the hub's errors and its HTTP client's share no other base)
        return False
    return bool(_supported_config(name, folder))

"""Finding a backbone and telling its version, without importing transformers."""

import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from nets.backbones import FAMILIES, BackboneFamily, Roberta
from nets.formats import MODEL
from orchestrator.errors import InputError
from orchestrator.storage.fingerprints import file_hash, fingerprint, unchanged

_SMALL_FILES = ["*.json", "*.txt", "*.model"]
_WEIGHTS = ["model*.safetensors", "pytorch_model*.bin"]  # in order of preference
_VOCABULARIES = ["tokenizer.json", "vocab.*", "*.model"]


@dataclass(frozen=True)
class Backbone:
    name: str  # on the hub, or a folder
    version: str  # the hub's commit, or a hash of the folder; empty until it is downloaded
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

    @property
    def key(self) -> str:
        return self.version or self.name

    @contextmanager
    def reading(self) -> Iterator[Path]:
        """Yield its folder on this machine, and check that it holds this version.

        Each node of a cluster downloads its own copy of the same commit.
        """
        if (folder := Path(self.name)).is_absolute():
            with unchanged(self.name, self.version, lambda: _folder_hash(folder)):
                yield folder
        else:
            yield _cached(self.name, self.version) or _download(self.name, self.version)


def find_backbone(name: str, *, download: bool) -> Backbone:
    """Find a backbone. A copy in the hub's cache is used as it is, so a rerun needs no network."""
    if Path(name).is_absolute():
        folder = Path(name)
        if not _complete(folder):
            raise InputError(
                f"{name} is not a model folder with config.json, weights and a tokenizer."
            )
        version = _folder_hash(folder)
    elif found := _cached(name, None) or (download and _download(name, None)):
        folder, version = found, found.name
    else:
        return Backbone(name, "")
    saved = None
    if (file := folder / "model.json").exists():
        saved = replace(MODEL, error=InputError).upgraded(_json(file), file)
    config = saved["encoder"] if saved else _supported_config(name, folder)
    family, rows = FAMILIES[config["model_type"]], config.get("max_position_embeddings", 0)
    learned = family.position_table and family.learned_positions
    positions = rows - family.counted_rows if learned else None
    longest = family.longest_prefix and (
        (saved["decoder"]["position_rows"] if saved else rows) - family.longest_prefix
    )
    return Backbone(name, version, config["model_type"], positions, longest, saved, config)


def _folder_hash(folder: Path) -> str:
    files = [file for pattern in _SMALL_FILES + _WEIGHTS for file in folder.glob(pattern)]
    return fingerprint({file.name: file_hash(str(file)) for file in files})


def _json(file: Path) -> Any:
    try:
        return json.loads(file.read_bytes())
    except ValueError as error:
        raise InputError(f"{file} is not valid JSON: {error}.") from None


def _supported_config(name: str, folder: Path) -> dict[str, Any]:
    config = _json(folder / "config.json")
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
    return _json(Path(file)) if isinstance(file, str) else backbone.config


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


def _complete(folder: Path) -> bool:
    kinds = (["config.json", "model.json"], _WEIGHTS, _VOCABULARIES)
    return all(any(any(folder.glob(pattern)) for pattern in kind) for kind in kinds)


def _cached(name: str, commit: str | None) -> Path | None:
    from huggingface_hub import try_to_load_from_cache
    from huggingface_hub.errors import HFValidationError

    try:
        config = try_to_load_from_cache(name, "config.json", revision=commit)
    except HFValidationError:
        raise InputError(
            f"{name} is neither a folder nor a hub name such as facebook/bart-base."
        ) from None
    folder = Path(config).parent if isinstance(config, str) else None
    return folder if folder and _complete(folder) else None


def _download(name: str, commit: str | None) -> Path:
    from huggingface_hub import snapshot_download

    download = partial(snapshot_download, name, revision=commit, ignore_patterns="*/*")

    def fetch(patterns: list[str]) -> Path:
        try:
            return Path(download(allow_patterns=patterns))
        except OSError as error:
            problem = str(error).strip().splitlines()[0]
            raise InputError(
                f"{name} is not a folder, and could not be downloaded from huggingface.co: "
                f"{problem}"
            ) from None

    folder = fetch(_SMALL_FILES)
    if (folder / "config.json").exists():
        _supported_config(name, folder)  # before gigabytes of weights
    logging.getLogger("bassline").info(f"Downloading {name}, once.")
    for weights in _WEIGHTS:
        if _complete(fetch([weights])):
            return folder
    raise InputError(f"{name} on huggingface.co lacks config.json, PyTorch weights or a tokenizer.")

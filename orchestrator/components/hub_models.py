"""Find, download and version a pretrained model, without importing transformers."""

import json
import logging
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, ClassVar, Self

from orchestrator.errors import InputError
from orchestrator.store.fingerprints import cache_folder, file_hash, fingerprint, unchanged

_WEIGHTS = ["model*.safetensors", "pytorch_model*.bin"]  # in order of preference
_VOCABULARIES = ["tokenizer.json", "vocab.*", "*.model"]
_ADAPTER_CONFIG, _ADAPTER_WEIGHTS = "adapter_config.json", "adapter_model.*"  # as peft saves them
HUB_VERSION = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?@[0-9a-f]{40}")

Check = Callable[[Path], object]  # raises if the model in a folder is unsuitable


@dataclass(frozen=True)
class Pretrained:
    """A pretrained model at one version, from the Hugging Face hub or a local folder."""

    name: str  # on the hub, or a folder
    version: str = ""  # the hub's commit, or a hash of the folder; empty until it is downloaded
    base: "Pretrained | None" = field(default=None, kw_only=True)  # if it is peft's adapter
    small_files: ClassVar[list[str]] = ["*.json", "*.txt", "*.model", "*.jinja", "*.py"]

    @classmethod
    def find(
        cls, name: str, *, download: bool, check: Check | None = None, revision: str | None = None
    ) -> Self:
        """Find a model. A copy in the hub's cache is used as it is, so a rerun needs no network.

        `check` is called on a download's folder once it has the config, and before the weights.
        """
        if (folder := Path(name)).is_absolute():
            if (folder / _ADAPTER_CONFIG).exists():
                base = _base_of(folder, download=download, check=check)
                return cls(name, base.version and cls._hash(folder, base), base=base)
            if not _is_complete(folder):
                raise InputError(
                    f"{name} is not a model folder with config.json, weights and a tokenizer."
                )
            return cls(name, cls._hash(folder))
        snapshot = _cached(name, revision)
        if not snapshot and download:
            snapshot = _download(name, revision, cls.small_files, check)
        return cls(name, snapshot.name if snapshot else "")  # the hub names it after its commit

    @property
    def key(self) -> str:
        return self.version or self.name

    @property
    def hub_version(self) -> str | None:
        """Name it as `name@commit`, if it is a model on the hub."""
        named = f"{self.name}@{self.version}"
        return named if HUB_VERSION.fullmatch(named) else None

    @property
    def config_folder(self) -> Path:
        """Find a folder with its config and the sizes of its weights, with no adapter merged."""
        return self.base.config_folder if self.base else self.folder

    @property
    def folder(self) -> Path:
        """Find its folder on this machine. Each node downloads its own copy of the same commit."""
        if self.base:
            return self._merged(self.base)
        if (folder := Path(self.name)).is_absolute():
            return folder
        commit = self.version or None
        return _cached(self.name, commit) or _download(self.name, commit, self.small_files)

    @contextmanager
    def reading(self) -> Iterator[Path]:
        """Yield the model's folder, and raise if a local one no longer holds this version."""
        folder = self.folder
        if Path(self.name).is_absolute():
            with unchanged(self.name, self.version, lambda: self._hash(Path(self.name), self.base)):
                yield folder
        else:
            yield folder

    def weights(self) -> float | None:
        """Estimate the parameter count from the files' sizes, if the model is downloaded."""
        if not self.version:
            return None
        folder = self.config_folder
        files = next(filter(None, (list(folder.glob(pattern)) for pattern in _WEIGHTS)))
        config = read_json(folder / "config.json")
        is_half_precision = "16" in str(config.get("dtype") or config.get("torch_dtype"))
        return sum(file.stat().st_size for file in files) / (2 if is_half_precision else 4)

    @classmethod
    def files(cls, folder: Path) -> list[Path]:
        return [file for pattern in cls.small_files + _WEIGHTS for file in folder.glob(pattern)]

    @classmethod
    def _hash(cls, folder: Path, base: "Pretrained | None" = None) -> str:
        files = [*cls.files(folder), *folder.glob(_ADAPTER_WEIGHTS)]
        hashes = {file.name: file_hash(str(file)) for file in files}
        return fingerprint(hashes, base.version) if base else fingerprint(hashes)

    def _merged(self, base: "Pretrained") -> Path:
        """Merge the adapter into a copy of its base, once on each machine."""
        if (merged := cache_folder() / "merged" / self.version).is_dir():
            return merged
        from nets.models.adapters import merge_adapter

        adapter = Path(self.name)
        merged.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=merged.parent) as drafts:
            is_same = unchanged(self.name, self.version, lambda: self._hash(adapter, base))
            with is_same, base.reading() as base_folder:
                try:
                    merge_adapter(adapter, base_folder, Path(drafts, "model"))
                except (ValueError, RuntimeError, OSError) as error:
                    problem = " ".join(str(error).split())[:300].rstrip(".")
                    raise InputError(
                        f"{adapter} cannot be merged with {base.name}: {problem}."
                    ) from None
            with suppress(OSError):  # another process was quicker
                Path(drafts, "model").rename(merged)
        return merged


def hub_folder(named: str) -> Path:
    """Find or download the model `name@commit`. A stored model names its backbone in that way."""
    if not HUB_VERSION.fullmatch(named):  # a path could lead anywhere
        raise InputError(f"{named} is no model on the hub.")
    return Pretrained(*named.split("@")).folder


def _base_of(adapter: Path, *, download: bool, check: Check | None) -> Pretrained:
    config = read_json(adapter / _ADAPTER_CONFIG)
    name = config.get("base_model_name_or_path")
    if not (name and any(adapter.glob(_ADAPTER_WEIGHTS))):
        raise InputError(
            f"{adapter} is not a whole adapter. It needs its weights, and base_model_name_or_path "
            f"in {_ADAPTER_CONFIG}."
        )
    # peft stores a path as it was typed, which may be from beside the adapter.
    places = (root / name for root in (Path.cwd(), adapter.parent))
    base = next((str(place.resolve()) for place in places if place.is_dir()), name)
    if Path(base, _ADAPTER_CONFIG).exists():
        raise InputError(f"The base of {adapter} is an adapter too. Merge that one first.")
    return Pretrained.find(base, download=download, check=check, revision=config.get("revision"))


@contextmanager
def quiet_loading() -> Iterator[None]:
    """Hide transformers' report of unused heads and missing poolers."""
    from transformers import logging as hf_logging

    verbosity = hf_logging.get_verbosity()
    hf_logging.set_verbosity_error()
    try:
        yield
    finally:
        hf_logging.set_verbosity(verbosity)


def needs_own_code(config: dict[str, Any]) -> bool:
    """Tell whether a model brings its code, and transformers has none for its type."""
    if "auto_map" not in config:
        return False
    from transformers import CONFIG_MAPPING

    return config.get("model_type") not in CONFIG_MAPPING


def read_json(file: Path) -> Any:
    try:
        return json.loads(file.read_bytes())
    except ValueError as error:
        raise InputError(f"{file} is not valid JSON: {error}.") from None


def _is_complete(folder: Path) -> bool:
    """Tell whether a folder has a config, a vocabulary and every shard of its weights."""

    def has_shards(pattern: str) -> bool:
        indices = folder.glob(f"{pattern.replace('*', '')}.index.json")
        shards = {file for index in indices for file in read_json(index)["weight_map"].values()}
        return all((folder / file).exists() for file in shards)

    weights = list(filter(has_shards, _WEIGHTS))
    kinds = (["config.json", "model.json"], weights, _VOCABULARIES)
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
    return folder if folder and _is_complete(folder) else None


def _download(
    name: str, commit: str | None, small_files: list[str], check: Check | None = None
) -> Path:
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

    folder = fetch(small_files)
    if check and (folder / "config.json").exists():
        check(folder)
    logging.getLogger("bassline").info(f"Downloading {name}, once.")
    for weights in _WEIGHTS:
        if _is_complete(fetch([weights])):
            return folder
    raise InputError(f"{name} on huggingface.co lacks config.json, PyTorch weights or a tokenizer.")

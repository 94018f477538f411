"""Finding the models of `evaluate.systems`, and refusing early those that could not run."""

from pathlib import Path

from orchestrator.config.schema import SystemSettings
from orchestrator.errors import InputError
from orchestrator.resources.pretrained import Pretrained, read_json


def find_system(settings: SystemSettings, *, download: bool) -> Pretrained:
    def check(folder: Path) -> None:
        if not (file := folder / "config.json").exists():
            raise InputError(
                f"{settings.model} is a model that bassline trained. Give its summaries under "
                "evaluate.predictions, or use `bassline compare` on the two experiments."
            )
        config = read_json(file)
        if "auto_map" in config and not settings.trust_remote_code and _is_foreign(config):
            raise InputError(
                f"{settings.model} runs code of its own. If you trust that, set "
                "trust_remote_code to true for this system."
            )

    if not settings.model:
        raise InputError("its model is missing.")
    found = Pretrained.find(settings.model, download=download, check=check)
    if found.version:
        check(found.folder)
    return found


def _is_foreign(config: dict[str, str]) -> bool:
    from transformers import CONFIG_MAPPING

    return config.get("model_type") not in CONFIG_MAPPING

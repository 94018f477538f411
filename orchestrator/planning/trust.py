"""The code in a model folder, when that folder is a backbone."""

from pathlib import Path

from nets.models.specs import MODELS
from orchestrator.config.typed import ResolvedConfig
from orchestrator.errors import InputError
from orchestrator.inference.settings import SETTINGS_FILE, SummarizerSettings, untrusted


def adopt_backbone_code(run: ResolvedConfig, *, trusted: bool) -> None:
    """Let the folder's model and builder stand for those that the experiment does not name."""
    model, graph = run.experiment.model, run.experiment.graph
    folder = Path(model.backbone)
    if not folder.is_absolute() or not (folder / SETTINGS_FILE).is_file():
        return
    with run.error_context("model.backbone"):
        saved = SummarizerSettings.read(folder)
        if saved.model_code and ("model", "kind") not in run.given:
            model.kind, model.options = saved.model_code, saved.model_options | model.options
        has_graph = model.kind not in MODELS or MODELS[model.kind].builder
        if saved.graph.builder and has_graph and ("graph", "builder") not in run.given:
            graph.builder, graph.options = saved.graph.builder, saved.graph.options | graph.options
        names = [own for own in (model.kind, graph.builder or "") if ":" in own]
        files = [Path(own.rpartition(":")[0]) for own in names]
        held = [own for own in files if own in saved.code_files() or folder in own.parents]
        if held and not trusted:
            raise InputError(untrusted(folder, held))

"""Take over the prompt and the user's code of a trained model's folder that is the backbone."""

from pathlib import Path

from nets.models.specs import MODELS
from orchestrator.config.keywords import as_setting_value
from orchestrator.config.secrets import reads_environment
from orchestrator.config.setting import Setting
from orchestrator.config.typed import ResolvedConfig, add_settings
from orchestrator.inference.consent import code_actions, outside_actions, refuse_untrusted
from orchestrator.inference.settings import SETTINGS_FILE, SummarizerSettings


def adopt_backbone_code(run: ResolvedConfig, *, trusted: bool) -> None:
    """Default the prompt, the model and the builder to the folder's. Its code needs `trusted`."""
    model, graph = run.experiment.model, run.experiment.graph
    folder = Path(model.backbone)
    if not folder.is_absolute() or not (folder / SETTINGS_FILE).is_file():
        return
    with run.error_context("model.backbone"):
        saved, options = SummarizerSettings.read(folder), {}
        if saved.model_code and ("model", "kind") not in run.given:
            model.kind, options["model"] = saved.model_code, saved.model_options
        has_graph = model.kind not in MODELS or MODELS[model.kind].builder
        if saved.graph.builder and has_graph and ("graph", "builder") not in run.given:
            graph.builder, options["graph"] = saved.graph.builder, saved.graph.options
        if (
            saved.linearizer
            and model.kind == "linearized"
            and ("model", "linearizer") not in run.given
        ):
            model.linearizer = saved.linearizer
        names = [n for n in (model.kind, graph.builder or "", model.linearizer or "") if ":" in n]
        files = [Path(name.rpartition(":")[0]) for name in names]
        folder_code = [
            file for file in files if file in saved.code_files() or folder in file.parents
        ]
        if not trusted:
            refuse_untrusted(folder, code_actions(folder_code))
            if model.prompt is None and reads_environment(saved.prompt):
                refuse_untrusted(folder, outside_actions(folder, saved, parses=False))
    # As settings, so that they are stored with their interpolations again.
    origin = str(folder / SETTINGS_FILE)
    if model.prompt is None and model.pretrained:
        add_settings(run, [Setting(("model", "prompt"), saved.prompt, origin, folder)])
    if folder_code:
        adopted = [
            Setting(key, as_setting_value(value), origin, folder)
            for section, values in options.items()
            for name, value in values.items()
            if (key := (section, "options", name)) not in run.given
        ]
        add_settings(run, adopted)

"""A trial's `model/` folder, which stands alone: weights, tokenizer, settings and a model card."""

import json
from dataclasses import replace

from orchestrator.components.user_code import UserCode
from orchestrator.config.shown import redacted
from orchestrator.inference.settings import FRAME_MODEL, SETTINGS_FILE, SummarizerSettings
from orchestrator.planning.trials import Trial
from orchestrator.results.model_card import model_card
from orchestrator.results.schema import Results, TrialResult
from orchestrator.stages.train import trained_in
from orchestrator.storage.formats import MODEL_MANIFEST
from orchestrator.storage.owned import Content
from orchestrator.storage.store import Entry, Store


def model_files(
    store: Store, trial: Trial, result: TrialResult, results: Results
) -> dict[str, Content]:
    """Collect the files by name within the folder. A trial that has no model has none."""
    if not (entry := store.entry(trial.train.folder)):
        return {}
    experiment, data = trial.configured.experiment, trial.train.data
    frames = data.graph.frames if data.graph else None
    files, tagger = {}, None
    if frames and frames.parser.model:
        tagger = store.require(frames.model_copy)
        files = {f"{FRAME_MODEL}/{file}": Content.cached(tagger, file) for file in tagger.files}
    builder, network = trial.system.builder, trial.system.model
    graph = replace(
        experiment.graph,
        builder=experiment.graph.builder if builder else None,
        options=trial.options("graph"),  # without the environment's values
        frame_model=FRAME_MODEL if tagger else None,
    )
    settings = SummarizerSettings(
        data.cut.length, experiment.data.truncation, data.cut.prompt, graph, experiment.decode
    )
    settings.precision = trained_in(entry)
    if data.graph and data.graph.given:
        settings.graph_column = data.graph.given.column
    if builder and (code := builder.code):
        files |= code_files(code, "code/graph")
        graph.builder = f"code/graph/{code.entry}:{code.name}"
    if code := network.code:
        files |= code_files(code, "code/model")
        settings.model_code = f"code/model/{code.entry}:{code.name}"
        settings.model_options = network.options
    files[SETTINGS_FILE] = Content.of(redacted(json.dumps(settings.to_json(), indent=2)).encode())
    files["README.md"] = Content.of(model_card(results, result))
    return files | entry_files(entry)


def code_files(code: UserCode, folder: str) -> dict[str, Content]:
    return {f"{folder}/{name}": Content.of(content) for name, content in code.files.items()}


def entry_files(entry: Entry) -> dict[str, Content]:
    """Collect an entry's files, and last a manifest that says where they came from."""
    manifest = MODEL_MANIFEST.stamped({"entry": entry.name, "files": entry.files})
    files = {file: Content.cached(entry, file) for file in entry.files}
    return files | {"manifest.json": Content.of(json.dumps(manifest, indent=2).encode())}

"""Assemble a trial's `model/` folder: weights, tokenizer, settings and a model card."""

import json
from collections.abc import Mapping
from dataclasses import replace

from nets.formats import BASE_WEIGHTS, WEIGHTS
from orchestrator.components.user_code import UserCode
from orchestrator.evaluation.results.model_card import model_card
from orchestrator.evaluation.results.schema import Results, TrialResult
from orchestrator.inference.settings import (
    DEFINITION_ENCODER,
    FRAME_MODEL,
    SETTINGS_FILE,
    SummarizerSettings,
)
from orchestrator.migrations.models import migrate_model_files
from orchestrator.stages.train import trained_precision
from orchestrator.store.cache_store import Entry, Store
from orchestrator.store.formats import MODEL_MANIFEST
from orchestrator.store.model_checksums import MANIFEST_FILE
from orchestrator.store.owned_folder import Content
from orchestrator.store.results_layout import trial_folder
from orchestrator.study.trials import BASE_NAME, Trial


def model_files(
    store: Store, trial: Trial, result: TrialResult, results: Results
) -> dict[str, Content]:
    """Collect the files by name within the folder. A trial that has no model has none."""
    if not (entry := store.entry(trial.train.folder)) or not trial.train.done(store):
        return {}
    data, builder = trial.train.data, trial.system.builder
    frames = data.graph.frames if data.graph else None
    settings, files = _settings(trial), dict[str, Content]()
    settings.precision = trained_precision(entry)
    if frames and frames.parser.model:
        tagger = store.require(frames.model_copy)
        files = {f"{FRAME_MODEL}/{file}": Content.cached(tagger, file) for file in tagger.files}
        settings.graph.frame_model = FRAME_MODEL
    if (definitions := trial.train.definitions) and entry.metadata.get("needs_definition_encoder"):
        if definitions.is_on_hub:
            settings.definition_encoder = f"{definitions.encoder.name}@{definitions.encoder.key}"
        else:
            copy = store.require(definitions.model_copy)
            files |= {f"{DEFINITION_ENCODER}/{f}": Content.cached(copy, f) for f in copy.files}
    if builder and (code := builder.code):
        files |= code_files(code, "code/graph")
        settings.graph.builder = f"code/graph/{code.entry}:{code.name}"
    if code := trial.system.model.code:
        files |= code_files(code, "code/model")
        settings.model_code = f"code/model/{code.entry}:{code.name}"
    if (linearizer := data.linearizer) and (code := linearizer.code):
        files |= code_files(code, "code/linearizer")
        settings.linearizer = f"code/linearizer/{code.entry}:{code.name}"
    settings.checksums = {name: content.checksum for name, content in files.items()}
    files[SETTINGS_FILE] = Content.of(json.dumps(settings.to_json(), indent=2).encode())
    files["README.md"] = Content.of(model_card(results, result))
    replaced = migrate_model_files(trial.train, trial.options("model"), entry, store)
    if not (base := trial.train.frozen_base):
        return files | entry_files(entry, replaced)
    # The folder must work wherever it is copied to. On a disk, a link keeps that from costing room.
    weights = store.require(base.folder).files[WEIGHTS]
    published = f"{results.name}/{trial_folder(BASE_NAME)}/model/{WEIGHTS}"
    files[BASE_WEIGHTS] = Content.linked(published, weights[1])
    return files | entry_files(entry, replaced, {BASE_WEIGHTS: weights})


def _settings(trial: Trial) -> SummarizerSettings:
    """Collect the settings as they were written, and so without secrets."""
    experiment, data = trial.configured.experiment, trial.train.data
    graph = replace(
        experiment.graph,
        builder=experiment.graph.builder if data.graph else None,
        options=trial.options("graph"),
        parser_model=trial.stored_value("graph.parser_model") if data.graph else None,
        frame_model=None,
    )
    prompt = trial.stored_value("model.prompt") or data.truncation.prompt
    settings = SummarizerSettings(
        data.truncation.length, experiment.data.truncation, prompt, graph, experiment.decode
    )
    settings.model_options = trial.options("model")
    if data.graph and data.graph.given:
        settings.graph_column = data.graph.given.column
    return settings


def code_files(code: UserCode, folder: str) -> dict[str, Content]:
    return {f"{folder}/{name}": Content.of(content) for name, content in code.files.items()}


def entry_files(
    entry: Entry, replaced: Mapping[str, bytes], added: Mapping[str, tuple[int, str]] = {}
) -> dict[str, Content]:
    """Collect an entry's files, and last a manifest of them and of the `added` ones."""
    files = {file: Content.cached(entry, file) for file in entry.files}
    files |= {file: Content.of(content) for file, content in replaced.items()}
    listed = entry.files | {file: (len(replaced[file]), files[file].checksum) for file in replaced}
    manifest = MODEL_MANIFEST.stamped({"entry": entry.name, "files": {**listed, **added}})
    return files | {MANIFEST_FILE: Content.of(json.dumps(manifest, indent=2).encode())}

"""Relative paths, each taken from the place where it was written."""

import os
from pathlib import Path

from orchestrator.config.keys import Key
from orchestrator.config.reading import COMMAND_LINE
from orchestrator.config.typed import Configured


def anchor_paths(configured: Configured) -> None:
    experiment, given = configured.experiment, configured.given
    data = experiment.data

    def anchored(path: str, key: Key, root: str | None = None) -> str:
        setting = given.get(key)
        if setting is None or setting.origin == COMMAND_LINE:
            return _joined(str(Path.cwd()), path)
        return _joined(root or str(setting.folder), path)

    def folder_or_name(value: str, key: Key) -> str:
        path = anchored(value, key)
        return path if value.startswith((".", "~", "/")) or Path(path).exists() else value

    experiment.storage = _joined(str(Path.cwd()), experiment.storage)
    data.root = data.root and anchored(data.root, ("data", "root"))
    for name, source in data.sources().items():
        key = ("data", *name.split(".", 1))
        source.path = [anchored(path, (*key, "path"), data.root) for path in source.path]
        source.references = [
            anchored(path, (*key, "references"), data.root) for path in source.references
        ]
    experiment.evaluate.predictions = {
        name: anchored(path, ("evaluate", "predictions", name))
        for name, path in experiment.evaluate.predictions.items()
    }
    model, graph = experiment.model, experiment.graph
    model.backbone = folder_or_name(model.backbone, ("model", "backbone"))
    encoder = model.definition_encoder
    model.definition_encoder = folder_or_name(encoder, ("model", "definition_encoder"))
    if graph.parser_model:
        graph.parser_model = folder_or_name(graph.parser_model, ("graph", "parser_model"))
    graph.frame_model = graph.frame_model and anchored(graph.frame_model, ("graph", "frame_model"))


def _joined(base: str, path: str) -> str:
    if "://" in path:
        return path
    expanded = Path(os.path.expanduser(path))  # noqa: PTH111 (pathlib raises for `~draft.csv`)
    if path == ".":
        return base
    if "://" in base and not expanded.is_absolute():
        place, mark, query = base.partition("?")
        return f"{place if place.endswith('/') else place + '/'}{path}{mark}{query}"
    return os.path.normpath(base / expanded)

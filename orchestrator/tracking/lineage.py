"""What a trial was made with: its settings with no default left open, its data and its code."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from orchestrator.config.secrets import redacted
from orchestrator.config.shown import flattened
from orchestrator.store.cache_store import Store
from orchestrator.study.plan import Plan
from orchestrator.study.publishing.provenance import commit_of, provenance
from orchestrator.study.trials import Trial


def effective_settings(trial: Trial, store: Store) -> dict[str, Any]:
    """Resolve the settings that the experiment leaves open. Any other is a parameter already."""
    train, cut, builder = trial.train, trial.train.data.cut, trial.system.builder
    record = train.record(store) or {}
    examples = train.example_count(store) if store.entry(train.data.read.index) else 0
    resolved = flattened({"train": asdict(train.completed_settings(examples))})
    resolved |= {"model.prompt": cut.prompt, "model.backbone_version": cut.backbone.version}
    resolved |= {"train.workers": record.get("workers"), "train.dtype": record.get("precision")}
    resolved["model.encoder_layers"] = cut.backbone.config.get(cut.backbone.family.depth_key)
    if builder and builder.parser:
        resolved["graph.parser_model"] = redacted(builder.parser.model)
    params = trial.params()
    return {
        key: value for key, value in resolved.items() if value is not None and key not in params
    }


def datasets(trial: Trial) -> dict[str, tuple[str, str]]:
    """Give each split's source, and the fingerprint of its examples as they were read."""
    reads = {name: score.split for name, score in trial.scores.items()}
    reads |= {
        name: own.read
        for name, own in (("train", trial.train.data), ("validation", trial.train.validation))
        if own
    }
    params = trial.params()  # which hold no value of the environment
    return {
        name: (
            str(
                params.get(f"data.{name}.path")
                or params.get("data.root")
                or params.get("data.train.path")
            ),
            read.key,
        )
        for name, read in reads.items()
    }


def version_tags(plan: Plan) -> dict[str, str]:
    """Name the libraries' versions, and the commit of the experiment file or else of bassline."""
    versions, file = provenance(), Path(plan.study.shared.file)
    tags = {f"version.{name}": own for name, own in versions.items() if name != "format_version"}
    if commit := commit_of(file.absolute().parent) or versions.get("commit"):
        tags["mlflow.source.git.commit"] = commit
    return tags | {"mlflow.source.name": file.name}

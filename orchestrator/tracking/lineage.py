"""A trial's lineage for MLflow: its resolved settings, its data sets and the code's versions."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from nets.backbones import FAMILIES
from orchestrator.config.secrets import redacted
from orchestrator.config.shown import flattened
from orchestrator.store.cache_store import Store
from orchestrator.study.plan import Plan
from orchestrator.study.publishing.provenance import commit_of, provenance
from orchestrator.study.trials import Trial


def effective_settings(trial: Trial, store: Store) -> dict[str, Any]:
    """Resolve the settings that the experiment leaves to defaults. `trial.params` has the rest."""
    train, truncation, builder = trial.train, trial.train.data.truncation, trial.system.builder
    backbone = truncation.backbone
    record = train.record(store) or {}
    examples = train.example_count(store) if store.entry(train.data.read.index) else 0
    resolved = flattened({"train": asdict(train.completed_settings(examples))})
    resolved |= {"model.prompt": truncation.prompt, "model.backbone_version": backbone.version}
    resolved |= {"train.workers": record.get("workers"), "train.dtype": record.get("precision")}
    if family := FAMILIES.get(backbone.model_type):
        resolved["model.encoder_layers"] = backbone.config.get(family.depth_key)
    if builder and builder.parser:
        resolved["graph.parser_model"] = redacted(builder.parser.model)
    params = trial.params()
    return {
        key: value for key, value in resolved.items() if value is not None and key not in params
    }


def datasets(trial: Trial) -> dict[str, tuple[str, str]]:
    """Map each split to its source, and to the fingerprint of its examples as they were read."""
    reads = {name: score.split for name, score in trial.scores.items()}
    reads["train"] = trial.train.data.read
    if trial.train.validation:
        reads["validation"] = trial.train.validation.read
    params = trial.params()  # these hold no values of environment variables, which may be secret
    default_source = params.get("data.root") or params.get("data.train.path")
    return {
        name: (str(params.get(f"data.{name}.path") or default_source), read.key)
        for name, read in reads.items()
    }


def version_tags(plan: Plan) -> dict[str, str]:
    """Name the libraries' versions, and the commit of the experiment file or else of bassline."""
    versions, file = provenance(), Path(plan.study.shared.file)
    tags = {
        f"version.{name}": version for name, version in versions.items() if name != "format_version"
    }
    if commit := commit_of(file.absolute().parent) or versions.get("commit"):
        tags["mlflow.source.git.commit"] = commit
    return tags | {"mlflow.source.name": file.name}

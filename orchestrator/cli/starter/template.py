"""A first experiment file: graph, no graph and the controls, sized to a corpus and a machine."""

import os
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from importlib import resources
from pathlib import Path
from typing import Any

import jinja2
import yaml

from orchestrator.cli.starter.naming import experiment_name
from orchestrator.cli.starter.sizing import Budget, budget, sample_size
from orchestrator.config.data import DataSettings, TestSource
from orchestrator.config.shown import flattened
from orchestrator.data.corpus import Corpus
from orchestrator.data.splits import Splits
from orchestrator.data.survey import Survey, survey
from orchestrator.data.tally import warnings
from orchestrator.machine.hardware import Machine

_REUTERS = Budget(128, 32, 16, 30, 2, {"train": 480, "validation": 64, "test": 200}, None)


@dataclass(frozen=True)
class Starter:
    text: str
    budget: Budget
    warnings: list[str]


def starter(data: DataSettings | None, file: Path, machine: Machine) -> Starter:
    """Draft an experiment, on Reuters headlines if there is no data, with paths from `file`."""
    if data is None:
        splits = {name: {"sample": size} for name, size in _REUTERS.limits.items()}
        name = experiment_name("reuters://", file)
        text = _rendered(name=name, data={"root": "reuters://"} | splits, budget=_REUTERS)
        return Starter(text, _REUTERS, [])

    splits_of = Splits()
    held = splits_of.within(data.train.completed_by(data))
    if "duc2004" in held:  # the Gigaword release
        duc = TestSource(path=data.train.path, split="duc2004", protocol="duc2004")
        data = replace(data, test=TestSource(protocol="gigaword"), tests={"duc2004": duc})
    corpora = splits_of.of(data)
    surveys = {
        name: survey(
            corpus, references=name in ("train", "validation"), at_most=sample_size(machine)
        )
        for name, corpus in corpora.items()
    }
    sized = budget(surveys, machine)
    train = surveys["train"]
    text = _rendered(
        name=experiment_name(data.train.path[0], file),
        data=_keys(data, corpora, sized, file.parent),
        budget=sized,
        machine=machine,
        counts=", ".join(_counts(surveys, sample_size(machine))),
        holdout=corpora["test"].part and corpora["test"].part.holdout,
        median=train.sources.percentile(50),
        sources_cut=train.sources.over(sized.source_tokens),
        summaries_cut=train.summaries.over(sized.target_tokens),
        clusters=max(train.documents) > 1,
    )
    notes = {note: None for own in surveys.values() for note in own.tally.told()}
    doubts = warnings({name: own.counted() for name, own in surveys.items()})
    return Starter(text, sized, [*doubts, *notes])


def _keys(
    data: DataSettings, corpora: dict[str, Corpus], sized: Budget, folder: Path
) -> dict[str, Any]:
    """Build what stands under `data`, less the lengths."""
    keys: dict[str, Any] = {}
    train = corpora["train"]
    if rooted := bool(train.files) and not data.train.split:
        keys["root"] = _relative(data.train.path[0], folder)
    for name in corpora:
        implied = TestSource(path=data.train.path, split=corpora[name].files)
        short = name.removeprefix("tests.")
        source = data.tests.get(short, implied) if "." in name else getattr(data, name)
        own = {
            "path": ["." if rooted else _relative(path, folder) for path in source.path],
            "references": [_relative(path, folder) for path in source.references],
            "split": source.split,
            "protocol": getattr(source, "protocol", "default").replace("default", ""),
            "sample": sized.limits.get(name, source.sample),
            "limit": source.limit,
        }
        if rooted and name == "train":
            del own["path"]
        holder = keys.setdefault("tests", {}) if "." in name else keys
        holder[short] = {key: value for key, value in own.items() if value}
    keys |= flattened(asdict(data.reading()))
    return {key: value for key, value in keys.items() if value}


def _counts(surveys: dict[str, Survey], at_most: int) -> Iterator[str]:
    for name, own in surveys.items():
        yield f"{name} {own.count:,}{' or more' * (own.count == at_most)}"


def _relative(location: str, folder: Path) -> str:
    """Make a path in or near the experiment's folder relative, so the two can move together."""
    if "://" in location or location.startswith("~"):
        return location
    path = os.path.relpath(location, folder)
    return os.path.abspath(location) if path.startswith("../../") else path  # noqa: PTH100


def _rendered(**values: Any) -> str:
    environment = jinja2.Environment(trim_blocks=True, keep_trailing_newline=True)
    environment.filters["yaml"] = _yaml
    template = resources.files(__package__).joinpath("template.txt").read_text(encoding="utf-8")
    return environment.from_string(template).render(values)


def _yaml(value: Any) -> str:
    """Write a value on one line, and safe from interpolation."""

    def written(item: Any) -> Any:
        if isinstance(item, dict):
            return {key: written(inner) for key, inner in item.items()}
        if isinstance(item, list):
            return written(item[0]) if len(item) == 1 else list(map(written, item))
        return item.replace("${", "\\${") if isinstance(item, str) else item

    if isinstance(value, dict) and list(value) == ["path"]:
        value = value["path"]
    options: dict[str, Any] = {"allow_unicode": True, "sort_keys": False, "width": 1 << 30}
    return yaml.safe_dump([written(value)], default_flow_style=True, **options).strip()[1:-1]

"""Render a first experiment file: graph, no graph and the controls, sizes to the corpus."""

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
from orchestrator.config.data import DataSettings, Source, TestSource
from orchestrator.config.shown import flattened
from orchestrator.data.corpus import Corpus
from orchestrator.data.splits import Splits
from orchestrator.data.survey import Survey, survey
from orchestrator.data.tally import warnings
from orchestrator.machine.hardware import Machine

_REUTERS = Budget(128, 32, 16, 30, 2, {"train": 480, "validation": 64, "test": 200}, None)
_REUTERS_SCREEN = Budget(
    64, 24, 16, 50, 1, {"train": 2400, "validation": 64, "test": 400}, None, 150, 16
)


@dataclass(frozen=True)
class Starter:
    """A drafted experiment file."""

    text: str
    budget: Budget
    warnings: list[str]


def starter(
    data: DataSettings | None, file: Path, machine: Machine, *, full: bool = False
) -> Starter:
    """Draft an experiment with paths relative to `file`. Without data, it uses Reuters."""
    if data is None:
        sizes = _REUTERS if full or machine.gpus else _REUTERS_SCREEN
        samples = {name: {"sample": size} for name, size in sizes.limits.items()}
        name = experiment_name("reuters://", file)
        text = _render(name=name, data={"root": "reuters://"} | samples, budget=sizes)
        return Starter(text, sizes, [])

    splits = Splits()
    corpus_splits = splits.within(data.train.completed_by(data))
    if "duc2004" in corpus_splits:  # the Gigaword release
        duc = TestSource(path=data.train.path, split="duc2004", protocol="duc2004")
        data = replace(data, test=TestSource(protocol="gigaword"), tests={"duc2004": duc})
    corpora = splits.of(data)
    surveys = {
        name: survey(
            corpus, references=name in ("train", "validation"), at_most=sample_size(machine)
        )
        for name, corpus in corpora.items()
    }
    sizes = budget(surveys, machine, full=full)
    train, test_part = surveys["train"], corpora["test"].part
    text = _render(
        name=experiment_name(data.train.path[0], file),
        data=_data_section(data, corpora, sizes, file.parent),
        budget=sizes,
        machine=machine,
        counts=", ".join(_example_counts(surveys, sample_size(machine))),
        holdout=test_part.holdout if test_part else None,
        median=train.sources.percentile(50),
        sources_cut=train.sources.over(sizes.source_tokens),
        summaries_cut=train.summaries.over(sizes.target_tokens),
        clusters=max(train.documents) > 1,
    )
    notes = dict.fromkeys(
        note for split_survey in surveys.values() for note in split_survey.tally.all_notes()
    )
    data_warnings = warnings(
        {name: split_survey.counted() for name, split_survey in surveys.items()}
    )
    return Starter(text, sizes, [*data_warnings, *notes])


def _data_section(
    data: DataSettings, corpora: dict[str, Corpus], sizes: Budget, folder: Path
) -> dict[str, Any]:
    """Build the keys under `data`, except for the lengths."""
    keys: dict[str, Any] = {}
    has_root = bool(corpora["train"].files) and not data.train.split
    if has_root:
        keys["root"] = _relative(data.train.path[0], folder)
    for name, corpus in corpora.items():
        short_name = name.removeprefix("tests.")
        if name.startswith("tests."):
            implied = TestSource(path=data.train.path, split=corpus.files)
            source: Source = data.tests.get(short_name, implied)
            section = keys.setdefault("tests", {})
        else:
            source, section = getattr(data, name), keys
        protocol = source.protocol if isinstance(source, TestSource) else "default"
        split_keys = {
            "path": ["." if has_root else _relative(path, folder) for path in source.path],
            "references": [_relative(path, folder) for path in source.references],
            "split": source.split,
            "protocol": None if protocol == "default" else protocol,
            "sample": sizes.limits.get(name, source.sample),
            "limit": source.limit,
        }
        if has_root and name == "train":
            del split_keys["path"]
        section[short_name] = {key: value for key, value in split_keys.items() if value}
    keys |= flattened(asdict(data.reading()))
    return {key: value for key, value in keys.items() if value}


def _example_counts(surveys: dict[str, Survey], at_most: int) -> Iterator[str]:
    for name, split_survey in surveys.items():
        suffix = " or more" if split_survey.count == at_most else ""
        yield f"{name} {split_survey.count:,}{suffix}"


def _relative(location: str, folder: Path) -> str:
    """Make a path in or near the experiment's folder relative, so the two can move together."""
    if "://" in location or location.startswith("~"):
        return location
    path = os.path.relpath(location, folder)
    return os.path.abspath(location) if path.startswith("../../") else path  # noqa: PTH100


def _render(**values: Any) -> str:
    environment = jinja2.Environment(trim_blocks=True, keep_trailing_newline=True)
    environment.filters["yaml"] = _yaml
    template = resources.files(__package__).joinpath("template.txt").read_text(encoding="utf-8")
    return environment.from_string(template).render(values)


def _yaml(value: Any) -> str:
    """Write a value on one line, and safe from interpolation."""

    def simplified(item: Any) -> Any:
        if isinstance(item, dict):
            return {key: simplified(inner) for key, inner in item.items()}
        if isinstance(item, list):
            return simplified(item[0]) if len(item) == 1 else list(map(simplified, item))
        return item.replace("${", "\\${") if isinstance(item, str) else item

    if isinstance(value, dict) and list(value) == ["path"]:
        value = value["path"]
    options: dict[str, Any] = {"allow_unicode": True, "sort_keys": False, "width": 1 << 30}
    # Dumped inside a list, whose brackets are then cut, so that a scalar gets no `...` line.
    return yaml.safe_dump([simplified(value)], default_flow_style=True, **options).strip()[1:-1]

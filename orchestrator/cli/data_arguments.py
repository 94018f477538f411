"""The files that a command is given, and the settings for reading them."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from orchestrator.config.data import DataSettings, Predictions, Reading, Source
from orchestrator.config.reading import COMMAND_LINE, read_override
from orchestrator.config.schema import Experiment
from orchestrator.config.study import load_study
from orchestrator.config.typed import configure
from orchestrator.data.corpus import pick
from orchestrator.data.example import Example
from orchestrator.data.names import split_named
from orchestrator.data.splits import Splits
from orchestrator.data.survey import described, survey
from orchestrator.errors import InputError

PREDICTIONS = "predictions"  # the section of `score`'s settings for its first file
_OF_ALL_SPLITS = [key.name for key in fields(Reading)]
_OF_ONE_SPLIT = ["references", "split", "sample", "limit"]


def given_data(arguments: Sequence[str]) -> DataSettings:
    return _with_path(_given(arguments, scoring=False)).data


def given_source(arguments: Sequence[str]) -> Source:
    """Read the arguments as one source, which may have no path."""
    data = _given(arguments, scoring=False).data
    return data.train.completed_by(data)


def given_to_score(arguments: Sequence[str]) -> tuple[Predictions, list[Source]]:
    """Take the first path as the predictions and, if there is no other, as the references too."""
    predictions, (source, *others) = given_to_judge(arguments)
    (predictions.path,) = source.path
    if not others or source in others:
        predictions.format = predictions.format or source.format
        predictions.encoding = predictions.encoding or source.encoding
    if not others:
        source.format, source.encoding = predictions.format, predictions.encoding
    return predictions, others or [source]


def given_to_judge(arguments: Sequence[str]) -> tuple[Predictions, list[Source]]:
    """Take each path as references, and give the settings for reading predictions."""
    experiment = _with_path(_given(arguments, scoring=True))
    source = experiment.data.train.completed_by(experiment.data)
    predictions = experiment.evaluate.predictions.get(PREDICTIONS, Predictions())
    predictions.markers = predictions.markers or source.markers
    return predictions, [replace(source, path=[path]) for path in source.path]


def _with_path(experiment: Experiment) -> Experiment:
    if not experiment.data.train.path:
        raise InputError(f"{COMMAND_LINE}: there are only settings. Give a file before them.")
    return experiment


def _given(arguments: Sequence[str], *, scoring: bool) -> Experiment:
    """Read paths, and `key=value` for how to read them. The keys may leave out `data.`."""
    paths, settings = [], []
    keys = _OF_ALL_SPLITS + _OF_ONE_SPLIT
    if scoring:  # a sample of the references would leave predictions without a partner
        keys = [key for key in keys if key != "sample"] + [PREDICTIONS]
    for number, argument in enumerate(arguments):
        override = argument.removeprefix("data.").removeprefix("train.")
        name, equals, _ = override.partition("=")
        key = name.partition(".")[0].strip()
        is_path = not equals or "/" in name or os.path.lexists(argument)
        if is_path or (not number and key not in keys):
            paths.append(argument)
        elif key not in keys:
            remedy = f"Set one of {', '.join(keys)}."
            raise InputError(f"{COMMAND_LINE}: {argument} is not about reading. {remedy}")
        elif key == PREDICTIONS:
            settings += read_override(f"evaluate.predictions.{override}")
        else:
            settings += read_override(f"data.{'train.' * (key in _OF_ONE_SPLIT)}{override}")
    experiment = configure(settings, COMMAND_LINE).experiment
    experiment.data.train.path = paths
    return experiment


def inspected(arguments: Sequence[str]) -> dict[str, Any]:
    """Survey a corpus as it lies, or an experiment file's splits as `run` would read them."""
    splits = Splits()
    if arguments[0].lower().endswith((".yaml", ".yml")):
        runs = [run for _, run in load_study(Path(arguments[0]), arguments[1:]).runs]
        corpora = splits.of(runs[0].experiment.data, runs[0].error_context)
        surveys = {
            name: survey(corpus, references=name in ("train", "validation"))
            for name, corpus in corpora.items()
        }
        sources = {run.experiment.data.max_source_tokens for run in runs}
        return described(surveys, sources, {run.experiment.data.max_target_tokens for run in runs})

    data = given_data(arguments)
    corpora = splits.within(data.train.completed_by(data))
    if data.train.split:
        corpora = {data.train.split: pick(corpora, data.train.split, "train")}
    usual_first = [*(name for name in ("train", "validation", "test") if name in corpora), *corpora]
    surveys = {
        name or "corpus": survey(corpora[name].sized(data.train))
        for name in dict.fromkeys(usual_first)
    }
    return described(surveys, set(), set())


def given_split(arguments: Sequence[str], name: str | None) -> Iterator[Example]:
    """Read one split of a corpus or of an experiment file, as `run` would. By default, the test."""
    if not arguments[0].lower().endswith((".yaml", ".yml")):
        data = given_data(arguments)
        corpora = Splits().within(source := data.train.completed_by(data))
        return pick(corpora, name or source.split, "test").sized(source).examples()
    _, run = load_study(Path(arguments[0]), arguments[1:]).runs[0]
    found = Splits().of(run.experiment.data, run.error_context)
    corpora = {key.removeprefix("tests."): own for key, own in reversed(found.items())}
    name = (name or "test").removeprefix("tests.")
    if (name := name if name in corpora else split_named(name)) not in corpora:
        raise InputError(
            f"{arguments[0]} has no split {name}. Give --split one of {', '.join(corpora)}."
        )
    return corpora[name].examples(references=name in ("train", "validation"))

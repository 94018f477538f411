"""Parse the arguments that name data: paths, followed by `key=value` options for reading them."""

import os
from collections.abc import Iterator, Reversible, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from orchestrator.config.data import DataSettings, Predictions, Reading, Source
from orchestrator.config.reading import COMMAND_LINE, read_override
from orchestrator.config.schema import Experiment
from orchestrator.config.typed import configure
from orchestrator.data.corpus import pick
from orchestrator.data.example import Example
from orchestrator.data.files import file_names
from orchestrator.data.splits import Splits
from orchestrator.data.survey import describe_surveys, survey
from orchestrator.errors import InputError
from orchestrator.study.load import load_study

PREDICTIONS = "predictions"  # the section of `score`'s settings for its first file
_SHARED_KEYS = [key.name for key in fields(Reading)]
_SPLIT_KEYS = ["references", "split", "sample", "limit"]
_NOT_PROSE = {
    **dict.fromkeys(["yaml", "yml"], "YAML, such as an experiment file"),
    **dict.fromkeys(["cfg", "ini", "toml"], "a settings file"),
    **dict.fromkeys(["ipynb", "py", "sh"], "code"),
}


def parse_data_arguments(arguments: Sequence[str]) -> DataSettings:
    """Parse the arguments as a `data` section, with the paths under `train`."""
    return _require_path(_parse(arguments, scoring=False)).data


def parse_source_arguments(arguments: Sequence[str]) -> Source:
    """Parse the arguments as one source, which may have no path."""
    data = _parse(arguments, scoring=False).data
    return data.train.completed_by(data)


def parse_score_arguments(arguments: Sequence[str]) -> tuple[Predictions, list[Source]]:
    """Parse the first path as predictions and the rest as references. A lone file holds both."""
    predictions, (source, *others) = parse_verdict_arguments(arguments)
    (predictions.path,) = source.path
    if not others or source in others:
        predictions.format = predictions.format or source.format
        predictions.encoding = predictions.encoding or source.encoding
    if not others:
        source.format, source.encoding = predictions.format, predictions.encoding
    return predictions, others or [source]


def parse_verdict_arguments(arguments: Sequence[str]) -> tuple[Predictions, list[Source]]:
    """Parse the options for reading predictions, and each path as a source of references."""
    experiment = _require_path(_parse(arguments, scoring=True))
    source = experiment.data.train.completed_by(experiment.data)
    predictions = experiment.evaluate.predictions.get(PREDICTIONS, Predictions())
    predictions.markers = predictions.markers or source.markers
    return predictions, [replace(source, path=[path]) for path in source.path]


def check_prose(source: Source) -> None:
    """Reject settings and code where a text is expected, unless the user names a format."""
    if source.format:
        return
    for path in source.path:
        if kind := _NOT_PROSE.get(file_names.suffix(path)):
            raise InputError(
                f"{path} is {kind}, and not a text or a corpus. Give one of those, such as the "
                "file that data.train names. To read this file as a text, add format=text."
            )


def is_experiment_file(path: str) -> bool:
    return path.lower().endswith((".yaml", ".yml"))


def _require_path(experiment: Experiment) -> Experiment:
    if not experiment.data.train.path:
        raise InputError(f"{COMMAND_LINE}: there are only settings. Give a file before them.")
    return experiment


def _parse(arguments: Sequence[str], *, scoring: bool) -> Experiment:
    """Split arguments into paths and `key=value` options, whose keys may leave out `data.`."""
    paths, settings = [], []
    keys = _SHARED_KEYS + _SPLIT_KEYS
    if scoring:  # a sample of the references would leave predictions without a partner
        keys = [key for key in keys if key != "sample"] + [PREDICTIONS]
    for index, argument in enumerate(arguments):
        override = argument.removeprefix("data.").removeprefix("train.")
        name, equals, _ = override.partition("=")
        key = name.partition(".")[0].strip()
        is_path = not equals or "/" in name or os.path.lexists(argument)
        if is_path or (index == 0 and key not in keys):
            paths.append(argument)
        elif key not in keys:
            remedy = f"Set one of {', '.join(keys)}."
            raise InputError(f"{COMMAND_LINE}: {argument} is not about reading. {remedy}")
        elif key == PREDICTIONS:
            settings += read_override(f"evaluate.predictions.{override}")
        elif key in _SPLIT_KEYS:
            settings += read_override(f"data.train.{override}")
        else:
            settings += read_override(f"data.{override}")
    experiment = configure(settings, COMMAND_LINE).experiment
    experiment.data.train.path = paths
    return experiment


def survey_arguments(arguments: Sequence[str]) -> dict[str, Any]:
    """Survey a corpus as it is stored, or an experiment file's splits as `run` would read them."""
    splits = Splits()
    if is_experiment_file(arguments[0]):
        runs = [run for _, run in load_study(Path(arguments[0]), arguments[1:]).runs]
        corpora = splits.of(runs[0].experiment.data, runs[0].error_context)
        surveys = {
            name: survey(corpus, references=name in ("train", "validation"))
            for name, corpus in corpora.items()
        }
        source_lengths = {run.experiment.data.max_source_tokens for run in runs}
        target_lengths = {run.experiment.data.max_target_tokens for run in runs}
        return describe_surveys(surveys, source_lengths, target_lengths)

    data = parse_data_arguments(arguments)
    corpora = splits.within(data.train.completed_by(data))
    if data.train.split:
        corpora = {data.train.split: pick(corpora, data.train.split, "train")}
    standard = [name for name in ("train", "validation", "test") if name in corpora]
    others = [name for name in corpora if name not in standard]
    surveys = {
        name or "corpus": survey(corpora[name].sized(data.train)) for name in standard + others
    }
    return describe_surveys(surveys, set(), set())


def read_requested_split(arguments: Sequence[str], name: str | None) -> Iterator[Example]:
    """Read one split of a corpus or of an experiment file, as `run` would. By default, the test."""
    if not is_experiment_file(arguments[0]):
        data = parse_data_arguments(arguments)
        source = data.train.completed_by(data)
        corpora = Splits().within(source)
        return pick(corpora, name or source.split, "test").sized(source).examples()
    _, run = load_study(Path(arguments[0]), arguments[1:]).runs[0]
    by_key = Splits().of(run.experiment.data, run.error_context)
    key = split_key(by_key, name, arguments[0])
    return by_key[key].examples(references=key in ("train", "validation"))


def split_key(keys: Reversible[str], name: str | None, file: str) -> str:
    """Find the key under `data` of the split that `--split` names. By default, the test."""
    # Reversed, so that `train` is the training split even if there is a `tests.train`.
    by_name = {key.removeprefix("tests."): key for key in reversed(keys)}
    name = (name or "test").removeprefix("tests.")
    if name not in by_name:
        name = file_names.split_named(name)
    if name not in by_name:
        raise InputError(f"{file} has no split {name}. Give --split one of {', '.join(by_name)}.")
    return by_name[name]

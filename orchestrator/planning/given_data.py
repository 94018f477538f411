"""The corpus that `init` and `inspect` are given on the command line."""

from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

from orchestrator.config.reading import COMMAND_LINE, read_override
from orchestrator.config.study import load_study
from orchestrator.config.typed import configure
from orchestrator.corpora.corpus import pick
from orchestrator.corpora.source import DataSettings, Reading
from orchestrator.corpora.splits import Splits
from orchestrator.corpora.survey import described, survey
from orchestrator.errors import InputError

_OF_ALL_SPLITS = [key.name for key in fields(Reading)]
_OF_ONE_SPLIT = ["references", "split", "limit"]


def given_data(arguments: Sequence[str]) -> DataSettings:
    """Paths, and `key=value` for how to read them. The keys may leave out `data.`."""
    paths, settings = [], []
    for number, argument in enumerate(arguments):
        if not number or "=" not in argument or Path(argument).exists():
            paths.append(argument)
            continue
        override = argument.removeprefix("data.").removeprefix("train.")
        key = override.partition("=")[0].partition(".")[0].strip()
        if key not in _OF_ALL_SPLITS + _OF_ONE_SPLIT:
            keys = ", ".join(_OF_ALL_SPLITS + _OF_ONE_SPLIT)
            raise InputError(f"{COMMAND_LINE}: {argument} is not about reading. Set one of {keys}.")
        settings += read_override(f"data.{'train.' * (key in _OF_ONE_SPLIT)}{override}")
    data = configure(settings, COMMAND_LINE).experiment.data
    data.train.path = paths
    return data


def inspected(arguments: Sequence[str]) -> dict[str, Any]:
    """Of a corpus as it lies, or of the splits of an experiment file as `run` would read them."""
    splits = Splits()
    if arguments[0].lower().endswith((".yaml", ".yml")):
        runs = [run for _, run in load_study(Path(arguments[0]), arguments[1:]).runs]
        corpora = splits.of(runs[0].experiment.data, runs[0].blaming)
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
        name or "corpus": survey(corpora[name], at_most=data.train.limit)
        for name in dict.fromkeys(usual_first)
    }
    return described(surveys, set(), set())
